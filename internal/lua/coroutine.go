package lua

import (
	"errors"
	"iter"
)

// Status is the state of a coroutine, under the name that Lua gives it.
type Status string

// The states of a coroutine. A Normal one has resumed another.
const (
	Suspended Status = "suspended"
	Running   Status = "running"
	Normal    Status = "normal"
	Dead      Status = "dead"
)

const (
	maxNestedResumes = 200
	goroutineBytes   = 8 << 10
)

var errRunEnded = errors.New("the run ended")

// coroutine is the part of a Thread that lets it pause. Lua calls nest on the Go stack, so
// each coroutine that has started owns a goroutine.
type coroutine struct {
	status  Status
	nesting int
	body    Value
	// transfer holds the arguments of a resume or yield until the other side has copied them.
	transfer []Value
	failure  *Error

	resume func() (struct{}, bool)
	yield  func(struct{}) bool
	stop   func()
}

// NewCoroutine returns a suspended coroutine that will call body.
func (t *Thread) NewCoroutine(body Value) *Thread {
	t.Charge(goroutineBytes)
	return &Thread{state: t.state, coroutine: coroutine{status: Suspended, body: body}}
}

// Value returns the thread as a value.
func (t *Thread) Value() Value { return Value{ref: t} }

// Status returns the state of the thread.
func (t *Thread) Status() Status { return t.status }

// Resume continues co and pushes what it yields or returns, or returns its error.
func (t *Thread) Resume(co *Thread, args []Value) *Error {
	switch {
	case co.status != Suspended:
		return &Error{Value: Constant("cannot resume " + string(co.status) + " coroutine")}
	case t.nesting == maxNestedResumes:
		return &Error{Value: Constant("C stack overflow")}
	case co.resume == nil:
		co.resume, co.stop = iter.Pull(co.runBody)
		t.state.coroutines[co] = struct{}{}
	}
	t.status, co.status, co.nesting, co.transfer = Normal, Running, t.nesting+1, args
	_, paused := co.resume()
	t.status, co.status = Running, Suspended
	if !paused {
		co.status = Dead
		delete(t.state.coroutines, co)
	}
	if co.failure == nil {
		t.pushAll(co.transfer)
	} else if co.failure.Fatal != nil {
		panic(co.failure)
	}
	return co.failure
}

func (t *Thread) runBody(yield func(struct{}) bool) {
	t.yield = yield
	t.failure = t.protect(func(t *Thread) {
		t.pushAll(t.transfer)
		t.spread(t.call(t.body, 0, nil), 0)
		t.transfer = t.Pop(0)
	})
}

// Yield pauses the thread and returns, as a builtin's result, the arguments of its next resume.
func (t *Thread) Yield(values []Value) Value {
	if t.yield == nil {
		t.Raise(Constant("attempt to yield across metamethod/C-call boundary"))
	}
	t.transfer = values
	if !t.yield(struct{}{}) {
		t.Abort(errRunEnded)
	}
	return t.Return(t.transfer...)
}

// stopCoroutines ends the goroutines of the coroutines that a run left suspended.
func (s *State) stopCoroutines() {
	if len(s.coroutines) == 0 {
		return
	}
	for co := range s.coroutines {
		co.stop()
		co.status = Dead
	}
	s.coroutines = map[*Thread]struct{}{}
}
