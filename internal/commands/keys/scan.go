package keys

import (
	"bytes"

	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/commands/scanargs"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/glob"
	"github.com/trellis-store/trellis/internal/mem"
)

const readAll = engine.ReadOnly | engine.Exclusive

var scanSpecs = []engine.Spec{
	{Name: "SCAN", Arity: -2, Flags: readAll, Run: runScan,
		Doc: engine.Doc{Summary: "Page through the keys.", Syntax: "cursor [MATCH pattern] [COUNT count] [TYPE type]", Since: "2.8.0", Cost: "O(count)"}},
	{Name: "KEYS", Arity: 2, Flags: readAll, ACL: engine.CatDangerous, Run: runKeys,
		Doc: engine.Doc{Summary: "List the keys that match a pattern.", Syntax: "pattern", Since: "1.0.0", Cost: "O(N) in the database"}},
	{Name: "RANDOMKEY", Arity: 1, Flags: readAll, Run: runRandomKey,
		Doc: engine.Doc{Summary: "Name a key chosen at random.", Since: "1.0.0", Cost: "O(1)"}},
}

func isExpired(c *engine.Call, k *cell.Cell) bool {
	return k.ExpireAtMs() != 0 && c.Expired(k.ExpireAtMs())
}

// expire removes a key that a walk has found expired.
func expire(c *engine.Call, key []byte) {
	c.Open(c.Client.DB, key, engine.ToPeek)
	c.Done()
}

func runScan(c *engine.Call) error {
	var o scanargs.Options
	if err := o.ParseCursor(c, 1); err != nil {
		return err
	}
	if err := o.ParseOptions(c, 2); err != nil {
		return err
	}
	var expired [][]byte
	scanargs.Reply(c.Reply, func() (n int, next uint64) {
		next = c.Engine().Keys.Scan(c.Client.DB, o.Cursor, o.Count, func(k *cell.Cell) {
			switch {
			case !o.Matches(k.Key()):
			case isExpired(c, k):
				expired = append(expired, bytes.Clone(k.Key()))
			case o.Type == nil || bytes.EqualFold(o.Type, mem.ViewBytes(k.Kind().String())):
				c.Reply.Bulk(k.Key())
				n++
			}
		})
		return n, next
	})
	for _, key := range expired {
		expire(c, key)
	}
	return nil
}

func runKeys(c *engine.Call) error {
	mark, n := c.Reply.Begin(), 0
	for k := range c.Engine().Keys.All(c.Client.DB, glob.Prefix(c.Args[1])) {
		if glob.Match(c.Args[1], k.Key()) && !isExpired(c, k) {
			c.Reply.Bulk(k.Key())
			n++
		}
	}
	c.Reply.EndArray(mark, n)
	return nil
}

func runRandomKey(c *engine.Call) error {
	// Where expired keys cannot be removed, they might be all that there is.
	const hiddenTries = 100
	var k cell.Cell
	for try := 0; c.Engine().Keys.Random(&k, c.Client.DB, c.Random()) && (c.MayExpire() || try < hiddenTries); try++ {
		if !isExpired(c, &k) {
			c.Reply.Bulk(k.Key())
			return nil
		}
		expire(c, bytes.Clone(k.Key()))
	}
	c.Reply.Null()
	return nil
}
