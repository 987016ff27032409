package sortedsets

import (
	"iter"
	"math"

	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/commands/collection"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/resp"
	"github.com/trellis-store/trellis/internal/table"
	"github.com/trellis-store/trellis/internal/types/set"
	"github.com/trellis-store/trellis/internal/types/zset"
)

// An operation combines several sets into one.
type operation uint8

const (
	union operation = iota
	intersection
	difference
)

// An outcome is what a command does with the combined set.
type outcome uint8

const (
	listed outcome = iota
	stored
	counted
)

// A combination is a parsed request for an operation.
type combination struct {
	operands  []zset.Operand
	aggregate zset.Aggregate
	scores    bool
	limit     int64
}

func (op operation) runRead(c *engine.Call) error {
	q, err := op.parse(c, 1, listed)
	if err != nil {
		return err
	}
	entries := op.apply(&q)
	l := beginListing(c.Reply, len(entries), q.scores)
	for _, e := range entries {
		l.add(e.Member, e.Score)
	}
	return nil
}

func (op operation) runStore(c *engine.Call) error {
	q, err := op.parse(c, 2, stored)
	if err == nil {
		event := [...]string{union: "zunionstore", intersection: "zinterstore", difference: "zdiffstore"}[op]
		Store(c, c.Args[1], op.apply(&q), event)
	}
	return err
}

func runZInterCard(c *engine.Call) error {
	q, err := intersection.parse(c, 1, counted)
	if err != nil {
		return err
	}
	if q.limit == 0 {
		q.limit = math.MaxInt
	}
	c.Reply.Int(zset.CountIntersection(q.operands, int(min(q.limit, math.MaxInt))))
	return nil
}

func (op operation) apply(q *combination) []zset.Entry {
	switch op {
	case union:
		return zset.Union(q.operands, q.aggregate)
	case intersection:
		return zset.Intersection(q.operands, q.aggregate)
	default:
		return zset.Difference(q.operands)
	}
}

// parse opens the keys that are counted by argument i, and reads the options after them.
func (op operation) parse(c *engine.Call, i int, out outcome) (q combination, err error) {
	if q.operands, err = openOperands(c, i); err != nil {
		return q, err
	}
	weighs := op != difference && out != counted
	for i += 1 + len(q.operands); i < len(c.Args) && err == nil; i++ {
		switch word, rest := c.Keyword(i), len(c.Args)-i-1; {
		case word == "WEIGHTS" && weighs && rest >= len(q.operands):
			for j := range q.operands {
				i++
				if q.operands[j].Weight, err = c.Float(i); err != nil {
					return q, resp.Error("ERR weight value is not a float")
				}
			}
		case word == "AGGREGATE" && weighs:
			i++
			q.aggregate, err = parseAggregate(c.Keyword(i))
		case word == "WITHSCORES" && out == listed:
			q.scores = true
		case word == "LIMIT" && out == counted:
			i++
			q.limit, err = c.IntAtLeast(i, 0, resp.Error("ERR LIMIT can't be negative"))
		default:
			err = resp.ErrSyntax
		}
	}
	return q, err
}

func parseAggregate(word string) (zset.Aggregate, error) {
	switch word {
	case "SUM":
		return zset.Sum, nil
	case "MIN":
		return zset.Min, nil
	case "MAX":
		return zset.Max, nil
	case "COUNT":
		return zset.Count, nil
	}
	return 0, resp.ErrSyntax
}

func openOperands(c *engine.Call, countAt int) ([]zset.Operand, error) {
	n, err := c.Int(countAt)
	keys := c.Args[countAt+1:]
	switch {
	case err != nil:
		return nil, err
	case n < 1:
		return nil, resp.Errorf("ERR at least 1 input key is needed for '%s' command", c.Spec.WireName())
	case n > int64(len(keys)):
		return nil, resp.ErrSyntax
	}
	operands := make([]zset.Operand, n)
	for i := range operands {
		switch k := c.Open(c.Client.DB, keys[i], engine.ToRead); {
		case !k.Exists() || k.Kind() == cell.ZSet:
			operands[i] = zset.Operand{Source: zset.Read(k), Weight: 1}
		case k.Kind() == cell.Set:
			operands[i] = zset.Operand{Source: plainSet{set.Of(k)}, Weight: 1}
		default:
			return nil, resp.ErrWrongType
		}
	}
	return operands, nil
}

// plainSet is a set as an operand: every member has the score 1.
type plainSet struct {
	set.View
}

func (s plainSet) All() iter.Seq2[[]byte, float64] {
	return func(yield func([]byte, float64) bool) {
		var kept collection.Keeper
		for member := range s.View.All() {
			if !yield(kept.Keep(member), 1) {
				return
			}
		}
	}
}

func (s plainSet) Lookup(entries []zset.Entry, scores []float64) {
	if members := s.Table(); members != nil {
		var hashes [zset.LookupBatch]uint64
		for i, e := range entries {
			hashes[i] = table.Hash(e.Member)
			members.PrefetchBucket(hashes[i])
		}
		for i := range entries {
			members.PrefetchRecord(hashes[i])
		}
	}
	for i, e := range entries {
		if scores[i] = 1; !s.Has(e.Member) {
			scores[i] = math.NaN()
		}
	}
}
