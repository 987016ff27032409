package hashes

import (
	"math"

	"github.com/trellis-store/trellis/internal/commands/scanargs"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/resp"
	"github.com/trellis-store/trellis/internal/types/hash"
)

var readSpecs = []engine.Spec{
	{Name: "HGET", Arity: 3, Flags: read, Keys: engine.ReadsKey, Run: runHGet, Prefetch: prefetchField,
		Doc: engine.Doc{Summary: "Read one field.", Since: "2.0.0", Cost: "O(1)", Syntax: "key field"}},
	{Name: "HMGET", Arity: -3, Flags: read, Keys: engine.ReadsKey, Run: runHMGet, Prefetch: prefetchField,
		Doc: engine.Doc{Summary: "Read several fields.", Since: "2.0.0", Cost: "O(1) per field", Syntax: "key field [field ...]"}},
	{Name: "HEXISTS", Arity: 3, Flags: read, Keys: engine.ChecksKey, Run: runHExists, Prefetch: prefetchField,
		Doc: engine.Doc{Summary: "Tell whether a field is there.", Since: "2.0.0", Cost: "O(1)", Syntax: "key field"}},
	{Name: "HSTRLEN", Arity: 3, Flags: read, Keys: engine.ChecksKey, Run: runHStrLen, Prefetch: prefetchField,
		Doc: engine.Doc{Summary: "Give the length of a field's value.", Since: "3.2.0", Cost: "O(1)", Syntax: "key field"}},
	{Name: "HLEN", Arity: 2, Flags: read, Keys: engine.ChecksKey, Run: runHLen,
		Doc: engine.Doc{Summary: "Count the fields.", Since: "2.0.0", Cost: "O(1)", Syntax: "key"}},
	{Name: "HGETALL", Arity: 2, Flags: engine.ReadOnly, Keys: engine.ReadsKey, Run: runHGetAll,
		Doc: engine.Doc{Summary: "Read every field with its value.", Since: "2.0.0", Cost: "O(N)", Syntax: "key"}},
	{Name: "HKEYS", Arity: 2, Flags: engine.ReadOnly, Keys: engine.ReadsKey, Run: runHKeys,
		Doc: engine.Doc{Summary: "List the fields' names.", Since: "2.0.0", Cost: "O(N)", Syntax: "key"}},
	{Name: "HVALS", Arity: 2, Flags: engine.ReadOnly, Keys: engine.ReadsKey, Run: runHVals,
		Doc: engine.Doc{Summary: "List the fields' values.", Since: "2.0.0", Cost: "O(N)", Syntax: "key"}},
	{Name: "HRANDFIELD", Arity: -2, Flags: engine.ReadOnly, Keys: engine.ReadsKey, Run: runHRandField,
		Doc: engine.Doc{Summary: "Pick fields at random; a negative count allows repeats.", Since: "6.2.0", Cost: "O(N) in the reply", Syntax: "key [count [WITHVALUES]]"}},
	{Name: "HSCAN", Arity: -3, Flags: engine.ReadOnly, Keys: engine.ReadsKey, Run: runHScan,
		Doc: engine.Doc{Summary: "Go through the fields a few at a time.", Since: "2.8.0", Cost: "O(count)", Syntax: "key cursor [MATCH pattern] [COUNT count] [NOVALUES]"}},
}

func runHGet(c *engine.Call) error {
	k, err := openToRead(c, c.Args[2:])
	if err == nil {
		replyValue(c, k, c.Args[2])
	}
	return err
}

func runHMGet(c *engine.Call) error {
	fields := c.Args[2:]
	k, err := openToRead(c, fields)
	if err != nil {
		return err
	}
	c.Reply.Array(len(fields))
	index := hash.Of(k).Table()
	for i, field := range fields {
		index.PrefetchAhead(fields, i, 1)
		replyValue(c, k, field)
	}
	return nil
}

func runHExists(c *engine.Call) error {
	k, err := openToRead(c, c.Args[2:])
	if err == nil {
		_, _, ok := lookUp(c, k, c.Args[2])
		c.Reply.Flag(ok)
	}
	return err
}

func runHStrLen(c *engine.Call) error {
	k, err := openToRead(c, c.Args[2:])
	if err == nil {
		value, _, _ := lookUp(c, k, c.Args[2])
		c.Reply.Int(len(value))
	}
	return err
}

// As in Redis, the count may include expired fields that wait for removal, but
// only in a hash that is too large to search for them.
func runHLen(c *engine.Call) error {
	k, err := openToRead(c, nil)
	if err != nil {
		return err
	}
	if hash.Of(k).Len() <= expiryStep {
		expireSome(c, k, math.MaxInt)
	}
	c.Reply.Int(hash.Of(k).Len())
	return nil
}

func runHGetAll(c *engine.Call) error { return listFields(c, true, true) }
func runHKeys(c *engine.Call) error   { return listFields(c, true, false) }
func runHVals(c *engine.Call) error   { return listFields(c, false, true) }

func listFields(c *engine.Call, names, values bool) error {
	k, err := openToRead(c, nil)
	if err != nil {
		return err
	}
	v := hash.Of(k)
	n := v.Len()
	if c.Expired(v.NextDueMs()) {
		for f := range v.All() {
			if expired(c, f.ExpireAtMs) {
				n--
			}
		}
	}
	if names && values {
		c.Reply.Map(n)
	} else {
		c.Reply.Array(n)
	}
	for f := range v.All() {
		if expired(c, f.ExpireAtMs) {
			continue
		}
		if names {
			c.Reply.Bulk(f.Name)
		}
		if values {
			c.Reply.Bulk(f.Value)
		}
	}
	return nil
}

// parseSample reads HRANDFIELD's count, and how many elements each pick makes.
func parseSample(c *engine.Call) (count int64, width int, err error) {
	if count, err = c.SampleCount(2, 1); err != nil || len(c.Args) == 3 {
		return count, 1, err
	}
	if len(c.Args) > 4 || !c.Is(3, "WITHVALUES") {
		return 0, 0, resp.ErrSyntax
	}
	count, err = c.SampleCount(2, 2)
	return count, 2, err
}

func runHRandField(c *engine.Call) (err error) {
	count, width := int64(1), 1
	if len(c.Args) > 2 {
		if count, width, err = parseSample(c); err != nil {
			return err
		}
	}
	k, err := openToRead(c, nil)
	if err != nil {
		return err
	}
	expireSome(c, k, math.MaxInt)
	v, w := hash.Of(k), c.Reply
	switch {
	case len(c.Args) == 2 && v.Len() == 0:
		w.Null()
	case len(c.Args) == 2:
		w.Bulk(v.Random(c.Random()).Name)
	case v.Len() == 0:
		w.Array(0)
	default:
		return replySample(c, v, count, width)
	}
	return nil
}

func replySample(c *engine.Call, v hash.View, count int64, width int) error {
	if err := engine.CheckRepeats(-count * int64(width)); err != nil {
		return err
	}
	w, n := c.Reply, int(max(-count, min(count, int64(v.Len()))))
	if w.RESP3 {
		w.Array(n)
	} else {
		w.Array(n * width)
	}
	write := func(f hash.Field) {
		if width == 2 && w.RESP3 {
			w.Array(2)
		}
		if w.Bulk(f.Name); width == 2 {
			w.Bulk(f.Value)
		}
	}
	if count >= 0 {
		v.Sample(n, c.Random(), write)
		return nil
	}
	for ; n > 0 && !w.Overflowed; n-- {
		write(v.Random(c.Random()))
	}
	return nil
}

func runHScan(c *engine.Call) error {
	var o scanargs.Options
	if err := o.ParseCursor(c, 2); err != nil {
		return err
	}
	k, err := openToRead(c, nil)
	if err == nil && k.Exists() {
		err = o.ParseOptions(c, 3)
	}
	if err != nil {
		return err
	}
	scanargs.Reply(c.Reply, func() (n int, next uint64) {
		next = hash.Of(k).Scan(o.Cursor, o.Count, func(f hash.Field) {
			if expired(c, f.ExpireAtMs) || !o.Matches(f.Name) {
				return
			}
			c.Reply.Bulk(f.Name)
			if n++; !o.NoValues {
				c.Reply.Bulk(f.Value)
				n++
			}
		})
		return n, next
	})
	return nil
}
