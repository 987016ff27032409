package btree_test

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/trellis-store/trellis/internal/btree"
	"github.com/trellis-store/trellis/internal/mem"
	"github.com/trellis-store/trellis/internal/mem/memtest"
)

func TestAppendAllAndLeaves(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for name, size := range map[string]func() int{
		"empty":  func() int { return 0 },
		"alike":  func() int { return 1 },
		"varied": func() int { return r.IntN(300) + r.IntN(200)/199*6000 },
	} {
		arena, tree := memtest.NewHeap(t).NewArena(), btree.New(btree.LargeLeaves)
		items := make([][]byte, 30_000)
		for i := range items {
			items[i] = bytes.Repeat([]byte{byte(i)}, size())
		}
		for part := range slices.Chunk(items, 20_000) {
			tree.AppendAll(&arena, slices.Values(part))
		}
		next := 12_345
		tree.Leaves(next, func(base int, ref mem.Ref) bool {
			for leaf := btree.Leaf(arena.View(ref)); next-base < leaf.Len() && bytes.Equal(leaf.At(next-base), items[next]); {
				next++
			}
			return true
		})
		if err := tree.Check(&arena); err != nil || next != len(items) {
			t.Errorf("%s: items agree up to %d: %v", name, next, err)
		}
		tree.Free(&arena)
	}
}
