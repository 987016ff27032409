package set

import (
	"cmp"
	"slices"

	"github.com/trellis-store/trellis/internal/mem"
	"github.com/trellis-store/trellis/internal/numconv"
	"github.com/trellis-store/trellis/internal/table"
)

// An Operation is a way to combine sets.
type Operation uint8

// The operations.
const (
	Intersection Operation = iota // The members that are in every set.
	Union                         // The members that are in any set.
	Difference                    // The members that are in the first set only.
)

// Each yields each member of the result once, until yield returns false. It may
// reorder sets, of which there is at least one, and borrow memory from heap.
func (op Operation) Each(heap *mem.Heap, sets []View, yield func(member []byte) bool) {
	switch op {
	case Intersection:
		slices.SortStableFunc(sets, bySize)
		sift(sets[0], sets[1:], true, yield)
	case Union:
		unite(heap, sets, yield)
	case Difference:
		subtract(heap, sets, yield)
	}
}

func bySize(a, b View) int { return cmp.Compare(a.Len(), b.Len()) }

func totalLen(sets []View) int {
	n := 0
	for _, v := range sets {
		n += v.Len()
	}
	return n
}

func allIntegers(sets []View) bool {
	return !slices.ContainsFunc(sets, func(v View) bool { return v.Len() > 0 && !holdsIntegers(v.packed) })
}

func subtract(heap *mem.Heap, sets []View, yield func([]byte) bool) {
	first, others := sets[0], sets[1:]
	if first.Len()*len(others) <= probesPerInsert*(first.Len()+totalLen(others)) {
		sift(first, others, false, yield)
		return
	}
	excluded := newLarge(heap, 0)
	defer excluded.freeAll()
	for _, v := range others {
		for member := range v.All() {
			excluded.add(member)
		}
	}
	sift(first, []View{{large: excluded}}, false, yield)
}

// probesPerInsert is about how many lookups cost as much as adding a member to
// a working set. Past it, probing each set in turn would take quadratic time.
const probesPerInsert = 4

func unite(heap *mem.Heap, sets []View, yield func([]byte) bool) {
	if allIntegers(sets) {
		yieldIntegers(uniteIntegers(sets), yield)
		return
	}
	if len(sets) <= probesPerInsert {
		slices.SortStableFunc(sets, func(a, b View) int { return bySize(b, a) })
		for i, v := range sets {
			if !sift(v, sets[:i], false, yield) {
				return
			}
		}
		return
	}
	seen := newLarge(heap, slices.MaxFunc(sets, bySize).Len())
	defer seen.freeAll()
	for _, v := range sets {
		if !v.each(func(member []byte) bool { return !seen.add(member) || yield(member) }) {
			return
		}
	}
}

func yieldIntegers(numbers []int64, yield func([]byte) bool) bool {
	digits := make([]byte, 0, digitsRoom)
	for _, n := range numbers {
		if !yield(numconv.AppendInt(digits, n)) {
			return false
		}
	}
	return true
}

// sift yields the members of v that are in all of others (inside) or in none of
// them (not inside), and reports whether it reached the end.
func sift(v View, others []View, inside bool, yield func([]byte) bool) bool {
	switch {
	case len(others) == 0 || v.Len() == 0:
		return v.each(yield)
	case holdsIntegers(v.packed) && allIntegers(others):
		return siftIntegers(v.packed, others, inside, yield)
	case v.large != nil:
		return siftLarge(v.large, others, inside, yield)
	}
	return v.each(func(member []byte) bool {
		for _, other := range others {
			if other.Has(member) != inside {
				return true
			}
		}
		return yield(member)
	})
}

// siftIntegers is sift by merging, for sets that are in order.
func siftIntegers(s integers, others []View, inside bool, yield func([]byte) bool) bool {
	var room, otherRoom [maxIntegers]int64
	numbers := s.appendTo(room[:0])
	for _, other := range others {
		theirs := integers(other.packed).appendTo(otherRoom[:0])
		kept, i := 0, 0
		// Counting in place of branching, which would be mispredicted half of the time.
		for j := 0; i < len(numbers) && j < len(theirs); {
			x, y := numbers[i], theirs[j]
			numbers[kept] = x
			kept += one(x == y)&one(inside) | one(x < y)&^one(inside)
			i, j = i+one(x <= y), j+one(y <= x)
		}
		if !inside {
			kept += copy(numbers[kept:], numbers[i:])
		}
		numbers = numbers[:kept]
	}
	return yieldIntegers(numbers, yield)
}

// uniteIntegers returns the members of at least one set of integers, in order.
func uniteIntegers(sets []View) []int64 {
	if len(sets) == 1 {
		return integers(sets[0].packed).appendTo(make([]int64, 0, sets[0].Len()))
	}
	a, b := uniteIntegers(sets[:len(sets)/2]), uniteIntegers(sets[len(sets)/2:])
	union := make([]int64, 0, len(a)+len(b))
	i, j := 0, 0
	for i < len(a) && j < len(b) {
		x, y := a[i], b[j]
		union, i, j = append(union, min(x, y)), i+one(x <= y), j+one(y <= x)
	}
	return append(append(union, a[i:]...), b[j:]...)
}

func one(holds bool) int {
	if holds {
		return 1
	}
	return 0
}

// A probe is a member on its way through the other sets.
type probe struct {
	member []byte
	hash   uint64
	likely mem.Ref // Its probable record in the set at hand.
}

// siftLarge is sift in batches, whose cache misses overlap.
func siftLarge(l *large, others []View, inside bool, yield func([]byte) bool) bool {
	var room [32]probe
	batch, left := room[:0], l.members.Len()
	for _, record := range l.members.All() {
		member, _ := l.members.Key(record)
		batch = append(batch, probe{member: member, hash: table.Hash(member)})
		if left--; len(batch) < len(room) && left > 0 {
			continue
		}
		for _, other := range others {
			batch = other.keep(batch, inside)
		}
		for _, p := range batch {
			if !yield(p.member) {
				return false
			}
		}
		batch = room[:0]
	}
	return true
}

// keep returns the probes that are in v (inside), or those that are not.
func (v View) keep(batch []probe, inside bool) []probe {
	if v.large == nil {
		return slices.DeleteFunc(batch, func(p probe) bool { return v.Has(p.member) != inside })
	}
	// Tables are in the order of their hashes, so the buckets come in sequence and need no prefetch.
	for i := range batch {
		batch[i].likely = v.large.members.PrefetchRecord(batch[i].hash)
	}
	kept := batch[:0]
	for _, p := range batch {
		found := p.likely != 0 && (string(v.large.member(p.likely)) == string(p.member) || v.large.has(p.member, p.hash))
		if found == inside {
			kept = append(kept, p)
		}
	}
	return kept
}
