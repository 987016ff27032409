package main

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/trellis-store/trellis/internal/config"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/httpport"
)

// writePIDFile only warns of a failure, since Redis's stock settings name a folder
// that few users may write to.
func writePIDFile(cfg *config.Config, logger *slog.Logger) (remove func()) {
	path, err := cfg.OutputPath(&cfg.PIDFile)
	if err == nil && path != "" {
		if err = os.WriteFile(path, fmt.Appendln(nil, os.Getpid()), 0o644); err == nil {
			return func() { _ = os.Remove(path) } // A stale file is harmless.
		}
	}
	if err != nil {
		logger.Warn("cannot write pidfile", "error", err)
	}
	return func() {}
}

// notifyReady speaks the protocol of sd_notify(3).
func notifyReady(e *engine.Engine) {
	socket := os.Getenv("NOTIFY_SOCKET")
	if e.Config.Supervised.String() == "no" || socket == "" {
		return
	}
	conn, err := net.Dial("unixgram", socket)
	if err == nil {
		_, err = conn.Write([]byte("READY=1\n"))
		err = errors.Join(err, conn.Close())
	}
	if err != nil {
		e.Logger.Warn("cannot notify systemd", "error", err)
	}
}

// serveHTTP opens http-port, if it is set, and sends any later failure to failed.
func serveHTTP(e *engine.Engine, failed chan<- error) (closePort func() error, err error) {
	cfg := e.Config
	if cfg.HTTPPort.Get() == 0 {
		return func() error { return nil }, nil
	}
	l, err := net.Listen("tcp", net.JoinHostPort(cfg.HTTPBind.String(), cfg.HTTPPort.String()))
	if err != nil {
		return nil, fmt.Errorf("http-port: %w", err)
	}
	server := &http.Server{
		Handler: httpport.Handler(e), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute,
		ErrorLog: slog.NewLogLogger(e.Logger.Handler(), slog.LevelWarn),
	}
	e.Logger.Info("serving metrics", "url", "http://"+l.Addr().String()+"/metrics")
	go func() { failed <- server.Serve(l) }()
	return server.Close, nil
}
