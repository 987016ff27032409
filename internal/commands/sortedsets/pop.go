package sortedsets

import (
	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/commands/collection"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/resp"
	"github.com/trellis-store/trellis/internal/types/zset"
)

func (o order) runPop(c *engine.Call) error {
	if len(c.Args) > 3 {
		return resp.ErrSyntax
	}
	count, counted, err := collection.PopCount(c)
	if err != nil {
		return err
	}
	k, err := write(c)
	if err != nil {
		return err
	}
	n := available(k, count)
	o.pop(c, k, n, listing{c.Reply, true, counted && c.Reply.RESP3}.begin(n))
	return nil
}

func (o order) runBPop(c *engine.Call) error {
	k, err := collection.OpenAwaited(c, cell.ZSet)
	if k != nil {
		c.Reply.Array(3)
		c.Reply.Bulk(k.Key())
		o.pop(c, k, 1, listing{w: c.Reply, scores: true})
	}
	return err
}

func runZMPop(c *engine.Call) error {
	k, highest, count, err := collection.OpenMultiPop(c, cell.ZSet, "MIN", "MAX")
	if k != nil {
		n := available(k, count)
		c.Reply.Array(2)
		c.Reply.Bulk(k.Key())
		order(highest).pop(c, k, n, listing{c.Reply, true, true}.begin(n))
	}
	return err
}

func available(k *cell.Cell, count int64) int { return int(min(count, int64(zset.Read(k).Len()))) }

// pop lists the first n members in this order, and removes them unless the reply
// is too big to be sent.
func (o order) pop(c *engine.Call, k *cell.Cell, n int, l listing) {
	v := zset.Read(k)
	from, event := 0, "zpopmin"
	if o == descending {
		from, event = v.Len()-n, "zpopmax"
	}
	if l.addRange(v, from, from+n, o); n > 0 && !c.Reply.Overflowed {
		zset.RemoveRange(k, from, from+n)
		c.Changed(k, event)
	}
}
