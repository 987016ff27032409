// Package persistence is the commands that take snapshots and wait for the disk.
package persistence

import (
	"errors"

	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/persist"
	"github.com/trellis-store/trellis/internal/resp"
)

const (
	errSaving    resp.Error = "ERR Background save already in progress"
	errRewriting resp.Error = "ERR Background append only file rewriting already in progress"
	errLogOff    resp.Error = "ERR WAITAOF cannot be used when numlocal is set but appendonly is disabled."
	errFollowing resp.Error = "ERR WAITAOF cannot be used with replica instances. Please also note that writes to replicas are just local and are not propagated."
)

type family struct{ *persist.Manager }

// Install registers the family.
func Install(e *engine.Engine, m *persist.Manager) {
	const admin = engine.Admin | engine.NoScript
	f := family{m}
	e.Register(engine.GroupServer,
		engine.Spec{Name: "SAVE", Arity: 1, Flags: admin | engine.NoMulti, Run: f.runSave,
			Doc: engine.Doc{Summary: "Take a snapshot and wait for it, while other clients go on.", Since: "1.0.0", Cost: "O(N) in the size of the data"}},
		engine.Spec{Name: "BGSAVE", Arity: -1, Flags: admin, Run: f.runBGSave,
			Doc: engine.Doc{Summary: "Take a snapshot in the background.", Syntax: "[SCHEDULE]", Since: "1.0.0", Cost: "O(1)"}},
		engine.Spec{Name: "BGREWRITEAOF", Arity: 1, Flags: admin, Run: f.runBGRewriteAOF,
			Doc: engine.Doc{Summary: "Replace the log with a snapshot, in the background.", Since: "1.0.0", Cost: "O(1)"}},
		engine.Spec{Name: "LASTSAVE", Arity: 1, Flags: engine.Fast | engine.Loading, ACL: engine.CatAdmin | engine.CatDangerous, Run: f.runLastSave,
			Doc: engine.Doc{Summary: "Give the Unix time of the last snapshot.", Since: "1.0.0", Cost: "O(1)"}},
	)
	e.Register(engine.GroupGeneric,
		engine.Spec{Name: "WAITAOF", Arity: 4, Flags: engine.Blocking, ACL: engine.CatConnection, Run: f.runWaitAOF,
			Doc: engine.Doc{Summary: "Sync the log, and wait until earlier writes would survive a power loss.", Syntax: "numlocal numreplicas timeout", Since: "7.2.0", Cost: "O(1)"}},
	)
}

func (f family) runSave(c *engine.Call) error {
	if f.Requested()&persist.Snapshot != 0 {
		return errSaving
	}
	if !c.CanBlock() {
		return resp.Error("ERR SAVE cannot wait here; use BGSAVE")
	}
	f.ReplyWhenSaved(c, persist.Awaited)
	return nil
}

func (f family) runBGSave(c *engine.Call) error {
	if len(c.Args) > 2 || len(c.Args) == 2 && !c.Is(1, "SCHEDULE") {
		return resp.ErrSyntax
	}
	return f.request(c, persist.Snapshot, "Background saving", errSaving)
}

func (f family) runBGRewriteAOF(c *engine.Call) error {
	return f.request(c, persist.Rewrite, "Background append only file rewriting", errRewriting)
}

func (f family) request(c *engine.Call, reason persist.Reason, what string, busy error) error {
	before := f.Requested()
	if before&reason != 0 {
		return busy
	}
	f.RequestSave(reason, nil)
	if before != 0 || c.Caller != nil {
		c.Reply.Status(what + " scheduled")
	} else {
		c.Reply.Status(what + " started")
	}
	return nil
}

func (f family) runLastSave(c *engine.Call) error {
	c.Reply.Int64(f.LastSave().Unix())
	return nil
}

func (f family) runWaitAOF(c *engine.Call) error {
	local, err := c.Int(1)
	if err != nil {
		return err
	}
	if local != 0 && local != 1 {
		return resp.Error("ERR value is out of range, value must between 0 and 1")
	}
	replicas, err := c.IntAtLeast(2, 0, resp.ErrNotPositive)
	if err != nil {
		return err
	}
	timeout, err := c.TimeoutMs(3)
	if err != nil {
		return err
	}
	if c.Engine().Following() {
		return errFollowing
	}
	point := f.SyncPoint()
	reply := func(w *resp.Writer) {
		synced := 0
		if reached, _ := point.Reached(); reached {
			synced = 1
		}
		w.Array(2)
		w.Int(synced)
		w.Int(0) // Nothing follows this store.
	}
	reached, err := point.Reached()
	switch {
	case local == 1 && err != nil:
		return waitError(err)
	case !c.CanBlock() || replicas == 0 && (reached || local == 0):
		reply(c.Reply)
		return nil
	}
	client, suspension := c.Client, c.Suspend()
	suspension.TimeOutAfter(timeout, reply)
	if local == 1 {
		go func() {
			if err := point.Await(func() bool { return client.Suspension() == suspension }); err != nil {
				suspension.Resume(func(w *resp.Writer) { w.Error(waitError(err)) })
			} else if replicas == 0 {
				suspension.Resume(reply)
			}
		}()
	}
	return nil
}

func waitError(err error) resp.Error {
	if errors.Is(err, persist.ErrLogOff) {
		return errLogOff
	}
	return engine.LogError(err)
}
