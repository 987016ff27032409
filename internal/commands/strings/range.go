package strings

import (
	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/resp"
)

var rangeSpecs = []engine.Spec{
	{Name: "APPEND", Arity: 3, Flags: write, Keys: engine.WritesKey, Run: runAppend,
		Doc: engine.Doc{Summary: "Add bytes to the end of a string.", Syntax: "key value", Since: "2.0.0", Cost: "O(1) amortised"}},
	{Name: "GETRANGE", Arity: 4, Flags: engine.ReadOnly, Keys: engine.ReadsKey, Run: runGetRange,
		Doc: engine.Doc{Summary: "Read part of a string.", Syntax: "key start end", Since: "2.4.0", Cost: "O(N) in the reply"}},
	{Name: "SUBSTR", Arity: 4, Flags: engine.ReadOnly, Keys: engine.ReadsKey, Run: runGetRange,
		Doc: engine.Doc{Summary: "The old name of GETRANGE.", Syntax: "key start end", Since: "1.0.0", Cost: "O(N) in the reply"}},
	{Name: "SETRANGE", Arity: 4, Flags: engine.Write | engine.DenyOOM, Keys: engine.WritesKey, Run: runSetRange,
		Doc: engine.Doc{Summary: "Overwrite part of a string, padding with zero bytes.", Syntax: "key offset value", Since: "2.2.0", Cost: "O(N) in the bytes written"}},
}

func runAppend(c *engine.Call) error {
	k, err := c.Write(c.Args[1], cell.String)
	if err != nil {
		return err
	}
	return writeAt(c, k, int64(len(k.Bytes())), c.Args[2], "append")
}

func runSetRange(c *engine.Call) error {
	offset, err := c.Int(2)
	if err != nil {
		return err
	}
	if offset < 0 {
		return resp.Error("ERR offset is out of range")
	}
	k, err := c.Write(c.Args[1], cell.String)
	if err != nil {
		return err
	}
	if len(c.Args[3]) == 0 {
		c.Reply.Int(len(k.Bytes()))
		return nil
	}
	return writeAt(c, k, offset, c.Args[3], "setrange")
}

func writeAt(c *engine.Call, k *cell.Cell, offset int64, bytes []byte, event string) error {
	if err := c.CheckStringEnd(k, offset, len(bytes)); err != nil {
		return err
	}
	size := len(k.Bytes())
	value := k.Splice(size, 0, max(int(offset)+len(bytes)-size, 0))
	clear(value[size:max(int(offset), size)])
	copy(value[offset:], bytes)
	c.Changed(k, event)
	c.Reply.Int(len(value))
	return nil
}

func runGetRange(c *engine.Call) error {
	start, err := c.Int(2)
	if err != nil {
		return err
	}
	end, err := c.Int(3)
	if err != nil {
		return err
	}
	k, err := c.Read(c.Args[1], cell.String)
	if err != nil {
		return err
	}
	size, backwards := int64(len(k.Bytes())), start < 0 && end < 0 && start > end
	if start < 0 {
		start = max(start+size, 0)
	}
	if end < 0 {
		end = max(end+size, 0) // So an end before the string still takes its first byte, as in Redis.
	}
	if end = min(end, size-1); start > end || backwards {
		c.Reply.Bulk(nil)
	} else {
		c.Reply.Bulk(k.Bytes()[start : end+1])
	}
	return nil
}
