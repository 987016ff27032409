// Package transactions is MULTI, EXEC and WATCH. The queue itself is in the engine.
package transactions

import (
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/resp"
)

const (
	control = engine.NoScript | engine.Loading | engine.Immediate
	quick   = engine.Fast | engine.AllowBusy
)

// Install registers the family.
func Install(e *engine.Engine) {
	e.Register(engine.GroupTransactions,
		engine.Spec{Name: "MULTI", Arity: 1, Flags: control | quick, Run: runMulti,
			Doc: engine.Doc{Summary: "Start queueing commands for a transaction.", Since: "1.2.0", Cost: "O(1)"}},
		engine.Spec{Name: "EXEC", Arity: 1, Flags: control, Run: runExec,
			Doc: engine.Doc{Summary: "Run the queued commands as one step, unless a watched key has changed.", Since: "1.2.0", Cost: "That of the commands"}},
		engine.Spec{Name: "DISCARD", Arity: 1, Flags: control | quick, Run: runDiscard,
			Doc: engine.Doc{Summary: "Drop the queued commands and the watches.", Since: "2.0.0", Cost: "O(N) in the commands"}},
		engine.Spec{Name: "WATCH", Arity: -2, Flags: control | engine.Fast, Keys: []engine.KeySpec{engine.KeysBetween(1, -1, 0)}, Run: runWatch,
			Doc: engine.Doc{Summary: "Make the next transaction fail if one of the keys changes first.", Syntax: "key [key ...]", Since: "2.2.0", Cost: "O(1) per key"}},
		engine.Spec{Name: "UNWATCH", Arity: 1, Flags: engine.NoScript | engine.Loading | quick, Run: runUnwatch,
			Doc: engine.Doc{Summary: "Forget the watched keys.", Since: "2.2.0", Cost: "O(1) per key"}},
	)
}

func runMulti(c *engine.Call) error {
	if c.Client.Queued() >= 0 {
		return resp.Error("ERR MULTI calls can not be nested")
	}
	c.Begin()
	c.Reply.OK()
	return nil
}

func runExec(c *engine.Call) error {
	if c.Client.Queued() < 0 {
		return resp.Error("ERR EXEC without MULTI")
	}
	return c.Exec()
}

func runDiscard(c *engine.Call) error {
	if c.Client.Queued() < 0 {
		return resp.Error("ERR DISCARD without MULTI")
	}
	c.Discard()
	c.Reply.OK()
	return nil
}

func runWatch(c *engine.Call) error {
	if c.Client.Queued() >= 0 {
		return resp.Error("ERR WATCH inside MULTI is not allowed")
	}
	for _, key := range c.Args[1:] {
		c.Watch(key)
	}
	c.Reply.OK()
	return nil
}

func runUnwatch(c *engine.Call) error {
	c.Client.Unwatch()
	c.Reply.OK()
	return nil
}
