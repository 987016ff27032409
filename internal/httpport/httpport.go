// Package httpport serves Prometheus metrics, a health check and profiles.
//
// Only the binary imports it: net/http/pprof adds itself to http.DefaultServeMux,
// which a program that embeds a store must not find changed.
package httpport

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/pprof"
	"net/netip"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/trellis-store/trellis/internal/commands/info"
	"github.com/trellis-store/trellis/internal/engine"
)

// Handler returns the port's routes for an engine.
func Handler(e *engine.Engine) http.Handler {
	s := &store{e: e, reporter: info.NewReporter(e), turn: make(chan struct{}, 1)}
	registry := prometheus.NewRegistry()
	registry.MustRegister(s, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))

	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", s.serveHealth)
	// pprof.Cmdline is left out, because flags can hold passwords.
	mux.Handle("GET /debug/pprof/", loopbackOnly(pprof.Index))
	mux.Handle("GET /debug/pprof/profile", loopbackOnly(pprof.Profile))
	mux.Handle("GET /debug/pprof/trace", loopbackOnly(pprof.Trace))
	return mux
}

func loopbackOnly(serve http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if peer, err := netip.ParseAddrPort(r.RemoteAddr); err != nil || !peer.Addr().IsLoopback() {
			http.Error(w, "profiles are served to loopback clients only", http.StatusForbidden)
			return
		}
		serve(w, r)
	}
}

type store struct {
	e        *engine.Engine
	reporter *info.Reporter
	// turn keeps requests from piling up behind a script that overruns.
	turn chan struct{}
}

var errBusy = errors.New("the store is busy")

// exclusively runs read during exclusive work, but does not wait long for it. After
// an error, read may yet run, so the caller leaves alone what it writes.
func (s *store) exclusively(read func(*engine.Call) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	done := make(chan error, 1)
	select {
	case s.turn <- struct{}{}:
		go func() {
			done <- s.e.Exclusively(nil, read)
			<-s.turn
		}()
	case <-ctx.Done():
	}
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return errBusy
	}
}

func (s *store) serveHealth(w http.ResponseWriter, _ *http.Request) {
	err := s.exclusively(func(*engine.Call) error {
		if s.e.Loading() {
			return errors.New("the data is loading")
		}
		if log := s.e.Log(); log != nil && log.Refusal() != nil {
			return errors.New("the log cannot be written")
		}
		return nil
	})
	if err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}
