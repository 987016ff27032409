package set

import (
	"slices"

	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/mem"
	"github.com/trellis-store/trellis/internal/numconv"
	"github.com/trellis-store/trellis/internal/table"
)

// A Builder makes a set apart from any key, out of members that are known to
// differ. Members that may repeat go through Reserve and Add instead.
type Builder struct {
	heap    *mem.Heap
	count   int
	numbers []int64 // The members so far, for as long as all are integers.
	strings []byte  // The members so far in packed form, until there is a table.
	large   *large
	// The records of a large set enter its table last, when their number is known:
	// they tend to come in the order of their hashes, the worst for a growing table.
	records []record
}

type record struct {
	ref  mem.Ref
	hash uint64
}

// NewBuilder returns an empty Builder, which must end with a call of Store.
func NewBuilder(heap *mem.Heap) *Builder {
	return &Builder{heap: heap, strings: make([]byte, stringsHeader, 256)}
}

// Add copies in a member that has not been added before.
func (b *Builder) Add(member []byte) {
	if len(b.numbers) == b.count && b.count < maxIntegers {
		if n, ok := numconv.ParseInt(member); ok {
			b.numbers = append(b.numbers, n)
		}
	}
	b.count++
	if b.large == nil {
		if len(b.numbers) == b.count || b.count <= maxStrings && len(member) <= maxStringBytes {
			b.strings = append(append(b.strings, byte(len(member))), member...)
			return
		}
		b.large = newLarge(b.heap, 0)
		for earlier := range (View{packed: b.strings}).All() {
			b.addRecord(earlier)
		}
	}
	b.addRecord(member)
}

func (b *Builder) addRecord(member []byte) {
	ref, _, _ := b.large.members.NewRecord(member, 0)
	if n := len(b.records); n == cap(b.records) { // Appending alone would grow it in many small steps.
		b.records = slices.Grow(b.records, max(n, maxIntegers))
	}
	b.records = append(b.records, record{ref, table.Hash(member)})
}

// Store replaces the value in c, of whatever kind, with the set, and returns the
// number of members. The time to live stays. An empty set deletes the key.
func (b *Builder) Store(c *cell.Cell) int {
	switch {
	case b.count == 0:
		c.Delete()
	case b.large != nil:
		b.large.members.Reserve(b.count)
		for _, r := range b.records {
			b.large.members.Insert(r.hash, r.ref)
		}
		c.Reset(cell.Set, 0)
		c.SetObject(b.large)
	case len(b.numbers) == b.count:
		slices.Sort(b.numbers)
		storeIntegers(c, b.numbers)
	default:
		b.strings[1] = byte(b.count)
		copy(c.Reset(cell.Set, len(b.strings)), b.strings)
	}
	return b.count
}
