package info

import (
	"fmt"
	"runtime/debug"
	"strings"

	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/process"
	"github.com/trellis-store/trellis/internal/resp"
)

var memorySpecs = []engine.Spec{
	{Name: "MEMORY USAGE", Arity: -3, Flags: engine.ReadOnly, Keys: []engine.KeySpec{engine.KeyAt(2, 0)}, Run: runMemoryUsage,
		Doc: engine.Doc{Summary: "Give the bytes that a key and its value take. SAMPLES changes nothing.", Syntax: "key [SAMPLES count]", Since: "4.0.0", Cost: "O(1)"}},
	{Name: "MEMORY STATS", Arity: 2, Flags: engine.Exclusive, Run: runMemoryStats,
		Doc: engine.Doc{Summary: "Report where memory goes.", Since: "4.0.0", Cost: "O(1)"}},
	{Name: "MEMORY DOCTOR", Arity: 2, Run: runMemoryDoctor,
		Doc: engine.Doc{Summary: "Point out unusual use of memory.", Since: "4.0.0", Cost: "O(1)"}},
	{Name: "MEMORY PURGE", Arity: 2, Run: runMemoryPurge,
		Doc: engine.Doc{Summary: "Give free memory back to the system now.", Since: "4.0.0", Cost: "O(N) in the free memory"}},
}

// memoryUse is in bytes.
type memoryUse struct {
	used, peak, slack, pinned int64
	clients                   int64
	runtime, resident         int64
}

func measure(e *engine.Engine) memoryUse {
	space := e.Keys.Space()
	return memoryUse{
		used: space.Used(), peak: e.PeakMemory(), slack: space.Slack(), pinned: space.Pinned(),
		clients: e.Buffered(), runtime: process.RuntimeBytes(), resident: process.ResidentBytes(),
	}
}

// fragmentation compares the pages that hold data with the data in them.
func (m memoryUse) fragmentation() float64 {
	if m.used == 0 {
		return 1
	}
	return float64(m.used+m.slack) / float64(m.used)
}

func humanBytes(n int64) string {
	if n < 1024 {
		return fmt.Sprintf("%dB", n)
	}
	size, units := float64(n)/1024, "KMGTPE"
	for ; size >= 1024; size /= 1024 {
		units = units[1:]
	}
	return fmt.Sprintf("%.2f%c", size, units[0])
}

func runMemoryUsage(c *engine.Call) error {
	for i := 3; i < len(c.Args); i += 2 {
		if !c.Is(i, "SAMPLES") {
			return resp.ErrSyntax
		}
		if samples, err := c.Int(i + 1); err != nil {
			return err
		} else if samples < 0 {
			return resp.ErrSyntax
		}
	}
	if k := c.Open(c.Client.DB, c.Args[2], engine.ToPeek); k.Exists() {
		c.Reply.Int64(k.Size())
	} else {
		c.Reply.Null()
	}
	return nil
}

func runMemoryStats(c *engine.Call) error {
	e, w := c.Engine(), c.Reply
	m := measure(e)
	var keys int64
	for db := range e.Keys.Databases() {
		n, _ := e.Keys.Count(db)
		keys += int64(n)
	}
	figures := []struct {
		name  string
		value int64
	}{
		{"peak.allocated", m.peak}, {"total.allocated", m.used}, {"clients.normal", m.clients},
		{"snapshot.pinned", m.pinned}, {"runtime.allocated", m.runtime}, {"keys.count", keys},
		{"keys.bytes-per-key", (m.used - m.pinned) / max(keys, 1) * min(keys, 1)}, {"dataset.bytes", m.used - m.pinned},
		{"allocator.resident", m.resident}, {"fragmentation.bytes", m.slack},
	}
	w.Map(len(figures) + 2)
	for _, figure := range figures {
		w.BulkString(figure.name)
		w.Int64(figure.value)
	}
	w.BulkString("fragmentation")
	w.Double(m.fragmentation())
	w.BulkString("peak.percentage")
	w.Double(100 * float64(m.used) / float64(max(m.peak, 1)))
	return nil
}

func runMemoryDoctor(c *engine.Call) error {
	const noticeableBytes = 16 << 20
	cfg, m := c.Engine().Config, measure(c.Engine())
	var findings []string
	if limit := cfg.MaxMemory.Load(); limit > 0 && m.used > limit/10*9 && cfg.MaxMemoryPolicy.String() == "noeviction" {
		findings = append(findings, "Data takes over 90% of maxmemory and nothing may be evicted, so writes are about to be refused.")
	}
	if m.slack > max(m.used/2, noticeableBytes) {
		findings = append(findings, humanBytes(m.slack)+" is unused in pages that hold data. Compaction will free it in the background.")
	}
	if m.pinned > max(m.used/4, noticeableBytes) {
		findings = append(findings, "A snapshot in progress holds "+humanBytes(m.pinned)+" of old values.")
	}
	if m.clients > max(m.used/4, noticeableBytes) {
		findings = append(findings, "Client buffers hold "+humanBytes(m.clients)+". See qbuf and omem in CLIENT LIST.")
	}
	if len(findings) == 0 {
		findings = []string{"Nothing is unusual."}
	}
	c.Reply.Verbatim(strings.Join(findings, "\n") + "\n")
	return nil
}

func runMemoryPurge(c *engine.Call) error {
	for more := true; more; {
		more = c.Engine().Keys.Space().Scavenge(0)
	}
	// The collector belongs to the process, which an embedded store does not own.
	if c.Engine().Shutdown != nil {
		debug.FreeOSMemory()
	}
	c.Reply.OK()
	return nil
}
