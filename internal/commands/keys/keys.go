// Package keys is the commands that work on keys of any kind, and on whole databases.
package keys

import (
	"bytes"

	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/resp"
)

const (
	read  = engine.ReadOnly | engine.Fast
	write = engine.Write | engine.Fast
)

// Install registers the family.
func Install(e *engine.Engine) {
	for _, specs := range [][]engine.Spec{keySpecs, expirySpecs, scanSpecs, objectSpecs} {
		e.Register(engine.GroupGeneric, specs...)
	}
	e.Register(engine.GroupServer, databaseSpecs...)
}

var (
	checksAll  = []engine.KeySpec{engine.KeysBetween(1, -1, 0)}
	deletesAll = []engine.KeySpec{engine.KeysBetween(1, -1, engine.Modify)}
	renames    = []engine.KeySpec{engine.KeyAt(1, engine.Reveal|engine.Modify), engine.KeyAt(2, engine.Modify)}
)

var keySpecs = []engine.Spec{
	{Name: "DEL", Arity: -2, Flags: engine.Write, Keys: deletesAll, Run: runDel,
		Doc: engine.Doc{Summary: "Delete keys; large values are freed in the background.", Syntax: "key [key ...]", Since: "1.0.0", Cost: "O(1) per key"}},
	{Name: "UNLINK", Arity: -2, Flags: write, Keys: deletesAll, Run: runDel,
		Doc: engine.Doc{Summary: "The same as DEL.", Syntax: "key [key ...]", Since: "4.0.0", Cost: "O(1) per key"}},
	{Name: "EXISTS", Arity: -2, Flags: read, Keys: checksAll, Run: runExists,
		Doc: engine.Doc{Summary: "Count the given keys that exist.", Syntax: "key [key ...]", Since: "1.0.0", Cost: "O(1) per key"}},
	{Name: "TOUCH", Arity: -2, Flags: read, Keys: checksAll, Run: runTouch,
		Doc: engine.Doc{Summary: "Mark keys as just used, and count those that exist.", Syntax: "key [key ...]", Since: "3.2.1", Cost: "O(1) per key"}},
	{Name: "TYPE", Arity: 2, Flags: read, Keys: engine.ChecksKey, Run: runType,
		Doc: engine.Doc{Summary: "Name the type of a key's value.", Syntax: "key", Since: "1.0.0", Cost: "O(1)"}},
	{Name: "RENAME", Arity: 3, Flags: engine.Write, Keys: renames, Run: runRename,
		Doc: engine.Doc{Summary: "Give a key a new name, replacing any key of that name.", Syntax: "key newkey", Since: "1.0.0", Cost: "O(1)"}},
	{Name: "RENAMENX", Arity: 3, Flags: write, Keys: renames, Run: runRenameNX,
		Doc: engine.Doc{Summary: "Give a key a new name unless that is taken.", Syntax: "key newkey", Since: "1.0.0", Cost: "O(1)"}},
	{Name: "MOVE", Arity: 3, Flags: write, Keys: engine.UpdatesKey, Run: runMove,
		Doc: engine.Doc{Summary: "Move a key to another database unless it exists there.", Syntax: "key db", Since: "1.0.0", Cost: "O(1)"}},
}

// countExisting replies with how many of the keys exist, and passes those to fn if it is set.
func countExisting(c *engine.Call, intent engine.Intent, fn func(*engine.Call, *cell.Cell)) error {
	n := 0
	for _, key := range c.Args[1:] {
		if k := c.Open(c.Client.DB, key, intent); k.Exists() {
			if n++; fn != nil {
				fn(c, k)
			}
		}
		c.Done()
	}
	c.Reply.Int(n)
	return nil
}

func runDel(c *engine.Call) error {
	return countExisting(c, engine.ToWrite, func(c *engine.Call, k *cell.Cell) {
		k.Delete()
		c.ChangedKey(k, "del")
	})
}

func runExists(c *engine.Call) error { return countExisting(c, engine.ToInspect, nil) }

func runTouch(c *engine.Call) error { return countExisting(c, engine.ToInspect, (*engine.Call).Touch) }

func runType(c *engine.Call) error {
	if k := c.Inspect(c.Args[1]); k.Exists() {
		c.Reply.Status(k.Kind().String())
	} else {
		c.Reply.Status(cell.None.String())
	}
	return nil
}

func runRename(c *engine.Call) error {
	_, err := rename(c, true)
	c.Reply.OK()
	return err
}

func runRenameNX(c *engine.Call) error {
	renamed, err := rename(c, false)
	c.Reply.Flag(renamed)
	return err
}

func rename(c *engine.Call, replace bool) (bool, error) {
	from := c.Overwrite(c.Args[1])
	if !from.Exists() {
		return false, resp.ErrNoSuchKey
	}
	if bytes.Equal(c.Args[1], c.Args[2]) {
		return false, nil
	}
	to := c.Overwrite(c.Args[2])
	if to.Exists() && !replace {
		return false, nil
	}
	if err := c.Admit(c.Client.DB, c.Args[2], from); err != nil {
		return false, err
	}
	from.MoveTo(to)
	c.ChangedKey(from, "rename_from")
	c.ChangedKey(to, "rename_to")
	return true, nil
}

func runMove(c *engine.Call) error {
	db, err := c.DBIndex(2)
	if err != nil {
		return err
	}
	if db == c.Client.DB {
		return resp.ErrSameObject
	}
	from, to := c.Overwrite(c.Args[1]), c.Open(db, c.Args[1], engine.ToWrite)
	movable := from.Exists() && !to.Exists()
	if movable {
		if err := c.Admit(db, c.Args[1], from); err != nil {
			return err
		}
		from.MoveTo(to)
		c.ChangedKey(from, "move_from")
		c.ChangedIn(db, to, engine.ClassGeneric, "move_to")
	}
	c.Reply.Flag(movable)
	return nil
}
