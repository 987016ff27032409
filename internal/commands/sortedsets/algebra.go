package sortedsets

import (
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

// A combination is a parsed request for an operation, with the memory to carry it out.
type combination struct {
	operands  []zset.Operand
	aggregate zset.Aggregate
	scores    bool
	limit     int64

	views []zset.View
	sets  []plainSet
	kept  collection.Keeper
	work  zset.Workspace
}

// combine returns the handler for an operation.
func combine(pool *collection.Pool[combination], op operation, out outcome) func(*engine.Call) error {
	return func(c *engine.Call) error {
		q := pool.Get()
		err := q.parse(c, op, out)
		if err == nil {
			q.run(c, op, out)
		}
		// A view of a large value would keep its nodes alive.
		clear(q.operands)
		clear(q.views)
		clear(q.sets)
		pool.Put(q, max(q.work.Size(), cap(q.operands)))
		return err
	}
}

func (q *combination) run(c *engine.Call, op operation, out outcome) {
	switch out {
	case listed:
		entries := q.apply(op)
		l := beginListing(c.Reply, len(entries), q.scores)
		for _, e := range entries {
			l.add(e.Member, e.Score)
		}
	case stored:
		Store(c, c.Args[1], q.apply(op), [...]string{union: "zunionstore", intersection: "zinterstore", difference: "zdiffstore"}[op])
	case counted:
		c.Reply.Int(q.work.CountIntersection(q.operands, collection.LimitOf(q.limit)))
	}
}

func (q *combination) apply(op operation) []zset.Entry {
	switch op {
	case union:
		return q.work.Union(q.operands, q.aggregate)
	case intersection:
		return q.work.Intersection(q.operands, q.aggregate)
	default:
		return q.work.Difference(q.operands)
	}
}

// parse opens the operands and reads the options after them.
func (q *combination) parse(c *engine.Call, op operation, out outcome) (err error) {
	i := 1
	if out == stored {
		i = 2
	}
	if err := q.open(c, i); err != nil {
		return err
	}
	q.aggregate, q.scores, q.limit = zset.Sum, false, 0
	weighs := op != difference && out != counted
	for i += 1 + len(q.operands); i < len(c.Args) && err == nil; i++ {
		switch word, rest := c.Keyword(i), len(c.Args)-i-1; {
		case word == "WEIGHTS" && weighs && rest >= len(q.operands):
			for j := range q.operands {
				i++
				if q.operands[j].Weight, err = c.Float(i); err != nil {
					return resp.Error("ERR weight value is not a float")
				}
			}
		case word == "AGGREGATE" && weighs:
			i++
			q.aggregate, err = parseAggregate(c.Keyword(i))
		case word == "WITHSCORES" && out == listed:
			q.scores = true
		case word == "LIMIT" && out == counted:
			i++
			q.limit, err = c.IntAtLeast(i, 0, resp.ErrNegativeLimit)
		default:
			err = resp.ErrSyntax
		}
	}
	return err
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

func (q *combination) open(c *engine.Call, countAt int) error {
	n, err := c.Int(countAt)
	keys := c.Args[countAt+1:]
	switch {
	case err != nil:
		return err
	case n < 1:
		return resp.Errorf("ERR at least 1 input key is needed for '%s' command", c.Spec.WireName())
	case n > int64(len(keys)):
		return resp.ErrSyntax
	}
	q.kept.Reset()
	q.operands, q.views, q.sets = q.operands[:0], q.views[:0], q.sets[:0]
	for _, key := range keys[:n] {
		o := zset.Operand{Weight: 1}
		switch k := c.Open(c.Client.DB, key, engine.ToRead); {
		case !k.Exists() || k.Kind() == cell.ZSet:
			q.views = append(q.views, zset.Read(k))
			o.Source = &q.views[len(q.views)-1]
		case k.Kind() == cell.Set:
			q.sets = append(q.sets, plainSet{set.Of(k), &q.kept})
			o.Source = &q.sets[len(q.sets)-1]
		default:
			return resp.ErrWrongType
		}
		q.operands = append(q.operands, o)
	}
	return nil
}

// plainSet is a set as an operand: every member has the score 1.
type plainSet struct {
	set.View
	kept *collection.Keeper
}

func (s *plainSet) AppendSome(dst []zset.Entry, cursor uint64) ([]zset.Entry, uint64) {
	members := s.Table()
	if members == nil {
		for member := range s.All() {
			dst = append(dst, zset.Entry{Member: s.kept.Keep(member), Score: 1})
		}
		return dst, 0
	}
	cursor = members.ScanCount(cursor, 2*zset.LookupBatch, func(record []byte) {
		member, _ := members.Key(record)
		dst = append(dst, zset.Entry{Member: member, Score: 1})
	})
	return dst, cursor
}

func (s *plainSet) Lookup(entries []zset.Entry, scores []float64) {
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
