package hashes

import (
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/numconv"
	"github.com/trellis-store/trellis/internal/resp"
	"github.com/trellis-store/trellis/internal/types/hash"
)

var writeSpecs = []engine.Spec{
	{Name: "HSET", Arity: -4, Flags: write, Keys: engine.WritesKey, Run: runHSet, Prefetch: prefetchField,
		Doc: engine.Doc{Summary: "Write fields, and count the new ones.", Since: "2.0.0", Cost: "O(1) per field", Syntax: "key field value [field value ...]"}},
	{Name: "HMSET", Arity: -4, Flags: write, Keys: engine.WritesKey, Run: runHMSet, Prefetch: prefetchField,
		Doc: engine.Doc{Summary: "Write fields, as HSET does, and answer OK.", Since: "2.0.0", Cost: "O(1) per field", Syntax: "key field value [field value ...]"}},
	{Name: "HSETNX", Arity: 4, Flags: write, Keys: engine.WritesKey, Run: runHSetNX, Prefetch: prefetchField,
		Doc: engine.Doc{Summary: "Write a field unless it is there.", Since: "2.0.0", Cost: "O(1)", Syntax: "key field value"}},
	{Name: "HDEL", Arity: -3, Flags: update, Keys: engine.WritesKey, Run: runHDel, Prefetch: prefetchField,
		Doc: engine.Doc{Summary: "Remove fields.", Since: "2.0.0", Cost: "O(1) per field", Syntax: "key field [field ...]"}},
	{Name: "HGETDEL", Arity: -5, Flags: update, Keys: engine.UpdatesKey, Run: runHGetDel,
		Doc: engine.Doc{Summary: "Read fields and remove them.", Since: "8.0.0", Cost: "O(1) per field", Syntax: "key " + fieldsSyntax}},
	{Name: "HINCRBY", Arity: 4, Flags: write, Keys: engine.UpdatesKey, Run: runHIncrBy, Prefetch: prefetchField,
		Doc: engine.Doc{Summary: "Add to an integer field; a missing one counts as 0.", Since: "2.0.0", Cost: "O(1)", Syntax: "key field increment"}},
	{Name: "HINCRBYFLOAT", Arity: 4, Flags: write, Keys: engine.UpdatesKey, Run: runHIncrByFloat, Prefetch: prefetchField,
		Doc: engine.Doc{Summary: "Add to a field that holds a decimal number.", Since: "2.6.0", Cost: "O(1)", Syntax: "key field increment"}},
}

func runHSet(c *engine.Call) error {
	added, err := setPairs(c)
	c.Reply.Int(added)
	return err
}

func runHMSet(c *engine.Call) error {
	_, err := setPairs(c)
	c.Reply.OK()
	return err
}

func setPairs(c *engine.Call) (added int, err error) {
	if len(c.Args)%2 != 0 {
		return 0, c.Spec.ArityError()
	}
	k, err := openToWrite(c, c.Args[2:], 2)
	if err != nil {
		return 0, err
	}
	added = hash.SetPairs(k, c.Args[2:])
	c.Changed(k, "hset")
	return added, nil
}

func runHSetNX(c *engine.Call) error {
	k, err := openToWrite(c, c.Args[2:], 2)
	if err != nil {
		return err
	}
	_, _, exists := hash.Of(k).Get(c.Args[2])
	if !exists {
		hash.Set(k, c.Args[2], c.Args[3], 0)
		c.Changed(k, "hset")
	}
	c.Reply.Flag(!exists)
	return nil
}

func runHDel(c *engine.Call) error {
	fields := c.Args[2:]
	k, err := openToWrite(c, fields, 1)
	if err != nil {
		return err
	}
	deleted := 0
	for i, field := range fields {
		if hash.Of(k).Table().PrefetchAhead(fields, i, 1); hash.Delete(k, field) {
			deleted++
		}
	}
	if deleted > 0 {
		c.Changed(k, "hdel")
	}
	c.Reply.Int(deleted)
	return nil
}

func runHGetDel(c *engine.Call) error {
	k, fields, err := openFields(c, engine.ToWrite)
	if err != nil {
		return err
	}
	c.Reply.Array(len(fields))
	deleted := false
	for _, field := range fields {
		if replyValue(c, k, field) {
			deleted = hash.Delete(k, field)
		}
	}
	if deleted {
		c.Changed(k, "hdel")
	}
	return nil
}

func runHIncrBy(c *engine.Call) error {
	by, err := c.Int(3)
	if err != nil {
		return err
	}
	k, err := openToWrite(c, c.Args[2:], 2)
	if err != nil {
		return err
	}
	var n int64
	value, _, ok := hash.Of(k).Get(c.Args[2])
	if ok {
		if n, ok = numconv.ParseInt(value); !ok {
			return resp.Error("ERR hash value is not an integer")
		}
	}
	if n, ok = numconv.AddInt(n, by); !ok {
		return resp.ErrOverflow
	}
	var room [24]byte
	hash.Rewrite(k, c.Args[2], value, numconv.AppendInt(room[:0], n))
	c.Changed(k, "hincrby")
	c.Reply.Int64(n)
	return nil
}

func runHIncrByFloat(c *engine.Call) error {
	by, ok := numconv.ParseLongDouble(c.Args[3])
	if !ok {
		return resp.ErrNotFloat
	}
	if by.IsInf() {
		return resp.Error("ERR value is NaN or Infinity")
	}
	k, err := openToWrite(c, c.Args[2:], 2)
	if err != nil {
		return err
	}
	value, _, exists := hash.Of(k).Get(c.Args[2])
	text := value
	if !exists {
		text = []byte("0")
	}
	n, ok := numconv.ParseLongDouble(text)
	if !ok {
		return resp.Error("ERR hash value is not a float")
	}
	var room [48]byte
	sum, ok := numconv.AppendSum(room[:0], n, by)
	if !ok {
		return resp.ErrNotFinite
	}
	hash.Rewrite(k, c.Args[2], value, sum)
	c.Changed(k, "hincrbyfloat")
	c.Effect("HSETEX").Bytes(k.Key()).String("KEEPTTL").String("FIELDS").Int(1).Bytes(c.Args[2], sum)
	c.Reply.Bulk(sum)
	return nil
}
