package zset

import (
	"github.com/trellis-store/trellis/internal/keysort"
	"github.com/trellis-store/trellis/internal/mem"
	"github.com/trellis-store/trellis/internal/table"
)

// RecordStage is the first stage at which PrefetchMember has the member's record at hand.
const RecordStage = 2

// PrefetchMember takes a lookup in a large set one cache miss further, for stages
// 0, 1 and so on. It keeps the member's hash in note. From RecordStage on it
// returns the member's score, if it has one.
func (v View) PrefetchMember(member []byte, stage int, note *uint64) (score float64, found bool) {
	switch l := v.large; {
	case l == nil:
	case stage == 0:
		*note = table.Hash(member)
		l.members.PrefetchBucket(*note)
	case stage == 1:
		l.members.PrefetchRecord(*note)
	default:
		if ref, record, _ := l.members.Find(member, *note); ref != 0 {
			return loadScore(record), true
		}
	}
	return 0, false
}

// PrefetchPlace starts loading the part of a large set's order where a member with
// a score belongs. The empty member stands for the first with that score.
func (v View) PrefetchPlace(member []byte, score float64) {
	if l := v.large; l != nil {
		l.order.PrefetchTied(&l.arena, keysort.FloatKey(score), tieOf(member))
	}
}

// PrefetchRank starts loading the part of a large set's order that holds a rank.
func (v View) PrefetchRank(rank int) {
	if l := v.large; l != nil {
		l.order.Prefetch(&l.arena, rank)
	}
}

// PrefetchHandle starts loading the member that h names.
func (v View) PrefetchHandle(h Handle) {
	if l := v.large; l != nil {
		l.arena.PrefetchRange(mem.Ref(h), 0, recordPrefetchBytes)
	}
}
