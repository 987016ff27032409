package sortedsets

import (
	"math"

	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/numconv"
	"github.com/trellis-store/trellis/internal/types/zset"
)

// The functions here are engine.Spec.Prefetch hooks. Their arguments are
// unchecked, and a wrong guess only wastes a little time.

// PrefetchMembers loads the records of up to a few members, from the second argument on.
func PrefetchMembers(o cell.Object, args [][]byte, stage int, note *uint64) bool {
	const most = 16
	v := zset.ViewOf(nil, o)
	if len(args) < 3 {
		return false
	}
	v.PrefetchMember(args[2], stage, note)
	for _, member := range args[3:min(len(args), 2+most)] {
		var hash uint64
		for s := range stage + 1 {
			v.PrefetchMember(member, s, &hash)
		}
	}
	return stage+1 < zset.RecordStage
}

func prefetchRank(o cell.Object, args [][]byte, stage int, note *uint64) bool {
	v := zset.ViewOf(nil, o)
	if score, found := v.PrefetchMember(args[2], stage, note); found {
		v.PrefetchPlace(args[2], score)
	}
	return stage < zset.RecordStage
}

func prefetchZAdd(o cell.Object, args [][]byte, stage int, note *uint64) bool {
	v, last := zset.ViewOf(nil, o), len(args)-1
	if score, found := v.PrefetchMember(args[last], stage, note); found {
		v.PrefetchPlace(args[last], score)
	}
	if stage == zset.RecordStage {
		score, _ := numconv.ParseFloat(args[last-1])
		v.PrefetchPlace(args[last], score)
	}
	return stage < zset.RecordStage
}

func prefetchZIncrBy(o cell.Object, args [][]byte, stage int, note *uint64) bool {
	v := zset.ViewOf(nil, o)
	if score, found := v.PrefetchMember(args[3], stage, note); found {
		v.PrefetchPlace(args[3], score)
		increment, _ := numconv.ParseFloat(args[2])
		v.PrefetchPlace(args[3], score+increment)
	}
	return stage < zset.RecordStage
}

func prefetchScoreRange(o cell.Object, args [][]byte, _ int, _ *uint64) bool {
	for _, arg := range args[2:4] {
		if b, ok := parseScoreBound(arg); ok && !math.IsInf(b.score, 0) {
			zset.ViewOf(nil, o).PrefetchPlace(nil, b.score)
		}
	}
	return false
}

func prefetchZRange(o cell.Object, args [][]byte, stage int, note *uint64) bool {
	order := ascending
	for _, option := range args[4:] {
		if engine.IsKeyword(option, "BYSCORE") {
			return prefetchScoreRange(o, args, stage, note)
		}
		if engine.IsKeyword(option, "REV") {
			order = descending
		}
	}
	return order.prefetchRanks(o, args, stage, note)
}

func (o order) prefetchRanks(object cell.Object, args [][]byte, _ int, _ *uint64) bool {
	v := zset.ViewOf(nil, object)
	rank, _ := numconv.ParseInt(args[2])
	if o == descending {
		rank = -1 - rank
	}
	if rank < 0 {
		rank += int64(v.Len())
	}
	v.PrefetchRank(int(rank))
	return false
}
