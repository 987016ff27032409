package btree

// A Buffer holds a lone leaf without gaps, or nothing while there are no items.
// That is the form of a sequence too small to need a tree, and it is read like
// any [Leaf]. Its owner keeps it under 64 KB and 4,096 items.
type Buffer interface {
	Bytes() []byte
	// Splice replaces remove bytes at an offset with insert undefined ones, and
	// returns the whole result.
	Splice(at, remove, insert int) []byte
}

// SizeWith returns the size that a lone leaf, which may be empty, has with item added.
func (l Leaf) SizeWith(item []byte) int {
	if len(l) == 0 {
		return itemShape(item).size()
	}
	return l.shape().plus(itemShape(item)).size()
}

// InsertPacked makes item the i-th of the lone leaf in b.
func InsertPacked(b Buffer, i int, item []byte) {
	l := Leaf(b.Bytes())
	size := l.SizeWith(item)
	switch {
	case len(l) == 0:
		l = newLeaf(b.Splice(0, 0, size), uint32(len(item)), 0)
	case l.varied() || l.width() == uint32(len(item)):
		l = b.Splice(l.Offset(l.Len()), 0, size-len(l))
	default:
		l = b.Splice(len(l), 0, size-len(l))
		for j := range l.Len() + 1 {
			l.setOffset(j, l.Offset(j))
		}
		le.PutUint32(l[4:], variedWidth)
	}
	l.insert(i, item)
}

// FillPacked makes the empty b a lone leaf of count items, at least one, unless
// that takes more than limit bytes. It asks for each item twice.
func FillPacked(b Buffer, count int, item func(i int) []byte, limit int) (fits bool) {
	s := itemShape(item(0))
	for i := 1; i < count && s.size() <= limit; i++ {
		s = s.plus(itemShape(item(i)))
	}
	if s.size() > limit {
		return false
	}
	l := newLeaf(b.Splice(0, 0, s.size()), s.width, 0)
	for i := range count {
		l.insert(i, item(i))
	}
	return true
}

// DeletePacked removes the items from..to, exclusive, but not all, of the lone leaf in b.
func DeletePacked(b Buffer, from, to int) {
	l := Leaf(b.Bytes())
	l.closeUp(from, to)
	l.setLen(l.Len() - (to - from))
	b.Splice(l.Offset(l.Len()), l.tailRoom(), 0)
}
