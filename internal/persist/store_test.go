package persist_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/commands/commandtest"
	"github.com/trellis-store/trellis/internal/config"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/instance"
	"github.com/trellis-store/trellis/internal/persist"
	"github.com/trellis-store/trellis/internal/resp"
	"github.com/trellis-store/trellis/internal/vfs"
	"github.com/trellis-store/trellis/internal/vfs/vfstest"
)

const testDir = "data"

// A store is an instance on a fake clock, whose messages are kept.
type store struct {
	*instance.Instance
	t      *testing.T
	nowMs  atomic.Int64
	main   *conn
	close  func() error
	logsMu sync.Mutex
	logs   strings.Builder
}

// create returns a store that has not loaded yet.
func create(t *testing.T, fsys vfs.FS, cores int, flags ...string) (*store, error) {
	t.Helper()
	s, cfg := &store{t: t}, config.New()
	s.nowMs.Store(commandtest.StartMs)
	vfstest.Must(t, cfg.LoadArgs(append([]string{"--dir", testDir}, flags...)))
	var err error
	s.Instance, err = instance.Open(instance.Options{
		Options:   engine.Options{Config: cfg, Cores: cores, NowMs: s.nowMs.Load, Logger: slog.New(slog.NewTextHandler(s, nil))},
		Disk:      persist.Options{FS: fsys, LogReserve: 512},
		DeferLoad: true,
	})
	if err != nil {
		return nil, err
	}
	s.main, s.close = s.connect(), sync.OnceValue(s.Close)
	return s, nil
}

func tryOpen(t *testing.T, fsys vfs.FS, cores int, flags ...string) (*store, error) {
	t.Helper()
	s, err := create(t, fsys, cores, flags...)
	if err != nil {
		return nil, err
	}
	if err := s.Disk.Load(context.Background()); err != nil {
		return nil, errors.Join(err, s.close())
	}
	return s, nil
}

func open(t *testing.T, fsys vfs.FS, flags ...string) *store {
	t.Helper()
	s, err := tryOpen(t, fsys, 2, flags...)
	vfstest.Must(t, err)
	t.Cleanup(func() { _ = s.close() }) // Tests that care about the outcome close it themselves.
	return s
}

// recovered returns the contents that a start on fsys finds. It starts much later,
// to show up any replay that reads the clock, and lets nothing expire.
func recovered(t *testing.T, fsys vfs.FS, cores int, flags ...string) string {
	t.Helper()
	s := reopen(t, fsys, cores, flags...)
	defer func() { vfstest.Must(t, s.close()) }()
	return s.dump(nil)
}

func reopen(t *testing.T, fsys vfs.FS, cores int, flags ...string) *store {
	t.Helper()
	s, err := create(t, fsys, cores, append([]string{"--save", ""}, flags...)...)
	vfstest.Must(t, err)
	s.nowMs.Add((1000 * time.Hour).Milliseconds())
	vfstest.Must(t, s.Engine.Exclusively(nil, func(*engine.Call) error {
		s.Engine.SetFollowing(true)
		return nil
	}))
	vfstest.Must(t, s.Disk.Load(context.Background()))
	return s
}

func (s *store) Write(p []byte) (int, error) {
	s.logsMu.Lock()
	defer s.logsMu.Unlock()
	return s.logs.Write(p)
}

func (s *store) wantLogged(text string) {
	s.t.Helper()
	s.logsMu.Lock()
	defer s.logsMu.Unlock()
	if !strings.Contains(s.logs.String(), text) {
		s.t.Errorf("nothing about %q among the messages:\n%s", text, &s.logs)
	}
}

func (s *store) set(name, value string) {
	s.t.Helper()
	vfstest.Must(s.t, s.Engine.Exclusively(nil, func(*engine.Call) error {
		_, err := s.Engine.Config.Update([]config.Change{{Setting: s.Engine.Config.Lookup(name), Text: value}})
		return err
	}))
}

// info returns a field of INFO's persistence section.
func (s *store) info(name string) (value string) {
	vfstest.Must(s.t, s.Engine.Exclusively(nil, func(*engine.Call) error {
		for _, section := range s.Engine.Infos() {
			if section.Name == "Persistence" {
				section.Report(func(field, text string) {
					if field == name {
						value = text
					}
				})
			}
		}
		return nil
	}))
	return value
}

// want runs a command and checks how its reply begins.
func (s *store) want(command, reply string) {
	s.t.Helper()
	if got := s.main.do(command); !strings.HasPrefix(got, reply) {
		s.t.Fatalf("%.60s: got %.200s, want %s", command, got, reply)
	}
}

// A conn is a client whose replies are held back as a server would hold them.
type conn struct {
	*engine.Client
	e     *engine.Engine
	woken chan struct{}
}

const (
	replyHeld   = "(held)"
	replyClosed = "(closed)"
)

func (s *store) connect() *conn {
	c := &conn{e: s.Engine, woken: make(chan struct{}, 1)}
	c.Client = s.Engine.NewClient(c, "127.0.0.1:50000", "127.0.0.1:6379")
	return c
}

func (c *conn) Wake() {
	select {
	case c.woken <- struct{}{}:
	default:
	}
}
func (c *conn) ServeOthers()  {}
func (c *conn) Unsent() int64 { return 0 }

// do runs lines of commands, and returns the replies once they may be sent.
func (c *conn) do(lines string) string {
	var input []byte
	for line := range strings.Lines(lines) {
		words, _ := resp.AppendWords(nil, []byte(line))
		input = resp.AppendRequest(input, words...)
	}
	out := c.Serve(input, nil)
	patience := time.NewTimer(20 * time.Second)
	defer patience.Stop()
	for {
		advanced := c.e.LogAdvance()
		c.e.FlushLog()
		switch {
		case c.Killed():
			return replyClosed
		case c.HasBacklog():
			c.Wake()
		case !c.Waiting() && c.e.Acknowledged(c.Position()):
			return strings.TrimSuffix(commandtest.Format(out, false), "\n")
		}
		select {
		case <-c.woken:
			out = c.Serve(nil, out)
		case <-advanced:
		case <-patience.C:
			return replyHeld
		}
	}
}

// dump describes all stored data as read commands show it, so that it owes
// nothing to the snapshot's encoding. meanwhile runs at the same moment.
func (s *store) dump(meanwhile func()) string {
	var lines []string
	reader := s.Engine.NewClient(nil, "", "")
	defer reader.Close()
	reader.Primary = true
	vfstest.Must(s.t, s.Engine.Exclusively(reader, func(c *engine.Call) error {
		for db := range s.Engine.Keys.Databases() {
			kinds := map[string]cell.Kind{}
			for k := range s.Engine.Keys.All(db, nil) {
				kinds[string(k.Key())] = k.Kind()
			}
			reader.DB = db
			for key, kind := range kinds {
				lines = append(lines, fmt.Sprintf("%d %q %s %s", db, key, kind, describe(c, key, kind)))
			}
		}
		for _, state := range s.Engine.States() {
			if saved := state.AppendTo(nil); len(saved) > 0 {
				lines = append(lines, fmt.Sprintf("%s %q", state.Name(), saved))
			}
		}
		if meanwhile != nil {
			meanwhile()
		}
		return nil
	}))
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

func describe(c *engine.Call, key string, kind cell.Kind) string {
	// ask returns the elements of a reply, flattened.
	ask := func(words ...string) (elements []string) {
		args := make([][]byte, len(words))
		for i, word := range words {
			args[i] = []byte(word)
		}
		var reply resp.Writer
		spec, err := c.Engine().Lookup(args)
		if err == nil {
			err = c.Run(spec, args, &reply)
		}
		if err != nil {
			panic(fmt.Sprint(words, err))
		}
		for rest := reply.Buf; len(rest) > 0; {
			var e resp.Element
			if e, rest, _ = resp.NextElement(rest); !e.IsAggregate() {
				elements = append(elements, string(e.Text))
			}
		}
		return elements
	}
	var value []string
	switch kind {
	case cell.String:
		value = ask("GET", key)
	case cell.List:
		value = ask("LRANGE", key, "0", "-1")
	case cell.Set:
		value = slices.Sorted(slices.Values(ask("SMEMBERS", key)))
	case cell.ZSet:
		value = ask("ZRANGE", key, "0", "-1", "WITHSCORES")
	case cell.Hash:
		for pair := range slices.Chunk(ask("HGETALL", key), 2) {
			value = append(value, pair[0]+"="+pair[1]+"@"+ask("HPEXPIRETIME", key, "FIELDS", "1", pair[0])[0])
		}
		slices.Sort(value)
	case cell.Stream:
		value = ask("XINFO", "STREAM", key, "FULL", "COUNT", "0")
		for i, element := range value {
			// The first describe the layout. The second moves with each empty read, which is no write.
			if strings.HasPrefix(element, "radix-tree-") || element == "seen-time" {
				value[i+1] = ""
			}
		}
	default:
		value = ask("JSON.GET", key)
	}
	return fmt.Sprintf("%s %q", ask("PEXPIRETIME", key), value)
}

// same ends the test at the first line in which two dumps differ.
func same(t *testing.T, what, got, want string) {
	t.Helper()
	gotLines, wantLines := strings.Split(got+"\n", "\n"), strings.Split(want+"\n", "\n")
	for i := range min(len(gotLines), len(wantLines)) {
		if got, want := gotLines[i], wantLines[i]; got != want {
			at := 0
			for at < min(len(got), len(want)) && got[at] == want[at] {
				at++
			}
			at = max(at-200, 0)
			t.Fatalf("%s, from byte %d of %.40s:\n got %.400s\nwant %.400s", what, at, want, got[at:], want[at:])
		}
	}
}
