package sortedsets

import (
	"math"

	"github.com/trellis-store/trellis/internal/commands/collection"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/numconv"
	"github.com/trellis-store/trellis/internal/resp"
	"github.com/trellis-store/trellis/internal/types/zset"
)

const (
	errScoreBound resp.Error = "ERR min or max is not a float"
	errLexBound   resp.Error = "ERR min or max not valid string range item"
)

// A measure is what the bounds of a range are compared with.
type measure uint8

const (
	byRank measure = iota
	byScore
	byLex
)

// A bound is one end of a range of scores or members.
type bound struct {
	score     float64 // For a member, an infinity stands for - or +.
	member    []byte
	exclusive bool
}

func parseScoreBound(arg []byte) (b bound, ok bool) {
	if b.exclusive = len(arg) > 0 && arg[0] == '('; b.exclusive {
		arg = arg[1:]
	}
	b.score, ok = numconv.ParseFloatLoosely(arg)
	return b, ok
}

func parseLexBound(arg []byte) (b bound, ok bool) {
	switch {
	case string(arg) == "-":
		return bound{score: math.Inf(-1)}, true
	case string(arg) == "+":
		return bound{score: math.Inf(1)}, true
	case len(arg) > 0 && (arg[0] == '(' || arg[0] == '['):
		return bound{member: arg[1:], exclusive: arg[0] == '('}, true
	}
	return b, false
}

// An interval is a range as a command gives it.
type interval struct {
	by        measure
	ranks     collection.IndexRange
	low, high bound
}

// parse reads arguments i and i+1. In descending order scores and members come high first.
func (r *interval) parse(c *engine.Call, i int, o order) (err error) {
	low, high := c.Args[i], c.Args[i+1]
	if o == descending {
		low, high = high, low
	}
	var lowOK, highOK bool
	switch r.by {
	case byRank:
		r.ranks, err = collection.ParseIndexRange(c, i)
		return err
	case byScore:
		r.low, lowOK = parseScoreBound(low)
		r.high, highOK = parseScoreBound(high)
		err = errScoreBound
	case byLex:
		r.low, lowOK = parseLexBound(low)
		r.high, highOK = parseLexBound(high)
		err = errLexBound
	}
	if lowOK && highOK {
		return nil
	}
	return err
}

// resolve returns the ascending ranks from..to, exclusive, that the interval covers.
func (r *interval) resolve(v zset.View, o order) (from, to int) {
	if r.by == byRank {
		if from, to = r.ranks.Within(v.Len()); o == descending {
			return v.Len() - to, v.Len() - from
		}
		return from, to
	}
	from = r.countBelow(v, &r.low, r.low.exclusive)
	return from, max(from, r.countBelow(v, &r.high, !r.high.exclusive))
}

func (r *interval) countBelow(v zset.View, b *bound, orEqual bool) int {
	switch {
	case r.by == byScore:
		return v.CountBelow(b.score, orEqual)
	case b.score < 0:
		return 0
	case b.score > 0:
		return v.Len()
	}
	return v.CountLexBelow(b.member, orEqual)
}

func (m measure) runCount(c *engine.Call) error {
	r := interval{by: m}
	if err := r.parse(c, 2, ascending); err != nil {
		return err
	}
	v, err := Read(c, c.Args[1])
	from, to := r.resolve(v, ascending)
	c.Reply.Int(to - from)
	return err
}

func (m measure) runRemove(c *engine.Call) error {
	r := interval{by: m}
	if err := r.parse(c, 2, ascending); err != nil {
		return err
	}
	k, err := write(c)
	if err != nil {
		return err
	}
	from, to := r.resolve(zset.Read(k), ascending)
	if from < to {
		zset.RemoveRange(k, from, to)
		c.Changed(k, [...]string{byRank: "zremrangebyrank", byScore: "zremrangebyscore", byLex: "zremrangebylex"}[m])
	}
	c.Reply.Int(to - from)
	return nil
}

// A rangeForm is ZRANGE or one of its relatives, and then a request for it.
type rangeForm struct {
	open  bool // Options choose the measure and the order.
	store bool
	by    measure
	order order

	scores        bool
	offset, count int64
}

func (f *rangeForm) parseOptions(c *engine.Call, i int) (err error) {
	f.count = -1
	for ; i < len(c.Args) && err == nil; i++ {
		switch word := c.Keyword(i); {
		case word == "WITHSCORES" && !f.store:
			f.scores = true
		case word == "LIMIT" && i+2 < len(c.Args):
			if f.offset, err = c.Int(i + 1); err == nil {
				f.count, err = c.Int(i + 2)
			}
			i += 2
		case word == "REV" && f.open && f.order == ascending:
			f.order = descending
		case word == "BYSCORE" && f.open && f.by == byRank:
			f.by = byScore
		case word == "BYLEX" && f.open && f.by == byRank:
			f.by = byLex
		default:
			err = resp.ErrSyntax
		}
	}
	switch {
	case err != nil:
		return err
	case f.by == byRank && f.count != -1:
		return resp.Error("ERR syntax error, LIMIT is only supported in combination with either BYSCORE or BYLEX")
	case f.by == byLex && f.scores:
		return resp.Error("ERR syntax error, WITHSCORES not supported in combination with BYLEX")
	}
	return nil
}

// limit narrows the ranks from..to as the LIMIT option says.
func (f *rangeForm) limit(from, to int) (int, int) {
	if f.by == byRank {
		return from, to
	}
	if f.offset < 0 || f.offset >= int64(to-from) {
		return 0, 0
	}
	n := to - from - int(f.offset)
	if f.count >= 0 {
		n = int(min(int64(n), f.count))
	}
	if f.order == descending {
		return to - int(f.offset) - n, to - int(f.offset)
	}
	return from + int(f.offset), from + int(f.offset) + n
}

func (f rangeForm) run(c *engine.Call) error {
	key := 1
	if f.store {
		key = 2
	}
	if err := f.parseOptions(c, key+3); err != nil {
		return err
	}
	r := interval{by: f.by}
	if err := r.parse(c, key+1, f.order); err != nil {
		return err
	}
	v, err := Read(c, c.Args[key])
	if err != nil {
		return err
	}
	from, to := f.limit(r.resolve(v, f.order))
	if f.store {
		Store(c, c.Args[1], v.AppendRange(nil, from, to), "zrangestore")
	} else {
		beginListing(c.Reply, to-from, f.scores).addRange(v, from, to, f.order)
	}
	return nil
}

// Store replaces a key with a sorted set of the entries, which are in order, and
// replies with their number.
func Store(c *engine.Call, key []byte, entries []zset.Entry, event string) {
	k := c.Overwrite(key)
	existed := k.Exists()
	zset.Store(k, entries)
	collection.Stored(c, k, existed, event, len(entries))
}
