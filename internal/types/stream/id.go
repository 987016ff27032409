package stream

import (
	"cmp"
	"encoding/binary"
	"math"

	"github.com/trellis-store/trellis/internal/btree"
	"github.com/trellis-store/trellis/internal/mem"
	"github.com/trellis-store/trellis/internal/numconv"
)

// An ID names an entry. The zero ID comes before all entries.
type ID struct {
	Ms, Seq uint64
}

// MaxID returns the greatest ID.
func MaxID() ID { return ID{math.MaxUint64, math.MaxUint64} }

// Compare orders IDs as cmp.Compare does.
func (id ID) Compare(other ID) int {
	return cmp.Or(cmp.Compare(id.Ms, other.Ms), cmp.Compare(id.Seq, other.Seq))
}

// Less reports whether id comes before other.
func (id ID) Less(other ID) bool { return id.Ms < other.Ms || id.Ms == other.Ms && id.Seq < other.Seq }

// Next returns the ID after id, and whether there is one.
func (id ID) Next() (ID, bool) {
	if id.Seq < math.MaxUint64 {
		return ID{id.Ms, id.Seq + 1}, true
	}
	return ID{id.Ms + 1, 0}, id.Ms < math.MaxUint64
}

// Prev returns the ID before id, and whether there is one.
func (id ID) Prev() (ID, bool) {
	if id.Seq > 0 {
		return ID{id.Ms, id.Seq - 1}, true
	}
	return ID{id.Ms - 1, math.MaxUint64}, id.Ms > 0
}

// Append appends id as clients write it.
func (id ID) Append(dst []byte) []byte {
	return numconv.AppendUint(append(numconv.AppendUint(dst, id.Ms), '-'), id.Seq)
}

// idBytes is the size of an ID at the start of a tree's item, where it is
// big-endian so that items sort by it.
const idBytes = 16

func loadID(b []byte) ID { return ID{binary.BigEndian.Uint64(b), binary.BigEndian.Uint64(b[8:])} }

func (id ID) store(b []byte) {
	binary.BigEndian.PutUint64(b, id.Ms)
	binary.BigEndian.PutUint64(b[8:], id.Seq)
}

// seek returns a cursor at the first item whose leading ID is not less than id.
func seek(t *btree.Tree, a *mem.Arena, id ID) btree.Cursor {
	return t.Search(a, id.Ms, func(item []byte) bool { return binary.BigEndian.Uint64(item[8:]) < id.Seq })
}

// insertOrdered adds an item that starts with an ID. Most go to the end.
func insertOrdered(t *btree.Tree, a *mem.Arena, item []byte) {
	at := t.Len()
	if id := loadID(item); at > 0 && id.Less(loadID(t.At(a, at-1))) {
		c := seek(t, a, id)
		at = c.Index()
	}
	t.Insert(a, at, item)
}

// deleteOrdered removes the item that starts with id, which must be there.
func deleteOrdered(t *btree.Tree, a *mem.Arena, id ID) {
	c := seek(t, a, id)
	t.Delete(a, c.Index(), c.Index()+1)
}
