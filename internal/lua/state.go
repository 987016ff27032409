package lua

import (
	"errors"
	"fmt"
	"math"
	"runtime/debug"
	"strconv"
	"strings"
)

// ErrMemory ends a run that holds more memory than its limit.
var ErrMemory = errors.New("script exceeded its memory limit")

const (
	// fuelPerPoll is the number of loop turns and calls between two polls of the host.
	fuelPerPoll = 2000

	initialStackValues = 256
)

// State is one Lua world.
type State struct {
	// Globals is the table of global variables of every function.
	Globals *Table
	// StringMeta is the metatable of all strings.
	StringMeta *Table
	// Poll is called now and then during a run. An error from it ends the run.
	Poll func() error

	main       Thread
	coroutines map[*Thread]struct{} // Started and not finished.
	fuel       int
	meter      meter
	scratch    []byte

	arena               *arena // One of the next two.
	recycled, exhausted arena
	// text holds short strings. It is only appended to, because they are immutable.
	text strings.Builder
}

// NewState returns a state with no globals.
func NewState() *State {
	s := &State{Globals: new(Table), coroutines: map[*Thread]struct{}{}}
	s.main = Thread{state: s, stack: make([]Value, initialStackValues), coroutine: coroutine{status: Running}}
	s.arena = &s.exhausted
	s.meter.reset(math.MaxInt)
	return s
}

// Main returns the main thread. Outside a run it serves to build the globals.
func (s *State) Main() *Thread { return &s.main }

// Run calls body on the main thread, which may hold memoryLimit bytes. If an error ends it,
// onError is called while the values of the run are still valid.
func (s *State) Run(memoryLimit int, body func(*Thread), onError func(*Error)) {
	s.fuel, s.arena = fuelPerPoll, &s.recycled
	s.meter.reset(memoryLimit)
	defer s.endRun()
	if err := s.main.protect(body); err != nil {
		onError(err)
	}
}

// endRun leaves the state fit for another run, even if a panic from the host cut this one short.
func (s *State) endRun() {
	s.stopCoroutines()
	t := &s.main
	t.base, t.top, t.depth, t.frames, t.upvalues, t.status = 0, 0, 0, t.frames[:0], nil, Running
	if len(t.stack) > initialStackValues*16 {
		t.stack, t.frames, t.chargedDepth = make([]Value, initialStackValues), nil, 0
	} else if s.meter.charged > smallRunBytes {
		clear(t.stack) // It may still point at something large.
		clear(t.frames[:cap(t.frames)])
	}
	t.result = Value{}
	s.recycled.wipe()
	s.arena = &s.exhausted
	if s.meter.exceeded {
		debug.FreeOSMemory() // A quiet process would keep it all for minutes.
	}
	s.meter.reset(math.MaxInt)
}

// Burn accounts for work that takes about as long as so many turns of a loop.
func (t *Thread) Burn(fuel int) {
	if t.state.fuel -= fuel; t.state.fuel < 0 {
		t.poll()
	}
}

func (t *Thread) poll() {
	s := t.state
	s.fuel = fuelPerPoll
	if s.Poll == nil {
		return
	}
	if err := s.Poll(); err != nil {
		t.Abort(err)
	}
}

// Position is a line of a chunk. The zero Position is unknown.
type Position struct {
	Chunk string
	Line  int
}

// prefix returns the position as error messages start with it.
func (p Position) prefix() string {
	if p.Chunk == "" {
		return ""
	}
	return p.Chunk + ":" + strconv.Itoa(p.Line) + ": "
}

// Error is a raised Lua error.
type Error struct {
	// Value is what the script raised.
	Value Value
	// Fatal, when set, is why the run was aborted. Scripts cannot catch such an error.
	Fatal error
	// At is the innermost line of Lua that was running.
	At Position
}

func (e *Error) Error() string {
	if e.Fatal != nil {
		return e.Fatal.Error()
	}
	return e.Value.String()
}

// Raise throws value as a Lua error.
func (t *Thread) Raise(value Value) { panic(&Error{Value: value, At: t.innermost()}) }

// Abort ends the run with an error that scripts cannot catch.
func (t *Thread) Abort(reason error) { panic(&Error{Fatal: reason, At: t.innermost()}) }

// Failf raises a message that starts with the position of the builtin's caller.
func (t *Thread) Failf(format string, args ...any) {
	t.Raise(t.message(t.Where(1) + fmt.Sprintf(format, args...)))
}

// message returns the text of an error, which can quote a large value.
func (t *Thread) message(text string) Value {
	t.Charge(len(text))
	return t.String(text)
}

// Where returns "chunk:line: " for the caller of the running builtin (level 1), for that
// function's caller (level 2) and so on. It is empty where the caller is not Lua code.
func (t *Thread) Where(level int) string {
	if level < 1 || level > len(t.frames) {
		return ""
	}
	return t.frames[len(t.frames)-level].position().prefix()
}

func (t *Thread) innermost() Position {
	for i := len(t.frames) - 1; i >= 0; i-- {
		if at := t.frames[i]; at != nil {
			return at.Position
		}
	}
	return Position{}
}

// site is a place in the source at which an operation can fail, with what to call its
// operands if it does. The nil site stands for a builtin.
type site struct {
	Position
	operands [2]origin
}

// origin says where a value was read from: a "local", "global", "upvalue", "field" or
// "method" of some name. The zero origin is unknown.
type origin struct{ kind, name string }

func (at *site) position() Position {
	if at == nil {
		return Position{}
	}
	return at.Position
}

// fail raises a message that starts with the position at.
func (t *Thread) fail(at *site, message string) {
	if at == nil {
		t.Raise(Constant(message))
	}
	panic(&Error{Value: t.message(at.position().prefix() + message), At: at.position()})
}

// failType reports that an operand has the wrong type for an action such as "index".
func (t *Thread) failType(at *site, operand int, action string, v Value) {
	if at != nil && at.operands[operand].kind != "" {
		from := at.operands[operand]
		t.fail(at, fmt.Sprintf("attempt to %s %s '%s' (a %s value)", action, from.kind, from.name, v.Kind()))
	}
	t.fail(at, fmt.Sprintf("attempt to %s a %s value", action, v.Kind()))
}

// anonymous returns the site for a value that a metatable supplied, which has no name.
func (at *site) anonymous() *site {
	if at == nil {
		return nil
	}
	return &site{Position: at.Position}
}
