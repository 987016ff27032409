package trellis

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/trellis-store/trellis/internal/client"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/mem"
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
