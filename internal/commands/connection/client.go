package connection

import (
	"slices"

	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/resp"
)

const (
	ownClient    = engine.NoScript | engine.Loading
	otherClients = ownClient | engine.Admin | engine.Exclusive

	errBadName resp.Error = "ERR Client names cannot contain spaces, newlines or special characters."
)

var clientSpecs = []engine.Spec{
	{Name: "CLIENT ID", Arity: 2, Flags: ownClient, Run: runClientID,
		Doc: engine.Doc{Summary: "Give the connection's number.", Since: "5.0.0", Cost: "O(1)"}},
	{Name: "CLIENT GETNAME", Arity: 2, Flags: ownClient, Run: runClientGetName,
		Doc: engine.Doc{Summary: "Give the connection's name.", Since: "2.6.9", Cost: "O(1)"}},
	{Name: "CLIENT SETNAME", Arity: 3, Flags: ownClient, Run: runClientSetName,
		Doc: engine.Doc{Summary: "Name the connection.", Syntax: "connection-name", Since: "2.6.9", Cost: "O(1)"}},
	{Name: "CLIENT SETINFO", Arity: 4, Flags: ownClient, Run: runClientSetInfo,
		Doc: engine.Doc{Summary: "Say which library the connection comes from.", Syntax: "<LIB-NAME libname | LIB-VER libver>", Since: "7.2.0", Cost: "O(1)"}},
	{Name: "CLIENT REPLY", Arity: 3, Flags: ownClient, Run: runClientReply,
		Doc: engine.Doc{Summary: "Turn replies on or off, or skip the next.", Syntax: "<ON | OFF | SKIP>", Since: "3.2.0", Cost: "O(1)"}},
	{Name: "CLIENT NO-EVICT", Arity: 3, Flags: ownClient | engine.Admin, Run: runSwitch(func(cl *engine.Client, on bool) { cl.NoEvict.Store(on) }),
		Doc: engine.Doc{Summary: "Exempt the connection from client-total-buffer-limit.", Syntax: "<ON | OFF>", Since: "7.0.0", Cost: "O(1)"}},
	{Name: "CLIENT NO-TOUCH", Arity: 3, Flags: ownClient, Run: runSwitch(func(cl *engine.Client, on bool) { cl.NoTouch = on }),
		Doc: engine.Doc{Summary: "Keep the connection's commands from counting as use of keys.", Syntax: "<ON | OFF>", Since: "7.2.0", Cost: "O(1)"}},
	{Name: "CLIENT UNBLOCK", Arity: -3, Flags: otherClients, Run: runClientUnblock,
		Doc: engine.Doc{Summary: "End another connection's blocking command.", Syntax: "client-id [TIMEOUT | ERROR]", Since: "5.0.0", Cost: "O(1)"}},
}

// isLabel reports whether text can stand as a value in CLIENT LIST.
func isLabel(text []byte) bool {
	return !slices.ContainsFunc(text, func(c byte) bool { return c < '!' || c > '~' })
}

func runClientID(c *engine.Call) error {
	c.Reply.Int64(c.Client.ID)
	return nil
}

func runClientGetName(c *engine.Call) error {
	if c.Client.Name == "" {
		c.Reply.Null()
	} else {
		c.Reply.BulkString(c.Client.Name)
	}
	return nil
}

func runClientSetName(c *engine.Call) error {
	if !isLabel(c.Args[2]) {
		return errBadName
	}
	c.Client.Name = string(c.Args[2])
	c.Reply.OK()
	return nil
}

func runClientSetInfo(c *engine.Call) error {
	var field *string
	switch c.Keyword(2) {
	case "LIB-NAME":
		field = &c.Client.LibName
	case "LIB-VER":
		field = &c.Client.LibVersion
	default:
		return resp.Errorf("ERR Unrecognized option '%.128s'", c.Args[2])
	}
	if !isLabel(c.Args[3]) {
		return resp.Errorf("ERR %s cannot contain spaces, newlines or special characters.", c.Args[2])
	}
	*field = string(c.Args[3])
	c.Reply.OK()
	return nil
}

func runClientReply(c *engine.Call) error {
	switch cl := c.Client; c.Keyword(2) {
	case "ON":
		cl.Muted, cl.SkipReplies = false, 0
	case "OFF":
		cl.Muted = true
	case "SKIP":
		cl.SkipReplies = 2 // This command's and the next.
	default:
		return resp.ErrSyntax
	}
	c.Reply.OK()
	return nil
}

func runSwitch(set func(cl *engine.Client, on bool)) func(*engine.Call) error {
	return func(c *engine.Call) error {
		if !c.Is(2, "ON") && !c.Is(2, "OFF") {
			return resp.ErrSyntax
		}
		set(c.Client, c.Is(2, "ON"))
		c.Reply.OK()
		return nil
	}
}

func runClientUnblock(c *engine.Call) error {
	if len(c.Args) > 4 {
		return c.Spec.ArityError()
	}
	withError := c.Is(3, "ERROR")
	if len(c.Args) == 4 && !withError && !c.Is(3, "TIMEOUT") {
		return resp.Error("ERR CLIENT UNBLOCK reason should be TIMEOUT or ERROR")
	}
	id, err := c.Int(2)
	if err != nil {
		return err
	}
	var waiting *engine.Suspension
	if cl := c.Engine().Client(id); cl != nil {
		waiting = cl.Suspension()
	}
	switch {
	case waiting == nil || !waiting.CanTimeOut():
		c.Reply.Flag(false)
	case withError:
		c.Reply.Flag(waiting.Resume(func(w *resp.Writer) { w.Error("UNBLOCKED client unblocked via CLIENT UNBLOCK") }))
	default:
		c.Reply.Flag(waiting.TimeOut())
	}
	return nil
}
