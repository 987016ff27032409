package diagnostics

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/resp"
)

type slowEntry struct {
	id, atSeconds int64
	took          time.Duration
	args          []string
	addr, name    string
}

type slowLog struct {
	e       *engine.Engine
	mu      sync.Mutex
	entries []slowEntry // Oldest first.
	nextID  int64
}

func (l *slowLog) specs() []engine.Spec {
	return []engine.Spec{
		{Name: "SLOWLOG GET", Arity: -2, Flags: adminFlags, Run: l.runGet,
			Doc: engine.Doc{Summary: "List the latest slow commands.", Syntax: "[count]", Since: "2.2.12", Cost: "O(N) in the entries listed"}},
		{Name: "SLOWLOG LEN", Arity: 2, Flags: adminFlags, Run: l.runLen,
			Doc: engine.Doc{Summary: "Count the entries in the slow log.", Since: "2.2.12", Cost: "O(1)"}},
		{Name: "SLOWLOG RESET", Arity: 2, Flags: adminFlags, Run: l.runReset,
			Doc: engine.Doc{Summary: "Empty the slow log.", Since: "2.2.12", Cost: "O(1)"}},
	}
}

func (l *slowLog) record(cl *engine.Client, spec *engine.Spec, args [][]byte, took time.Duration) {
	cfg := l.e.Config
	if least := cfg.SlowLogMicros.Load(); least < 0 || took.Microseconds() < least {
		return
	}
	entry := slowEntry{atSeconds: l.e.NowMs() / 1000, took: took, addr: cl.Addr, name: cl.Name}
	mostArgs, mostBytes := cfg.SlowLogArgs.Get(), cfg.SlowLogArgBytes.Get()
	for i := range min(len(args), mostArgs) {
		switch arg := shownArg(cfg, spec, args, i); {
		case i == mostArgs-1 && len(args) > mostArgs:
			entry.args = append(entry.args, fmt.Sprintf("... (%d more arguments)", len(args)-i))
		case len(arg) > mostBytes:
			entry.args = append(entry.args, fmt.Sprintf("%s... (%d more bytes)", arg[:mostBytes], len(arg)-mostBytes))
		default:
			entry.args = append(entry.args, string(arg))
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	entry.id = l.nextID
	l.nextID++
	l.entries = latest(append(l.entries, entry), cfg.SlowLogLength.Load())
}

// latest returns the last n items, or all if there are fewer.
func latest[T any](items []T, n int64) []T { return items[max(int64(len(items))-n, 0):] }

func (l *slowLog) runGet(c *engine.Call) error {
	count := int64(10)
	if len(c.Args) > 3 {
		return c.Spec.ArityError()
	}
	if len(c.Args) == 3 {
		var err error
		if count, err = c.IntAtLeast(2, -1, resp.Error("ERR count should be greater than or equal to -1")); err != nil {
			return err
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	shown, w := l.entries, c.Reply
	if count >= 0 {
		shown = latest(shown, count)
	}
	w.Array(len(shown))
	for _, entry := range slices.Backward(shown) {
		w.Array(6)
		w.Int64(entry.id)
		w.Int64(entry.atSeconds)
		w.Int64(entry.took.Microseconds())
		w.Array(len(entry.args))
		w.BulkStrings(entry.args...)
		w.BulkStrings(entry.addr, entry.name)
	}
	return nil
}

func (l *slowLog) runLen(c *engine.Call) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	c.Reply.Int(len(l.entries))
	return nil
}

func (l *slowLog) runReset(c *engine.Call) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.entries = nil
	c.Reply.OK()
	return nil
}
