// Package instance assembles a running store from its parts, for the binary and
// the library alike.
package instance

import (
	"context"
	"errors"

	"github.com/trellis-store/trellis/internal/commands"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/migrate"
	"github.com/trellis-store/trellis/internal/persist"
	"github.com/trellis-store/trellis/internal/server"
)

// Options configure an Instance.
type Options struct {
	engine.Options
	// Shutdown is what the SHUTDOWN command calls. Without it that command is refused.
	Shutdown func()
	// Disk configures persistence beyond the settings.
	Disk persist.Options
	// DeferLoad makes Open return before the stored data is loaded. Clients get
	// LOADING until the caller has called Instance.Disk.Load.
	DeferLoad bool
}

// An Instance is an engine with all its commands, and a server that is not yet listening.
type Instance struct {
	Engine *engine.Engine
	Disk   *persist.Manager
	Server *server.Server

	migrator *migrate.Migrator
}

// Open starts an instance.
func Open(o Options) (*Instance, error) {
	e, err := engine.New(o.Options)
	if err != nil {
		return nil, err
	}
	e.Shutdown = o.Shutdown
	disk, err := persist.New(e, o.Disk)
	if err != nil {
		return nil, errors.Join(err, e.Close())
	}
	migrator := migrate.New(e, disk)
	if err := commands.Install(e, disk); err != nil {
		return nil, errors.Join(err, disk.Close(), e.Close())
	}
	e.Start()
	in := &Instance{Engine: e, Disk: disk, Server: server.New(e), migrator: migrator}
	if err := migrator.Start(); err != nil {
		return nil, errors.Join(err, in.Close())
	}
	if !o.DeferLoad {
		if err := disk.Load(context.Background()); err != nil {
			return nil, errors.Join(err, in.Close())
		}
	}
	return in, nil
}

// Close disconnects all clients, makes the data safe and frees all memory.
func (in *Instance) Close() error {
	in.Engine.Interrupt() // An endless script would hold its connection open.
	err := in.Server.Close()
	in.migrator.Close()
	return errors.Join(err, in.Disk.Close(), in.Engine.Close())
}
