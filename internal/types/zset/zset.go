package zset

import (
	"slices"

	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/keysort"
	"github.com/trellis-store/trellis/internal/table"
)

// repackMembers is the size at which a large set packs again. It lies well below
// the limit, so that a set whose size wavers does not convert back and forth.
const repackMembers = maxPackedMembers / 2

// Put adds a member or changes its score. s is what Find returned for it.
func Put(c *cell.Cell, s Spot, member []byte, score float64) {
	switch v := Read(c); {
	case s.Found && s.Score == score:
	case s.Found && v.large != nil:
		v.large.rescore(member, s.hash, s.ref, s.Score, score)
	case s.Found:
		rescorePacked(c, s.at, member, score)
	case v.large != nil:
		v.large.insert(member, s.hash, score)
	case v.Len() < maxPackedMembers && len(member) <= maxPackedMemberBytes:
		insertPacked(c, member, score)
	default:
		l := newLarge(c.Heap())
		l.members.Reserve(v.Len() + 1)
		for m, score := range v.All() {
			l.append(m, table.Hash(m), score)
		}
		l.insert(member, table.Hash(member), score)
		c.SetObject(l)
	}
}

// Add adds a member or changes its score, and reports whether it is new. It is
// also the way to load a set, and is quickest if the members come in order.
func Add(c *cell.Cell, member []byte, score float64) (added bool) {
	s := Read(c).Find(member)
	Put(c, s, member, score)
	return !s.Found
}

// append adds a new member that comes after all others.
func (l *large) append(member []byte, hash uint64, score float64) {
	l.insertItem(l.order.Len(), keysort.FloatKey(score), l.addRecord(member, hash, score))
}

// Remove removes a member and reports whether it was there.
func Remove(c *cell.Cell, member []byte) bool {
	v := Read(c)
	s := v.Find(member)
	switch l := v.large; {
	case !s.Found:
	case v.Len() == 1:
		c.Delete()
	case l == nil:
		removePacked(c, s.at, 1)
	default:
		rank := v.Rank(member, s)
		l.order.Delete(&l.arena, rank, rank+1)
		l.removeRecord(s.hash, s.ref)
		packIfSmall(c, v)
	}
	return s.Found
}

// RemoveRange removes the members with ranks from..to, exclusive.
func RemoveRange(c *cell.Cell, from, to int) {
	switch v := Read(c); {
	case from == to:
	case to-from == v.Len():
		c.Delete()
	case v.large == nil:
		removePacked(c, v.packed.skip(firstEntry, from), to-from)
	default:
		v.large.removeRange(from, to)
		packIfSmall(c, v)
	}
}

func packIfSmall(c *cell.Cell, v View) {
	if v.Len() > repackMembers {
		return
	}
	for member := range v.All() {
		if len(member) > maxPackedMemberBytes {
			return
		}
	}
	Store(c, v.AppendRange(nil, 0, v.Len()))
}

// An Entry is a member with its score.
type Entry struct {
	Member []byte
	Score  float64
}

// AppendRange appends the members with ranks from..to, exclusive, as views.
func (v View) AppendRange(dst []Entry, from, to int) []Entry {
	dst = slices.Grow(dst, to-from)
	if l := v.large; l != nil {
		for from < to {
			items := l.batch(from, to, false)
			for from += len(items) / itemBytes; len(items) > 0; items = items[itemBytes:] {
				member, score := l.entry(loadRef(items))
				dst = append(dst, Entry{member, score})
			}
		}
		return dst
	}
	for member, score := range v.Range(from, to, false) {
		dst = append(dst, Entry{member, score})
	}
	return dst
}

// Store replaces the value of c, of whatever kind, with a set of the given
// entries, and keeps its time to live. The entries are distinct and in order.
// They may be views of the value that they replace. None deletes the key.
func Store(c *cell.Cell, entries []Entry) {
	long := func(e Entry) bool { return len(e.Member) > maxPackedMemberBytes }
	switch {
	case len(entries) == 0:
		c.Delete()
	case len(entries) <= maxPackedMembers && !slices.ContainsFunc(entries, long):
		var room [512]byte
		p := append(packed(room[:0]), byte(len(entries)))
		for _, e := range entries {
			at, score := len(p), packScore(e.Score)
			p = append(p, make([]byte, entrySize(e.Member, score))...)
			p.put(at, e.Member, score)
		}
		copy(c.Reset(cell.ZSet, len(p)), p)
	default:
		l := newLarge(c.Heap())
		l.members.Reserve(len(entries))
		l.appendAll(entries)
		c.Reset(cell.ZSet, 0)
		c.SetObject(l)
	}
}

// Extend builds a large set a part at a time, starting from a missing key, for
// which it reserves room for capacity members. The entries are distinct and in
// order, from one part to the next as well.
func Extend(c *cell.Cell, part []Entry, capacity int) {
	if !c.Exists() {
		l := newLarge(c.Heap())
		l.members.Reserve(capacity)
		c.SetObject(l)
	}
	Read(c).large.appendAll(part)
}

func (l *large) appendAll(entries []Entry) {
	l.order.AppendAlike(&l.arena, len(entries), itemBytes, func(items []byte) {
		var hashes [batchSize]uint64
		for len(items) > 0 {
			batch := entries[:min(batchSize, len(items)/itemBytes)]
			for i, e := range batch {
				hashes[i] = table.Hash(e.Member)
				l.members.PrefetchBucket(hashes[i])
			}
			for i, e := range batch {
				*(*[itemBytes]byte)(items) = makeItem(keysort.FloatKey(e.Score), l.addRecord(e.Member, hashes[i], e.Score))
				items = items[itemBytes:]
			}
			entries = entries[len(batch):]
		}
	})
}

// Copy makes dst a copy of the set that v reads.
func Copy(dst *cell.Cell, v View) { Store(dst, v.AppendRange(nil, 0, v.Len())) }
