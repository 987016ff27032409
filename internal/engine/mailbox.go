package engine

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/trellis-store/trellis/internal/bufpool"
	"github.com/trellis-store/trellis/internal/resp"
)

// A mailbox takes output for a client from other goroutines.
type mailbox struct {
	full       atomic.Bool
	suspension atomic.Pointer[Suspension]

	mu       sync.Mutex
	bytes    []byte
	charged  int // How many of the bytes count among the client's buffers.
	resumed  bool
	position uint64 // Of the last write that the mail tells of.
}

func (cl *Client) post(message []byte, resume bool, position uint64) {
	m := &cl.mailbox
	m.mu.Lock()
	if cl.takesMail(len(message), resume) {
		m.bytes = bufpool.Append(m.bytes, message)
	}
	m.resumed = m.resumed || resume
	m.position = max(m.position, position)
	first := !m.full.Swap(true)
	m.mu.Unlock()
	if first {
		cl.wake()
	}
}

// takesMail accounts for n more bytes in the mailbox, which is locked, before they
// are copied. It kills a client that cannot have them, unless they are a reply.
func (cl *Client) takesMail(n int, isReply bool) bool {
	const unchargedBytes = 64 << 10 // Not worth touching a counter that all cores share.
	m := &cl.mailbox
	if size := len(m.bytes) + n; size > unchargedBytes && !cl.Killed() {
		if !isReply && (len(m.bytes) > cl.mailLimit() || cl.overShareWith(size-m.charged)) {
			cl.KillForUnread()
			return false
		}
		cl.Buffer(int64(size - m.charged))
		m.charged = size
	}
	return isReply || !cl.Killed()
}

// mailLimit returns how much mail may wait for the client when more arrives.
func (cl *Client) mailLimit() int {
	if limit := cl.e.Config.SubscriberBufferLimit.Get(); limit > 0 && cl.Subscriptions.Load() > 0 {
		return limit
	}
	return cl.e.Config.ReplyBufferLimit.Get()
}

// Send gives the client a message outside any command. Commands use Call.Send.
func (cl *Client) Send(message []byte) { cl.post(message, false, 0) }

// collectMail empties the mailbox, into reply unless that is nil.
func (cl *Client) collectMail(reply *resp.Writer) {
	m := &cl.mailbox
	m.mu.Lock()
	defer m.mu.Unlock()
	if reply != nil {
		reply.Buf = append(reply.Buf, m.bytes...)
	}
	if m.charged > 0 {
		cl.Buffer(-int64(m.charged))
	}
	bufpool.Put(m.bytes)
	cl.waiting = cl.waiting && !m.resumed
	cl.position = max(cl.position, m.position)
	m.bytes, m.charged, m.resumed = nil, 0, false
	m.full.Store(false)
}

// The outbox holds a command's messages to other clients until its record is in
// the log, so that no one hears of a change that could still be lost.
type outbox struct {
	bytes   []byte
	letters []letter
	// volume is the length of all letters. Once it is large, owed counts it by client.
	volume int
	owed   map[*Client]int
}

type letter struct {
	to         *Client
	start, end int
	resume     bool
}

func (o *outbox) add(message []byte, resume bool, to ...*Client) {
	start := len(o.bytes)
	o.volume += len(message) * len(to)
	o.bytes = append(o.bytes, message...)
	for _, cl := range to {
		o.letters = append(o.letters, letter{cl, start, len(o.bytes), resume})
	}
}

func (o *outbox) deliver(position uint64) {
	for _, l := range o.letters {
		l.to.post(o.bytes[l.start:l.end], l.resume, position)
	}
	clear(o.letters)
	o.bytes, o.letters = recycled(o.bytes), recycled(o.letters)
	o.volume, o.owed = 0, nil
}

// takers returns the clients that can be owed n more bytes, and kills the others.
// Without it a script, or one message for many patterns, could fill all of memory.
func (o *outbox) takers(n int, clients []*Client) (takers []*Client) {
	if o.owed == nil {
		o.owed = map[*Client]int{}
	}
	for _, cl := range clients {
		if o.owed[cl] > cl.mailLimit() || o.volume > cl.e.Config.TotalClientBuffer.Get() {
			cl.KillForUnread()
		} else {
			o.owed[cl], takers = o.owed[cl]+n, append(takers, cl)
		}
	}
	return takers
}

// Send gives clients a copy of a message when this command, or the transaction or
// script around it, has ended. The caller's own client gets it after the reply.
func (c *Call) Send(message []byte, to ...*Client) {
	const uncountedBytes = 1 << 20
	if c.w.outbox.volume > uncountedBytes {
		to = c.w.outbox.takers(len(message), to)
	}
	if len(to) > 0 {
		c.w.outbox.add(message, false, to...)
	}
}

// AtCommit has fn called when this command, or the transaction or script around it,
// ends, so that it can Send one message about several changes.
func (c *Call) AtCommit(fn func(*Call)) { c.w.atCommit = append(c.w.atCommit, fn) }

func (w *worker) runAtCommit() {
	for _, fn := range w.atCommit {
		fn(&w.call)
	}
	w.atCommit = w.atCommit[:0]
}

// Unmute lets what the command has written so far through to a Muted client.
func (c *Call) Unmute() {
	if c.Caller == nil {
		c.w.replyAt = len(c.Reply.Buf)
	}
}

// A Suspension is a request whose reply comes later. Its client executes nothing meanwhile.
type Suspension struct {
	client *Client
	resp3  bool
	muted  bool

	mu        sync.Mutex
	ended     bool
	timer     *time.Timer
	onTimeout func(*resp.Writer)
	onEnd     func()
}

// Suspend puts off the reply. The handler writes none and returns nil. It must
// have checked CanBlock.
func (c *Call) Suspend() *Suspension {
	cl := c.Client
	s := &Suspension{client: cl, resp3: c.Reply.RESP3, muted: cl.Muted || cl.SkipReplies > 0}
	cl.waiting = true
	cl.mailbox.suspension.Store(s)
	return s
}

// CanBlock reports whether the command may wait: not in a transaction, script or replay.
func (c *Call) CanBlock() bool { return c.canBlock }

// Suspension returns the client's suspended request, or nil.
func (cl *Client) Suspension() *Suspension { return cl.mailbox.suspension.Load() }

// TimeOutAfter has reply answer the request after d, unless d is 0, and also when
// TimeOut is called.
func (s *Suspension) TimeOutAfter(d time.Duration, reply func(*resp.Writer)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.onTimeout = reply; d > 0 && !s.ended {
		s.timer = time.AfterFunc(d, func() { s.TimeOut() })
	}
}

// CanTimeOut reports whether the request is of a kind that can give up waiting.
func (s *Suspension) CanTimeOut() bool { return s.timeoutReply() != nil }

func (s *Suspension) timeoutReply() func(*resp.Writer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.onTimeout
}

// TimeOut ends the wait as if its time were up, and reports whether it did.
func (s *Suspension) TimeOut() bool {
	reply := s.timeoutReply()
	return reply != nil && s.Resume(reply)
}

// Resume answers the request with whatever reply writes, if it is not nil, and lets
// the client go on. It reports false if the wait had ended. Any goroutine may call it.
func (s *Suspension) Resume(reply func(*resp.Writer)) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended {
		return false
	}
	s.end()
	w := resp.Writer{RESP3: s.resp3}
	if reply != nil && !s.muted {
		reply(&w)
	}
	s.client.post(w.Buf, true, 0)
	return true
}

func (s *Suspension) end() {
	s.ended = true
	s.client.mailbox.suspension.Store(nil)
	if s.timer != nil {
		s.timer.Stop()
	}
	if s.onEnd != nil {
		s.onEnd()
	}
}
