package strings

import (
	"math"

	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/numconv"
	"github.com/trellis-store/trellis/internal/resp"
)

var counterSpecs = []engine.Spec{
	{Name: "INCR", Arity: 2, Flags: write, Keys: engine.UpdatesKey, Run: runIncr,
		Doc: engine.Doc{Summary: "Add one to an integer; a missing key counts as 0.", Syntax: "key", Since: "1.0.0", Cost: "O(1)"}},
	{Name: "DECR", Arity: 2, Flags: write, Keys: engine.UpdatesKey, Run: runDecr,
		Doc: engine.Doc{Summary: "Take one from an integer.", Syntax: "key", Since: "1.0.0", Cost: "O(1)"}},
	{Name: "INCRBY", Arity: 3, Flags: write, Keys: engine.UpdatesKey, Run: runIncrBy,
		Doc: engine.Doc{Summary: "Add to an integer.", Syntax: "key increment", Since: "1.0.0", Cost: "O(1)"}},
	{Name: "DECRBY", Arity: 3, Flags: write, Keys: engine.UpdatesKey, Run: runDecrBy,
		Doc: engine.Doc{Summary: "Subtract from an integer.", Syntax: "key decrement", Since: "1.0.0", Cost: "O(1)"}},
	{Name: "INCRBYFLOAT", Arity: 3, Flags: write, Keys: engine.UpdatesKey, Run: runIncrByFloat,
		Doc: engine.Doc{Summary: "Add to a decimal number.", Syntax: "key increment", Since: "2.6.0", Cost: "O(1)"}},
	{Name: "INCREX", Arity: -2, Flags: write, Keys: engine.UpdatesKey, Run: runIncrEx,
		Doc: engine.Doc{Summary: "Add to a number within bounds, and set its time to live.", Since: "8.8.0", Cost: "O(1)",
			Syntax: "key [BYFLOAT float | BYINT integer] [SATURATE] [LBOUND lower] [UBOUND upper] [" + expirySyntax + " | PERSIST] [ENX]"}},
}

func runIncr(c *engine.Call) error { return increment(c, 1) }
func runDecr(c *engine.Call) error { return increment(c, -1) }

func runIncrBy(c *engine.Call) error {
	by, err := c.Int(2)
	if err != nil {
		return err
	}
	return increment(c, by)
}

func runDecrBy(c *engine.Call) error {
	by, err := c.Int(2)
	if err != nil {
		return err
	}
	if by == math.MinInt64 {
		return resp.Error("ERR decrement would overflow")
	}
	return increment(c, -by)
}

// numberText returns a counter's text, which is "0" for a missing key.
func numberText(k *cell.Cell) []byte {
	if !k.Exists() {
		return zero
	}
	return k.Bytes()
}

var zero = []byte("0")

func increment(c *engine.Call, by int64) error {
	k, err := c.Write(c.Args[1], cell.String)
	if err != nil {
		return err
	}
	n, ok := numconv.ParseInt(numberText(k))
	if !ok {
		return resp.ErrNotInteger
	}
	if n, ok = numconv.AddInt(n, by); !ok {
		return resp.ErrOverflow
	}
	// The reply holds the new text already.
	start := len(c.Reply.Buf) + len(":")
	c.Reply.Int64(n)
	replaceText(k, c.Reply.Buf[start:len(c.Reply.Buf)-len("\r\n")])
	c.Changed(k, "incrby")
	return nil
}

func replaceText(k *cell.Cell, text []byte) { copy(k.Splice(0, len(k.Bytes()), len(text)), text) }

func runIncrByFloat(c *engine.Call) error {
	k, err := c.Write(c.Args[1], cell.String)
	if err != nil {
		return err
	}
	x, okX := numconv.ParseLongDouble(numberText(k))
	y, okY := numconv.ParseLongDouble(c.Args[2])
	if !okX || !okY {
		return resp.ErrNotFloat
	}
	var room [48]byte
	sum, ok := numconv.AppendSum(room[:0], x, y)
	if !ok {
		return resp.ErrNotFinite
	}
	replaceText(k, sum)
	c.Changed(k, "incrbyfloat")
	c.Effect("SET").Bytes(k.Key(), sum).String("KEEPTTL")
	c.Reply.Bulk(sum)
	return nil
}
