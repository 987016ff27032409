package set

import (
	"iter"
	"math/rand/v2"

	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/mem"
	"github.com/trellis-store/trellis/internal/numconv"
	"github.com/trellis-store/trellis/internal/table"
)

// A View reads a set until the set next changes. The zero View is empty.
// A member that a View yields is valid only until it yields the next.
type View struct {
	packed []byte
	large  *large
}

// Of returns a view of the set in c, which may be a missing key.
func Of(c *cell.Cell) View {
	if o := c.Object(); o != nil {
		return OfObject(o)
	}
	return View{packed: c.Bytes()}
}

// OfObject returns a view of a large set or its frozen twin.
func OfObject(o cell.Object) View {
	l, _ := o.(*large)
	return View{large: l}
}

// Len returns the number of members.
func (v View) Len() int {
	switch {
	case v.large != nil:
		return v.large.members.Len()
	case len(v.packed) == 0:
		return 0
	case holdsIntegers(v.packed):
		return integers(v.packed).len()
	}
	return int(v.packed[1])
}

// Has reports whether member is in the set.
func (v View) Has(member []byte) bool {
	switch {
	case v.large != nil:
		return v.large.has(member, table.Hash(member))
	case holdsIntegers(v.packed):
		_, found := integers(v.packed).find(member)
		return found
	}
	return findString(v.packed, member) >= 0
}

// Table returns the index of a large set, for prefetching, or nil.
func (v View) Table() *table.Table {
	if v.large == nil {
		return nil
	}
	return &v.large.members
}

// All yields every member.
func (v View) All() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) { v.each(yield) }
}

// HoldsIntegers reports whether the set is packed as integers.
func (v View) HoldsIntegers() bool { return holdsIntegers(v.packed) }

// IntegerAt returns the i-th least member of a set that HoldsIntegers.
func (v View) IntegerAt(i int) int64 { return integers(v.packed).at(i) }

// each is All, and reports whether it reached the end.
func (v View) each(yield func([]byte) bool) bool {
	switch {
	case v.large != nil:
		for _, record := range v.large.members.All() {
			if member, _ := v.large.members.Key(record); !yield(member) {
				return false
			}
		}
	case holdsIntegers(v.packed):
		s, digits := integers(v.packed), make([]byte, 0, digitsRoom)
		for i := range s.len() {
			if !yield(numconv.AppendInt(digits, s.at(i))) {
				return false
			}
		}
	default:
		for at := stringsHeader; at < len(v.packed); at += 1 + int(v.packed[at]) {
			if !yield(stringAt(v.packed, at)) {
				return false
			}
		}
	}
	return true
}

// Scan visits about count members from a cursor on, and returns the next
// cursor, or 0 at the end. A packed set is visited whole.
func (v View) Scan(cursor uint64, count int, visit func(member []byte)) uint64 {
	if v.large == nil {
		v.each(func(member []byte) bool { visit(member); return true })
		return 0
	}
	return v.large.members.ScanCount(cursor, count, func(record []byte) {
		member, _ := v.large.members.Key(record)
		visit(member)
	})
}

// AppendRandom appends a uniformly chosen member of a set that is not empty.
func (v View) AppendRandom(dst []byte, random *rand.Rand) []byte {
	if v.large != nil {
		return append(dst, v.large.member(v.large.members.Random(random))...)
	}
	i := random.IntN(v.Len())
	if holdsIntegers(v.packed) {
		return numconv.AppendInt(dst, integers(v.packed).at(i))
	}
	at := stringsHeader
	for range i {
		at += 1 + int(v.packed[at])
	}
	return append(dst, stringAt(v.packed, at)...)
}

// Sample visits n different members, chosen uniformly. n is at most Len.
func (v View) Sample(n int, random *rand.Rand, visit func(member []byte)) {
	left := v.Len()
	if v.large != nil && n < left {
		var room [32]mem.Ref
		for _, ref := range v.large.members.Sample(room[:0], n, random) {
			visit(v.large.member(ref))
		}
		return
	}
	v.each(func(member []byte) bool {
		if n >= left || random.IntN(left) < n {
			visit(member)
			n--
		}
		left--
		return n > 0
	})
}
