// Package diagnostics is the commands that watch other commands: MONITOR, SLOWLOG and LATENCY.
package diagnostics

import (
	"time"

	"github.com/trellis-store/trellis/internal/config"
	"github.com/trellis-store/trellis/internal/engine"
)

const adminFlags = engine.Admin | engine.Loading

// Install registers the family.
func Install(e *engine.Engine) {
	slow, spikes := &slowLog{e: e}, &spikeLog{e: e}
	e.Register(engine.GroupServer, slow.specs()...)
	e.Register(engine.GroupServer, spikes.specs()...)
	installMonitor(e)
	e.OnSlow = func(cl *engine.Client, spec *engine.Spec, args [][]byte, took time.Duration) {
		slow.record(cl, spec, args, took)
		spikes.record(spec, took)
	}
}

// shownArg returns argument i of a request, or a stand-in if it may be a secret.
func shownArg(cfg *config.Config, spec *engine.Spec, args [][]byte, i int) []byte {
	secret := false
	switch spec.Name {
	case "AUTH":
		secret = i >= 1
	case "HELLO":
		// Only what is plainly not a credential is shown, since the request may be malformed.
		afterAuth := i >= 2 && (engine.IsKeyword(args[i-1], "AUTH") || engine.IsKeyword(args[i-2], "AUTH"))
		plain := i < 2 || engine.IsKeyword(args[i], "AUTH") || engine.IsKeyword(args[i], "SETNAME") || engine.IsKeyword(args[i-1], "SETNAME")
		secret = afterAuth || !plain
	case "ACL SETUSER", "ACL GETUSER", "ACL DELUSER":
		secret = i >= 2
	case "ACL DRYRUN":
		secret = i >= 4
	case "CONFIG SET":
		if i >= 3 && i%2 == 1 {
			setting := cfg.Lookup(string(args[i-1]))
			secret = setting == nil || setting.Traits&config.Secret != 0
		} else if i >= 2 {
			secret = cfg.Lookup(string(args[i])) == nil // A value out of place.
		}
	}
	if secret {
		return []byte("(redacted)")
	}
	return args[i]
}
