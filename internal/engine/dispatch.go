package engine

import (
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/trellis-store/trellis/internal/invariants"
	"github.com/trellis-store/trellis/internal/resp"
)

// Errors that come from the engine rather than from a command.
const (
	ErrClosed   resp.Error = "ERR the store is closed"
	ErrLoading  resp.Error = "LOADING Redis is loading the dataset in memory"
	ErrReadOnly resp.Error = "READONLY You can't write against a read only replica."
	ErrOOM      resp.Error = "OOM command not allowed when used memory > 'maxmemory'."

	errInternal resp.Error = "ERR internal error; the server's log has the details"
)

// ErrRetry is how a Guard that has suspended a request has it tried again on resumption.
var ErrRetry = errors.New("retry the request")

// runRequests executes the batch until the client must wait or the output passes
// its limit, and returns how many requests it got through.
func (w *worker) runRequests(cl *Client, outputLimit int) (ran int) {
	if len(w.requests) == 0 {
		return 0
	}
	defer func() {
		if invariants.Enabled {
			return
		}
		if fault := recover(); fault != nil {
			w.reply.Buf = w.reply.Buf[:w.replyAt]
			w.survive(cl, fault)
		}
	}()
	timeAll := uint64(w.e.Config.SlowLogMicros.Load()) < 1000
	untimed := 0
	for ran < len(w.requests) {
		r := &w.requests[ran]
		w.replyAt = len(w.reply.Buf)
		if !w.execute(cl, r) {
			break
		}
		ran++
		if cl.Muted || cl.SkipReplies > 0 {
			w.reply.Buf, cl.SkipReplies = w.reply.Buf[:w.replyAt], max(cl.SkipReplies-1, 0)
		}
		if r.ran && (timeAll || r.spec.Flags&Fast == 0 && w.mayBeSlow) {
			w.settle(cl, w.requests[untimed:ran], true)
			untimed = ran
		}
		if cl.mailbox.full.Load() {
			cl.collectMail(&w.reply)
		}
		if cl.waiting || len(w.reply.Buf) > outputLimit || cl.Closing() {
			break
		}
	}
	w.settle(cl, w.requests[untimed:ran], false)
	cl.ActiveAtMs = w.nowMs
	return ran
}

// survive turns a bug in one command into the loss of one connection.
func (w *worker) survive(cl *Client, fault any) {
	w.report(cl.LastCommand.Name, fault)
	w.depth, w.readyKeys = 0, nil
	w.commit()
	w.writeError(&w.reply, errInternal)
	cl.Quit()
}

func (w *worker) report(work string, fault any) {
	w.e.Logger.Error("a command failed; please report this", "command", work, "fault", fmt.Sprint(fault), "stack", string(debug.Stack()))
}

// execute answers or queues a request. It reports false if the request is to be tried again.
func (w *worker) execute(cl *Client, r *request) bool {
	spec, c := r.spec, &w.call
	w.reply.RESP3 = cl.RESP3.Load()
	c.Args, c.Reply, c.Client, c.Spec, c.hashes = r.args, &w.reply, cl, spec, r.keys
	c.canBlock, c.changed, c.stated = !cl.Primary, false, false
	if r.err != nil {
		w.refuse(c, r.err)
		return true
	}
	cl.LastCommand, w.mayBeSlow = spec, spec.oneKey == 0
	flags, shards := spec.Flags, r.shards
	if spec.ExclusiveIf != nil && spec.ExclusiveIf(r.args) {
		flags |= Exclusive
	}
	queue := cl.tx.open && flags&Immediate == 0
	if cl.tx.open && spec.isExec() {
		flags, shards = flags|cl.tx.flags, cl.tx.shards
	}
	if flags&Exclusive != 0 && !queue {
		// All mail has arrived now, and none may follow the reply to an UNSUBSCRIBE.
		w.exclude()
		w.putMailFirst(cl)
	}
	if e := w.e; flags&(Write|MayWrite) != 0 || w.mayHaveGrown || e.mode != 0 || len(e.guards) > 0 || cl.Subscriptions.Load() > 0 {
		if err := w.admit(c, flags); err != nil {
			if errors.Is(err, ErrRetry) {
				return false
			}
			w.refuse(c, err)
			return true
		}
	}
	if queue {
		w.enqueue(c, flags, shards)
		return true
	}
	w.lock(shards)
	start := len(w.reply.Buf)
	if err := w.invoke(c); err != nil {
		w.reply.Buf = w.reply.Buf[:start]
		w.writeError(&w.reply, err)
	}
	w.commit()
	r.ran = true
	return true
}

// putMailFirst puts the client's mail ahead of the reply that is about to be written.
func (w *worker) putMailFirst(cl *Client) {
	if cl.mailbox.full.Load() {
		cl.collectMail(&w.reply)
		w.replyAt = len(w.reply.Buf)
	}
}

// admit decides whether a request may run, and makes room for it. No shard is held.
func (w *worker) admit(c *Call, flags Flags) error {
	e, cl := w.e, c.Client
	if e.mode != 0 || len(e.guards) > 0 || cl.Subscriptions.Load() > 0 {
		if err := w.admitRestricted(c, flags); err != nil {
			return err
		}
	}
	// A read makes room too if it follows a write, which may have passed the limit.
	writes, limited := flags&(Write|MayWrite) != 0, e.Config.MaxMemory.Load() > 0 && e.mode&(busy|closed) == 0
	full := limited && (writes || w.mayHaveGrown) && !w.makeRoom()
	if w.mayHaveGrown = limited && writes; limited {
		w.putMailFirst(cl) // It may hold the invalidation of an evicted key.
	}
	if !writes {
		return nil
	}
	if w.outOfMemory = (full || limited && w.swamps(c.writeBytes())) && !cl.Primary; w.outOfMemory {
		if flags&DenyOOM != 0 || cl.tx.open && !c.Spec.isExec() && flags&Immediate == 0 {
			return ErrOOM
		}
	}
	if flags&Write != 0 && w.log != nil {
		return c.WriteRefusal()
	}
	return nil
}

func (w *worker) admitRestricted(c *Call, flags Flags) error {
	e, cl := w.e, c.Client
	if e.mode&closed != 0 {
		return ErrClosed
	}
	if err := c.passGuards(); err != nil {
		return err
	}
	switch {
	case e.mode&busy != 0 && c.Spec.Flags&AllowBusy == 0:
		return e.busyError
	case cl.Primary:
		return nil
	case e.mode&loading != 0 && (c.Spec.Flags&Loading == 0 || flags&(Write|ReadOnly|MayWrite) != 0):
		return ErrLoading
	case cl.Subscriptions.Load() > 0 && !c.Reply.RESP3 && flags&Subscribed == 0:
		return resp.Errorf("ERR Can't execute '%s': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET are allowed in this context", c.Spec.WireName())
	case flags&Write != 0:
		return c.WriteRefusal()
	}
	return nil
}

func (c *Call) passGuards() error {
	if c.Client.Primary {
		return nil
	}
	for _, g := range c.w.e.guards {
		if err := g.Admit(c); err != nil {
			return err
		}
	}
	return nil
}

// LogError returns the reply to a command that needs the log, which has failed with err.
func LogError(err error) resp.Error {
	return resp.Errorf("MISCONF Errors writing to the AOF file: %v", err)
}

// WriteRefusal returns why the client cannot write at present, memory aside, or nil.
func (c *Call) WriteRefusal() error {
	if c.w.e.mode&following != 0 && !c.Client.Primary {
		return ErrReadOnly
	}
	if c.w.log != nil {
		if err := c.logRefusal(); err != nil {
			return LogError(err)
		}
		c.w.admittedWrite = true
	}
	return nil
}

func (c *Call) logRefusal() error {
	if err := c.w.log.Refusal(); err != nil {
		return err
	}
	if size := c.writeBytes(); size > UnannouncedWriteBytes && (!c.Client.tx.open || c.Spec.isExec()) {
		return c.w.log.MakeRoom(size)
	}
	return nil
}

// writeBytes estimates what a request will add, with the transaction that it belongs to.
func (c *Call) writeBytes() int64 { return int64(c.Client.tx.argBytes + totalBytes(c.Args)) }

// OutOfMemory reports whether memory was full when this Write or MayWrite request began.
func (c *Call) OutOfMemory() bool { return c.w.outOfMemory }

// refuse answers a request that will not run, which spoils any open transaction.
func (w *worker) refuse(c *Call, err error) {
	tx := &c.Client.tx
	tx.spoiled = tx.open
	if c.Spec != nil {
		w.stats.Commands[c.Spec.ID].Rejected++
		if c.Spec.isExec() && tx.open {
			c.Client.endTransaction()
			err = resp.Errorf("EXECABORT Transaction discarded because of: %s", withoutGenericCode(err))
		}
	}
	w.writeError(c.Reply, err)
}

// invoke runs a handler whose shards are held. After an error, the caller drops its reply.
func (w *worker) invoke(c *Call) error {
	for _, o := range w.e.observers {
		if !c.Spec.isExec() {
			o.CommandStarting(c)
		}
	}
	err := c.Spec.Run(c)
	if c.changed && w.log != nil {
		w.logAsSent(c)
	}
	if c.Client.Tracking != nil {
		w.e.AfterTracked(c)
	}
	if c.Reply.Overflowed || len(c.Reply.Buf) > resp.MaxReplyBytes {
		c.Reply.Overflowed, err = false, resp.ErrReplyTooBig
	}
	stats := &w.stats.Commands[c.Spec.ID]
	if stats.Calls++; err != nil {
		stats.Failed++
	}
	return err
}

// push returns a Call nested in the running one.
func (w *worker) push(cl *Client, spec *Spec, args [][]byte, reply *resp.Writer) *Call {
	if w.depth == len(w.nested) {
		w.nested = append(w.nested, &Call{})
	}
	c := w.nested[w.depth]
	w.depth++
	*c = Call{w: w, Client: cl, Spec: spec, Args: args, Reply: reply, firstCell: w.cellsOpen}
	return c
}

func (w *worker) pop(c *Call) {
	w.depth--
	w.cellsOpen = c.firstCell
}

// Run executes a command, found by Engine.Lookup, as part of this one and of its
// log record. The caller holds its keys' shards. Guards apply; the caller checks
// WriteRefusal and OutOfMemory. On an error nothing is appended to reply.
func (c *Call) Run(spec *Spec, args [][]byte, reply *resp.Writer) error {
	return c.run(spec, args, nil, reply)
}

func (c *Call) run(spec *Spec, args [][]byte, keys []hashedKey, reply *resp.Writer) error {
	w, start := c.w, len(reply.Buf)
	inner := w.push(c.Client, spec, args, reply)
	inner.Caller, inner.hashes = c.Spec, keys
	err := inner.passGuards()
	if err != nil {
		w.stats.Commands[spec.ID].Rejected++
	} else if err = w.invoke(inner); err != nil {
		reply.Buf = reply.Buf[:start]
	}
	w.pop(inner)
	return err
}

// AsReply returns err as an error reply, giving one without a code the code ERR.
func AsReply(err error) resp.Error {
	if reply, ok := errors.AsType[resp.Error](err); ok {
		return reply
	}
	return resp.Error("ERR " + err.Error())
}

func withoutGenericCode(err error) resp.Error {
	if reply := AsReply(err); reply.Code() != "ERR" {
		return reply
	}
	return AsReply(err)[len("ERR "):]
}

func (w *worker) writeError(reply *resp.Writer, err error) {
	text := AsReply(err)
	w.stats.countError(text.Code())
	reply.Error(text)
}

// ReplyError writes an error as one element of the reply, and counts it.
func (c *Call) ReplyError(err error) { c.w.writeError(c.Reply, err) }

// CountError counts an error of a nested command that reaches no client.
func (c *Call) CountError(err resp.Error) { c.w.stats.countError(err.Code()) }

// CountRejection counts a nested command that its caller refuses to run.
func (c *Call) CountRejection(spec *Spec) { c.w.stats.Commands[spec.ID].Rejected++ }
