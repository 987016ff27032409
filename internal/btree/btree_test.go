package btree

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/trellis-store/trellis/internal/mem"
	"github.com/trellis-store/trellis/internal/mem/memtest"
)

// tinyLeaves makes trees deep with few items.
const tinyLeaves = 64

func newArena(t memtest.T) *mem.Arena { return new(memtest.NewHeap(t).NewArena()) }

func requireEqual(t rapid.TB, a *mem.Arena, tree *Tree, want [][]byte) {
	t.Helper()
	if err := tree.Check(a); err != nil {
		t.Fatal(err)
	}
	if got := slices.Collect(tree.Items(a, 0, tree.Len())); !slices.EqualFunc(got, want, bytes.Equal) {
		t.Fatalf("tree has %d items that differ from the model's %d", len(got), len(want))
	}
	c := tree.Seek(a, len(want))
	for i, item := range slices.Backward(want) {
		if c.Prev(); c.Index() != i || !bytes.Equal(c.Item(), item) {
			t.Fatalf("cursor is wrong at %d", i)
		}
	}
	if c.Prev(); c.Valid() {
		t.Fatal("cursor is valid before the first item")
	}
}

// itemSource draws a mix of sizes and returns a maker of such items.
func itemSource(t *rapid.T, r *rand.Rand) func() []byte {
	sizes := rapid.SampledFrom([][]int{
		{0}, {9}, {0, 1}, {3, 4, 5, 12}, {9, 9, 9, 9, 9, 9, 9, 9, 9, 9, 9, 10}, {2, 40, 300}, {1, 8, 8, 8, 20, 20, 1500, 5000},
	}).Draw(t, "sizes")
	return func() []byte {
		size := sizes[r.IntN(len(sizes))]
		if size == 5000 && r.IntN(10) == 0 {
			size = 70000
		}
		item := make([]byte, size)
		for i := range min(size, 24) {
			item[i] = byte(r.IntN(3))
		}
		return item
	}
}

func TestAgainstSlice(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a := newArena(t)
		r := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		tree := New(rapid.SampledFrom([]int{tinyLeaves, SmallLeaves, LargeLeaves}).Draw(t, "leafSize"))
		var model [][]byte
		thaw := func() {}
		// run repeats op at the front, at the back or at random places.
		run := func(extra int, op func(i int, item []byte)) func(*rapid.T) {
			return func(t *rapid.T) {
				next, where := itemSource(t, r), rapid.IntRange(0, 2).Draw(t, "where")
				for n := rapid.IntRange(1, 500).Draw(t, "n"); n > 0 && len(model)+extra > 0; n-- {
					op([]int{0, len(model) + extra - 1, r.IntN(len(model) + extra)}[where], next())
				}
			}
		}
		insert := run(1, func(i int, item []byte) {
			tree.Insert(a, i, item)
			model = slices.Insert(model, i, item)
		})
		t.Repeat(map[string]func(*rapid.T){
			"insert": insert, "insertMore": insert,
			"delete": run(0, func(i int, _ []byte) {
				tree.Delete(a, i, i+1)
				model = slices.Delete(model, i, i+1)
			}),
			"replace": run(0, func(i int, item []byte) {
				tree.Replace(a, i, item)
				model[i] = item
			}),
			"deleteRange": func(t *rapid.T) {
				from := rapid.IntRange(0, len(model)).Draw(t, "from")
				to := rapid.IntRange(from, len(model)).Draw(t, "to")
				tree.Delete(a, from, to)
				model = slices.Delete(model, from, to)
			},
			"freeze": func(t *rapid.T) {
				thaw()
				pin, frozen, want := a.Pin(), tree.Freeze(), slices.Clone(model)
				thaw = func() {
					requireEqual(t, a, &frozen, want)
					pin.Release()
				}
			},
			"compact": func(*rapid.T) {
				for next := 0; next < tree.Len(); {
					next = tree.Compact(a, next, 5)
				}
			},
			"": func(t *rapid.T) { requireEqual(t, a, &tree, model) },
		})
		for !tree.FreeSome(a, 200) {
			requireEqual(t, a, &tree, model[:tree.Len()])
		}
		thaw()
	})
}

func TestOrderedAgainstSlice(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a := newArena(t)
		r := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		tree := NewOrdered(rapid.SampledFrom([]int{tinyLeaves, SmallLeaves}).Draw(t, "leafSize"))
		prefix := make([]byte, rapid.SampledFrom([]int{0, 6, 8}).Draw(t, "sharedPrefix"))
		next := itemSource(t, r)
		var model [][]byte
		for range rapid.IntRange(1, 4000).Draw(t, "n") {
			item := slices.Concat(prefix, next())
			want, _ := slices.BinarySearchFunc(model, item, bytes.Compare)
			tree.PrefetchKey(a, Key(item))
			c := tree.searchBytes(a, item)
			if c.Index() != want || c.Valid() != (want < len(model)) || c.Valid() && !bytes.Equal(c.Item(), model[want]) {
				t.Fatalf("search ended at %d, want %d", c.Index(), want)
			}
			switch op := r.IntN(10); {
			case op == 0 && c.Valid():
				tree.Replace(a, want, item)
				model[want] = item
			case op == 1:
				to := min(want+r.IntN(6), len(model))
				tree.Delete(a, want, to)
				model = slices.Delete(model, want, to)
			default:
				tree.Insert(a, want, item)
				model = slices.Insert(model, want, item)
			}
		}
		requireEqual(t, a, &tree, model)
		tree.Free(a)
	})
}

func TestLeafLayout(t *testing.T) {
	l := Leaf{2, 0, 8, 0, 0xff, 0xff, 0xff, 0xff, 'a', 'b', 'c', 0, 0, 0x0b, 0, 9, 0, 8, 0}
	if l.Len() != 2 || string(l.At(0)) != "a" || string(l.At(1)) != "bc" {
		t.Errorf("decoded %d items: %q, %q", l.Len(), l.At(0), l.At(1))
	}
}

func TestMemoryFollowsContents(t *testing.T) {
	const items = 50000
	r := rand.New(rand.NewPCG(1, 1))
	for _, c := range []struct {
		name     string
		place    func(n int) int
		overhead float64
	}{
		{"back", func(n int) int { return n }, 1.05},
		{"front", func(int) int { return 0 }, 1.10},
		{"random", func(n int) int { return r.IntN(n + 1) }, 1.20},
	} {
		t.Run(c.name, func(t *testing.T) {
			a, tree := newArena(t), New(MediumLeaves)
			requireTight := func(overhead float64) {
				t.Helper()
				payload := 0
				for item := range tree.Items(a, 0, tree.Len()) {
					payload += len(item) + offsetSize
				}
				if got := float64(a.Size()) / float64(payload); got > overhead {
					t.Errorf("%d items take %.2f times their size, want at most %.2f", tree.Len(), got, overhead)
				}
			}
			for range items {
				tree.Insert(a, c.place(tree.Len()), make([]byte, 10+r.IntN(20)))
			}
			requireTight(c.overhead)
			for tree.Len() > items/20 {
				i := r.IntN(tree.Len())
				tree.Delete(a, i, i+1)
			}
			requireTight(1.45)
			tree.Free(a)
		})
	}
}

func BenchmarkQueue(b *testing.B) {
	for _, sizes := range []int{1, 5} {
		for _, push := range []side{front, back} {
			b.Run(fmt.Sprintf("sizes=%d/front=%t", sizes, push == front), func(b *testing.B) {
				const items = 1_000_000
				a, tree, item := newArena(b), New(LargeLeaves), make([]byte, 32)
				for i := range items {
					tree.Append(a, item[:16+i%sizes])
				}
				defer tree.Free(a)
				in, out := items, 0
				if push == front {
					in, out = 0, items
				}
				for i := 0; b.Loop(); i++ {
					tree.Insert(a, in, item[:16+i%sizes])
					tree.Delete(a, out, out+1)
				}
			})
		}
	}
}

func BenchmarkSearch(b *testing.B) {
	a, tree, item := newArena(b), NewOrdered(SmallLeaves), make([]byte, 18)
	r := rand.New(rand.NewPCG(1, 1))
	defer tree.Free(a)
	search := func() int {
		binary.BigEndian.PutUint64(item, r.Uint64())
		c := tree.searchBytes(a, item)
		return c.Index()
	}
	for range 1_000_000 {
		tree.Insert(a, search(), item)
	}
	for b.Loop() {
		search()
	}
}

// searchBytes finds the first item that is not less than target.
func (t *Tree) searchBytes(a *mem.Arena, target []byte) Cursor {
	return t.Search(a, Key(target), func(item []byte) bool { return bytes.Compare(item, target) < 0 })
}
