package sortedsets

import (
	"math"

	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/resp"
	"github.com/trellis-store/trellis/internal/types/zset"
)

const errScoreNaN resp.Error = "ERR resulting score is not a number (NaN)"

// AddOptions are the options of ZADD.
type AddOptions struct {
	OnlyNew, OnlyExisting bool // NX, XX
	CountChanged          bool // CH

	onlyUp, onlyDown bool // GT, LT
	increment        bool // INCR
}

func runZAdd(c *engine.Call) error {
	o, first, err := parseAddOptions(c)
	if err != nil {
		return err
	}
	if o.increment {
		return o.incrementBy(c, first)
	}
	var room [8]zset.Entry
	entries := room[:0]
	for i := first; i < len(c.Args); i += 2 {
		score, err := c.Float(i)
		if err != nil {
			return err
		}
		entries = append(entries, zset.Entry{Member: c.Args[i+1], Score: score})
	}
	return Add(c, o, entries)
}

// parseAddOptions also returns the index of the first score.
func parseAddOptions(c *engine.Call) (o AddOptions, first int, err error) {
options:
	for first = 2; ; first++ {
		switch c.Keyword(first) {
		case "NX":
			o.OnlyNew = true
		case "XX":
			o.OnlyExisting = true
		case "GT":
			o.onlyUp = true
		case "LT":
			o.onlyDown = true
		case "CH":
			o.CountChanged = true
		case "INCR":
			o.increment = true
		default:
			break options
		}
	}
	switch rest := len(c.Args) - first; {
	case rest == 0 || rest%2 != 0:
		err = resp.ErrSyntax
	case o.OnlyNew && o.OnlyExisting:
		err = resp.Error("ERR XX and NX options at the same time are not compatible")
	case o.onlyUp && o.onlyDown || o.OnlyNew && (o.onlyUp || o.onlyDown):
		err = resp.Error("ERR GT, LT, and/or NX options at the same time are not compatible")
	case o.increment && rest > 2:
		err = resp.Error("ERR INCR option supports a single increment-element pair")
	}
	return o, first, err
}

// allows reports whether a member found at s may get the score.
func (o AddOptions) allows(s *zset.Spot, score float64) bool {
	if !s.Found {
		return !o.OnlyExisting
	}
	return !o.OnlyNew && (!o.onlyUp || score > s.Score) && (!o.onlyDown || score < s.Score)
}

// Add puts entries into the sorted set that the first argument names, and replies as ZADD does.
func Add(c *engine.Call, o AddOptions, entries []zset.Entry) error {
	k, err := write(c)
	if err != nil {
		return err
	}
	added, changed := 0, 0
	for _, e := range entries {
		s := zset.Read(k).Find(e.Member)
		if !o.allows(&s, e.Score) || s.Found && s.Score == e.Score {
			continue
		}
		zset.Put(k, s, e.Member, e.Score)
		if changed++; !s.Found {
			added++
		}
	}
	if changed > 0 {
		c.Changed(k, "zadd")
	}
	if o.CountChanged {
		added = changed
	}
	c.Reply.Int(added)
	return nil
}

func runZIncrBy(c *engine.Call) error { return AddOptions{}.incrementBy(c, 2) }

// incrementBy adds argument i to the score of the member that follows it.
func (o AddOptions) incrementBy(c *engine.Call, i int) error {
	score, err := c.Float(i)
	if err != nil {
		return err
	}
	k, err := write(c)
	if err != nil {
		return err
	}
	member := c.Args[i+1]
	s := zset.Read(k).Find(member)
	if s.Found {
		score += s.Score
	}
	switch {
	case math.IsNaN(score) && !o.OnlyNew:
		return errScoreNaN
	case !o.allows(&s, score):
		c.Reply.Null()
		return nil
	case !s.Found || score != s.Score:
		zset.Put(k, s, member, score)
		c.Changed(k, "zincr")
	}
	c.Reply.Double(score)
	return nil
}

func runZRem(c *engine.Call) error {
	k, err := write(c)
	if err != nil {
		return err
	}
	removed := 0
	for _, member := range c.Args[2:] {
		if zset.Remove(k, member) {
			removed++
		}
	}
	if removed > 0 {
		c.Changed(k, "zrem")
	}
	c.Reply.Int(removed)
	return nil
}
