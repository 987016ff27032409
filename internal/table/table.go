package table

import (
	"encoding/binary"
	"hash/maphash"
	"math/bits"

	"github.com/trellis-store/trellis/internal/mem"
)

const (
	bucketBytes = 64
	bucketSlots = 9
	overflowAt  = 9
	refsAt      = 10

	maxBucketBits = 6
)

// The seed differs in each process, so that nobody can prepare colliding keys.
var seed = maphash.MakeSeed()

// Hash returns the hash under which a key is stored. The table leaves bits 8 to
// 15 alone, for choosing among tables.
func Hash(key []byte) uint64 { return maphash.Bytes(seed, key) }

// A Table maps keys to records. Its owner serialises changes.
type Table struct {
	arena   *mem.Arena
	keyAt   int
	count   int
	version uint64

	depth   uint      // The directory has 1<<depth entries, or none while the table is empty.
	dir     []segment // A segment of lesser depth fills several neighbouring entries.
	stats   []stats   // Valid at each segment's first entry.
	deepest int       // Segments whose depth is the directory's.
}

// A segment is mask:8 shift:8 ref:48, so that a lookup reads one word. The home
// bucket of a hash is hash>>shift&mask.
type segment uint64

type stats struct {
	count int
	dueMs int64
}

func makeSegment(ref mem.Ref, depth, bucketBits uint) segment {
	return segment(1<<bucketBits-1)<<56 | segment(64-depth-bucketBits)<<48 | segment(ref)
}

func (s segment) ref() mem.Ref     { return mem.Ref(s & (1<<48 - 1)) }
func (s segment) mask() int        { return int(s >> 56) }
func (s segment) depth() uint      { return 64 - uint(uint8(s>>48)) - s.bucketBits() }
func (s segment) bucketBits() uint { return uint(bits.Len8(uint8(s >> 56))) }
func (s segment) buckets() int     { return s.mask() + 1 }

func (s segment) home(hash uint64) int { return int(hash>>(s>>48&63)) & s.mask() }

// probe returns the bucket to try after bucket i, which was the n-th tried. Growing
// steps reach every bucket, and keep full ones from running together.
func (s segment) probe(i, n int) int { return (i + n) & s.mask() }

func (s segment) movedTo(ref mem.Ref) segment { return s&^(1<<48-1) | segment(ref) }

type bucket [bucketBytes]byte

func bucketAt(buckets []byte, i int) *bucket { return (*bucket)(buckets[i*bucketBytes:]) }

func tagOf(hash uint64) byte { return max(byte(hash), 1) }

// match returns a bit for each place that holds the tag.
func (b *bucket) match(tag byte) uint {
	const low7, ones = 0x7F7F7F7F7F7F7F7F, 0x0101010101010101
	diff := binary.LittleEndian.Uint64(b[:]) ^ ones*uint64(tag)
	zero := ^(diff&low7 + low7 | diff | low7)
	ninth := (uint(b[8]^tag) - 1) & 0x100
	return uint(zero>>7*0x0102040810204080>>56) | ninth
}

func (b *bucket) occupied() uint { return b.match(0) ^ (1<<bucketSlots - 1) }

// ref returns the Ref in the lowest of the given places.
func (b *bucket) ref(places uint) mem.Ref {
	at := min(refsAt-2+uint(bits.TrailingZeros32(uint32(places)))*mem.RefSize, bucketBytes-8)
	return mem.Ref(binary.LittleEndian.Uint64(b[at:at+8]) >> 16)
}

func (b *bucket) set(places uint, tag byte, ref mem.Ref) {
	i := bits.TrailingZeros(places)
	b[i] = tag
	mem.StoreRef(b[refsAt+i*mem.RefSize:], ref)
}

// New returns an empty table whose records hold their key at offset keyAt.
func New(arena *mem.Arena, keyAt int) Table { return Table{arena: arena, keyAt: keyAt} }

// Len returns the number of records.
func (t *Table) Len() int { return t.count }

// Key returns a record's key and the offset at which the key ends.
func (t *Table) Key(record []byte) (key []byte, end int) {
	at, n := t.keyAt+1, int(record[t.keyAt])
	for shift := 7; record[at-1] >= 0x80; shift += 7 {
		n += (int(record[at]) - 1) << shift // The 1 takes back the last byte's continuation bit.
		at++
	}
	return record[at : at+n], at + n
}

// KeyEnd returns the offset at which a key of n bytes ends in a record.
func (t *Table) KeyEnd(n int) int { return t.keyAt + (bits.Len(uint(n)|1)+6)/7 + n }

// NewRecord allocates a record with its key in place and at least extra bytes
// after the key's end. It does not insert it.
func (t *Table) NewRecord(key []byte, extra int) (ref mem.Ref, record []byte, end int) {
	end = t.KeyEnd(len(key))
	ref, record = t.arena.Alloc(end + extra)
	binary.PutUvarint(record[t.keyAt:], uint64(len(key)))
	copy(record[end-len(key):], key)
	return ref, record, end
}

func (t *Table) index(hash uint64) int {
	i, _ := bits.Mul64(hash, uint64(len(t.dir)))
	return int(i)
}

func (t *Table) bucket(seg segment, i int) *bucket { return (*bucket)(t.arena.Line(seg.ref(), i)) }

// Version changes whenever a record leaves its slot, so a Ref that was in the table
// at one version is still in it for as long as that lasts.
func (t *Table) Version() uint64 { return t.version }

// Find returns the record with the key and the offset at which its key ends.
// The Ref is zero if there is none.
func (t *Table) Find(key []byte, hash uint64) (ref mem.Ref, record []byte, end int) {
	if t.count == 0 {
		return 0, nil, 0
	}
	seg := t.dir[t.index(hash)]
	for i, n := seg.home(hash), 1; ; i, n = seg.probe(i, n), n+1 {
		b := t.bucket(seg, i)
		for places := b.match(tagOf(hash)); places != 0; places &= places - 1 {
			ref := b.ref(places)
			record := t.arena.View(ref)
			if stored, end := t.Key(record); string(stored) == string(key) {
				return ref, record, end
			}
		}
		if b[overflowAt] == 0 || n > seg.mask() {
			return 0, nil, 0
		}
	}
}

// PrefetchBucket starts loading the home bucket of a hash.
func (t *Table) PrefetchBucket(hash uint64) {
	if t.count > 0 {
		seg := t.dir[t.index(hash)]
		t.arena.PrefetchRange(seg.ref(), seg.home(hash)*bucketBytes, 2*bucketBytes)
	}
}

// PrefetchRecord starts loading the record that probably has the hash, and
// returns it, or zero if none has. It pays once PrefetchBucket has had time to work.
func (t *Table) PrefetchRecord(hash uint64) mem.Ref {
	if t.count == 0 {
		return 0
	}
	seg := t.dir[t.index(hash)]
	for i, n := seg.home(hash), 1; ; i, n = seg.probe(i, n), n+1 {
		b := t.bucket(seg, i)
		if places := b.match(tagOf(hash)); places != 0 {
			ref := b.ref(places)
			t.arena.Prefetch(ref)
			return ref
		}
		if b[overflowAt] == 0 || n > seg.mask() {
			return 0
		}
	}
}

// Insert adds a record whose key is not in the table. Other records stay where they are.
func (t *Table) Insert(hash uint64, ref mem.Ref) {
	if len(t.dir) == 0 {
		t.Reserve(1)
	}
	first := t.first(hash)
	for t.stats[first].count >= capacity(t.dir[first].bucketBits()) {
		t.grow(first)
		first = t.first(hash)
	}
	seg, buckets := t.edit(first)
	place(seg, buckets, hash, ref)
	t.stats[first].count++
	t.count++
}

func place(seg segment, buckets []byte, hash uint64, ref mem.Ref) {
	for i, n := seg.home(hash), 1; ; i, n = seg.probe(i, n), n+1 {
		b := bucketAt(buckets, i)
		if free := b.match(0); free != 0 {
			b.set(free, tagOf(hash), ref)
			return
		}
		// A saturated count stays so until the segment is rebuilt.
		b[overflowAt] = min(b[overflowAt], 254) + 1
	}
}

// Replace points the table at a record's new slot. It frees nothing.
func (t *Table) Replace(hash uint64, old, ref mem.Ref) {
	seg, buckets := t.edit(t.first(hash))
	i, places := locate(seg, buckets, hash, old)
	bucketAt(buckets, i).set(places, tagOf(hash), ref)
	t.version++
}

// Edit returns a record for writing, following it if a pin makes it move.
func (t *Table) Edit(hash uint64, old mem.Ref) (mem.Ref, []byte) {
	ref, record := t.arena.Edit(old)
	if ref != old {
		t.Replace(hash, old, ref)
	}
	return ref, record
}

// Remove takes a record out of the table. The caller frees it.
func (t *Table) Remove(hash uint64, ref mem.Ref) {
	first := t.first(hash)
	seg, buckets := t.edit(first)
	found, places := locate(seg, buckets, hash, ref)
	bucketAt(buckets, found).set(places, 0, 0)
	for i, n := seg.home(hash), 1; i != found; i, n = seg.probe(i, n), n+1 {
		if b := bucketAt(buckets, i); b[overflowAt] < 255 {
			b[overflowAt]--
		}
	}
	t.stats[first].count--
	t.count--
	t.version++
	t.shrink(hash)
}

// Holds reports whether a record that was found earlier, under this hash, is still in
// the table. Rarely, it is another record that has taken over the slot.
func (t *Table) Holds(hash uint64, ref mem.Ref) bool {
	if t.count == 0 {
		return false
	}
	seg := t.dir[t.index(hash)]
	_, places := search(seg, t.arena.View(seg.ref()), hash, ref)
	return places != 0
}

func locate(seg segment, buckets []byte, hash uint64, ref mem.Ref) (i int, places uint) {
	if i, places = search(seg, buckets, hash, ref); places == 0 {
		panic("table: record is not in the table")
	}
	return i, places
}

func search(seg segment, buckets []byte, hash uint64, ref mem.Ref) (i int, places uint) {
	i = seg.home(hash)
	for n := range seg.buckets() {
		b := bucketAt(buckets, i)
		for places = b.match(tagOf(hash)); places != 0; places &= places - 1 {
			if b.ref(places) == ref {
				return i, places
			}
		}
		i = seg.probe(i, n+1)
	}
	return 0, 0
}

// first returns the first directory entry of the segment that covers a hash.
func (t *Table) first(hash uint64) int {
	i := t.index(hash)
	return i &^ (t.width(i) - 1)
}

// width returns how many directory entries the segment at entry i fills.
func (t *Table) width(i int) int { return 1 << ((t.depth - t.dir[i].depth()) & 63) }

func (t *Table) edit(first int) (segment, []byte) {
	seg := t.dir[first]
	ref, buckets := t.arena.Edit(seg.ref())
	if ref != seg.ref() {
		seg = seg.movedTo(ref)
		t.install(first, seg)
	}
	return seg, buckets
}

func (t *Table) install(first int, seg segment) {
	for i := range 1 << (t.depth - seg.depth()) {
		t.dir[first+i] = seg
	}
}
