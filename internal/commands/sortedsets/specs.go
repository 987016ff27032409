// Package sortedsets holds the commands of the sorted-set group.
package sortedsets

import (
	"github.com/trellis-store/trellis/internal/commands/collection"
	"github.com/trellis-store/trellis/internal/engine"
)

// Install registers the family.
func Install(e *engine.Engine) { e.Register(engine.GroupSortedSet, specs()...) }

func specs() []engine.Spec {
	const (
		grows    = engine.Write | engine.DenyOOM
		takes    = engine.Reveal | engine.Modify
		weighing = "[WEIGHTS weight [weight ...]] [AGGREGATE <SUM | MIN | MAX | COUNT>]"
	)
	pool := new(collection.Pool[combination])
	destination := engine.KeyAt(1, engine.Modify)
	awaitedKeys := []engine.KeySpec{engine.KeysBetween(1, -2, takes)}
	operandKeys := []engine.KeySpec{engine.KeysCountedAt(1, engine.Reveal)}
	storeKeys := []engine.KeySpec{destination, engine.KeysCountedAt(2, engine.Reveal)}
	return []engine.Spec{
		{
			Name: "ZADD", Arity: -4, Flags: grows | engine.Fast, Keys: engine.WritesKey, Run: runZAdd, Prefetch: prefetchZAdd,
			Doc: engine.Doc{Summary: "Add members to a sorted set or change their scores.", Syntax: "key [NX | XX] [GT | LT] [CH] [INCR] score member [score member ...]", Since: "1.2.0", Cost: "O(log N) per member"},
		},
		{
			Name: "ZINCRBY", Arity: 4, Flags: grows | engine.Fast, Keys: engine.UpdatesKey, Run: runZIncrBy, Prefetch: prefetchZIncrBy,
			Doc: engine.Doc{Summary: "Add to a member's score.", Syntax: "key increment member", Since: "1.2.0", Cost: "O(log N)"},
		},
		{
			Name: "ZREM", Arity: -3, Flags: engine.Write | engine.Fast, Keys: engine.WritesKey, Run: runZRem, Prefetch: prefetchRank,
			Doc: engine.Doc{Summary: "Remove members from a sorted set.", Syntax: "key member [member ...]", Since: "1.2.0", Cost: "O(log N) per member"},
		},
		{
			Name: "ZCARD", Arity: 2, Flags: engine.ReadOnly | engine.Fast, Keys: engine.ChecksKey, Run: runZCard,
			Doc: engine.Doc{Summary: "Count the members of a sorted set.", Syntax: "key", Since: "1.2.0", Cost: "O(1)"},
		},
		{
			Name: "ZSCORE", Arity: 3, Flags: engine.ReadOnly | engine.Fast, Keys: engine.ReadsKey, Run: runZScore, Prefetch: PrefetchMembers,
			Doc: engine.Doc{Summary: "Read a member's score.", Syntax: "key member", Since: "1.2.0", Cost: "O(1)"},
		},
		{
			Name: "ZMSCORE", Arity: -3, Flags: engine.ReadOnly | engine.Fast, Keys: engine.ReadsKey, Run: runZMScore, Prefetch: PrefetchMembers,
			Doc: engine.Doc{Summary: "Read the scores of several members.", Syntax: "key member [member ...]", Since: "6.2.0", Cost: "O(1) per member"},
		},
		{
			Name: "ZRANK", Arity: -3, Flags: engine.ReadOnly | engine.Fast, Keys: engine.ReadsKey, Run: ascending.runRank, Prefetch: prefetchRank,
			Doc: engine.Doc{Summary: "Find a member's position, counting from the lowest score.", Syntax: "key member [WITHSCORE]", Since: "2.0.0", Cost: "O(log N)"},
		},
		{
			Name: "ZREVRANK", Arity: -3, Flags: engine.ReadOnly | engine.Fast, Keys: engine.ReadsKey, Run: descending.runRank, Prefetch: prefetchRank,
			Doc: engine.Doc{Summary: "Find a member's position, counting from the highest score.", Syntax: "key member [WITHSCORE]", Since: "2.0.0", Cost: "O(log N)"},
		},
		{
			Name: "ZRANDMEMBER", Arity: -2, Flags: engine.ReadOnly, Keys: engine.ReadsKey, Run: runZRandMember,
			Doc: engine.Doc{Summary: "Read members chosen at random.", Syntax: "key [count [WITHSCORES]]", Since: "6.2.0", Cost: "O(count * log N)"},
		},
		{
			Name: "ZSCAN", Arity: -3, Flags: engine.ReadOnly, Keys: engine.ReadsKey, Run: runZScan,
			Doc: engine.Doc{Summary: "Read the members of a sorted set a few at a time.", Syntax: "key cursor [MATCH pattern] [COUNT count]", Since: "2.8.0", Cost: "O(count)"},
		},
		{
			Name: "ZCOUNT", Arity: 4, Flags: engine.ReadOnly | engine.Fast, Keys: engine.ReadsKey, Run: byScore.runCount, Prefetch: prefetchScoreRange,
			Doc: engine.Doc{Summary: "Count the members between two scores.", Syntax: "key min max", Since: "2.0.0", Cost: "O(log N)"},
		},
		{
			Name: "ZLEXCOUNT", Arity: 4, Flags: engine.ReadOnly | engine.Fast, Keys: engine.ReadsKey, Run: byLex.runCount,
			Doc: engine.Doc{Summary: "Count the members between two strings.", Syntax: "key min max", Since: "2.8.9", Cost: "O(log N)"},
		},
		{
			Name: "ZRANGE", Arity: -4, Flags: engine.ReadOnly, Keys: engine.ReadsKey, Run: rangeForm{open: true}.run, Prefetch: prefetchZRange,
			Doc: engine.Doc{Summary: "Read the members in a range of ranks, scores or strings.", Syntax: "key start stop [BYSCORE | BYLEX] [REV] [LIMIT offset count] [WITHSCORES]", Since: "1.2.0", Cost: "O(log N + members read)"},
		},
		{
			Name: "ZRANGESTORE", Arity: -5, Flags: grows, Keys: []engine.KeySpec{destination, engine.KeyAt(2, engine.Reveal)}, Run: rangeForm{open: true, store: true}.run,
			Doc: engine.Doc{Summary: "Store the members in a range as a sorted set.", Syntax: "dst src min max [BYSCORE | BYLEX] [REV] [LIMIT offset count]", Since: "6.2.0", Cost: "O(log N + members read)"},
		},
		{
			Name: "ZREVRANGE", Arity: -4, Flags: engine.ReadOnly, Keys: engine.ReadsKey, Run: rangeForm{order: descending}.run, Prefetch: descending.prefetchRanks,
			Doc: engine.Doc{Summary: "Read a range of ranks, counting from the highest score.", Syntax: "key start stop [WITHSCORES]", Since: "1.2.0", Cost: "O(log N + members read)"},
		},
		{
			Name: "ZRANGEBYSCORE", Arity: -4, Flags: engine.ReadOnly, Keys: engine.ReadsKey, Run: rangeForm{by: byScore}.run, Prefetch: prefetchScoreRange,
			Doc: engine.Doc{Summary: "Read the members between two scores, lowest first.", Syntax: "key min max [WITHSCORES] [LIMIT offset count]", Since: "1.0.5", Cost: "O(log N + members read)"},
		},
		{
			Name: "ZREVRANGEBYSCORE", Arity: -4, Flags: engine.ReadOnly, Keys: engine.ReadsKey, Run: rangeForm{by: byScore, order: descending}.run, Prefetch: prefetchScoreRange,
			Doc: engine.Doc{Summary: "Read the members between two scores, highest first.", Syntax: "key max min [WITHSCORES] [LIMIT offset count]", Since: "2.2.0", Cost: "O(log N + members read)"},
		},
		{
			Name: "ZRANGEBYLEX", Arity: -4, Flags: engine.ReadOnly, Keys: engine.ReadsKey, Run: rangeForm{by: byLex}.run,
			Doc: engine.Doc{Summary: "Read the members between two strings, lowest first.", Syntax: "key min max [LIMIT offset count]", Since: "2.8.9", Cost: "O(log N + members read)"},
		},
		{
			Name: "ZREVRANGEBYLEX", Arity: -4, Flags: engine.ReadOnly, Keys: engine.ReadsKey, Run: rangeForm{by: byLex, order: descending}.run,
			Doc: engine.Doc{Summary: "Read the members between two strings, highest first.", Syntax: "key max min [LIMIT offset count]", Since: "2.8.9", Cost: "O(log N + members read)"},
		},
		{
			Name: "ZREMRANGEBYRANK", Arity: 4, Flags: engine.Write, Keys: engine.WritesKey, Run: byRank.runRemove,
			Doc: engine.Doc{Summary: "Remove the members between two ranks.", Syntax: "key start stop", Since: "2.0.0", Cost: "O(log N + members removed)"},
		},
		{
			Name: "ZREMRANGEBYSCORE", Arity: 4, Flags: engine.Write, Keys: engine.WritesKey, Run: byScore.runRemove, Prefetch: prefetchScoreRange,
			Doc: engine.Doc{Summary: "Remove the members between two scores.", Syntax: "key min max", Since: "1.2.0", Cost: "O(log N + members removed)"},
		},
		{
			Name: "ZREMRANGEBYLEX", Arity: 4, Flags: engine.Write, Keys: engine.WritesKey, Run: byLex.runRemove,
			Doc: engine.Doc{Summary: "Remove the members between two strings.", Syntax: "key min max", Since: "2.8.9", Cost: "O(log N + members removed)"},
		},
		{
			Name: "ZPOPMIN", Arity: -2, Flags: engine.Write | engine.Fast, Keys: engine.UpdatesKey, Run: ascending.runPop,
			Doc: engine.Doc{Summary: "Take the members with the lowest scores.", Syntax: "key [count]", Since: "5.0.0", Cost: "O(log N + members removed)"},
		},
		{
			Name: "ZPOPMAX", Arity: -2, Flags: engine.Write | engine.Fast, Keys: engine.UpdatesKey, Run: descending.runPop,
			Doc: engine.Doc{Summary: "Take the members with the highest scores.", Syntax: "key [count]", Since: "5.0.0", Cost: "O(log N + members removed)"},
		},
		{
			Name: "BZPOPMIN", Arity: -3, Flags: engine.Write | engine.Blocking | engine.Fast, Keys: awaitedKeys, Run: ascending.runBPop,
			Doc: engine.Doc{Summary: "Take the lowest member of the first sorted set that has one, waiting if need be.", Syntax: "key [key ...] timeout", Since: "5.0.0", Cost: "O(keys + log N)"},
		},
		{
			Name: "BZPOPMAX", Arity: -3, Flags: engine.Write | engine.Blocking | engine.Fast, Keys: awaitedKeys, Run: descending.runBPop,
			Doc: engine.Doc{Summary: "Take the highest member of the first sorted set that has one, waiting if need be.", Syntax: "key [key ...] timeout", Since: "5.0.0", Cost: "O(keys + log N)"},
		},
		{
			Name: "ZMPOP", Arity: -4, Flags: engine.Write, Keys: []engine.KeySpec{engine.KeysCountedAt(1, takes)}, Run: runZMPop,
			Doc: engine.Doc{Summary: "Take members from the first sorted set that has any.", Syntax: "numkeys key [key ...] <MIN | MAX> [COUNT count]", Since: "7.0.0", Cost: "O(keys + log N + count)"},
		},
		{
			Name: "BZMPOP", Arity: -5, Flags: engine.Write | engine.Blocking, Keys: []engine.KeySpec{engine.KeysCountedAt(2, takes)}, Run: runZMPop,
			Doc: engine.Doc{Summary: "Take members from the first sorted set that has any, waiting if need be.", Syntax: "timeout numkeys key [key ...] <MIN | MAX> [COUNT count]", Since: "7.0.0", Cost: "O(keys + log N + count)"},
		},
		{
			Name: "ZUNION", Arity: -3, Flags: engine.ReadOnly, Keys: operandKeys, Run: combine(pool, union, listed),
			Doc: engine.Doc{Summary: "Read the members that are in any of the sets.", Syntax: "numkeys key [key ...] " + weighing + " [WITHSCORES]", Since: "6.2.0", Cost: "O(total members)"},
		},
		{
			Name: "ZUNIONSTORE", Arity: -4, Flags: grows, Keys: storeKeys, Run: combine(pool, union, stored),
			Doc: engine.Doc{Summary: "Store the members that are in any of the sets.", Syntax: "destination numkeys key [key ...] " + weighing, Since: "2.0.0", Cost: "O(total members)"},
		},
		{
			Name: "ZINTER", Arity: -3, Flags: engine.ReadOnly, Keys: operandKeys, Run: combine(pool, intersection, listed),
			Doc: engine.Doc{Summary: "Read the members that are in all of the sets.", Syntax: "numkeys key [key ...] " + weighing + " [WITHSCORES]", Since: "6.2.0", Cost: "O(smallest set * keys)"},
		},
		{
			Name: "ZINTERSTORE", Arity: -4, Flags: grows, Keys: storeKeys, Run: combine(pool, intersection, stored),
			Doc: engine.Doc{Summary: "Store the members that are in all of the sets.", Syntax: "destination numkeys key [key ...] " + weighing, Since: "2.0.0", Cost: "O(smallest set * keys)"},
		},
		{
			Name: "ZINTERCARD", Arity: -3, Flags: engine.ReadOnly, Keys: operandKeys, Run: combine(pool, intersection, counted),
			Doc: engine.Doc{Summary: "Count the members that are in all of the sets.", Syntax: "numkeys key [key ...] [LIMIT limit]", Since: "7.0.0", Cost: "O(smallest set * keys)"},
		},
		{
			Name: "ZDIFF", Arity: -3, Flags: engine.ReadOnly, Keys: operandKeys, Run: combine(pool, difference, listed),
			Doc: engine.Doc{Summary: "Read the members that are in the first set only.", Syntax: "numkeys key [key ...] [WITHSCORES]", Since: "6.2.0", Cost: "O(total members)"},
		},
		{
			Name: "ZDIFFSTORE", Arity: -4, Flags: grows, Keys: storeKeys, Run: combine(pool, difference, stored),
			Doc: engine.Doc{Summary: "Store the members that are in the first set only.", Syntax: "destination numkeys key [key ...]", Since: "6.2.0", Cost: "O(total members)"},
		},
	}
}
