package connection

import (
	"slices"
	"strings"

	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/resp"
)

func (f family) listSpecs() []engine.Spec {
	return []engine.Spec{
		{Name: "CLIENT INFO", Arity: 2, Flags: ownClient, Run: runClientInfo,
			Doc: engine.Doc{Summary: "Describe the connection.", Since: "6.2.0", Cost: "O(1)"}},
		{Name: "CLIENT LIST", Arity: -2, Flags: otherClients, Run: runClientList,
			Doc: engine.Doc{Summary: "Describe connections, one to a line.", Since: "2.4.0", Cost: "O(N) in the number of clients",
				Syntax: "[TYPE <NORMAL | MASTER | REPLICA | PUBSUB>] [ID client-id [client-id ...]]"}},
		{Name: "CLIENT KILL", Arity: -3, Flags: otherClients, Run: f.runClientKill,
			Doc: engine.Doc{Summary: "Close the connections that pass every filter.", Since: "2.4.0", Cost: "O(N) in the number of clients",
				Syntax: "[ip:port] [ID client-id] [TYPE <NORMAL | MASTER | REPLICA | PUBSUB>] [USER username] [ADDR ip:port] [LADDR ip:port] [SKIPME <YES | NO>] [MAXAGE seconds]"}},
	}
}

func runClientInfo(c *engine.Call) error {
	c.Reply.Verbatim(c.Describe(c.Client) + "\n")
	return nil
}

// A filter selects clients.
type filter func(*engine.Client) bool

func selectClients(e *engine.Engine, filters []filter) []*engine.Client {
	return slices.DeleteFunc(e.Clients(), func(cl *engine.Client) bool {
		return cl.Killed() || slices.ContainsFunc(filters, func(passes filter) bool { return !passes(cl) })
	})
}

func typeFilter(c *engine.Call, i int) (filter, error) {
	switch c.Keyword(i) {
	case "NORMAL":
		return func(cl *engine.Client) bool { return !cl.Primary && cl.Subscriptions.Load() == 0 }, nil
	case "PUBSUB":
		return func(cl *engine.Client) bool { return cl.Subscriptions.Load() > 0 }, nil
	case "MASTER":
		return func(cl *engine.Client) bool { return cl.Primary }, nil
	case "REPLICA", "SLAVE":
		return func(*engine.Client) bool { return false }, nil
	}
	return nil, resp.Errorf("ERR Unknown client type '%.128s'", c.Args[i])
}

func runClientList(c *engine.Call) error {
	var filters []filter
	switch {
	case len(c.Args) == 4 && c.Is(2, "TYPE"):
		ofType, err := typeFilter(c, 3)
		if err != nil {
			return err
		}
		filters = append(filters, ofType)
	case len(c.Args) > 3 && c.Is(2, "ID"):
		ids := map[int64]bool{}
		for i := 3; i < len(c.Args); i++ {
			id, err := c.Int(i)
			if err != nil {
				return resp.Error("ERR Invalid client ID")
			}
			ids[id] = true
		}
		filters = append(filters, func(cl *engine.Client) bool { return ids[cl.ID] })
	case len(c.Args) > 2:
		return resp.ErrSyntax
	}
	var text strings.Builder
	for _, cl := range selectClients(c.Engine(), filters) {
		text.WriteString(c.Describe(cl) + "\n")
	}
	c.Reply.Verbatim(text.String())
	return nil
}

func (f family) runClientKill(c *engine.Call) error {
	if len(c.Args) == 3 {
		if kill(c, []filter{func(cl *engine.Client) bool { return cl.Addr == string(c.Args[2]) }}) == 0 {
			return resp.Error("ERR No such client")
		}
		c.Reply.OK()
		return nil
	}
	if len(c.Args)%2 != 0 {
		return resp.ErrSyntax
	}
	var filters []filter
	skipMe := true
	for i := 2; i < len(c.Args); i += 2 {
		if c.Is(i, "SKIPME") && (c.Is(i+1, "YES") || c.Is(i+1, "NO")) {
			skipMe = c.Is(i+1, "YES")
			continue
		}
		next, err := f.killFilter(c, i)
		if err != nil {
			return err
		}
		filters = append(filters, next)
	}
	c.Reply.Int(kill(c, append(filters, func(cl *engine.Client) bool { return !skipMe || cl != c.Client })))
	return nil
}

func (f family) killFilter(c *engine.Call, i int) (filter, error) {
	text := string(c.Args[i+1])
	switch c.Keyword(i) {
	case "ID":
		id, err := c.IntAtLeast(i+1, 1, resp.Error("ERR client-id should be greater than 0"))
		return func(cl *engine.Client) bool { return cl.ID == id }, err
	case "MAXAGE":
		seconds, err := c.Int(i + 1)
		if err != nil {
			return nil, resp.Error("ERR maxage is not an integer or out of range")
		}
		if seconds <= 0 {
			return nil, resp.Error("ERR maxage should be greater than 0")
		}
		return func(cl *engine.Client) bool { return (c.NowMs()-cl.CreatedAtMs)/1000 >= seconds }, nil
	case "TYPE":
		return typeFilter(c, i+1)
	case "ADDR":
		return func(cl *engine.Client) bool { return cl.Addr == text }, nil
	case "LADDR":
		return func(cl *engine.Client) bool { return cl.LocalAddr == text }, nil
	case "USER":
		if !f.users.Exists(text) {
			return nil, resp.Errorf("ERR No such user '%.128s'", text)
		}
		return func(cl *engine.Client) bool { return cl.UserName() == text }, nil
	}
	return nil, resp.ErrSyntax
}

func kill(c *engine.Call, filters []filter) int {
	doomed := selectClients(c.Engine(), filters)
	for _, cl := range doomed {
		c.Disconnect(cl)
	}
	return len(doomed)
}
