// Package trellis runs Trellis, a Redis-compatible store with JSON as a native
// type, inside a Go program. It is the same engine and the same commands as the
// server.
//
// [Open] returns a [DB]. Run commands with [DB.Do], move Go values in and out of
// documents with [GetJSON], [QueryJSON] and [SetJSON], and group changes with
// [DB.Update]. [DB.Dial] and [DB.Serve] let Redis clients in. For tests, see
// package trellistest.
package trellis

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/trellis-store/trellis/internal/config"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/instance"
)

var (
	// ErrClosed is the error of every use of a DB after Close.
	ErrClosed = errors.New("trellis: the store is closed")
	// ErrNotFound says that a reply was nil: the key, field or path does not exist,
	// or the condition of a write did not hold.
	ErrNotFound = errors.New("trellis: not found")
)

// Options configure a store. The zero value is one that lives only in memory.
type Options struct {
	// Dir is the folder that keeps the data. It is created if need be, and only one
	// store can have it open.
	Dir string
	// Settings are those of the server's configuration file, such as
	// "maxmemory": "1gb" or "appendfsync": "always".
	Settings map[string]string
	// Logger receives the store's messages. By default they are dropped.
	Logger *slog.Logger
	// Now replaces the system's clock for expiry and timestamps. It is called from
	// many goroutines. Blocking commands still time out in real time.
	Now func() time.Time
}

// A DB is an open store. It is safe for concurrent use.
type DB struct {
	instance *instance.Instance
	sessions sessionPool
	close    func() error
}

// Open starts a store, and returns once the data in options.Dir is loaded.
func Open(options Options) (*DB, error) {
	cfg, err := options.config()
	if err != nil {
		return nil, err
	}
	engineOptions := engine.Options{Config: cfg, Logger: options.Logger}
	if now := options.Now; now != nil {
		engineOptions.NowMs = func() int64 { return now().UnixMilli() }
	}
	in, err := instance.Open(instance.Options{Options: engineOptions})
	if err != nil {
		return nil, fmt.Errorf("trellis: %w", err)
	}
	db := &DB{instance: in}
	db.sessions.init(in.Engine)
	db.close = sync.OnceValue(func() error {
		in.Engine.Interrupt() // An endless script would hold its session.
		db.sessions.close()
		return in.Close()
	})
	return db, nil
}

func (o Options) config() (*config.Config, error) {
	cfg := config.New()
	settings := map[string]string{"dir": o.Dir}
	if o.Dir == "" {
		settings["appendonly"], settings["save"] = "no", ""
	}
	for name, value := range o.Settings {
		name = strings.ToLower(name)
		switch {
		case name == "dir", o.Dir == "" && (name == "appendonly" || name == "appendfsync") && value != "no", o.Dir == "" && name == "save" && value != "":
			return nil, fmt.Errorf("trellis: setting %q: name the data folder with Options.Dir", name)
		case slices.Contains([]string{"port", "bind", "unixsocket", "tls-port", "http-port"}, name):
			return nil, fmt.Errorf("trellis: setting %q: an embedded store listens only through DB.Serve", name)
		case slices.Contains([]string{"loglevel", "logfile", "log-format", "pidfile", "supervised"}, name):
			return nil, fmt.Errorf("trellis: setting %q is for the server's own process; messages go to Options.Logger", name)
		}
		settings[name] = value
	}
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		if err := cfg.Set(name, settings[name]); err != nil {
			return nil, fmt.Errorf("trellis: setting %q: %w", name, err)
		}
	}
	return cfg, nil
}

// Do runs one command in database 0. An argument is a string, a byte slice, a
// number, a boolean (1 or 0), or a []string that stands for its elements.
//
// When Do returns, a write is as durable as the appendfsync setting promises. ctx
// ends the wait of a blocking command. Commands that change the state of a
// connection, such as SELECT, MULTI and SUBSCRIBE, need [DB.Update] or [DB.Dial].
func (db *DB) Do(ctx context.Context, args ...any) Result {
	s, err := db.sessions.acquire()
	if err != nil {
		return Result{err: err}
	}
	defer s.release()
	if err := s.setArgs(args); err != nil {
		return Result{err: err}
	}
	return s.run(ctx)
}

// Dial returns a connection to the store that involves no socket. It ignores the
// network and address, which are there so that it can be go-redis's Options.Dialer.
func (db *DB) Dial(ctx context.Context, _, _ string) (net.Conn, error) {
	if db.sessions.closed.Load() {
		return nil, ErrClosed
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	ours, theirs := net.Pipe()
	db.instance.Server.ServeConn(ours)
	return theirs, nil
}

// Serve accepts Redis clients on listener, which it closes when it returns. It
// returns nil once the DB is closed. Clients on other machines are refused unless
// the requirepass setting is given or protected-mode is turned off.
func (db *DB) Serve(listener net.Listener) error { return db.instance.Server.Serve(listener) }

// RemoveExpired deletes everything whose time has passed. The store does that by
// itself in the background; this is for a caller that has moved Options.Now and
// wants DBSIZE and notifications to show it at once.
func (db *DB) RemoveExpired() error {
	s, err := db.sessions.acquire()
	if err != nil {
		return err
	}
	defer s.release()
	return db.instance.Engine.ExpireDue()
}

// Close waits for running calls, ends blocked ones with ErrClosed, disconnects all
// clients, makes the data durable and frees all memory and goroutines. Results stay
// valid. Calling it again does nothing.
func (db *DB) Close() error { return db.close() }
