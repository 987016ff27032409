package zset

import (
	"iter"
	"math"
	"math/rand/v2"
	"sort"

	"github.com/trellis-store/trellis/internal/btree"
	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/keysort"
	"github.com/trellis-store/trellis/internal/mem"
	"github.com/trellis-store/trellis/internal/table"
)

// A View reads a set until the set next changes. So do the members that it lends.
type View struct {
	packed packed
	large  *large
}

// Read returns a view of the set in c. A missing key is an empty set.
func Read(c *cell.Cell) View { return ViewOf(c.Bytes(), c.Object()) }

// ViewOf returns a view of a set's Object, which may be a frozen twin, or of its
// packed bytes if o is nil.
func ViewOf(bytes []byte, o cell.Object) View {
	if l, ok := o.(*large); ok {
		return View{large: l}
	}
	return View{packed: bytes}
}

// Len returns the number of members.
func (v View) Len() int {
	if v.large != nil {
		return v.large.order.Len()
	}
	return v.packed.count()
}

// A Spot is the outcome of looking for a member. It lets the set be changed
// without a second search, and is valid until then.
type Spot struct {
	Found bool
	Score float64

	at, rank int // In a packed set.
	ref      mem.Ref
	hash     uint64
}

// Find looks for a member.
func (v View) Find(member []byte) (s Spot) {
	if v.large == nil {
		if s.at, s.rank = v.packed.find(member); s.at != 0 {
			s.Found, s.Score = true, v.packed.score(s.at)
		}
		return s
	}
	s.hash = table.Hash(member)
	var record []byte
	if s.ref, record, _ = v.large.members.Find(member, s.hash); s.ref != 0 {
		s.Found, s.Score = true, loadScore(record)
	}
	return s
}

// Rank returns the rank of a member that was found at s.
func (v View) Rank(member []byte, s Spot) int {
	if v.large == nil {
		return s.rank
	}
	return v.large.rank(keysort.FloatKey(s.Score), member, s.ref)
}

// At returns the member with the given rank.
func (v View) At(rank int) (member []byte, score float64) {
	if l := v.large; l != nil {
		return l.entry(loadRef(l.order.At(&l.arena, rank)))
	}
	at := v.packed.skip(firstEntry, rank)
	return v.packed.member(at), v.packed.score(at)
}

// CountBelow returns how many scores are less than score, or at most score.
func (v View) CountBelow(score float64, orEqual bool) int {
	if l := v.large; l != nil {
		key := keysort.FloatKey(score)
		if orEqual {
			if math.IsInf(score, 1) {
				return v.Len()
			}
			key++
		}
		_, rank := l.tiesFrom(key, btree.Tie{}, nil)
		return rank
	}
	n := 0
	for p, at := v.packed, firstEntry; at < len(p); at, n = p.next(at), n+1 {
		if s := p.score(at); s > score || s == score && !orEqual {
			break
		}
	}
	return n
}

// CountLexBelow returns how many members are less than member, or at most
// member. It is meaningful only if the members are in the order of their bytes,
// as when all scores are equal.
func (v View) CountLexBelow(member []byte, orEqual bool) int {
	reached := func(other []byte) bool {
		return string(other) > string(member) || !orEqual && string(other) == string(member)
	}
	if l := v.large; l != nil {
		first, last := loadKey(l.order.At(&l.arena, 0)), loadKey(l.order.At(&l.arena, v.Len()-1))
		if first != last {
			return sort.Search(v.Len(), func(rank int) bool {
				other, _ := v.At(rank)
				return reached(other)
			})
		}
		if orEqual {
			var buf [64]byte
			return l.place(first, append(append(buf[:0], member...), 0))
		}
		return l.place(first, member)
	}
	n := 0
	for p, at := v.packed, firstEntry; at < len(p) && !reached(p.member(at)); at = p.next(at) {
		n++
	}
	return n
}

// All yields every member with its score, in order.
func (v View) All() iter.Seq2[[]byte, float64] { return v.Range(0, v.Len(), false) }

// Range yields the members with ranks from..to, exclusive, with their scores, in
// order or in reverse.
func (v View) Range(from, to int, reverse bool) iter.Seq2[[]byte, float64] {
	return func(yield func([]byte, float64) bool) {
		if v.large != nil {
			v.large.walk(from, to, reverse, yield)
		} else {
			v.packed.walk(from, to, reverse, yield)
		}
	}
}

func (l *large) walk(from, to int, reverse bool, yield func([]byte, float64) bool) {
	for from < to {
		items := l.batch(from, to, reverse)
		at, step := 0, itemBytes
		if reverse {
			at, step, to = len(items)-itemBytes, -itemBytes, to-len(items)/itemBytes
		} else {
			from += len(items) / itemBytes
		}
		for ; uint(at) < uint(len(items)); at += step {
			if !yield(l.entry(loadRef(items[at:]))) {
				return
			}
		}
	}
}

func (p packed) walk(from, to int, reverse bool, yield func([]byte, float64) bool) {
	at := p.skip(firstEntry, from)
	if !reverse {
		for ; from < to && yield(p.member(at), p.score(at)); from++ {
			at = p.next(at)
		}
		return
	}
	var offsets [maxPackedMembers]uint16
	for i := range to - from {
		offsets[i], at = uint16(at), p.next(at)
	}
	for i := to - from - 1; i >= 0; i-- {
		if at = int(offsets[i]); !yield(p.member(at), p.score(at)) {
			return
		}
	}
}

// A Handle names a member without reading it, until the set next changes.
type Handle uint64

// Scores yields the scores of the ranks from..to, exclusive. It is faster than
// Range for a caller that wants few of the members, and reads -0 as 0.
func (v View) Scores(from, to int) iter.Seq2[Handle, float64] {
	return func(yield func(Handle, float64) bool) {
		if v.large == nil {
			p := v.packed
			for at, n := p.skip(firstEntry, from), to-from; n > 0 && yield(Handle(at), p.score(at)); n-- {
				at = p.next(at)
			}
			return
		}
		for from := from; from < to; {
			for items := v.large.items(from, to, false); len(items) > 0; items, from = items[itemBytes:], from+1 {
				if !yield(Handle(loadRef(items)), keysort.KeyFloat(loadKey(items))) {
					return
				}
			}
		}
	}
}

// Member returns the member that h names.
func (v View) Member(h Handle) []byte {
	if v.large != nil {
		return v.large.member(mem.Ref(h))
	}
	return v.packed.member(int(h))
}

// Scan visits about count members from a cursor on, and returns the next cursor,
// which is 0 at the end. A full scan visits every member that was there throughout.
func (v View) Scan(cursor uint64, count int, visit func(member []byte, score float64)) uint64 {
	l := v.large
	if l == nil {
		for member, score := range v.All() {
			visit(member, score)
		}
		return 0
	}
	return l.members.ScanCount(cursor, count, func(record []byte) {
		member, _ := l.members.Key(record)
		visit(member, loadScore(record))
	})
}

// Sample visits n different members, chosen uniformly. n is at most Len.
func (v View) Sample(n int, random *rand.Rand, visit func(member []byte, score float64)) {
	if l := v.large; l != nil {
		for _, ref := range l.members.Sample(nil, n, random) {
			visit(l.entry(ref))
		}
		return
	}
	left := v.Len()
	for member, score := range v.All() {
		if random.IntN(left) < n {
			visit(member, score)
			n--
		}
		left--
	}
}
