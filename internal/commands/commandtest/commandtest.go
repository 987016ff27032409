// Package commandtest runs commands through the real parser and dispatcher, on a
// fake clock, and shows the replies as redis-cli does.
//
// A transcript is a datadriven file of blocks like this one:
//
//	run [client=NAME] [advance=DURATION] [sort]
//	GET lease
//	----
//	(nil)
//
// advance moves the clock first, and sort sorts the elements of array replies. A
// command that waits shows "(blocked)". What reaches another client is shown after
// the command that caused it, behind that client's name.
package commandtest

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"

	"github.com/trellis-store/trellis/internal/config"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/instance"
	"github.com/trellis-store/trellis/internal/resp"
)

// StartMs is the Unix time at which the fake clock starts.
const StartMs = 1_800_000_000_000

// A Store is an in-memory instance with named clients.
type Store struct {
	*instance.Instance
	t       testing.TB
	nowMs   atomic.Int64
	clients map[string]*engine.Client
}

// New returns a Store with the given redis-server style flags. At the end of the
// test it deletes all keys and checks that no memory is left.
func New(t testing.TB, cores int, flags ...string) *Store {
	t.Helper()
	s := Open(t, cores, flags...)
	t.Cleanup(s.close)
	return s
}

// Open is New for a test that closes the Store itself.
func Open(t testing.TB, cores int, flags ...string) *Store {
	t.Helper()
	s := &Store{t: t, clients: map[string]*engine.Client{}}
	s.nowMs.Store(StartMs)
	cfg := config.New()
	err := cfg.LoadArgs(append([]string{"--save", "", "--appendonly", "no"}, flags...))
	if err == nil {
		s.Instance, err = instance.Open(instance.Options{Options: engine.Options{Config: cfg, Cores: cores, NowMs: s.nowMs.Load, Seed: 1}})
	}
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func (s *Store) close() {
	if s.t.Failed() {
		return // A panic may have left a gate locked.
	}
	keys := s.Engine.Keys
	err := s.Engine.Exclusively(nil, func(c *engine.Call) error {
		c.Unlogged()
		for c.Flush(0, keys.Databases()-1); keys.Trash() > 0; {
			keys.FreeTrash()
		}
		if leaked := keys.Space().Used(); leaked != 0 {
			s.t.Errorf("%d bytes leaked", leaked)
		}
		return nil
	})
	if err = cmp.Or(err, s.Close()); err != nil {
		s.t.Error(err)
	}
}

// Advance moves the clock on. Keys expire when they are next used, or in the background.
func (s *Store) Advance(d time.Duration) { s.nowMs.Add(d.Milliseconds()) }

// Client returns the client with a name, which it opens on first use.
func (s *Store) Client(name string) *engine.Client {
	if s.clients[name] == nil {
		s.clients[name] = s.Engine.NewClient(nil, "127.0.0.1:50000", "127.0.0.1:6379")
	}
	return s.clients[name]
}

// Raw runs a command for a client and returns the bytes of its reply.
func (s *Store) Raw(client string, args ...string) []byte {
	return serve(s.Client(client), resp.AppendRequest(nil, args...))
}

func serve(cl *engine.Client, input []byte) []byte {
	out := cl.Serve(input, nil)
	for cl.HasBacklog() {
		out = cl.Serve(nil, out)
	}
	return out
}

// Do runs a command for the client "main" and returns its reply as text.
func (s *Store) Do(args ...string) string {
	return strings.TrimSuffix(Format(s.Raw("main", args...), false), "\n")
}

// RunTranscript checks a transcript file.
func (s *Store) RunTranscript(t *testing.T, path string) {
	datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
		name, advance := "main", "0s"
		d.MaybeScanArgs(t, "client", &name)
		d.MaybeScanArgs(t, "advance", &advance)
		step, err := time.ParseDuration(advance)
		if d.Cmd != "run" || err != nil {
			d.Fatalf(t, "want: run [client=NAME] [advance=DURATION] [sort]")
		}
		s.Advance(step)
		var out strings.Builder
		for line := range strings.Lines(d.Input) {
			words, ok := resp.AppendWords(nil, []byte(line))
			if !ok {
				d.Fatalf(t, "unbalanced quotes in %s", line)
			}
			s.transcribe(&out, name, words, d.HasArg("sort"))
		}
		return out.String()
	})
}

func (s *Store) transcribe(out *strings.Builder, name string, words [][]byte, sorted bool) {
	cl := s.Client(name)
	out.WriteString(Format(serve(cl, resp.AppendRequest(nil, words...)), sorted))
	if cl.Waiting() {
		out.WriteString("(blocked)\n")
	}
	for _, other := range slices.Sorted(maps.Keys(s.clients)) {
		cl := s.clients[other]
		for line := range strings.Lines(Format(serve(cl, nil), sorted)) {
			out.WriteString(other + ": " + line)
		}
		if cl.Closing() {
			out.WriteString(other + ": (closed)\n")
			cl.Close()
			delete(s.clients, other)
		}
	}
}
