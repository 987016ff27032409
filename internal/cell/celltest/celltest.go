// Package celltest gives the tests of value types a key to work on.
package celltest

import (
	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/mem/memtest"
	"github.com/trellis-store/trellis/internal/table"
)

// New returns a missing key of the given kind in a Store of its own. At the end
// of the test it deletes the key and checks that no memory leaked. hooks may be nil.
func New(t memtest.T, kind cell.Kind, hooks *cell.Hooks) *cell.Cell {
	if hooks == nil {
		hooks = &cell.Hooks{}
	}
	store, key, c := cell.NewStore(memtest.NewHeap(t), hooks), []byte("key"), &cell.Cell{}
	store.Open(c, key, table.Hash(key), kind)
	t.Cleanup(func() {
		for done := false; !done; {
			done = store.Free()
		}
	})
	return c
}
