package zset

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/cell/celltest"
)

type model map[string]float64

func (m model) sorted() []Entry {
	var entries []Entry
	for member, score := range m {
		entries = append(entries, Entry{[]byte(member), score})
	}
	slices.SortFunc(entries, func(a, b Entry) int {
		if a.Score < b.Score || a.Score == b.Score && string(a.Member) < string(b.Member) {
			return -1
		}
		return 1
	})
	return entries
}

func sameEntry(a, b Entry) bool { return a.Score == b.Score && bytes.Equal(a.Member, b.Member) }

func requireEqual(t *rapid.T, v View, want []Entry) {
	t.Helper()
	var backwards []Entry
	for member, score := range v.Range(0, v.Len(), true) {
		backwards = append(backwards, Entry{member, score})
	}
	slices.Reverse(backwards)
	if got := v.AppendRange(nil, 0, v.Len()); !slices.EqualFunc(got, want, sameEntry) || !slices.EqualFunc(backwards, want, sameEntry) {
		t.Fatalf("got %v, want %v", got, want)
	}
	rank, firstOfScore := 0, 0
	for handle, score := range v.Scores(0, v.Len()) {
		e := Entry{v.Member(handle), score}
		if s := v.Find(e.Member); !sameEntry(e, want[rank]) || s.Score != score || v.Rank(e.Member, s) != rank {
			t.Fatalf("lookup of %v at rank %d gave %+v", e, rank, s)
		}
		if score != want[firstOfScore].Score {
			if got := v.CountBelow(want[firstOfScore].Score, true); got != rank {
				t.Fatalf("%d scores up to that before rank %d", got, rank)
			}
			firstOfScore = rank
		}
		if got := v.CountBelow(score, false); got != firstOfScore {
			t.Fatalf("%d scores below %v, want %d", got, score, firstOfScore)
		}
		if want[0].Score == want[len(want)-1].Score && (v.CountLexBelow(e.Member, false) != rank || v.CountLexBelow(e.Member, true) != rank+1) {
			t.Fatalf("wrong count of members below %q", e.Member)
		}
		rank++
	}
	if l := v.large; l != nil {
		if err := l.order.Check(&l.arena); err != nil || l.members.Len() != len(want) {
			t.Fatalf("%d records; %v", l.members.Len(), err)
		}
	}
}

func TestAgainstMap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c, m := celltest.New(t, cell.ZSet, nil), model{}
		r := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		odd := []float64{0, math.Copysign(0, -1), math.Inf(1), math.Inf(-1), 1 << 53, -1e-300, 0.1, 1e15}
		score := []func() float64{
			func() float64 { return 7 },
			func() float64 { return float64(r.IntN(4000)-2000) / 100 },
			func() float64 { return odd[r.IntN(len(odd))] },
			r.NormFloat64,
		}[rapid.IntRange(0, 3).Draw(t, "scores")]
		members, long := rapid.SampledFrom([]int{5, 140, 1500}).Draw(t, "members"), rapid.Bool().Draw(t, "long")
		prefix := rapid.SampledFrom([]string{"", "fourteen-bytes", "more-than-a-tie-holds"}).Draw(t, "prefix")
		member := func() string {
			n := r.IntN(members)
			if n == 0 || n == 1 && long {
				return strings.Repeat("m", n*300)
			}
			return prefix + fmt.Sprint(n)
		}
		times := rapid.SampledFrom([]int{1, 20, 500})
		thaw := func() {}
		t.Repeat(map[string]func(*rapid.T){
			"add": func(t *rapid.T) {
				for range times.Draw(t, "n") {
					name, size := member(), len(m)
					m[name] = score()
					if added := Add(c, []byte(name), m[name]); added != (len(m) > size) {
						t.Fatalf("Add(%q) = %t", name, added)
					}
				}
			},
			"remove": func(t *rapid.T) {
				for range times.Draw(t, "n") {
					name, size := member(), len(m)
					delete(m, name)
					if removed := Remove(c, []byte(name)); removed != (len(m) < size) {
						t.Fatalf("Remove(%q) = %t", name, removed)
					}
				}
			},
			"removeRange": func(t *rapid.T) {
				from := rapid.IntRange(0, len(m)).Draw(t, "from")
				to := rapid.IntRange(from, len(m)).Draw(t, "to")
				for _, e := range m.sorted()[from:to] {
					delete(m, string(e.Member))
				}
				RemoveRange(c, from, to)
			},
			"storeOverItself": func(*rapid.T) { Copy(c, Read(c)) },
			"freeze": func(t *rapid.T) {
				thaw()
				if o := c.Object(); o != nil {
					pin, twin, want := o.Arena().Pin(), o.Freeze(), m.sorted()
					thaw = func() {
						requireEqual(t, ViewOf(nil, twin), want)
						pin.Release()
						thaw = func() {}
					}
				}
			},
			"": func(t *rapid.T) {
				requireEqual(t, Read(c), m.sorted())
				if c.Exists() != (len(m) > 0) {
					t.Fatalf("key exists: %t, with %d members", c.Exists(), len(m))
				}
			},
		})
		thaw()
	})
}

func TestCompactionKeepsTheOrder(t *testing.T) {
	const members, keepEvery = 60000, 20
	c := celltest.New(t, cell.ZSet, nil)
	name := func(i int) []byte { return fmt.Appendf(nil, "member-%06d", i) }
	for i := range members {
		Add(c, name(i), float64(i/5000))
	}
	for i := range members {
		if i%keepEvery != 0 {
			Remove(c, name(i))
		}
	}
	for cursor := c.Object().Compact(0); cursor != 0; {
		cursor = c.Object().Compact(cursor)
	}
	v := Read(c)
	for rank := range members / keepEvery {
		want := name(rank * keepEvery)
		s := v.Find(want)
		if got, _ := v.At(rank); !bytes.Equal(got, want) || v.Rank(want, s) != rank {
			t.Fatalf("rank %d holds %s, want %s", rank, got, want)
		}
	}
}

func TestPackedLayout(t *testing.T) {
	c := celltest.New(t, cell.ZSet, nil)
	Add(c, []byte("a"), 1.5)
	if want := []byte{1, 5, 1, 'a', 0xb1, 4}; !bytes.Equal(c.Bytes(), want) {
		t.Errorf("got % x, want % x", c.Bytes(), want)
	}
}

func TestPackedScoresAreExact(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := make(packed, 16)
		decimal := float64(rapid.Int64Range(-1<<54, 1<<54).Draw(t, "digits")) / math.Pow10(rapid.IntRange(0, 7).Draw(t, "places"))
		for _, score := range []float64{decimal, rapid.Float64().Draw(t, "score")} {
			if p.put(firstEntry, nil, packScore(score)); p.score(firstEntry) != score {
				t.Fatalf("%v came back as %v", score, p.score(firstEntry))
			}
		}
	})
}

func TestAlgebraAgainstMaps(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		how := Aggregate(rapid.IntRange(0, int(Count)).Draw(t, "aggregate"))
		var operands []Operand
		var w Workspace
		var first model
		weighted := map[string][]float64{}
		for range rapid.IntRange(1, 6).Draw(t, "operands") {
			c, m, weight := celltest.New(t, cell.ZSet, nil), model{}, float64(r.IntN(7)-3)
			for range rapid.SampledFrom([]int{0, 10, 100, 900}).Draw(t, "size") {
				m[fmt.Sprint(r.IntN(400))] = float64(r.IntN(50))
			}
			for member, score := range m {
				if how == Count {
					score = 1
				}
				weighted[member] = append(weighted[member], score*weight)
			}
			Store(c, m.sorted())
			if operands = append(operands, Operand{new(Read(c)), weight}); first == nil {
				first = m
			}
		}
		union, intersection, difference := model{}, model{}, model{}
		for member, scores := range weighted {
			sum := 0.0
			for _, score := range scores {
				sum += score
			}
			union[member] = [...]float64{Sum: sum, Min: slices.Min(scores), Max: slices.Max(scores), Count: sum}[how]
			if len(scores) == len(operands) {
				intersection[member] = union[member]
			}
			if score, ok := first[member]; ok && len(scores) == 1 {
				difference[member] = score
			}
		}
		check := func(name string, got []Entry, want model) {
			if !slices.EqualFunc(got, want.sorted(), sameEntry) {
				t.Fatalf("%s is %v, want %v", name, got, want)
			}
		}
		check("difference", w.Difference(operands), difference)
		check("union", w.Union(operands, how), union)
		check("intersection", w.Intersection(operands, how), intersection)
		if got := w.CountIntersection(operands, 40); got != min(len(intersection), 40) {
			t.Fatalf("counted %d of %d", got, len(intersection))
		}
	})
}
