package bitmaps

import (
	"bytes"

	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/numconv"
	"github.com/trellis-store/trellis/internal/resp"
	"github.com/trellis-store/trellis/internal/types/bitmap"
)

var fieldSpecs = []engine.Spec{
	{Name: "BITFIELD", Arity: -2, Flags: write, Run: runBitField,
		Keys: []engine.KeySpec{{First: 1, Last: 1, Step: 1, Access: engine.Reveal, ModifiesIf: hasFieldWrite}},
		Doc: engine.Doc{Summary: "Read, write and add to integers of any width within a string.", Since: "3.2.0", Cost: "O(1) per operation",
			Syntax: "key [<GET encoding offset | SET encoding offset value | INCRBY encoding offset increment | OVERFLOW <WRAP | SAT | FAIL>> ...]"}},
	{Name: "BITFIELD_RO", Arity: -2, Flags: read, Keys: engine.ReadsKey, Run: runBitField,
		Doc: engine.Doc{Summary: "Read integers of any width within a string.", Since: "6.0.0", Cost: "O(1) per operation", Syntax: "key [GET encoding offset ...]"}},
}

type fieldAction uint8

const (
	getField fieldAction = iota
	setField
	addToField
)

// A fieldOp is one operation of BITFIELD.
type fieldOp struct {
	action   fieldAction
	overflow bitmap.Overflow
	field    bitmap.Field
	operand  int64
}

// parseField reads an encoding such as "u8" and an offset such as "16" or "#2".
func parseField(c *engine.Call, encoding, offset []byte) (f bitmap.Field, err error) {
	digits, unsigned := bytes.CutPrefix(encoding, []byte("u"))
	if !unsigned {
		digits, f.Signed = bytes.CutPrefix(encoding, []byte("i"))
	}
	width, ok := numconv.ParseInt(digits)
	if !ok || width < 1 || (!f.Signed || width > 64) && (!unsigned || width > 63) {
		return f, resp.Error("ERR Invalid bitfield type. Use something like i16 u8. Note that u64 is not supported but i64 is.")
	}
	f.Width = uint8(width)
	offset, inFields := bytes.CutPrefix(offset, []byte("#"))
	if !inFields {
		width = 1
	}
	f.Offset, err = parseOffset(c, offset, width)
	return f, err
}

func parseOverflow(keyword string) (bitmap.Overflow, error) {
	switch keyword {
	case "WRAP":
		return bitmap.Wrap, nil
	case "SAT":
		return bitmap.Saturate, nil
	case "FAIL":
		return bitmap.Fail, nil
	}
	return 0, resp.Error("ERR Invalid OVERFLOW type specified")
}

// parseFieldOps appends the command's operations to ops. It also returns the
// length that those that write need the string to have.
func parseFieldOps(c *engine.Call, ops []fieldOp) (_ []fieldOp, size int64, err error) {
	var op fieldOp
	for i := 2; i < len(c.Args) && err == nil; {
		switch word, left := c.Keyword(i), len(c.Args)-i-1; {
		case word == "OVERFLOW" && left >= 1:
			op.overflow, err = parseOverflow(c.Keyword(i + 1))
			i += 2
			continue
		case word == "GET" && left >= 2:
			op.action = getField
		case word == "SET" && left >= 3:
			op.action = setField
		case word == "INCRBY" && left >= 3:
			op.action = addToField
		default:
			return nil, 0, resp.ErrSyntax
		}
		op.field, err = parseField(c, c.Args[i+1], c.Args[i+2])
		if i += 3; err == nil && op.action != getField {
			op.operand, err = c.Int(i)
			i, size = i+1, max(size, op.field.EndByte())
		}
		ops = append(ops, op)
	}
	return ops, size, err
}

func runBitField(c *engine.Call) error {
	ops, size, err := parseFieldOps(c, make([]fieldOp, 0, 8))
	var k *cell.Cell
	changed := false
	switch {
	case err != nil:
	case size == 0:
		k, err = c.Read(c.Args[1], cell.String)
	case c.Spec.Flags&engine.ReadOnly != 0:
		err = resp.Error("ERR BITFIELD_RO only supports the GET subcommand")
	default:
		if k, err = c.Write(c.Args[1], cell.String); err == nil {
			changed, err = grow(c, k, size)
		}
	}
	if err != nil {
		return err
	}
	c.Reply.Array(len(ops))
	for i := range ops {
		changed = ops[i].apply(k.Bytes(), c.Reply) || changed
	}
	if changed {
		c.Changed(k, "setbit")
	}
	return nil
}

// apply runs the operation on a string, and reports whether that changed.
func (op *fieldOp) apply(value []byte, reply *resp.Writer) (changed bool) {
	old := op.field.Get(value)
	stored, shown, fits := old, old, true
	switch op.action {
	case setField:
		stored, fits = op.field.Fit(op.operand, op.overflow)
	case addToField:
		stored, fits = op.field.Add(old, op.operand, op.overflow)
		shown = stored
	case getField:
	}
	if !fits {
		reply.Null()
		return false
	}
	if reply.Int64(shown); stored != old {
		op.field.Put(value, stored)
	}
	return stored != old
}

func hasFieldWrite(args [][]byte) bool {
	for _, arg := range args[2:] {
		if engine.IsKeyword(arg, "SET") || engine.IsKeyword(arg, "INCRBY") {
			return true
		}
	}
	return false
}
