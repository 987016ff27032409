package connection

import (
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/numconv"
	"github.com/trellis-store/trellis/internal/resp"
	"github.com/trellis-store/trellis/internal/version"
)

var moduleList = engine.Spec{
	Name: "MODULE LIST", Arity: 2, Flags: engine.Admin | engine.NoScript, Run: runModuleList,
	Doc: engine.Doc{Summary: "Name the Redis modules whose commands are built in.", Since: "4.0.0", Cost: "O(1)"},
}

func (f family) runHello(c *engine.Call) error {
	resp3 := c.Reply.RESP3
	if len(c.Args) > 1 {
		protocol, ok := numconv.ParseInt(c.Args[1])
		if !ok {
			return resp.Error("ERR Protocol version is not an integer or out of range")
		}
		if protocol != 2 && protocol != 3 {
			return resp.Error("NOPROTO unsupported protocol version")
		}
		resp3 = protocol == 3
	}
	name := c.Client.Name
	var credentials [][]byte
	for i := 2; i < len(c.Args); {
		switch {
		case c.Is(i, "AUTH") && i+2 < len(c.Args):
			credentials, i = c.Args[i+1:i+3], i+3
		case c.Is(i, "SETNAME") && i+1 < len(c.Args):
			if !isLabel(c.Args[i+1]) {
				return errBadName
			}
			name, i = string(c.Args[i+1]), i+2
		default:
			return resp.Errorf("ERR Syntax error in HELLO option '%.128s'", c.Args[i])
		}
	}
	if credentials != nil {
		if err := f.users.LogIn(c, credentials[0], credentials[1]); err != nil {
			return err
		}
	}
	if c.Client.Unauthenticated {
		return resp.Error("NOAUTH HELLO must be called with the client already authenticated, otherwise the " +
			"HELLO <proto> AUTH <user> <pass> option can be used to authenticate the client and select the RESP protocol version at the same time")
	}
	c.Client.Name, c.Reply.RESP3 = name, resp3
	c.Client.RESP3.Store(resp3)
	return describeServer(c)
}

func protocolVersion(cl *engine.Client) int {
	if cl.RESP3.Load() {
		return 3
	}
	return 2
}

func describeServer(c *engine.Call) error {
	w, role := c.Reply, "master"
	if c.Engine().Following() {
		role = "replica"
	}
	w.Map(7)
	w.BulkStrings("server", "redis", "version", version.Redis, "proto")
	w.Int(protocolVersion(c.Client))
	w.BulkString("id")
	w.Int64(c.Client.ID)
	w.BulkStrings("mode", "standalone", "role", role, "modules")
	return runModuleList(c)
}

func runModuleList(c *engine.Call) error {
	w := c.Reply
	w.Array(1)
	w.Map(4)
	w.BulkStrings("name", version.JSONModule, "ver")
	w.Int(version.JSON)
	w.BulkStrings("path", "", "args")
	w.Array(0)
	return nil
}
