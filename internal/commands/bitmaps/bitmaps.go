// Package bitmaps is the commands that treat a string as an array of bits.
package bitmaps

import (
	"math"

	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/numconv"
	"github.com/trellis-store/trellis/internal/resp"
	"github.com/trellis-store/trellis/internal/types/bitmap"
)

const (
	read  = engine.ReadOnly | engine.Fast
	write = engine.Write | engine.DenyOOM
)

// Install registers the family.
func Install(e *engine.Engine) {
	e.Register(engine.GroupBitmap, bitSpecs...)
	e.Register(engine.GroupBitmap, fieldSpecs...)
}

var opKeys = []engine.KeySpec{engine.KeyAt(2, engine.Modify), engine.KeysBetween(3, -1, engine.Reveal)}

var bitSpecs = []engine.Spec{
	{Name: "GETBIT", Arity: 3, Flags: read, Keys: engine.ReadsKey, Run: runGetBit,
		Doc: engine.Doc{Summary: "Read one bit.", Since: "2.2.0", Cost: "O(1)", Syntax: "key offset"}},
	{Name: "SETBIT", Arity: 4, Flags: write, Keys: engine.UpdatesKey, Run: runSetBit,
		Doc: engine.Doc{Summary: "Write one bit and give the old one.", Since: "2.2.0", Cost: "O(1)", Syntax: "key offset value"}},
	{Name: "BITCOUNT", Arity: -2, Flags: engine.ReadOnly, Keys: engine.ReadsKey, Run: runBitCount,
		Doc: engine.Doc{Summary: "Count the bits that are set.", Since: "2.6.0", Cost: "O(N)", Syntax: "key [start end [BYTE | BIT]]"}},
	{Name: "BITPOS", Arity: -3, Flags: engine.ReadOnly, Keys: engine.ReadsKey, Run: runBitPos,
		Doc: engine.Doc{Summary: "Find the first bit with a value.", Since: "2.8.7", Cost: "O(N)", Syntax: "key bit [start [end [BYTE | BIT]]]"}},
	{Name: "BITOP", Arity: -4, Flags: write, Keys: opKeys, Run: runBitOp,
		Doc: engine.Doc{Summary: "Combine strings bit by bit and store the result.", Since: "2.6.0", Cost: "O(N) per key",
			Syntax: "<AND | OR | XOR | NOT | DIFF | DIFF1 | ANDOR | ONE> destkey key [key ...]"}},
}

// parseOffset reads a bit offset, which is given in units of so many bits.
func parseOffset(c *engine.Call, arg []byte, unit int64) (int64, error) {
	n, ok := numconv.ParseInt(arg)
	if !ok || n < 0 || n > math.MaxInt64/2/unit || n*unit/8 >= c.Engine().Config.ProtoMaxBulkLen.Load() && !c.Client.Primary {
		return 0, resp.Error("ERR bit offset is not an integer or out of range")
	}
	return n * unit, nil
}

// grow pads a string with zeros to at least size bytes, and reports whether it had to.
func grow(c *engine.Call, k *cell.Cell, size int64) (bool, error) {
	old := len(k.Bytes())
	if size <= int64(old) {
		return false, nil
	}
	if err := c.CheckStringEnd(k, size, 0); err != nil {
		return false, err
	}
	clear(k.Splice(old, 0, int(size)-old)[old:])
	return true, nil
}

func runGetBit(c *engine.Call) error {
	offset, err := parseOffset(c, c.Args[2], 1)
	if err != nil {
		return err
	}
	k, err := c.Read(c.Args[1], cell.String)
	if err == nil {
		c.Reply.Flag(bitmap.Get(k.Bytes(), offset))
	}
	return err
}

func runSetBit(c *engine.Call) error {
	offset, err := parseOffset(c, c.Args[2], 1)
	if err != nil {
		return err
	}
	on := string(c.Args[3]) == "1"
	if !on && string(c.Args[3]) != "0" {
		return resp.Error("ERR bit is not an integer or out of range")
	}
	k, err := c.Write(c.Args[1], cell.String)
	if err != nil {
		return err
	}
	grew, err := grow(c, k, offset/8+1)
	if err != nil {
		return err
	}
	old := bitmap.Get(k.Bytes(), offset)
	if grew || old != on {
		bitmap.Set(k.Bytes(), offset, on)
		c.Changed(k, "setbit")
	}
	c.Reply.Flag(old)
	return nil
}

// A span is the part of a string that BITCOUNT or BITPOS looks at.
type span struct {
	start, end int64
	unit       int64 // In bits.
}

func wholeString() span { return span{0, -1, 8} }

// parseUnit reads argument i, if there is one, as BYTE or BIT.
func (s *span) parseUnit(c *engine.Call, i int) error {
	if c.Is(i, "BIT") {
		s.unit = 1
	} else if i < len(c.Args) && !c.Is(i, "BYTE") {
		return resp.ErrSyntax
	}
	return nil
}

// bits returns the first and last bit of the span within a string, and whether there are any.
func (s span) bits(value []byte) (first, last int64, ok bool) {
	size := int64(len(value)) * 8 / s.unit
	if s.start < 0 {
		s.start = max(s.start+size, 0)
	}
	if s.end < 0 {
		s.end = max(s.end+size, 0) // So an end before the string still takes its start, as in Redis.
	}
	s.end = min(s.end, size-1)
	return s.start * s.unit, (s.end+1)*s.unit - 1, s.start <= s.end
}

func runBitCount(c *engine.Call) (err error) {
	s := wholeString()
	if n := len(c.Args); n == 3 || n > 5 {
		return resp.ErrSyntax
	} else if n > 2 {
		if s.start, err = c.Int(2); err != nil {
			return err
		}
		if s.end, err = c.Int(3); err != nil {
			return err
		}
		if err := s.parseUnit(c, 4); err != nil {
			return err
		}
	}
	k, err := c.Read(c.Args[1], cell.String)
	if err != nil {
		return err
	}
	var count int64
	if first, last, ok := s.bits(k.Bytes()); ok && (s.start >= 0 || s.start <= s.end || s.end >= 0) {
		count = bitmap.Count(k.Bytes(), first, last)
	}
	c.Reply.Int64(count)
	return nil
}

func runBitPos(c *engine.Call) error {
	bit, err := c.Int(2)
	s, hasEnd := wholeString(), len(c.Args) > 4
	switch {
	case err != nil:
	case bit != 0 && bit != 1:
		err = resp.Error("ERR The bit argument must be 1 or 0.")
	case len(c.Args) > 6:
		err = resp.ErrSyntax
	case len(c.Args) > 3:
		if s.start, err = c.Int(3); err == nil {
			err = s.parseUnit(c, 5)
		}
		if err == nil && hasEnd {
			s.end, err = c.Int(4)
		}
	}
	if err != nil {
		return err
	}
	k, err := c.Read(c.Args[1], cell.String)
	if err != nil {
		return err
	}
	found := int64(-1)
	if first, last, ok := s.bits(k.Bytes()); ok {
		// Without an end, the zeros after the string count too.
		if found = bitmap.Find(k.Bytes(), bit == 1, first, last); found < 0 && bit == 0 && !hasEnd {
			found = last + 1
		}
	} else if !k.Exists() && bit == 0 {
		found = 0
	}
	c.Reply.Int64(found)
	return nil
}

var ops = map[string]bitmap.Op{
	"AND": bitmap.And, "OR": bitmap.Or, "XOR": bitmap.Xor, "NOT": bitmap.Not,
	"DIFF": bitmap.Diff, "DIFF1": bitmap.Diff1, "ANDOR": bitmap.AndOr, "ONE": bitmap.One,
}

func runBitOp(c *engine.Call) error {
	op, known := ops[c.Keyword(1)]
	destination, keys := c.Args[2], c.Args[3:]
	switch {
	case !known:
		return resp.ErrSyntax
	case op == bitmap.Not && len(keys) > 1:
		return resp.Error("ERR BITOP NOT must be called with a single source key.")
	case len(keys) < 2 && (op == bitmap.Diff || op == bitmap.Diff1 || op == bitmap.AndOr):
		return resp.Errorf("ERR BITOP %s must be called with at least two source keys.", c.Keyword(1))
	}
	sources, size := make([][]byte, 0, 8), 0
	var own []byte // A copy of the destination, if that is a source too.
	for _, key := range keys {
		k, err := c.Read(key, cell.String)
		if err != nil {
			return err
		}
		source := k.Bytes()
		if string(key) == string(destination) {
			if own == nil {
				own = append(own, source...)
			}
			source = own
		}
		sources, size = append(sources, source), max(size, len(source))
		c.Done()
	}
	if k := c.Overwrite(destination); size > 0 {
		bitmap.Combine(k.ResetExpiring(cell.String, size, 0), op, sources)
		c.Changed(k, "set")
	} else if k.Exists() {
		k.Delete()
		c.ChangedKey(k, "del")
	}
	c.Reply.Int(size)
	return nil
}
