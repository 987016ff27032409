package trellis

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/trellis-store/trellis/internal/engine"
)

const (
	// keptBytes is the most scratch space that an idle session holds on to.
	keptBytes = 64 << 10
	// keptSessions bounds the idle sessions that a burst of callers leaves behind.
	keptSessions = 256
)

// A sessionPool owns the sessions. A sync.Pool alone would not do, as it drops
// what it holds without closing it; here it only suggests a session that this
// core used last, and the busy flag decides.
type sessionPool struct {
	engine   *engine.Engine
	stateful []bool // By command ID.
	closed   atomic.Bool
	crowded  atomic.Bool
	recent   sync.Pool

	mu  sync.Mutex
	all []*session
}

func (p *sessionPool) init(e *engine.Engine) {
	p.engine = e
	for _, spec := range e.Commands() {
		for _, s := range append([]*engine.Spec{spec}, spec.Subcommands...) {
			p.stateful = append(p.stateful, make([]bool, max(s.ID+1-len(p.stateful), 0))...)
			p.stateful[s.ID] = changesConnection(s)
		}
	}
}

// changesConnection reports whether a command would leave its mark on a session,
// for whichever caller gets it next.
func changesConnection(spec *engine.Spec) bool {
	switch spec.Name {
	case "SELECT", "AUTH", "HELLO", "RESET", "QUIT", "MONITOR", "SYNC", "PSYNC", "SCHEMA.USE",
		"CLIENT REPLY", "CLIENT TRACKING", "CLIENT CACHING", "CLIENT NO-TOUCH", "CLIENT SETNAME", "CLIENT SETINFO":
		return true
	}
	return spec.Group == engine.GroupTransactions || strings.HasSuffix(spec.Name, "SUBSCRIBE")
}

func (p *sessionPool) acquire() (*session, error) {
	s, _ := p.recent.Get().(*session)
	if s == nil || !s.busy.CompareAndSwap(false, true) {
		if s = p.findOrAdd(); s == nil {
			return nil, ErrClosed
		}
	}
	if s.client.Closing() {
		if p.closed.Load() {
			s.busy.Store(false)
			return nil, ErrClosed
		}
		p.remove(s)
		return p.acquire()
	}
	return s, nil
}

func (p *sessionPool) findOrAdd() *session {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed.Load() {
		return nil
	}
	if !p.crowded.Load() { // Otherwise sessions are dropped as they fall idle.
		for _, s := range p.all {
			if !s.busy.Load() && s.busy.CompareAndSwap(false, true) {
				return s
			}
		}
	}
	const firstBytes = 512
	s := &session{pool: p, woken: make(chan struct{}, 1), args: make([][]byte, 0, 16), bytes: make([]byte, 0, firstBytes), out: make([]byte, 0, firstBytes)}
	s.busy.Store(true)
	s.client = p.engine.NewOwner(s)
	p.all = append(p.all, s)
	p.crowded.Store(len(p.all) > keptSessions)
	return s
}

// remove closes a session that the caller holds. It stays busy for good.
func (p *sessionPool) remove(s *session) {
	s.client.Close()
	p.mu.Lock()
	defer p.mu.Unlock()
	if i := slices.Index(p.all, s); i >= 0 {
		p.all = slices.Delete(p.all, i, i+1)
	}
	p.crowded.Store(len(p.all) > keptSessions)
}

// close ends blocked calls and waits until no session is in use.
func (p *sessionPool) close() {
	for ; ; time.Sleep(100 * time.Microsecond) {
		p.mu.Lock()
		p.closed.Store(true)
		inUse := false
		for _, s := range p.all {
			s.client.Kill()
			inUse = inUse || s.busy.Load()
		}
		p.mu.Unlock()
		if !inUse {
			return
		}
	}
}

func (s *session) release() {
	if s.pool.crowded.Load() {
		s.pool.remove(s)
		return
	}
	if cap(s.bytes)+cap(s.out) > keptBytes {
		s.args, s.bytes, s.out = nil, nil, nil
	}
	s.busy.Store(false)
	s.pool.recent.Put(s)
}
