package keysort

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestAgainstStableSort(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		items, shift := make([]Item, rapid.IntRange(0, 3000).Draw(t, "n")), rapid.IntRange(0, 64).Draw(t, "shift")
		var s Sorter
		for i := range items {
			items[i] = Item{r.Uint64() >> shift >> r.IntN(40), i}
			s.Add(items[i].Key)
		}
		tie := func(i, j int) int { return j%7 - i%7 }
		want := slices.Clone(items)
		slices.SortStableFunc(want, func(a, b Item) int { return cmp.Or(cmp.Compare(a.Key, b.Key), tie(a.Index, b.Index)) })
		from := rapid.IntRange(0, len(items)).Draw(t, "from")
		to := len(items) - rapid.IntRange(0, len(items)-from).Draw(t, "after")
		if got := s.Sort(from, to, tie); !slices.Equal(got, want[from:to]) {
			t.Fatalf("got %v, want %v", got, want[from:to])
		}
	})
}

func TestFloatKeysKeepOrderAndValue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, b := rapid.Float64().Draw(t, "a"), rapid.Float64().Draw(t, "b")
		if cmp.Compare(FloatKey(a), FloatKey(b)) != cmp.Compare(a, b) || KeyFloat(FloatKey(a)) != a {
			t.Fatalf("keys %x and %x", FloatKey(a), FloatKey(b))
		}
	})
}
