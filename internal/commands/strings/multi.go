package strings

import (
	"math"

	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/resp"
)

var pairKeys = []engine.KeySpec{{First: 1, Last: -1, Step: 2, Access: engine.Modify}}

var multiSpecs = []engine.Spec{
	{Name: "MGET", Arity: -2, Flags: read, Keys: []engine.KeySpec{engine.KeysBetween(1, -1, engine.Reveal)}, Run: runMGet,
		Doc: engine.Doc{Summary: "Read several strings.", Syntax: "key [key ...]", Since: "1.0.0", Cost: "O(1) per key"}},
	{Name: "MSET", Arity: -3, Flags: engine.Write | engine.DenyOOM, Keys: pairKeys, Run: runMSet,
		Doc: engine.Doc{Summary: "Store several strings in one step.", Syntax: "key value [key value ...]", Since: "1.0.1", Cost: "O(1) per key"}},
	{Name: "MSETNX", Arity: -3, Flags: engine.Write | engine.DenyOOM, Keys: pairKeys, Run: runMSetNX,
		Doc: engine.Doc{Summary: "Store several strings if none of the keys exists.", Syntax: "key value [key value ...]", Since: "1.0.1", Cost: "O(1) per key"}},
	{Name: "MSETEX", Arity: -4, Flags: engine.Write | engine.DenyOOM, Run: runMSetEx,
		Keys: []engine.KeySpec{{First: 2, Step: 2, Counted: true, Access: engine.Modify}},
		Doc: engine.Doc{Summary: "Store several strings with one condition and time to live.", Since: "8.4.0", Cost: "O(1) per key",
			Syntax: "numkeys key value [key value ...] [NX | XX] [" + expirySyntax + " | KEEPTTL]"}},
}

func runMGet(c *engine.Call) error {
	c.Reply.Array(len(c.Args) - 1)
	for _, key := range c.Args[1:] {
		if k := c.Open(c.Client.DB, key, engine.ToRead); k.Exists() && k.Kind() == cell.String {
			c.Reply.Bulk(k.Bytes())
		} else {
			c.Reply.Null()
		}
		c.Done()
	}
	return nil
}

// storePairs stores all the pairs if every key meets the options' condition, and reports whether it did.
func storePairs(c *engine.Call, pairs [][]byte, o *options, atMs int64) bool {
	for i := 0; i < len(pairs) && o.test != always; i += 2 {
		if c.Open(c.Client.DB, pairs[i], engine.ToPeek).Exists() != (o.test == ifExists) {
			return false
		}
		c.Done()
	}
	for i := 0; i < len(pairs); i += 2 {
		o.store(c, c.Overwrite(pairs[i]), pairs[i+1], atMs)
		c.Done()
	}
	return true
}

func runMSet(c *engine.Call) error {
	if len(c.Args)%2 == 0 {
		return c.Spec.ArityError()
	}
	storePairs(c, c.Args[1:], &options{}, 0)
	c.Reply.OK()
	return nil
}

func runMSetNX(c *engine.Call) error {
	if len(c.Args)%2 == 0 {
		return c.Spec.ArityError()
	}
	c.Reply.Flag(storePairs(c, c.Args[1:], &options{test: ifMissing}, 0))
	return nil
}

func runMSetEx(c *engine.Call) error {
	n, err := c.Int(1)
	if err != nil || n < 1 || n > math.MaxInt32 {
		return resp.Error("ERR invalid numkeys value")
	}
	end := 2 + 2*int(n)
	if end > len(c.Args) {
		return resp.Error("ERR wrong number of key-value pairs")
	}
	var o options
	if err := o.parse(c, end, allowExistence); err != nil {
		return err
	}
	atMs, err := o.deadline(c)
	if err == nil {
		c.Reply.Flag(storePairs(c, c.Args[2:end], &o, atMs))
	}
	return err
}
