package trellis

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/trellis-store/trellis/internal/client"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/mem"
)

const (
	// keptBytes is the most scratch space that an idle session holds on to.
	keptBytes = 64 << 10
	// keptSessions bounds the idle sessions that a burst of callers leaves behind.
	keptSessions = 256
)

var errKilled = errors.New("trellis: the call was ended by CLIENT KILL")

// A session is an engine client that callers take turns to use. Its commands run
// on the caller's goroutine.
type session struct {
	_      [64]byte // Sessions are written all the time, each by another core.
	pool   *sessionPool
	busy   atomic.Bool
	client *engine.Client
	woken  chan struct{}
	args   [][]byte
	bytes  []byte // Holds args.
	out    []byte
	texts  textBlock
	_      [64]byte
}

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

// Wake implements engine.Driver.
func (s *session) Wake() {
	select {
	case s.woken <- struct{}{}:
	default:
	}
}

// ServeOthers implements engine.Driver. Other callers have their own goroutines.
func (*session) ServeOthers() {}

// Unsent implements engine.Driver.
func (*session) Unsent() int64 { return 0 }

// setArgs copies a command into the session. Nothing in it may escape to the heap,
// or every caller would allocate its arguments there.
func (s *session) setArgs(args []any) error {
	s.args, s.bytes = s.args[:0], s.bytes[:0]
	for i, arg := range args {
		switch arg := arg.(type) {
		case string:
			s.addArg(append(s.bytes, arg...))
		case []string:
			for _, text := range arg {
				s.addArg(append(s.bytes, text...))
			}
		case time.Duration:
			return fmt.Errorf("trellis: argument %d is a time.Duration; pass whole seconds or milliseconds, as the command wants", i)
		default:
			bytes, ok := appendScalar(s.bytes, reflect.ValueOf(arg))
			if !ok {
				return fmt.Errorf("trellis: argument %d has type %v; pass text or a number, or use SetJSON", i, reflect.TypeOf(arg))
			}
			s.addArg(bytes)
		}
	}
	if len(s.args) == 0 {
		return errors.New("trellis: no command")
	}
	return nil
}

// addArg takes s.bytes with one more argument appended. Growing leaves earlier
// arguments in the old array, which is as good.
func (s *session) addArg(bytes []byte) {
	s.args, s.bytes = append(s.args, bytes[len(s.bytes):len(bytes):len(bytes)]), bytes
}

func appendScalar(dst []byte, v reflect.Value) ([]byte, bool) {
	switch kind := v.Kind(); {
	case v.CanInt():
		return strconv.AppendInt(dst, v.Int(), 10), true
	case v.CanUint():
		return strconv.AppendUint(dst, v.Uint(), 10), true
	case v.CanFloat():
		return strconv.AppendFloat(dst, v.Float(), 'f', -1, v.Type().Bits()), true
	case kind == reflect.String:
		return append(dst, v.String()...), true
	case kind == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8:
		return append(dst, v.Bytes()...), true
	case kind == reflect.Bool && v.Bool():
		return append(dst, '1'), true
	case kind == reflect.Bool:
		return append(dst, '0'), true
	}
	return dst, false
}

// lookUp returns the command in s.args, unless a shared session cannot run it.
func (s *session) lookUp() (*engine.Spec, error) {
	spec, err := s.pool.engine.Lookup(s.args)
	switch {
	case err != nil:
		return nil, Error(engine.AsReply(err))
	case s.pool.stateful[spec.ID]:
		return nil, fmt.Errorf("trellis: %s needs a connection of its own; use DB.Dial, or DB.Update for a transaction", spec.Name)
	}
	return spec, nil
}

// run executes the command in s.args.
func (s *session) run(ctx context.Context) Result {
	spec, err := s.lookUp()
	if err != nil {
		return Result{err: err}
	}
	return s.result(s.execute(ctx, spec))
}

// result copies a reply out of the session.
func (s *session) result(reply client.Reply, err error) Result {
	if err != nil {
		return Result{err: err}
	}
	if text, ok := shortBulk(reply); ok {
		return Result{kind: client.Bulk, text: s.texts.clone(mem.ViewString(text))}
	}
	r := resultOf(reply)
	r.text = s.texts.clone(r.text)
	return r
}

// execute returns the reply to s.args, valid until the session's next command.
func (s *session) execute(ctx context.Context, spec *engine.Spec) (client.Reply, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	s.out = s.client.DoSpec(spec, s.args, s.out[:0])
	if s.client.Waiting() || s.client.HasBacklog() {
		if err := s.wait(ctx); err != nil {
			return nil, err
		}
	}
	if position := s.client.Position(); position > 0 && !s.pool.engine.AwaitLog(position, ctx.Done()) {
		return nil, ctx.Err()
	}
	return s.out, nil
}

// wait sees a suspended command to its end. If it is served just as ctx ends, the
// caller gets the reply, so that a popped element is never lost.
func (s *session) wait(ctx context.Context) (err error) {
	for ; s.client.Waiting() || s.client.HasBacklog(); s.out = s.client.Serve(nil, s.out) {
		if s.client.Waiting() {
			select {
			case <-s.woken:
			case <-ctx.Done():
			}
		}
		if err = ctx.Err(); s.client.Killed() {
			err = s.endedError()
		}
		if suspension := s.client.Suspension(); err != nil && suspension != nil && suspension.Resume(nil) {
			s.client.Kill() // Drops a request that was to be tried again.
			return err
		}
	}
	if len(s.out) == 0 {
		return s.endedError()
	}
	return nil
}

func (s *session) endedError() error {
	if s.pool.closed.Load() {
		return ErrClosed
	}
	return errKilled
}

// do runs a command of the package's own, which may be one that callers cannot.
func (s *session) do(ctx context.Context, args ...[]byte) (client.Reply, error) {
	s.args = append(s.args[:0], args...)
	spec, err := s.pool.engine.Lookup(s.args)
	if err != nil {
		return nil, Error(engine.AsReply(err))
	}
	reply, err := s.execute(ctx, spec)
	if err == nil && reply.Kind() == client.Error {
		err = Error(reply.Bytes())
	}
	return reply, err
}
