package httpport_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/trellis-store/trellis/internal/commands/commandtest"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/httpport"
)

func get(h http.Handler, peer, path string) *httptest.ResponseRecorder {
	w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, path, nil)
	r.RemoteAddr = peer
	h.ServeHTTP(w, r)
	return w
}

const local = "127.0.0.1:1"

func TestMetrics(t *testing.T) {
	s := commandtest.New(t, 2, "--maxmemory", "1mb")
	s.Do("SET", "a", "1", "EX", "9")
	s.Do("GET", "a")
	s.Do("GET")
	s.Do("EVAL", `return {err='\255"x y'}`, "0")
	s.Do("EVAL", `return {err='\254"x y'}`, "0")
	body := get(httpport.Handler(s.Engine), local, "/metrics").Body.String()
	for _, want := range []string{
		`trellis_commands_total{command="get"} 1`, `trellis_commands_rejected_total{command="get"} 1`,
		`trellis_command_duration_seconds_count{command="set"} 1`, `trellis_expiring_keys{db="0"} 1`,
		`trellis_errors_total{code="?\"x"} 2`, "trellis_keyspace_hits_total 1", "trellis_memory_max_bytes 1.048576e+06", "trellis_log_ok 1",
	} {
		if !strings.Contains(body, want+"\n") {
			t.Errorf("lacks %s", want)
		}
	}
}

func TestHealthAndProfiles(t *testing.T) {
	e := commandtest.New(t, 1).Engine
	h := httpport.Handler(e)
	expect := func(peer, path string, want int) {
		if got := get(h, peer, path).Code; got != want {
			t.Errorf("%s from %s: got %d, want %d", path, peer, got, want)
		}
	}
	expect(local, "/healthz", http.StatusOK)
	expect(local, "/debug/pprof/heap", http.StatusOK)
	expect(local, "/debug/pprof/cmdline", http.StatusNotFound)
	expect("192.0.2.1:1", "/debug/pprof/heap", http.StatusForbidden)
	if err := e.Exclusively(nil, func(*engine.Call) error { e.SetLoading(true); return nil }); err != nil {
		t.Fatal(err)
	}
	expect(local, "/healthz", http.StatusServiceUnavailable)
}
