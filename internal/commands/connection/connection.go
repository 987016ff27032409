// Package connection is the commands that concern a client rather than the data.
package connection

import (
	"github.com/trellis-store/trellis/internal/engine"
)

const anyTime = engine.Fast | engine.NoScript | engine.Loading | engine.NoAuth | engine.AllowBusy

// Users is what HELLO and CLIENT KILL need of access control.
type Users interface {
	// LogIn makes the caller's client the named user, if the password is right.
	LogIn(c *engine.Call, name, password []byte) error
	Exists(name string) bool
}

type family struct{ users Users }

// Install registers the family.
func Install(e *engine.Engine, users Users) {
	f := family{users}
	e.Register(engine.GroupConnection,
		engine.Spec{Name: "PING", Arity: -1, Flags: engine.Fast | engine.Subscribed, Run: runPing,
			Doc: engine.Doc{Summary: "Answer PONG, or the message.", Syntax: "[message]", Since: "1.0.0", Cost: "O(1)"}},
		engine.Spec{Name: "ECHO", Arity: 2, Flags: engine.Fast | engine.Loading, Run: runEcho,
			Doc: engine.Doc{Summary: "Answer the message.", Syntax: "message", Since: "1.0.0", Cost: "O(1)"}},
		engine.Spec{Name: "SELECT", Arity: 2, Flags: engine.Fast | engine.Loading, Run: runSelect,
			Doc: engine.Doc{Summary: "Switch the connection to another database.", Syntax: "index", Since: "1.0.0", Cost: "O(1)"}},
		engine.Spec{Name: "QUIT", Arity: -1, Flags: anyTime | engine.Immediate | engine.Subscribed, Run: runQuit,
			Doc: engine.Doc{Summary: "Close the connection.", Since: "1.0.0", Cost: "O(1)"}},
		engine.Spec{Name: "RESET", Arity: 1, Flags: anyTime | engine.Exclusive | engine.Immediate | engine.Subscribed, Run: runReset,
			Doc: engine.Doc{Summary: "Return the connection to the state of a new one.", Since: "6.2.0", Cost: "O(1)"}},
		engine.Spec{Name: "HELLO", Arity: -1, Flags: anyTime, Run: f.runHello,
			Doc: engine.Doc{Summary: "Choose the protocol version, and describe the server.", Syntax: "[protover [AUTH username password] [SETNAME clientname]]", Since: "6.0.0", Cost: "O(1)"}},
	)
	e.Register(engine.GroupConnection, clientSpecs...)
	e.Register(engine.GroupConnection, f.listSpecs()...)
	installPause(e)
	e.Register(engine.GroupServer, moduleList)
}

func runPing(c *engine.Call) error {
	switch {
	case len(c.Args) > 2:
		return c.Spec.ArityError()
	case c.Client.Subscriptions.Load() > 0 && !c.Reply.RESP3:
		var message []byte
		if len(c.Args) == 2 {
			message = c.Args[1]
		}
		c.Reply.Array(2)
		c.Reply.BulkString("pong")
		c.Reply.Bulk(message)
	case len(c.Args) == 2:
		c.Reply.Bulk(c.Args[1])
	default:
		c.Reply.Status("PONG")
	}
	return nil
}

func runEcho(c *engine.Call) error {
	c.Reply.Bulk(c.Args[1])
	return nil
}

func runSelect(c *engine.Call) error {
	db, err := c.DBIndex(1)
	if err != nil {
		return err
	}
	c.Client.DB = db
	c.Reply.OK()
	return nil
}

func runQuit(c *engine.Call) error {
	c.Client.Quit()
	c.Reply.OK()
	return nil
}

func runReset(c *engine.Call) error {
	c.Client.Reset()
	c.Reply.Status("RESET")
	return nil
}
