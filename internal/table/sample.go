package table

import (
	"math/rand/v2"

	"github.com/trellis-store/trellis/internal/mem"
)

// Sample appends n different records, chosen uniformly. n is at most Len.
func (t *Table) Sample(dst []mem.Ref, n int, random *rand.Rand) []mem.Ref {
	if n > t.count/8 { // Drawing would meet too many repeats.
		start := len(dst)
		for ref := range t.All() {
			dst = append(dst, ref)
		}
		return dst[:start+len(Choose(dst[start:], n, random))]
	}
	seen := make(map[mem.Ref]struct{}, n)
	for len(seen) < n {
		ref := t.Random(random)
		if _, repeat := seen[ref]; !repeat {
			t.arena.PrefetchRange(ref, 0, 32)
			seen[ref], dst = struct{}{}, append(dst, ref)
		}
	}
	return dst
}

// Choose moves n uniformly chosen items to the front of items, and returns them.
func Choose[T any](items []T, n int, random *rand.Rand) []T {
	for i := range n {
		j := i + random.IntN(len(items)-i)
		items[i], items[j] = items[j], items[i]
	}
	return items[:n]
}

// ScanCount visits about count records from a cursor on, as Scan finds them, and
// returns the next cursor.
func (t *Table) ScanCount(cursor uint64, count int, visit func(record []byte)) uint64 {
	const mostHomes = 8
	var room [3 * mostHomes * bucketSlots]mem.Ref
	for {
		var refs []mem.Ref
		refs, cursor = t.scanHomes(room[:0], cursor, min(max(count-1, 0)/(bucketSlots-2)+1, mostHomes))
		for _, ref := range refs {
			visit(t.arena.View(ref))
		}
		if count -= len(refs); count <= 0 || cursor == 0 {
			return cursor
		}
	}
}
