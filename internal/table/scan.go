package table

import (
	"iter"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/trellis-store/trellis/internal/mem"
)

// Never is the deadline of a segment whose records have none.
const Never = math.MaxInt64

// after returns the cursor that follows the range of hashes sharing the top
// prefixBits of position.
func after(position uint64, prefixBits uint) uint64 {
	return bits.Reverse64((position | math.MaxUint64>>prefixBits) + 1)
}

// appendBucket also starts loading the records, which the caller is about to read.
func (t *Table) appendBucket(dst []mem.Ref, b *bucket) []mem.Ref {
	for places := b.occupied(); places != 0; places &= places - 1 {
		ref := b.ref(places)
		t.arena.PrefetchRange(ref, 0, 32)
		dst = append(dst, ref)
	}
	return dst
}

func (t *Table) appendSegment(dst []mem.Ref, seg segment) []mem.Ref {
	buckets := t.arena.View(seg.ref())
	for i := range seg.buckets() {
		dst = t.appendBucket(dst, bucketAt(buckets, i))
	}
	return dst
}

// Scan appends the few records at a cursor and returns the next cursor. A full
// scan yields each record that was there throughout exactly once.
func (t *Table) Scan(dst []mem.Ref, cursor uint64) ([]mem.Ref, uint64) {
	return t.scanHomes(dst, cursor, 1)
}

// scanHomes is Scan for the records of up to the given number of home buckets.
// Neighbours overflow into the same buckets, whose records it hashes only once.
func (t *Table) scanHomes(dst []mem.Ref, cursor uint64, homes int) ([]mem.Ref, uint64) {
	if t.count == 0 {
		return dst, 0
	}
	position := bits.Reverse64(cursor)
	seg := t.dir[t.index(position)]
	buckets, first, start := t.arena.View(seg.ref()), seg.home(position), len(dst)
	last := min(first+homes-1, seg.mask())
	var reached uint64 // A bit for each bucket.
	for home := first; home <= last; home++ {
		for i, n := home, 1; n <= seg.buckets(); i, n = seg.probe(i, n), n+1 {
			if reached |= 1 << i; bucketAt(buckets, i)[overflowAt] == 0 {
				break
			}
		}
	}
	for ; reached != 0; reached &= reached - 1 {
		dst = t.appendBucket(dst, bucketAt(buckets, bits.TrailingZeros64(reached)))
	}
	kept := dst[:start]
	for _, ref := range dst[start:] {
		if hash := t.hashOf(ref); hash >= position && seg.home(hash) <= last {
			kept = append(kept, ref)
		}
	}
	prefixBits := seg.depth() + seg.bucketBits()
	return kept, after(position+uint64(last-first)<<(64-prefixBits), prefixBits)
}

// ScanSegment is Scan in steps of up to about 500 records. It is much cheaper per
// record, but repeats some if the table shrinks between calls.
func (t *Table) ScanSegment(dst []mem.Ref, cursor uint64) ([]mem.Ref, uint64) {
	if t.count == 0 {
		return dst, 0
	}
	position := bits.Reverse64(cursor)
	seg := t.dir[t.index(position)]
	return t.appendSegment(dst, seg), after(position, seg.depth())
}

// All yields every record. The table must not change meanwhile.
func (t *Table) All() iter.Seq2[mem.Ref, []byte] {
	return func(yield func(mem.Ref, []byte) bool) {
		const stride = 8 // Buckets whose records load together.
		var room [stride * bucketSlots]mem.Ref
		for i := 0; i < len(t.dir); i += t.width(i) {
			buckets, n := t.arena.View(t.dir[i].ref()), t.dir[i].buckets()
			for from := 0; from < n; from += stride {
				refs := room[:0]
				for j := from; j < min(from+stride, n); j++ {
					refs = t.appendBucket(refs, bucketAt(buckets, j))
				}
				for _, ref := range refs {
					if !yield(ref, t.arena.View(ref)) {
						return
					}
				}
			}
		}
	}
}

// Random returns a uniformly chosen record, or zero if the table is empty.
func (t *Table) Random(random *rand.Rand) mem.Ref {
	for t.count > 0 {
		r := random.Uint64()
		i := t.index(r)
		if i&(t.width(i)-1) != 0 {
			continue // A wide segment gets no more chances than a narrow one.
		}
		seg := t.dir[i]
		b := bucketAt(t.arena.View(seg.ref()), int(r>>24)&(seg.buckets()-1))
		if place := r & 0xFFFFFF * bucketSlots >> 24; b[place] != 0 {
			return b.ref(1 << place)
		}
	}
	return 0
}

// NoteDue tells the table that the record with this hash has a deadline.
func (t *Table) NoteDue(hash uint64, dueMs int64) {
	s := &t.stats[t.first(hash)]
	s.dueMs = min(s.dueMs, dueMs)
}

// NextDue returns the cursor of the first segment from cursor on that may hold a
// record due at or before nowMs.
func (t *Table) NextDue(cursor uint64, nowMs int64) (uint64, bool) {
	if t.count == 0 {
		return 0, false
	}
	for i := t.first(bits.Reverse64(cursor)); i < len(t.dir); i += t.width(i) {
		if t.stats[i].dueMs <= nowMs {
			return bits.Reverse64(uint64(i) << (64 - t.depth)), true
		}
	}
	return 0, false
}

// ClearDue forgets the deadlines of the segment at a cursor. The caller scans
// that segment and calls NoteDue for each record that still has one.
func (t *Table) ClearDue(cursor uint64) { t.stats[t.first(bits.Reverse64(cursor))].dueMs = Never }

// NoteSegmentDue is NoteDue for the segment at a cursor.
func (t *Table) NoteSegmentDue(cursor uint64, dueMs int64) { t.NoteDue(bits.Reverse64(cursor), dueMs) }

// Later returns whichever of two cursors a scan reaches last.
func Later(a, b uint64) uint64 { return bits.Reverse64(max(bits.Reverse64(a), bits.Reverse64(b))) }

// EarliestDue returns a time before which no record is due.
func (t *Table) EarliestDue() int64 {
	dueMs := int64(Never)
	for i := 0; i < len(t.dir); i += t.width(i) {
		dueMs = min(dueMs, t.stats[i].dueMs)
	}
	return dueMs
}

// Freeze returns a read-only twin that shares the slots. It stays true for as
// long as a pin taken at the same moment holds the arena.
func (t *Table) Freeze() Table {
	twin := *t
	twin.dir, twin.stats = slices.Clone(t.dir), slices.Clone(t.stats)
	return twin
}

// Compact moves the segment at a cursor and its records off sparse spans, and
// returns the next cursor. If moved is not nil, it hears of each record that
// moved; the old slot is gone by then.
func (t *Table) Compact(cursor uint64, moved func(old, ref mem.Ref)) uint64 {
	if len(t.dir) == 0 || t.arena.Pinned() {
		return 0
	}
	position := bits.Reverse64(cursor)
	first := t.first(position)
	seg := t.dir[first].movedTo(t.arena.Compact(t.dir[first].ref()))
	t.install(first, seg)
	t.version++
	buckets := t.arena.View(seg.ref())
	for i := range seg.buckets() {
		b := bucketAt(buckets, i)
		for places := b.occupied(); places != 0; places &= places - 1 {
			old := b.ref(places)
			if ref := t.arena.Compact(old); ref != old {
				b.set(places, b[bits.TrailingZeros(places)], ref)
				if moved != nil {
					moved(old, ref)
				}
			}
		}
	}
	return after(position, seg.depth())
}

// Free frees one segment and its records, and reports whether none is left. If
// release is not nil, it sees each record first. Between the first call and the
// last, the table allows nothing else.
func (t *Table) Free(release func(record []byte)) (done bool) {
	if len(t.dir) == 0 {
		return true
	}
	seg := t.dir[len(t.dir)-1]
	var room [maxRecords]mem.Ref
	for _, ref := range t.appendSegment(room[:0], seg) {
		if release != nil {
			release(t.arena.View(ref))
		}
		t.arena.Free(ref)
	}
	t.arena.Free(seg.ref())
	width := t.width(len(t.dir) - 1)
	t.arena.Charge(-width * dirEntryBytes)
	if t.dir = t.dir[:len(t.dir)-width]; len(t.dir) > 0 {
		return false
	}
	*t = New(t.arena, t.keyAt)
	return true
}
