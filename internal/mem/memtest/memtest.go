// Package memtest gives tests a heap that is checked for leaks.
package memtest

import (
	"github.com/trellis-store/trellis/internal/mem"
)

// T is the part of testing.T and rapid.T that this package needs.
type T interface {
	Cleanup(func())
	Failed() bool
	Fatalf(format string, args ...any)
}

// NewHeap returns a heap in a Space of its own. The test fails unless it has
// freed every slot and taken back every charge by its end.
func NewHeap(t T) *mem.Heap {
	space, err := mem.NewSpace(1, false)
	if err != nil {
		t.Fatalf("%v", err)
	}
	t.Cleanup(func() {
		leaked := space.Used()
		if err := space.Close(); err != nil {
			t.Fatalf("%v", err)
		}
		if leaked != 0 && !t.Failed() {
			t.Fatalf("%d bytes leaked", leaked)
		}
	})
	return space.Heap(0)
}
