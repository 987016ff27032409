package table

import (
	"github.com/trellis-store/trellis/internal/mem"
)

const (
	maxRecords    = bucketSlots << maxBucketBits
	dirEntryBytes = 24
)

// capacity is how many records a segment takes before it grows: 7/8 of its places.
func capacity(bucketBits uint) int { return (bucketSlots<<bucketBits*7 + 7) / 8 }

// Reserve sizes an empty table for n records, so that loading them moves few.
func (t *Table) Reserve(n int) {
	if len(t.dir) > 0 || n <= 0 {
		return
	}
	var bucketBits, depth uint
	for bucketBits < maxBucketBits && capacity(bucketBits) < n {
		bucketBits++
	}
	for capacity(maxBucketBits)<<depth < n {
		depth++
	}
	t.resizeDirectory(depth)
	for i := range t.dir {
		t.dir[i], t.stats[i] = t.newSegment(depth, bucketBits), stats{dueMs: Never}
	}
	t.deepest = len(t.dir)
}

func (t *Table) newSegment(depth, bucketBits uint) segment {
	ref, buckets := t.arena.Alloc(bucketBytes << bucketBits)
	clear(buckets)
	return makeSegment(ref, depth, bucketBits)
}

// resizeDirectory gives the directory a new depth, at least that of every segment.
func (t *Table) resizeDirectory(depth uint) {
	dir, all := make([]segment, 1<<depth), make([]stats, 1<<depth)
	t.deepest = 0
	if len(t.dir) > 0 {
		for i := range dir {
			from := i << t.depth >> depth
			dir[i], all[i] = t.dir[from], t.stats[from]
			if dir[i].depth() == depth {
				t.deepest++
			}
		}
	}
	t.arena.Charge((len(dir) - len(t.dir)) * dirEntryBytes)
	t.dir, t.stats, t.depth = dir, all, depth
}

// grow doubles the segment at entry first, or splits it if it has its full size.
func (t *Table) grow(first int) {
	seg := t.dir[first]
	if seg.bucketBits() < maxBucketBits {
		t.rebuild(first, t.width(first), seg.depth(), seg.bucketBits()+1)
		return
	}
	if seg.depth() == t.depth {
		t.resizeDirectory(t.depth + 1)
		first *= 2
	}
	t.rebuild(first, t.width(first), seg.depth()+1, maxBucketBits)
}

// shrink merges or halves the segment that covers a hash while it is sparse.
func (t *Table) shrink(hash uint64) {
	for {
		first := t.first(hash)
		seg, count, width := t.dir[first], t.stats[first].count, t.width(first)
		buddy := first ^ width
		switch {
		case count > capacity(seg.bucketBits())/4:
			return
		case seg.depth() > 0:
			if t.dir[buddy].depth() != seg.depth() || count+t.stats[buddy].count > capacity(maxBucketBits)*2/3 {
				return
			}
			t.rebuild(first&^width, 2*width, seg.depth()-1, maxBucketBits)
			if t.deepest == 0 {
				t.resizeDirectory(t.depth - 1)
			}
		case seg.bucketBits() > 0:
			t.rebuild(0, 1, 0, seg.bucketBits()-1)
		default:
			return
		}
	}
}

// rebuild moves the records of the directory entries [first, first+width) into
// new segments of the given depth and size.
func (t *Table) rebuild(first, width int, depth, bucketBits uint) {
	var room [maxRecords]mem.Ref
	refs, dueMs := room[:0], int64(Never)
	for i := first; i < first+width; i += t.width(i) {
		refs = t.appendSegment(refs, t.dir[i])
		dueMs = min(dueMs, t.stats[i].dueMs)
		if t.dir[i].depth() == t.depth {
			t.deepest--
		}
		t.arena.Free(t.dir[i].ref())
	}
	for i := first; i < first+width; i += 1 << (t.depth - depth) {
		t.install(i, t.newSegment(depth, bucketBits))
		t.stats[i] = stats{dueMs: dueMs}
		if depth == t.depth {
			t.deepest++
		}
	}
	for _, ref := range refs {
		hash := t.hashOf(ref)
		i := t.first(hash)
		place(t.dir[i], t.arena.View(t.dir[i].ref()), hash, ref)
		t.stats[i].count++
	}
}

func (t *Table) hashOf(ref mem.Ref) uint64 {
	key, _ := t.Key(t.arena.View(ref))
	return Hash(key)
}
