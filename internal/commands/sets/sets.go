// Package sets is the commands on sets.
package sets

import (
	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/commands/scanargs"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/types/set"
)

const (
	read   = engine.ReadOnly | engine.Fast
	update = engine.Write | engine.Fast
)

// Install registers the family.
func Install(e *engine.Engine) {
	for _, specs := range [][]engine.Spec{memberSpecs, randomSpecs, algebraSpecs} {
		e.Register(engine.GroupSet, specs...)
	}
}

var moveKeys = []engine.KeySpec{engine.KeyAt(1, engine.Reveal|engine.Modify), engine.KeyAt(2, engine.Modify)}

var memberSpecs = []engine.Spec{
	{Name: "SADD", Arity: -3, Flags: update | engine.DenyOOM, Keys: engine.WritesKey, Run: runSAdd, Prefetch: prefetchMember,
		Doc: engine.Doc{Summary: "Add members, and count the new ones.", Since: "1.0.0", Cost: "O(1) per member", Syntax: "key member [member ...]"}},
	{Name: "SREM", Arity: -3, Flags: update, Keys: engine.WritesKey, Run: runSRem, Prefetch: prefetchMember,
		Doc: engine.Doc{Summary: "Remove members.", Since: "1.0.0", Cost: "O(1) per member", Syntax: "key member [member ...]"}},
	{Name: "SMOVE", Arity: 4, Flags: update, Keys: moveKeys, Run: runSMove,
		Doc: engine.Doc{Summary: "Take a member from one set and add it to another.", Since: "1.0.0", Cost: "O(1)", Syntax: "source destination member"}},
	{Name: "SISMEMBER", Arity: 3, Flags: read, Keys: engine.ChecksKey, Run: runSIsMember, Prefetch: prefetchMember,
		Doc: engine.Doc{Summary: "Tell whether a set holds a member.", Since: "1.0.0", Cost: "O(1)", Syntax: "key member"}},
	{Name: "SMISMEMBER", Arity: -3, Flags: read, Keys: engine.ReadsKey, Run: runSMIsMember, Prefetch: prefetchMember,
		Doc: engine.Doc{Summary: "Tell which of several members a set holds.", Since: "6.2.0", Cost: "O(1) per member", Syntax: "key member [member ...]"}},
	{Name: "SCARD", Arity: 2, Flags: read, Keys: engine.ChecksKey, Run: runSCard,
		Doc: engine.Doc{Summary: "Count the members.", Since: "1.0.0", Cost: "O(1)", Syntax: "key"}},
	{Name: "SMEMBERS", Arity: 2, Flags: engine.ReadOnly, Keys: engine.ReadsKey, Run: runSMembers,
		Doc: engine.Doc{Summary: "List the members.", Since: "1.0.0", Cost: "O(N)", Syntax: "key"}},
	{Name: "SSCAN", Arity: -3, Flags: engine.ReadOnly, Keys: engine.ReadsKey, Run: runSScan,
		Doc: engine.Doc{Summary: "Go through the members a few at a time.", Since: "2.8.0", Cost: "O(count)", Syntax: "key cursor [MATCH pattern] [COUNT count]"}},
}

// prefetchMember is the prefetch hook of commands whose second argument is a member.
func prefetchMember(o cell.Object, args [][]byte, stage int, note *uint64) bool {
	return set.OfObject(o).Table().PrefetchStage(args[2], stage, note)
}

// view opens a key for reading.
func view(c *engine.Call, key []byte) (set.View, error) {
	k, err := c.Read(key, cell.Set)
	if err != nil {
		return set.View{}, err
	}
	return set.Of(k), nil
}

func runSAdd(c *engine.Call) error { return changeMembers(c, set.Add, "sadd") }
func runSRem(c *engine.Call) error { return changeMembers(c, set.Remove, "srem") }

func changeMembers(c *engine.Call, change func(*cell.Cell, []byte) bool, event string) error {
	k, err := c.Write(c.Args[1], cell.Set)
	if err != nil {
		return err
	}
	members, changed := c.Args[2:], 0
	for i, member := range members {
		if len(members) > 1 {
			set.Of(k).Table().PrefetchAhead(members, i, 1)
		}
		if change(k, member) {
			changed++
		}
	}
	if changed > 0 {
		c.Changed(k, event)
	}
	c.Reply.Int(changed)
	return nil
}

func runSMove(c *engine.Call) error {
	source, err := c.Write(c.Args[1], cell.Set)
	if err != nil {
		return err
	}
	if !source.Exists() { // As in Redis, whatever the destination holds.
		c.Reply.Int(0)
		return nil
	}
	destination, err := c.Write(c.Args[2], cell.Set)
	if err != nil {
		return err
	}
	member := c.Args[3]
	found := set.Of(source).Has(member)
	if found && source != destination {
		set.Remove(source, member)
		c.Changed(source, "srem")
		if set.Add(destination, member) {
			c.Changed(destination, "sadd")
		}
	}
	c.Reply.Flag(found)
	return nil
}

func runSIsMember(c *engine.Call) error {
	v, err := view(c, c.Args[1])
	c.Reply.Flag(v.Has(c.Args[2]))
	return err
}

func runSMIsMember(c *engine.Call) error {
	v, err := view(c, c.Args[1])
	members := c.Args[2:]
	c.Reply.Array(len(members))
	for i, member := range members {
		v.Table().PrefetchAhead(members, i, 1)
		c.Reply.Flag(v.Has(member))
	}
	return err
}

func runSCard(c *engine.Call) error {
	v, err := view(c, c.Args[1])
	c.Reply.Int(v.Len())
	return err
}

func runSMembers(c *engine.Call) error {
	v, err := view(c, c.Args[1])
	replyMembers(c, v)
	return err
}

func replyMembers(c *engine.Call, v set.View) {
	if c.Reply.Set(v.Len()); v.HoldsIntegers() {
		for i := range v.Len() {
			c.Reply.BulkInt(v.IntegerAt(i))
		}
		return
	}
	for member := range v.All() {
		c.Reply.Bulk(member)
	}
}

func runSScan(c *engine.Call) error {
	var o scanargs.Options
	if err := o.ParseCursor(c, 2); err != nil {
		return err
	}
	v, err := view(c, c.Args[1])
	if v.Len() > 0 {
		err = o.ParseOptions(c, 3)
	}
	if err != nil {
		return err
	}
	scanargs.Reply(c.Reply, func() (n int, next uint64) {
		next = v.Scan(o.Cursor, o.Count, func(member []byte) {
			if o.Matches(member) {
				c.Reply.Bulk(member)
				n++
			}
		})
		return n, next
	})
	return nil
}
