package scripting

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"time"

	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/lua/sandbox"
	"github.com/trellis-store/trellis/internal/resp"
	"github.com/trellis-store/trellis/internal/schema"
)

// serveInterval is how often a script that overruns lets other clients in.
const serveInterval = time.Millisecond

const (
	errReadOnlyScript resp.Error = "ERR Write commands are not allowed from read-only scripts."
	errWrongArity     resp.Error = "ERR Wrong number of args calling Redis command from script"
	errUnkillable     resp.Error = "UNKILLABLE Sorry the script already executed write commands against the dataset. " +
		"You can either wait the script termination or kill the server in a hard way using the SHUTDOWN NOSAVE command."
)

// A kind holds the errors that differ between scripts and functions.
type kind struct{ busy, killed resp.Error }

var (
	evalKind = kind{
		busy:   resp.ErrScriptBusy,
		killed: "ERR Script killed by user with SCRIPT KILL...",
	}
	functionKind = kind{
		busy:   "BUSY Redis is busy running a script. You can only call FUNCTION KILL or SHUTDOWN NOSAVE.",
		killed: "ERR Script killed by user with FUNCTION KILL...",
	}
)

// run is the script or function that is running, and the store as that sees it. Other
// clients see one only while it overruns, and it stands still while they do.
type run struct {
	call  *engine.Call // Nil between runs.
	kind  *kind
	flags sandbox.Flags
	in    sandbox.Invocation

	wrote  bool
	killed atomic.Bool
	// uncounted is the last error that a command gave the script. The engine counts it if the
	// script fails with it.
	uncounted resp.Error

	// startedAt is zero until the first poll, which short scripts never reach.
	startedAt, servedAt time.Time
}

// perform admits a script with the given flags and has body run it.
func (r *run) perform(c *engine.Call, kind *kind, flags sandbox.Flags, keys, args [][]byte, body func(*sandbox.Invocation) error) error {
	if err := admit(c, flags); err != nil {
		return err
	}
	if c.Spec.Flags&engine.ReadOnly != 0 {
		flags |= sandbox.NoWrites
	}
	r.call, r.kind, r.flags = c, kind, flags
	r.in = sandbox.Invocation{Host: r, Keys: keys, Args: args, Reply: c.Reply, MemoryLimit: c.Engine().Config.LuaMemoryLimit.Get()}
	defer r.end(c.Client.DB, c.Client.Versions)
	err := body(&r.in)
	if r.uncounted != "" && (err == nil || !strings.HasPrefix(err.Error(), string(r.uncounted))) {
		c.CountError(r.uncounted)
	}
	return err
}

// admit refuses a script that has declared that it may write, if it cannot now.
func admit(c *engine.Call, flags sandbox.Flags) error {
	switch {
	case flags&(sandbox.Undeclared|sandbox.NoWrites) != 0:
		return nil
	case c.Spec.Flags&engine.ReadOnly != 0:
		return resp.Error("ERR Can not execute a script with write flag using *_ro command.")
	case flags&sandbox.AllowOOM == 0 && c.OutOfMemory():
		return engine.ErrOOM
	}
	return c.WriteRefusal()
}

func (r *run) end(db int, versions schema.Choices) {
	r.call.Client.DB, r.call.Client.Versions = db, versions // SELECT and SCHEMA.USE last only for the script.
	*r = run{}
}

// Call implements sandbox.Host.
func (r *run) Call(args [][]byte, reply *resp.Writer) error {
	spec, err := r.call.Engine().Lookup(args)
	if err = r.check(spec, err); err != nil {
		if spec != nil {
			r.call.CountRejection(spec)
		}
	} else if err = r.call.Run(spec, args, reply); err == nil {
		r.wrote = r.wrote || spec.Flags&engine.Write != 0
		return nil
	}
	if r.uncounted != "" {
		r.call.CountError(r.uncounted)
	}
	r.uncounted = engine.AsReply(err)
	if reason, denied := strings.CutPrefix(string(r.uncounted), "NOPERM "); denied {
		r.uncounted = resp.Error("ERR ACL failure in script: " + reason)
	}
	return r.uncounted
}

// check returns why the script may not run a command, given what Lookup said of it. Once the
// script has written it is not refused for lack of room, which would leave its work half done.
func (r *run) check(spec *engine.Spec, lookupErr error) error {
	switch {
	case spec == nil:
		return resp.Error("ERR Unknown Redis command called from script")
	case lookupErr != nil:
		return errWrongArity
	case spec.Flags&engine.NoScript != 0:
		return resp.Error("ERR This Redis command is not allowed from script")
	case r.flags&sandbox.NoWrites != 0 && (spec.Flags&engine.Write != 0 || publishes(spec)):
		return errReadOnlyScript
	case spec.Flags&engine.Write == 0 || r.wrote:
		return nil
	case spec.Flags&engine.DenyOOM != 0 && r.flags&sandbox.AllowOOM == 0 && r.call.OutOfMemory():
		return engine.ErrOOM
	}
	return r.call.WriteRefusal()
}

// publishes tells PUBLISH and SPUBLISH from the PUBSUB subcommands, the rest that a script may run.
func publishes(spec *engine.Spec) bool { return spec.Flags&engine.PubSub != 0 && spec.Container == nil }

// Logged implements sandbox.Host.
func (r *run) Logged() bool { return r.call.Engine().Log() != nil }

// Permits implements sandbox.Host.
func (r *run) Permits(args [][]byte) (bool, error) {
	spec, err := r.call.Engine().Lookup(args)
	switch {
	case spec == nil:
		return false, resp.Error("ERR Invalid command passed to redis.acl_check_cmd()")
	case err != nil:
		return false, resp.Error("ERR Wrong number of args for redis.acl_check_cmd()")
	}
	return r.call.Permitted(spec, args), nil
}

// Poll implements sandbox.Host.
func (r *run) Poll() error {
	now, e := time.Now(), r.call.Engine()
	if r.startedAt.IsZero() {
		r.startedAt = now
	}
	threshold := e.Config.BusyReplyThresholdMs.Load()
	if threshold == 0 || now.Sub(r.startedAt).Milliseconds() < threshold || now.Sub(r.servedAt) < serveInterval {
		return nil
	}
	if r.servedAt.IsZero() {
		e.Logger.Warn("a script is running long; other clients get BUSY", "command", r.call.Spec.WireName(), "client", r.call.Client.ID)
	}
	r.call.Overrun(r.kind.busy)
	r.servedAt = time.Now()
	switch {
	case r.killed.Load():
		e.Logger.Warn("a script was killed")
		return r.kind.killed
	case e.Interrupted():
		if r.wrote {
			r.call.Abandon()
		}
		return engine.ErrClosed
	}
	return nil
}

// Log implements sandbox.Host.
func (r *run) Log(level slog.Level, message string) { logMessage(r.call.Engine(), level, message) }

func logMessage(e *engine.Engine, level slog.Level, message string) {
	const maxShownBytes = 4 << 10
	e.Logger.Log(context.Background(), level, "script", "message", message[:min(len(message), maxShownBytes)])
}

// Random implements sandbox.Host.
func (r *run) Random() *rand.Rand { return r.call.Random() }

// kill handles the KILL subcommand for one kind.
func (r *run) kill(c *engine.Call, kind *kind) error {
	switch {
	case r.call == nil:
		return resp.Error("NOTBUSY No scripts in execution right now.")
	case r.wrote:
		return errUnkillable
	case r.kind != kind:
		return r.kind.busy
	}
	r.killed.Store(true)
	c.Reply.OK()
	return nil
}
