package zset

import (
	"encoding/binary"
	"math"

	"github.com/trellis-store/trellis/internal/btree"
	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/keysort"
	"github.com/trellis-store/trellis/internal/mem"
	"github.com/trellis-store/trellis/internal/table"
)

// large is a set that has outgrown its cell.
//
//	record = score:f64le memberLen:uvarint member   in the table
//	item   = key:u64be record:ref                   in the tree
//
// A key is a score as a number of the same order (keysort.FloatKey). Items are in
// the set's order, so those with equal keys are ordered by their records' members.
type large struct {
	arena   mem.Arena
	members table.Table
	order   btree.Tree
}

const (
	keyBytes  = 8
	itemBytes = keyBytes + mem.RefSize

	largeGoBytes  = 224
	leavesPerStep = 256

	// recordPrefetchBytes covers a record with a member of the usual size.
	recordPrefetchBytes = 32
)

func newLarge(heap *mem.Heap) *large {
	l := &large{arena: heap.NewArena()}
	l.order = btree.NewTied(btree.SmallLeaves, func(item []byte) btree.Tie { return tieOf(l.member(loadRef(item))) })
	l.members = table.New(&l.arena, keyBytes)
	l.arena.Charge(largeGoBytes)
	return l
}

// tieOf returns the first 16 bytes of a member.
func tieOf(member []byte) btree.Tie {
	var head [16]byte
	copy(head[:], member)
	return btree.Tie{High: btree.Key(head[:8]), Low: btree.Key(head[8:])}
}

func loadKey(item []byte) uint64 { return binary.BigEndian.Uint64(item) }

func loadScore(record []byte) float64 {
	return math.Float64frombits(binary.LittleEndian.Uint64(record))
}

func storeScore(record []byte, score float64) {
	binary.LittleEndian.PutUint64(record, math.Float64bits(score))
}

func loadRef(item []byte) mem.Ref { return mem.LoadRef(item[keyBytes:]) }

func makeItem(key uint64, ref mem.Ref) (item [itemBytes]byte) {
	binary.BigEndian.PutUint64(item[:], key)
	mem.StoreRef(item[keyBytes:], ref)
	return item
}

func (l *large) member(ref mem.Ref) []byte {
	member, _ := l.members.Key(l.arena.View(ref))
	return member
}

func (l *large) entry(ref mem.Ref) (member []byte, score float64) {
	record := l.arena.View(ref)
	member, _ = l.members.Key(record)
	return member, loadScore(record)
}

// tiesFrom returns the items of the leaf in which a search ends, from the first
// whose key is not less than key, and the rank of that item.
func (l *large) tiesFrom(key uint64, tie btree.Tie, before func(item []byte) bool) (items []byte, rank int) {
	leaf, base := l.order.SearchLeaf(&l.arena, key, tie, before)
	pos := leaf.Search(key, nil)
	items, _, _ = leaf.Uniform()
	return items[pos*itemBytes:], base + pos
}

// rank returns the rank of the member whose item holds ref. It does not read that record.
func (l *large) rank(key uint64, member []byte, ref mem.Ref) int {
	items, rank := l.tiesFrom(key, tieOf(member), func(item []byte) bool {
		other := loadRef(item)
		return other == ref || string(l.member(other)) < string(member)
	})
	for ; loadRef(items) != ref; items = items[itemBytes:] {
		rank++
	}
	return rank
}

// place returns how many items come before a member with the given key.
func (l *large) place(key uint64, member []byte) int {
	if l.order.Len() == 0 {
		return 0
	}
	items, rank := l.tiesFrom(key, tieOf(member), func(item []byte) bool { return string(l.member(loadRef(item))) < string(member) })
	low, high := 0, 0
	for high*itemBytes < len(items) && loadKey(items[high*itemBytes:]) == key {
		high++
	}
	// Each comparison among equal keys reads a record. Loading the few that are
	// left all at once saves waiting for them in turn.
	const together = 24
	for loaded := false; low < high; {
		if !loaded && high-low <= together {
			l.prefetchRecords(items[low*itemBytes : high*itemBytes])
			loaded = true
		}
		if mid := (low + high) / 2; string(l.member(loadRef(items[mid*itemBytes:]))) < string(member) {
			low = mid + 1
		} else {
			high = mid
		}
	}
	return rank + low
}

func (l *large) prefetchRecords(items []byte) {
	for ; len(items) >= itemBytes; items = items[itemBytes:] {
		l.arena.PrefetchRange(loadRef(items), 0, recordPrefetchBytes)
	}
}

// addRecord enters a new member into the table only.
func (l *large) addRecord(member []byte, hash uint64, score float64) mem.Ref {
	ref, record, _ := l.members.NewRecord(member, 0)
	storeScore(record, score)
	l.members.Insert(hash, ref)
	return ref
}

func (l *large) insertItem(rank int, key uint64, ref mem.Ref) {
	item := makeItem(key, ref)
	l.order.Insert(&l.arena, rank, item[:])
}

func (l *large) insert(member []byte, hash uint64, score float64) {
	key := keysort.FloatKey(score)
	l.order.PrefetchTied(&l.arena, key, tieOf(member))
	ref := l.addRecord(member, hash, score)
	l.insertItem(l.place(key, member), key, ref)
}

func (l *large) rescore(member []byte, hash uint64, ref mem.Ref, old, score float64) {
	key := keysort.FloatKey(score)
	rank := l.rank(keysort.FloatKey(old), member, ref)
	l.order.Delete(&l.arena, rank, rank+1)
	ref, record := l.members.Edit(hash, ref)
	storeScore(record, score)
	l.insertItem(l.place(key, member), key, ref)
}

func (l *large) removeRecord(hash uint64, ref mem.Ref) {
	l.members.Remove(hash, ref)
	l.arena.Free(ref)
}

// removeRange removes the members with ranks from..to, exclusive.
func (l *large) removeRange(from, to int) {
	var hashes [batchSize]uint64
	for rank := from; rank < to; {
		items := l.batch(rank, to, false)
		n := len(items) / itemBytes
		for i := range n {
			hashes[i] = table.Hash(l.member(loadRef(items[i*itemBytes:])))
			l.members.PrefetchBucket(hashes[i])
		}
		for i := range n {
			l.removeRecord(hashes[i], loadRef(items[i*itemBytes:]))
		}
		rank += n
	}
	l.order.Delete(&l.arena, from, to)
}

// batchSize is how many records are loaded at once for reading a range.
const batchSize = 32

// batch returns up to batchSize items from the start of the ranks from..to, or
// from their end, and starts loading their records.
func (l *large) batch(from, to int, atEnd bool) []byte {
	if atEnd {
		from = max(from, to-batchSize)
	} else {
		to = min(to, from+batchSize)
	}
	items := l.items(from, to, atEnd)
	l.prefetchRecords(items)
	return items
}

// items returns those items of the ranks from..to that share a leaf with the
// first of them, or with the last.
func (l *large) items(from, to int, atEnd bool) []byte {
	rank := from
	if atEnd {
		rank = to - 1
	}
	leaf, pos := l.order.LeafAt(&l.arena, rank)
	items, _, _ := leaf.Uniform()
	return items[max(0, pos+from-rank)*itemBytes : min(len(items), (pos+to-rank)*itemBytes)]
}

// Arena implements cell.Object.
func (l *large) Arena() *mem.Arena { return &l.arena }

// Freeze implements cell.Object.
func (l *large) Freeze() cell.Object {
	return &large{arena: l.arena, members: l.members.Freeze(), order: l.order.Freeze()}
}

// Compact implements cell.Object. Table cursors are small numbers, so the top
// bit is free to mark the second phase, which moves the tree's leaves.
func (l *large) Compact(cursor uint64) uint64 {
	const inTree = 1 << 63
	if cursor&inTree != 0 {
		if next := l.order.Compact(&l.arena, int(cursor&^inTree), leavesPerStep); next < l.order.Len() {
			return uint64(next) | inTree
		}
		return 0
	}
	cursor = l.members.Compact(cursor, func(old, ref mem.Ref) {
		member, score := l.entry(ref)
		rank := l.rank(keysort.FloatKey(score), member, old)
		mem.StoreRef(l.order.Edit(&l.arena, rank)[keyBytes:], ref)
	})
	if cursor == 0 {
		return inTree
	}
	return cursor
}

// Free implements cell.Object.
func (l *large) Free() (done bool) {
	if done = l.order.FreeSome(&l.arena, leavesPerStep) && l.members.Free(nil); done {
		l.arena.Charge(-largeGoBytes)
	}
	return done
}
