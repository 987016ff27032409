package keys

import (
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/resp"
)

const (
	writeAll = engine.Write | engine.Exclusive
	sweeping = engine.CatKeyspace | engine.CatDangerous
)

var databaseSpecs = []engine.Spec{
	{Name: "DBSIZE", Arity: 1, Flags: readAll | engine.Fast, ACL: engine.CatKeyspace, Run: runDBSize,
		Doc: engine.Doc{Summary: "Count the keys in the database.", Since: "1.0.0", Cost: "O(1)"}},
	{Name: "FLUSHDB", Arity: -1, Flags: writeAll, ACL: sweeping, Run: runFlushDB,
		Doc: engine.Doc{Summary: "Delete all keys of the database.", Syntax: "[ASYNC | SYNC]", Since: "1.0.0", Cost: "O(1), or O(N) with SYNC"}},
	{Name: "FLUSHALL", Arity: -1, Flags: writeAll, ACL: sweeping, Run: runFlushAll,
		Doc: engine.Doc{Summary: "Delete all keys of all databases.", Syntax: "[ASYNC | SYNC]", Since: "1.0.0", Cost: "O(1), or O(N) with SYNC"}},
	{Name: "SWAPDB", Arity: 3, Flags: writeAll | engine.Fast, ACL: sweeping, Run: runSwapDB,
		Doc: engine.Doc{Summary: "Exchange the contents of two databases.", Syntax: "index1 index2", Since: "4.0.0", Cost: "O(N) in the watched and awaited keys"}},
}

func runDBSize(c *engine.Call) error {
	keys, _ := c.Engine().Keys.Count(c.Client.DB)
	c.Reply.Int(keys)
	return nil
}

func runFlushDB(c *engine.Call) error { return flush(c, c.Client.DB, c.Client.DB) }

func runFlushAll(c *engine.Call) error { return flush(c, 0, c.Engine().Keys.Databases()-1) }

func flush(c *engine.Call, first, last int) error {
	sync := c.Is(1, "SYNC")
	if len(c.Args) > 2 || len(c.Args) == 2 && !sync && !c.Is(1, "ASYNC") {
		return resp.ErrSyntax
	}
	c.Flush(first, last)
	// A small database is freed before the reply even without SYNC.
	const promptSteps = 100
	for step := 0; sync || step < promptSteps; step++ {
		if !c.Engine().Keys.FreeTrash() {
			break
		}
	}
	c.Reply.OK()
	return nil
}

func runSwapDB(c *engine.Call) error {
	for i, which := range []string{"first", "second"} {
		if n, err := c.Int(1 + i); err != nil || n != int64(int32(n)) {
			return resp.Errorf("ERR invalid %s DB index", which)
		}
	}
	a, err := c.DBIndex(1)
	if err != nil {
		return err
	}
	b, err := c.DBIndex(2)
	if err != nil {
		return err
	}
	if a != b {
		c.SwapDBs(a, b)
	}
	c.Reply.OK()
	return nil
}
