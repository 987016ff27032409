// Package admin is the commands that configure and stop the server, and the answers
// that a single server gives to questions about clusters and replicas.
package admin

import (
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/resp"
)

// Install registers the family.
func Install(e *engine.Engine) {
	e.Register(engine.GroupServer, configSpecs...)
	e.Register(engine.GroupServer,
		engine.Spec{Name: "TIME", Arity: 1, Flags: engine.Loading | engine.Fast, Run: runTime,
			Doc: engine.Doc{Summary: "Give the Unix time as seconds and microseconds.", Since: "2.6.0", Cost: "O(1)"}},
		engine.Spec{Name: "SHUTDOWN", Arity: -1, Flags: engine.Admin | engine.NoScript | engine.Loading | engine.NoMulti | engine.AllowBusy, Run: runShutdown,
			Doc: engine.Doc{Summary: "Stop the server.", Syntax: "[NOSAVE | SAVE] [NOW] [FORCE] [ABORT]", Since: "1.0.0", Cost: "O(N) in the data when it saves"}},
	)
	e.Register(engine.GroupConnection,
		engine.Spec{Name: "WAIT", Arity: 3, Flags: engine.Blocking, Run: runWait,
			Doc: engine.Doc{Summary: "Wait for replicas. There are none, so the answer is 0.", Syntax: "numreplicas timeout", Since: "3.0.0", Cost: "O(1)"}})
	refusal := engine.Doc{Summary: "Answer that this server is not part of a cluster.", Since: "3.0.0", Cost: "O(1)"}
	for _, name := range []string{"READONLY", "READWRITE", "ASKING"} {
		e.Register(engine.GroupCluster, engine.Spec{Name: name, Arity: 1, Flags: engine.Fast | engine.Loading, ACL: engine.CatConnection, Doc: refusal, Run: refuseCluster})
	}
	refusal.Syntax = "subcommand [argument [argument ...]]"
	e.Register(engine.GroupCluster, engine.Spec{Name: "CLUSTER", Arity: -2, Flags: engine.Loading, Doc: refusal, Run: refuseCluster})
}

func refuseCluster(*engine.Call) error {
	return resp.Error("ERR This instance has cluster support disabled")
}

func runTime(c *engine.Call) error {
	now := c.Engine().Now()
	c.Reply.Array(2)
	c.Reply.BulkInt(now.Unix())
	c.Reply.BulkInt(int64(now.Nanosecond() / 1000))
	return nil
}

func runWait(c *engine.Call) error {
	if c.Engine().Following() {
		return resp.Error("ERR WAIT cannot be used with replica instances.")
	}
	replicas, err := c.Int(1)
	if err != nil {
		return err
	}
	timeout, err := c.TimeoutMs(2)
	if err != nil {
		return err
	}
	if replicas <= 0 || !c.CanBlock() {
		c.Reply.Int(0)
		return nil
	}
	c.Suspend().TimeOutAfter(timeout, func(w *resp.Writer) { w.Int(0) })
	return nil
}

func runShutdown(c *engine.Call) error {
	var o engine.ShutdownOptions
	abort := false
	for i := 1; i < len(c.Args); i++ {
		switch c.Keyword(i) {
		case "SAVE":
			o.Save = true
		case "NOSAVE":
			o.NoSave = true
		case "FORCE":
			o.Force = true
		case "ABORT":
			abort = true
		case "NOW": // There are no replicas to wait for.
		default:
			return resp.ErrSyntax
		}
	}
	e := c.Engine()
	switch {
	case o.Save && o.NoSave || abort && len(c.Args) > 2:
		return resp.ErrSyntax
	case abort:
		return resp.Error("ERR No shutdown in progress.")
	case e.Shutdown == nil:
		return resp.Error("ERR this store is embedded, and only its program can close it")
	case e.Busy() && !o.NoSave:
		return resp.ErrScriptBusy
	}
	client, suspension := c.Client, c.Suspend()
	e.BeforeShutdown(o, func(err error) {
		if err != nil {
			e.Logger.Error("cannot shut down", "error", err)
			suspension.Resume(func(w *resp.Writer) { w.Error("ERR Errors trying to SHUTDOWN. Check logs.") })
			return
		}
		client.Quit() // Success has no reply.
		suspension.Resume(nil)
		e.Shutdown()
	})
	return nil
}
