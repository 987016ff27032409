package lists

import (
	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/commands/collection"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/resp"
	"github.com/trellis-store/trellis/internal/types/list"
)

func (e end) pushEvent() string {
	if e == head {
		return "lpush"
	}
	return "rpush"
}

func (e end) popEvent() string {
	if e == head {
		return "lpop"
	}
	return "rpop"
}

// span returns the indexes of the n elements at this end of a list.
func (e end) span(length, n int) (from, to int) {
	if e == head {
		return 0, n
	}
	return length - n, length
}

func (e end) runPush(c *engine.Call) error  { return e.push(c, true) }
func (e end) runPushX(c *engine.Call) error { return e.push(c, false) }

func (e end) push(c *engine.Call, create bool) error {
	k, err := c.Write(c.Args[1], cell.List)
	if err != nil {
		return err
	}
	length := list.Read(k).Len()
	if create || length > 0 {
		for _, element := range c.Args[2:] {
			at, _ := e.span(length, 0)
			list.Insert(k, at, element)
			length++
		}
		c.Changed(k, e.pushEvent())
	}
	c.Reply.Int(length)
	return nil
}

func (e end) runPop(c *engine.Call) error {
	if len(c.Args) > 3 {
		return c.Spec.ArityError()
	}
	count, counted, err := collection.PopCount(c)
	if err != nil {
		return err
	}
	k, err := c.Write(c.Args[1], cell.List)
	switch {
	case err != nil:
		return err
	case k.Exists() && counted:
		e.popMany(c, k, count)
	case k.Exists():
		e.popOne(c, k)
	case counted:
		c.Reply.NullArray()
	default:
		c.Reply.Null()
	}
	return nil
}

func (e end) popOne(c *engine.Call, k *cell.Cell) {
	var scratch list.Scratch
	v := list.Read(k)
	from, to := e.span(v.Len(), 1)
	c.Reply.BulkJoined(v.At(&scratch, from))
	e.remove(c, k, from, to)
}

func (e end) popMany(c *engine.Call, k *cell.Cell, count int64) {
	v := list.Read(k)
	from, to := e.span(v.Len(), int(min(count, int64(v.Len()))))
	if e == head {
		replyRange(c.Reply, v, from, to)
	} else {
		replyRangeBackwards(c.Reply, v, from, to)
	}
	e.remove(c, k, from, to)
}

// remove deletes elements that have been written to the reply, unless the reply
// is too big to be sent.
func (e end) remove(c *engine.Call, k *cell.Cell, from, to int) {
	if from < to && !c.Reply.Overflowed {
		list.Delete(k, from, to)
		c.Changed(k, e.popEvent())
	}
}

func (e end) runBPop(c *engine.Call) error {
	k, err := collection.OpenAwaited(c, cell.List)
	if k != nil {
		c.Reply.Array(2)
		c.Reply.Bulk(k.Key())
		e.popOne(c, k)
	}
	return err
}

func runLMPop(c *engine.Call) error {
	k, atTail, count, err := collection.OpenMultiPop(c, cell.List, "LEFT", "RIGHT")
	if k != nil {
		c.Reply.Array(2)
		c.Reply.Bulk(k.Key())
		end(atTail).popMany(c, k, count)
	}
	return err
}

func runRPopLPush(c *engine.Call) error { return move(c, tail, head) }

func runLMove(c *engine.Call) error {
	from, to := end(c.Is(3, "RIGHT")), end(c.Is(4, "RIGHT"))
	if from == head && !c.Is(3, "LEFT") || to == head && !c.Is(4, "LEFT") {
		return resp.ErrSyntax
	}
	return move(c, from, to)
}

func move(c *engine.Call, from, to end) error {
	timeout, err := collection.Timeout(c, len(c.Args)-1)
	if err != nil {
		return err
	}
	source, err := c.Write(c.Args[1], cell.List)
	switch {
	case err != nil:
		return err
	case source.Exists():
	case collection.MayWait(c):
		return c.Block(engine.Wait{Keys: c.Args[1:2], Kind: cell.List, Timeout: timeout})
	default:
		c.Reply.Null()
		return nil
	}
	destination, err := c.Write(c.Args[2], cell.List)
	if err != nil {
		return err
	}
	var scratch list.Scratch
	var room [256]byte
	at, _ := from.span(list.Read(source).Len(), 1)
	prefix, rest := list.Read(source).At(&scratch, at)
	element := append(append(room[:0], prefix...), rest...)
	if c.Reply.Bulk(element); c.Reply.Overflowed {
		return nil
	}
	// Pushing first keeps the key of a rotated list of one element alive.
	at, _ = to.span(list.Read(destination).Len(), 0)
	list.Insert(destination, at, element)
	c.Changed(destination, to.pushEvent())
	at, _ = from.span(list.Read(source).Len(), 1)
	from.remove(c, source, at, at+1)
	c.CountAsOne()
	return nil
}
