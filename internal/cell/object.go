package cell

import (
	"sync"

	"github.com/trellis-store/trellis/internal/intern"
	"github.com/trellis-store/trellis/internal/mem"
)

// A Kind is a value's type.
type Kind uint8

// The kinds of value. None is that of a missing key, and stands for "any" when opening one.
const (
	None Kind = iota
	String
	List
	Set
	ZSet
	Hash
	Stream
	JSON

	// Kinds is the number of kinds.
	Kinds
)

// String returns the name that the TYPE command gives.
func (k Kind) String() string {
	return [Kinds]string{"none", "string", "list", "set", "zset", "hash", "stream", "ReJSON-RL"}[k]
}

// An Object is a value too large to pack into its record.
type Object interface {
	// Arena returns the arena that holds all of the object's slots.
	Arena() *mem.Arena
	// Freeze returns a read-only twin that shares the slots and nothing else that
	// can change. The caller pins the arena for as long as it reads the twin, which
	// it does from another goroutine, and never frees the twin.
	Freeze() Object
	// Compact moves some slots off sparse spans, in well under a millisecond. It
	// takes and returns a cursor, 0 at the start and at the end; the object may
	// change between calls.
	Compact(cursor uint64) uint64
	// Free frees part of the object, in well under a millisecond, and reports
	// whether all of it is gone.
	Free() (done bool)
}

// An Expirer is an Object whose parts have deadlines of their own. Its commands
// call Cell.NoteDue when they set one.
type Expirer interface {
	// NextDueMs returns a time before which no part is due, or table.Never.
	NextDueMs() int64
}

// Hooks tell a Store how to let go of values. All stores of an engine share them.
type Hooks struct {
	// Release, where set, sees each packed value of its kind that is deleted or
	// replaced, in order to release what the bytes refer to.
	Release [Kinds]func(value []byte)
	// Discard takes over an Object that is too large to free at once. If it is nil,
	// every Object is freed on the spot.
	Discard func(Object)

	names  intern.Table
	shared [Kinds]struct {
		once  sync.Once
		state any
	}
}

// Shared returns the state that all values of a kind have in common, which create
// makes on first use.
func Shared[T any](h *Hooks, kind Kind, create func(*Hooks) T) T {
	s := &h.shared[kind]
	s.once.Do(func() { s.state = create(h) })
	state, _ := s.state.(T)
	return state
}

func (h *Hooks) discard(o Object) {
	const atOnceBytes = 64 << 10
	if h.Discard != nil && o.Arena().Size() > atOnceBytes {
		h.Discard(o)
		return
	}
	for done := false; !done; {
		done = o.Free()
	}
}
