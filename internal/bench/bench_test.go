package bench

import (
	"context"
	"io"
	"log"
	"net"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/trellis-store/trellis"
	"github.com/trellis-store/trellis/internal/client"
	"github.com/trellis-store/trellis/internal/config"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/instance"
	"github.com/trellis-store/trellis/trellistest"
)

// TestMain lets the test binary stand in for a server that the benchmark starts.
func TestMain(m *testing.M) {
	if len(os.Args) != 3 || os.Args[1] != "serve" {
		os.Exit(m.Run())
	}
	db, err := trellis.Open(trellis.Options{})
	if err != nil {
		log.Fatal(err)
	}
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:"+os.Args[2])
	if err != nil {
		log.Fatal(err)
	}
	log.Fatal(db.Serve(listener))
}

func builtIn(t *testing.T) suite {
	t.Helper()
	s, err := parseSuite(casesText)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestEveryDataCommandHasACase(t *testing.T) {
	dataGroups := []engine.Group{
		engine.GroupGeneric, engine.GroupString, engine.GroupList, engine.GroupSet, engine.GroupSortedSet, engine.GroupHash,
		engine.GroupStream, engine.GroupBitmap, engine.GroupHyperLogLog, engine.GroupGeo, engine.GroupJSON,
	}
	// These wait for the disk or for replicas, or are for debugging.
	covered := map[string]bool{"WAIT": true, "WAITAOF": true, "PFDEBUG": true, "PFSELFTEST": true}
	for _, f := range builtIn(t).fixtures {
		for _, c := range f.cases {
			covered[c.name()] = true
		}
	}
	cfg := config.New()
	if err := cfg.Set("dir", t.TempDir()); err != nil {
		t.Fatal(err)
	}
	in, err := instance.Open(instance.Options{Options: engine.Options{Config: cfg}})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = in.Close() }()
	for _, spec := range in.Engine.Commands() {
		if name, _, _ := strings.Cut(spec.Name, " "); slices.Contains(dataGroups, spec.Group) && !covered[name] {
			t.Errorf("cases.txt has no case for %s", name)
		}
	}
}

// A case that missed its data would time nothing but the miss.
func TestCasesFindTheirData(t *testing.T) {
	s := &server{address: trellistest.Start(t).Addr()}
	if err := s.start(t.Context()); err != nil {
		t.Fatal(err)
	}
	defer s.stop()
	for _, f := range builtIn(t).fixtures {
		small := size{shape: shape{keys: 13, members: min(f.sizes[0].members, 8), valueBytes: min(f.sizes[0].valueBytes, 16)}}
		data := newDataSet(f, small)
		for _, c := range f.cases {
			s.holds = ""
			trial := trial{commandCase: c, data: data, shape: small.shape}
			if err := trial.prepare(s); err != nil {
				t.Fatalf("%s: %v", f.name, err)
			}
			if _, err := s.control.Write(trial.requests(nil, 1)); err != nil {
				t.Fatal(err)
			}
			reply, err := s.control.Receive()
			if err != nil || reply.Err() != nil || reply.Kind() == client.Null || string(reply) == "*0\r\n" {
				t.Errorf("%s: %s: got %q, %v", f.name, c.name(), reply, err)
			}
		}
	}
}

func TestRun(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs Linux")
	}
	command := strconv.Quote(os.Args[0]) + " serve {port}"
	b := Benchmark{Only: regexp.MustCompile(`/list/LPOP/large/resp3|^fanout/SUB.*/10x|latency/growth|memory/counters`), Time: time.Millisecond, Rounds: 1, Scale: 0.005}
	servers := []string{"first=" + command, "second=" + command}
	var out strings.Builder
	if err := b.Run(t.Context(), &out, servers); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{`LPOP/large/resp3 +ns +\d+ +\d+ +\d+\.\d\d\n`, `fanout +geomean lead`, `memory/counters +B +\d+`, `growth/p99\.9 +µs +\d+`} {
		if !regexp.MustCompile(want).MatchString(out.String()) {
			t.Errorf("no %s in:\n%s", want, &out)
		}
	}
}

func TestServersWithDataAreLeftAlone(t *testing.T) {
	s := trellistest.Start(t)
	s.Do(t.Context(), "SET", "precious", 1)
	err := new(Benchmark).Run(t.Context(), io.Discard, []string{"full=" + s.Addr()})
	if err == nil || s.Do(t.Context(), "EXISTS", "precious").String() != "1" {
		t.Errorf("got %v", err)
	}
}

func TestAddressesMustBeLoopback(t *testing.T) {
	for arg, ok := range map[string]bool{"a=127.0.0.1:1": true, "a=localhost:1": true, "a=server --port {port}": true, "a=192.0.2.1:1": false, "a=server": false, "a": false} {
		if _, err := parseServer(arg); (err == nil) != ok {
			t.Errorf("%s: got %v", arg, err)
		}
	}
}
