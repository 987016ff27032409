// Package instance assembles a running store from its parts, for the binary and
// the library alike.
package instance

import (
	"errors"

	"github.com/trellis-store/trellis/internal/commands"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/server"
)

// Options configure an Instance.
type Options struct {
	engine.Options
	// Shutdown is what the SHUTDOWN command calls. Without it that command is refused.
	Shutdown func()
}

// An Instance is an engine with all its commands, and a server that is not yet listening.
type Instance struct {
	Engine *engine.Engine
	Server *server.Server
}

// Open starts an instance.
func Open(o Options) (*Instance, error) {
	e, err := engine.New(o.Options)
	if err != nil {
		return nil, err
	}
	e.Shutdown = o.Shutdown
	commands.Install(e)
	e.Start()
	return &Instance{Engine: e, Server: server.New(e)}, nil
}

// Close disconnects all clients and frees all memory.
func (in *Instance) Close() error {
	in.Engine.Interrupt() // An endless script would hold its connection open.
	return errors.Join(in.Server.Close(), in.Engine.Close())
}
