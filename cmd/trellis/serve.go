package main

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/trellis-store/trellis/internal/config"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/instance"
	"github.com/trellis-store/trellis/internal/logging"
	"github.com/trellis-store/trellis/internal/persist"
	"github.com/trellis-store/trellis/internal/server"
	"github.com/trellis-store/trellis/internal/version"
)

// serve runs the server until a signal or the SHUTDOWN command stops it.
func serve(args []string) error {
	cfg := config.New()
	if err := cfg.LoadArgs(args); err != nil {
		return err
	}
	logger, err := logging.New(cfg, os.Stderr)
	if err != nil {
		return err
	}
	if len(cfg.Ignored) > 0 {
		logger.Info("ignoring settings that tune parts of Redis which Trellis lacks", "names", strings.Join(cfg.Ignored, " "))
	}
	if err = run(cfg, logger); err != nil && cfg.LogFile.String() != "" {
		logger.Error("stopped", "error", err)
	}
	return err
}

func run(cfg *config.Config, logger *slog.Logger) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	listeners, err := server.Listen(cfg, logger)
	if err != nil {
		return err
	}
	in, err := instance.Open(instance.Options{Options: engine.Options{Config: cfg, Logger: logger}, Shutdown: stop, DeferLoad: true, Disk: persist.Options{Dedicated: true}})
	if err != nil {
		return err
	}
	in.Server.Dedicated = true
	go trimHeap(ctx, in.Engine)
	defer writePIDFile(cfg, logger)()
	failed := make(chan error, len(listeners)+2)
	closeHTTP, err := serveHTTP(in.Engine, failed)
	if err != nil {
		return errors.Join(err, in.Close())
	}
	if !load(ctx, in, failed) {
		listeners = nil
	}
	for _, l := range listeners {
		logger.Info("listening", "addr", l.Addr().String(), "version", version.Trellis)
		go func() { failed <- in.Server.Serve(l) }()
	}
	select {
	case <-ctx.Done():
	case err = <-failed:
	}
	logger.Info("stopping")
	return errors.Join(err, closeHTTP(), in.Close())
}

// load starts loading the stored data, and sends any error to failed. It waits a
// moment, so that only a long load has clients see LOADING, and reports false if
// the load has failed by then.
func load(ctx context.Context, in *instance.Instance, failed chan<- error) bool {
	const patience = 250 * time.Millisecond
	loaded := make(chan bool, 1)
	go func() {
		err := in.Disk.Load(ctx)
		if loaded <- err == nil; err == nil {
			notifyReady(in.Engine)
		} else if ctx.Err() == nil {
			failed <- err
		}
	}()
	select {
	case ok := <-loaded:
		return ok
	case <-time.After(patience):
		return true
	}
}
