package main

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/trellis-store/trellis/internal/config"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/instance"
	"github.com/trellis-store/trellis/internal/server"
	"github.com/trellis-store/trellis/internal/version"
)

// serve runs the server until a signal or the SHUTDOWN command stops it.
func serve(args []string) error {
	cfg := config.New()
	if err := cfg.LoadArgs(args); err != nil {
		return err
	}
	logger := slog.New(slog.NewTextHandler(os.Stderr, nil))
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	listeners, err := server.Listen(cfg)
	if err != nil {
		return err
	}
	in, err := instance.Open(instance.Options{Options: engine.Options{Config: cfg, Logger: logger}, Shutdown: stop})
	if err != nil {
		return err
	}
	in.Server.Dedicated = true
	failed := make(chan error, len(listeners))
	for _, l := range listeners {
		logger.Info("listening", "addr", l.Addr().String(), "version", version.Trellis)
		go func() { failed <- in.Server.Serve(l) }()
	}
	select {
	case <-ctx.Done():
	case err = <-failed:
	}
	logger.Info("stopping")
	return errors.Join(err, in.Close())
}
