package set

import (
	"bytes"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/cell/celltest"
)

func TestDocumentedLayouts(t *testing.T) {
	for want, members := range map[string][]string{"\x02\xff\xff\x2c\x01": {"300", "-1"}, "\x00\x02\x01a\x017": {"a", "7"}} {
		c := celltest.New(t, cell.Set, nil)
		for _, member := range members {
			Add(c, []byte(member))
		}
		if !bytes.Equal(c.Bytes(), []byte(want)) {
			t.Errorf("%q is packed as %x, want %x", members, c.Bytes(), want)
		}
	}
}

// drawMembers draws a stretch of related members, so that sets cross their limits.
func drawMembers(t *rapid.T) []string {
	prefix := rapid.SampledFrom([]string{"", "", "", "-", "922337203685477", "m", strings.Repeat("x", 254)}).Draw(t, "prefix")
	from := rapid.IntRange(0, 200).Draw(t, "from")
	members := make([]string, rapid.SampledFrom([]int{1, 3, 3, 8, 8, 20, 70, 70, 140, 520}).Draw(t, "count"))
	for i := range members {
		members[i] = prefix + strconv.Itoa(from+i)
	}
	return members
}

func sorted(each func(yield func([]byte) bool)) []string {
	var members []string
	for member := range each {
		members = append(members, string(member))
	}
	slices.Sort(members)
	return members
}

func checkMembers(t *rapid.T, what string, each func(yield func([]byte) bool), model map[string]bool) {
	if got, want := sorted(each), slices.Sorted(maps.Keys(model)); !slices.Equal(got, want) {
		t.Fatalf("%s has %q, want %q", what, got, want)
	}
}

func TestSetMatchesMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	rapid.Check(t, func(t *rapid.T) {
		c, model := celltest.New(t, cell.Set, nil), map[string]bool{}
		remove := func(members []string) {
			for _, member := range members {
				if Remove(c, []byte(member)) != model[member] || Of(c).Has([]byte(member)) {
					t.Fatalf("removing %q disagrees with the model", member)
				}
				delete(model, member)
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"add": func(t *rapid.T) {
				for _, member := range drawMembers(t) {
					if Add(c, []byte(member)) == model[member] || !Of(c).Has([]byte(member)) {
						t.Fatalf("adding %q disagrees with the model", member)
					}
					model[member] = true
				}
			},
			"remove": func(t *rapid.T) { remove(drawMembers(t)) },
			"pop": func(t *rapid.T) {
				n := len(model) - rapid.IntRange(0, len(model)).Draw(t, "keep")
				var picked []string
				Of(c).Sample(n, random, func(member []byte) { picked = append(picked, string(member)) })
				want := len(model) - n
				if remove(picked); len(picked) != n || len(model) != want {
					t.Fatalf("a sample of %d was %q", n, picked)
				}
			},
			"": func(t *rapid.T) {
				v := Of(c)
				if v.Len() != len(model) || c.Exists() != (len(model) > 0) {
					t.Fatalf("Len is %d, want %d", v.Len(), len(model))
				}
				if c.Exists() && !model[string(v.AppendRandom(nil, random))] {
					t.Fatal("picked a stranger")
				}
			},
		})
		checkMembers(t, "All", Of(c).All(), model)
		checkMembers(t, "Scan", func(yield func([]byte) bool) {
			for cursor, more := uint64(0), true; more; more = cursor != 0 {
				cursor = Of(c).Scan(cursor, 10, func(member []byte) { yield(member) })
			}
		}, model)
	})
}

func TestAlgebraMatchesCounting(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sets := make([]View, rapid.IntRange(1, 9).Draw(t, "sets"))
		counts := map[string]int{}
		for i := range sets {
			c := celltest.New(t, cell.Set, nil)
			for range rapid.IntRange(0, 2).Draw(t, "stretches") {
				for _, member := range drawMembers(t) {
					if Add(c, []byte(member)) {
						counts[member]++
					}
				}
			}
			sets[i] = Of(c)
		}
		result := celltest.New(t, cell.Set, nil)
		check := func(name string, op Operation, belongs func(member string) bool) {
			want := map[string]bool{}
			for member := range counts {
				if belongs(member) {
					want[member] = true
				}
			}
			b := NewBuilder(result.Heap())
			op.Each(result.Heap(), slices.Clone(sets), func(member []byte) bool { b.Add(member); return true })
			b.Store(result)
			checkMembers(t, name, Of(result).All(), want)
		}
		check("union", Union, func(string) bool { return true })
		check("intersection", Intersection, func(m string) bool { return counts[m] == len(sets) })
		check("difference", Difference, func(m string) bool { return counts[m] == 1 && sets[0].Has([]byte(m)) })
	})
}

func TestShrunkIntegersAreInOrderAgain(t *testing.T) {
	c := celltest.New(t, cell.Set, nil)
	for i := range 1000 {
		Add(c, []byte(strconv.Itoa(i)))
	}
	frozen, pin := OfObject(c.Object().Freeze()), c.Object().Arena().Pin()
	defer pin.Release()
	for i := range 990 {
		Remove(c, []byte(strconv.Itoa(i+5)))
	}
	var got []string
	for member := range Of(c).All() {
		got = append(got, string(member))
	}
	if want := strings.Fields("0 1 2 3 4 995 996 997 998 999"); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if n := len(slices.Compact(sorted(frozen.All()))); n != 1000 {
		t.Errorf("the frozen twin has %d members, want 1000", n)
	}
}
