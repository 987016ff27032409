package lists

import (
	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/commands/collection"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/numconv"
	"github.com/trellis-store/trellis/internal/resp"
	"github.com/trellis-store/trellis/internal/types/list"
)

const (
	errIndex    resp.Error = "ERR index out of range"
	errRankZero resp.Error = "ERR RANK can't be zero: use 1 to start from the first match, 2 from the second ... or use negative to start from the end of the list"
)

func prefetchIndex(o cell.Object, args [][]byte, _ int, _ *uint64) bool {
	v := list.ViewOf(nil, o)
	n, _ := numconv.ParseInt(args[2])
	if i, ok := resolve(n, v.Len()); ok {
		v.Prefetch(i)
	}
	return false
}

// resolve turns an index that may count from the end into one that does not.
func resolve(index int64, length int) (i int, ok bool) {
	if index < 0 {
		index += int64(length)
	}
	return int(index), index >= 0 && index < int64(length)
}

func runLLen(c *engine.Call) error {
	k, err := c.Read(c.Args[1], cell.List)
	if err == nil {
		c.Reply.Int(list.Read(k).Len())
	}
	return err
}

func runLIndex(c *engine.Call) error {
	k, err := c.Read(c.Args[1], cell.List)
	if err != nil {
		return err
	}
	index, err := c.Int(2)
	if err != nil && k.Exists() {
		return err
	}
	v := list.Read(k)
	if i, ok := resolve(index, v.Len()); ok {
		var scratch list.Scratch
		c.Reply.BulkJoined(v.At(&scratch, i))
	} else {
		c.Reply.Null()
	}
	return nil
}

func runLSet(c *engine.Call) error {
	k, err := c.Write(c.Args[1], cell.List)
	if err != nil {
		return err
	}
	if !k.Exists() {
		return resp.ErrNoSuchKey
	}
	index, err := c.Int(2)
	if err != nil {
		return err
	}
	i, ok := resolve(index, list.Read(k).Len())
	if !ok {
		return errIndex
	}
	list.Set(k, i, c.Args[3])
	c.Changed(k, "lset")
	c.Reply.OK()
	return nil
}

func runLRange(c *engine.Call) error {
	r, err := collection.ParseIndexRange(c, 2)
	if err != nil {
		return err
	}
	k, err := c.Read(c.Args[1], cell.List)
	if err != nil {
		return err
	}
	v := list.Read(k)
	from, to := r.Within(v.Len())
	replyRange(c.Reply, v, from, to)
	return nil
}

func replyRange(w *resp.Writer, v list.View, from, to int) {
	var scratch list.Scratch
	w.Array(to - from)
	for from < to {
		run := v.RunAt(from, to-from)
		for i := replyPlain(w, &run); i < run.Len(); i++ {
			w.BulkJoined(run.At(&scratch, i))
		}
		from += run.Len()
	}
}

// replyPlain writes the run's elements in batches for as long as that pays, and
// returns how many it wrote.
func replyPlain(w *resp.Writer, run *list.Run) (n int) {
	const leastBatch, mostBatch = 6, 64
	if run.Len() < leastBatch {
		return 0
	}
	var room [mostBatch + 1]int
	for n < run.Len() {
		prefix, data, bounds := run.Plain(room[:], n)
		if len(bounds) == 0 {
			break
		}
		w.Bulks(prefix, data, bounds)
		n += len(bounds) - 1
	}
	return n
}

func replyRangeBackwards(w *resp.Writer, v list.View, from, to int) {
	var scratch list.Scratch
	w.Array(to - from)
	for from < to {
		run := v.RunBefore(to, to-from)
		for i := run.Len() - 1; i >= 0; i-- {
			w.BulkJoined(run.At(&scratch, i))
		}
		to -= run.Len()
	}
}

func runLTrim(c *engine.Call) error {
	r, err := collection.ParseIndexRange(c, 2)
	if err != nil {
		return err
	}
	k, err := c.Write(c.Args[1], cell.List)
	if err != nil {
		return err
	}
	if length := list.Read(k).Len(); length > 0 {
		from, to := r.Within(length)
		list.Delete(k, to, length)
		list.Delete(k, 0, from)
		c.Changed(k, "ltrim")
	}
	c.Reply.OK()
	return nil
}

func runLInsert(c *engine.Call) error {
	after := c.Is(2, "AFTER")
	if !after && !c.Is(2, "BEFORE") {
		return resp.ErrSyntax
	}
	k, err := c.Write(c.Args[1], cell.List)
	if err != nil {
		return err
	}
	length := list.Read(k).Len()
	switch i := list.Read(k).Find(c.Args[3], 0, length); {
	case length == 0:
		c.Reply.Int(0)
	case i < 0:
		c.Reply.Int(-1)
	default:
		if after {
			i++
		}
		list.Insert(k, i, c.Args[4])
		c.Changed(k, "linsert")
		c.Reply.Int(length + 1)
	}
	return nil
}

func runLRem(c *engine.Call) error {
	count, err := signedCount(c, 2)
	if err != nil {
		return err
	}
	k, err := c.Write(c.Args[1], cell.List)
	if err != nil {
		return err
	}
	removed := list.Remove(k, c.Args[3], collection.LimitOf(max(count, -count)), count < 0)
	if removed > 0 {
		c.Changed(k, "lrem")
	}
	c.Reply.Int(removed)
	return nil
}

// signedCount reads argument i as a count whose sign gives a direction.
func signedCount(c *engine.Call, i int) (int64, error) { return c.SampleCount(i, 1) }

type positionOptions struct {
	rank, count, maxLen int64
	counted             bool
}

func parsePositionOptions(c *engine.Call) (o positionOptions, err error) {
	o.rank, o.count = 1, 1
	for i := 3; i < len(c.Args) && err == nil; i += 2 {
		switch c.Keyword(i) {
		case "RANK":
			if o.rank, err = signedCount(c, i+1); err == nil && o.rank == 0 {
				err = errRankZero
			}
		case "COUNT":
			o.counted = true
			o.count, err = c.IntAtLeast(i+1, 0, resp.Error("ERR COUNT can't be negative"))
		case "MAXLEN":
			o.maxLen, err = c.IntAtLeast(i+1, 0, resp.Error("ERR MAXLEN can't be negative"))
		default:
			err = resp.ErrSyntax
		}
	}
	return o, err
}

func runLPos(c *engine.Call) error {
	o, err := parsePositionOptions(c)
	if err != nil {
		return err
	}
	k, err := c.Read(c.Args[1], cell.List)
	if err != nil {
		return err
	}
	v := list.Read(k)
	reach := min(collection.LimitOf(o.maxLen), v.Len())
	from, stop, step := 0, reach, 1
	if o.rank < 0 {
		from, stop, step = v.Len()-1, v.Len()-1-reach, -1
	}
	var mark resp.Mark
	if o.counted {
		mark = c.Reply.Begin()
	}
	found := 0
	for skip := max(o.rank, -o.rank) - 1; found < collection.LimitOf(o.count); skip-- {
		i := v.Find(c.Args[2], from, stop)
		if i < 0 {
			break
		}
		if from = i + step; skip <= 0 {
			c.Reply.Int(i)
			found++
		}
	}
	if o.counted {
		c.Reply.EndArray(mark, found)
	} else if found == 0 {
		c.Reply.Null()
	}
	return nil
}
