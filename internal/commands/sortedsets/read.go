package sortedsets

import (
	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/commands/scanargs"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/numconv"
	"github.com/trellis-store/trellis/internal/resp"
	"github.com/trellis-store/trellis/internal/types/zset"
)

// An order is the direction in which a command goes through a set.
type order bool

const (
	ascending  order = false
	descending order = true
)

// Read opens a sorted set for reading.
func Read(c *engine.Call, key []byte) (zset.View, error) {
	k, err := c.Read(key, cell.ZSet)
	if err != nil {
		return zset.View{}, err
	}
	k.PrefetchValue()
	return zset.Read(k), nil
}

// write opens the sorted set that the first argument names for changing.
func write(c *engine.Call) (*cell.Cell, error) {
	k, err := c.Write(c.Args[1], cell.ZSet)
	if err == nil {
		k.PrefetchValue()
	}
	return k, err
}

// A listing writes members to an array reply.
type listing struct {
	w      *resp.Writer
	scores bool
	pairs  bool // Each member and its score are an array of their own.
}

// beginListing starts an array of n members, with scores in pairs for RESP3.
func beginListing(w *resp.Writer, n int, scores bool) listing {
	return listing{w, scores, scores && w.RESP3}.begin(n)
}

func (l listing) begin(n int) listing {
	if l.scores && !l.pairs {
		n *= 2
	}
	l.w.Array(n)
	return l
}

func (l listing) add(member []byte, score float64) {
	if l.pairs {
		l.w.Array(2)
	}
	if l.w.Bulk(member); l.scores && !l.w.Overflowed {
		l.w.Double(score)
	}
}

func (l listing) addRange(v zset.View, from, to int, o order) {
	for member, score := range v.Range(from, to, o == descending) {
		l.add(member, score)
	}
}

func runZCard(c *engine.Call) error {
	v, err := Read(c, c.Args[1])
	if err == nil {
		c.Reply.Int(v.Len())
	}
	return err
}

func runZScore(c *engine.Call) error {
	v, err := Read(c, c.Args[1])
	if err != nil {
		return err
	}
	for _, member := range c.Args[2:] {
		if s := v.Find(member); s.Found {
			c.Reply.Double(s.Score)
		} else {
			c.Reply.Null()
		}
	}
	return nil
}

func runZMScore(c *engine.Call) error {
	c.Reply.Array(len(c.Args) - 2)
	return runZScore(c)
}

func (o order) runRank(c *engine.Call) error {
	withScore := len(c.Args) > 3
	switch {
	case len(c.Args) > 4:
		return c.Spec.ArityError()
	case withScore && !c.Is(3, "WITHSCORE"):
		return resp.ErrSyntax
	}
	v, err := Read(c, c.Args[1])
	if err != nil {
		return err
	}
	s := v.Find(c.Args[2])
	if !s.Found {
		if withScore {
			c.Reply.NullArray()
		} else {
			c.Reply.Null()
		}
		return nil
	}
	rank := v.Rank(c.Args[2], s)
	if o == descending {
		rank = v.Len() - 1 - rank
	}
	if withScore {
		c.Reply.Array(2)
	}
	if c.Reply.Int(rank); withScore {
		c.Reply.Double(s.Score)
	}
	return nil
}

func runZRandMember(c *engine.Call) error {
	if len(c.Args) > 2 {
		return randomMembers(c)
	}
	v, err := Read(c, c.Args[1])
	if v.Len() == 0 {
		c.Reply.Null()
		return err
	}
	member, _ := v.At(c.Random().IntN(v.Len()))
	c.Reply.Bulk(member)
	return nil
}

func randomMembers(c *engine.Call) error {
	scores, width := len(c.Args) == 4 && c.Is(3, "WITHSCORES"), 1
	if scores {
		width = 2
	}
	count, err := c.SampleCount(2, width)
	switch {
	case err != nil:
		return err
	case len(c.Args) > 3 && !scores:
		return resp.ErrSyntax
	}
	v, err := Read(c, c.Args[1])
	switch {
	case err != nil:
		return err
	case v.Len() == 0 || count >= int64(v.Len()):
		beginListing(c.Reply, v.Len(), scores).addRange(v, 0, v.Len(), descending)
	case count >= 0:
		v.Sample(int(count), c.Random(), beginListing(c.Reply, int(count), scores).add)
	default:
		if err := engine.CheckRepeats(-count * int64(width)); err != nil {
			return err
		}
		l := beginListing(c.Reply, int(-count), scores)
		for ; count < 0 && !c.Reply.Overflowed; count++ {
			l.add(v.At(c.Random().IntN(v.Len())))
		}
	}
	return nil
}

func runZScan(c *engine.Call) error {
	var o scanargs.Options
	if err := o.ParseCursor(c, 2); err != nil {
		return err
	}
	v, err := Read(c, c.Args[1])
	if v.Len() > 0 {
		err = o.ParseOptions(c, 3)
	}
	if err != nil {
		return err
	}
	scanargs.Reply(c.Reply, func() (n int, next uint64) {
		var room [32]byte
		next = v.Scan(o.Cursor, o.Count, func(member []byte, score float64) {
			if o.Matches(member) {
				c.Reply.Bulk(member)
				c.Reply.Bulk(numconv.AppendFloat(room[:0], score))
				n += 2
			}
		})
		return n, next
	})
	return nil
}
