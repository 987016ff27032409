package set

import (
	"math/bits"

	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/numconv"
)

// Add puts member into the set in c, creating the key if need be, and reports
// whether it is new. The member must not be a view of this set.
func Add(c *cell.Cell, member []byte) bool {
	v := Of(c)
	if v.large != nil {
		return v.large.add(member)
	}
	if len(v.packed) == 0 || holdsIntegers(v.packed) {
		if n, ok := numconv.ParseInt(member); ok && len(v.packed) == 0 {
			storeIntegers(c, []int64{n})
			return true
		} else if ok {
			i, found := integers(v.packed).search(n)
			if found {
				return false
			}
			if v.Len() < maxIntegers {
				insertInteger(c, i, n)
				return true
			}
		}
	} else if findString(v.packed, member) >= 0 {
		return false
	}
	switch {
	case v.Len() >= maxStrings || len(member) > maxStringBytes:
		unpack(c, v.Len()+1).add(member)
	case holdsIntegers(v.packed):
		rebuild(c, member)
	default:
		appendString(c, member)
	}
	return true
}

// Reserve prepares a missing key for n members, of which at least one must follow.
func Reserve(c *cell.Cell, n int) {
	if n > maxIntegers && !c.Exists() {
		unpack(c, n)
	}
}

// unpack turns a packed set into a large one with room for capacity members.
func unpack(c *cell.Cell, capacity int) *large {
	l := newLarge(c.Heap(), capacity)
	for member := range Of(c).All() {
		l.add(member)
	}
	c.Expect(cell.Set)
	c.SetObject(l)
	return l
}

// rebuild stores the set anew, with any extra members, in the form that suits it.
func rebuild(c *cell.Cell, extra ...[]byte) {
	b := NewBuilder(c.Heap())
	for member := range Of(c).All() {
		b.Add(member)
	}
	for _, member := range extra {
		b.Add(member)
	}
	b.Store(c)
}

// Remove takes member out of the set in c, and reports whether it was there.
// Removing the last member deletes the key.
func Remove(c *cell.Cell, member []byte) bool {
	v := Of(c)
	var at, size int
	switch {
	case v.large != nil:
		if !v.large.remove(member) {
			return false
		}
		// Long members may keep a set from packing, so try only as it halves.
		if n := v.Len(); n <= repackAt && bits.OnesCount(uint(n)) <= 1 && v.packable() {
			rebuild(c)
		}
		return true
	case holdsIntegers(v.packed):
		i, found := integers(v.packed).find(member)
		if !found {
			return false
		}
		size = integers(v.packed).width()
		at = 1 + i*size
	default:
		if at, size = findString(v.packed, member), 1+len(member); at < 0 {
			return false
		}
	}
	if v.Len() == 1 {
		c.Delete()
	} else if packed := c.Splice(at, size, 0); !holdsIntegers(packed) {
		packed[1]--
	}
	return true
}

func (v View) packable() bool {
	return v.each(func(member []byte) bool { return len(member) <= maxStringBytes })
}

// Copy makes dst, a missing key, a copy of the set in src, which is an Object.
func Copy(dst, src *cell.Cell) {
	l := newLarge(dst.Heap(), 0)
	l.members = Of(src).large.members.Clone(&l.arena)
	dst.Expect(cell.Set)
	dst.SetObject(l)
}
