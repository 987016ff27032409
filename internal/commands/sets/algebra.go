package sets

import (
	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/commands/collection"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/mem"
	"github.com/trellis-store/trellis/internal/resp"
	"github.com/trellis-store/trellis/internal/types/set"
)

const store = engine.Write | engine.DenyOOM

var (
	sourceKeys  = []engine.KeySpec{engine.KeysBetween(1, -1, engine.Reveal)}
	storeKeys   = []engine.KeySpec{engine.KeyAt(1, engine.Modify), engine.KeysBetween(2, -1, engine.Reveal)}
	countedKeys = []engine.KeySpec{engine.KeysCountedAt(1, engine.Reveal)}
)

var algebraSpecs = []engine.Spec{
	{Name: "SINTER", Arity: -2, Flags: engine.ReadOnly, Keys: sourceKeys, Run: replyWith(set.Intersection),
		Doc: engine.Doc{Summary: "List the members that all the sets share.", Since: "1.0.0", Cost: "O(N) in the smallest set, per set", Syntax: "key [key ...]"}},
	{Name: "SUNION", Arity: -2, Flags: engine.ReadOnly, Keys: sourceKeys, Run: replyWith(set.Union),
		Doc: engine.Doc{Summary: "List the members that any of the sets holds.", Since: "1.0.0", Cost: "O(N) in all members", Syntax: "key [key ...]"}},
	{Name: "SDIFF", Arity: -2, Flags: engine.ReadOnly, Keys: sourceKeys, Run: replyWith(set.Difference),
		Doc: engine.Doc{Summary: "List the members that only the first set holds.", Since: "1.0.0", Cost: "O(N) in all members", Syntax: "key [key ...]"}},
	{Name: "SINTERSTORE", Arity: -3, Flags: store, Keys: storeKeys, Run: storeWith(set.Intersection, "sinterstore"),
		Doc: engine.Doc{Summary: "Store the result of SINTER.", Since: "1.0.0", Cost: "O(N) in the smallest set, per set", Syntax: "destination key [key ...]"}},
	{Name: "SUNIONSTORE", Arity: -3, Flags: store, Keys: storeKeys, Run: storeWith(set.Union, "sunionstore"),
		Doc: engine.Doc{Summary: "Store the result of SUNION.", Since: "1.0.0", Cost: "O(N) in all members", Syntax: "destination key [key ...]"}},
	{Name: "SDIFFSTORE", Arity: -3, Flags: store, Keys: storeKeys, Run: storeWith(set.Difference, "sdiffstore"),
		Doc: engine.Doc{Summary: "Store the result of SDIFF.", Since: "1.0.0", Cost: "O(N) in all members", Syntax: "destination key [key ...]"}},
	{Name: "SINTERCARD", Arity: -3, Flags: engine.ReadOnly, Keys: countedKeys, Run: runSInterCard,
		Doc: engine.Doc{Summary: "Count the members that all the sets share, up to a limit.", Since: "7.0.0", Cost: "O(N) in the smallest set, per set", Syntax: "numkeys key [key ...] [LIMIT limit]"}},
}

// combine opens the keys and yields the members of the result.
func combine(c *engine.Call, op set.Operation, keys [][]byte, yield func([]byte) bool) error {
	var heap *mem.Heap
	sets := make([]set.View, 0, 8)
	for _, key := range keys {
		k, err := c.Read(key, cell.Set)
		if err != nil {
			return err
		}
		sets, heap = append(sets, set.Of(k)), k.Heap()
		c.Done()
	}
	op.Each(heap, sets, yield)
	return nil
}

func replyWith(op set.Operation) func(*engine.Call) error {
	return func(c *engine.Call) error { return replyResult(c, op) }
}

func replyResult(c *engine.Call, op set.Operation) error {
	mark, n := c.Reply.Begin(), 0
	err := combine(c, op, c.Args[1:], func(member []byte) bool {
		c.Reply.Bulk(member)
		n++
		return true
	})
	c.Reply.EndSet(mark, n)
	return err
}

func storeWith(op set.Operation, event string) func(*engine.Call) error {
	return func(c *engine.Call) error { return storeResult(c, op, event) }
}

func storeResult(c *engine.Call, op set.Operation, event string) error {
	result := set.NewBuilder(c.Open(c.Client.DB, c.Args[1], engine.ToPeek).Heap())
	err := combine(c, op, c.Args[2:], func(member []byte) bool {
		result.Add(member)
		return true
	})
	if err != nil {
		return err
	}
	k := c.Overwrite(c.Args[1])
	existed := k.Exists()
	collection.Stored(c, k, existed, event, result.Store(k))
	return nil
}

func runSInterCard(c *engine.Call) error {
	keys, err := c.IntAtLeast(1, 1, resp.ErrNoKeys)
	if err != nil {
		return err
	}
	if keys > int64(len(c.Args)-2) {
		return resp.ErrMissingKeys
	}
	var limit, n int64
	for i := 2 + int(keys); i < len(c.Args); i += 2 {
		if !c.Is(i, "LIMIT") {
			return resp.ErrSyntax
		}
		if limit, err = c.IntAtLeast(i+1, 0, resp.ErrNegativeLimit); err != nil {
			return err
		}
	}
	err = combine(c, set.Intersection, c.Args[2:2+keys], func([]byte) bool {
		n++
		return n != limit
	})
	c.Reply.Int64(n)
	return err
}
