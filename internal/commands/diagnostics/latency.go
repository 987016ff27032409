package diagnostics

import (
	"fmt"
	"maps"
	"math/bits"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/resp"
)

// A spike is the worst delay of one second.
type spike struct{ atSeconds, ms int64 }

type spikeSeries struct {
	spikes  []spike // Oldest first.
	worstMs int64
}

// A spikeLog keeps the commands that passed latency-monitor-threshold, under Redis's
// event names "command" and "fast-command".
type spikeLog struct {
	e      *engine.Engine
	mu     sync.Mutex
	events map[string]spikeSeries
}

func (l *spikeLog) specs() []engine.Spec {
	spec := func(name string, arity int, run func(*engine.Call), syntax, summary string) engine.Spec {
		return engine.Spec{Name: "LATENCY " + name, Arity: arity, Flags: adminFlags | engine.NoScript,
			Doc: engine.Doc{Summary: summary, Syntax: syntax, Since: "2.8.13", Cost: "O(1)"},
			Run: func(c *engine.Call) error {
				l.mu.Lock()
				defer l.mu.Unlock()
				run(c)
				return nil
			}}
	}
	return []engine.Spec{
		spec("LATEST", 2, l.replyLatest, "", "Give each event's latest and worst delay."),
		spec("HISTORY", 3, l.replyHistory, "event", "List an event's recent delays."),
		spec("RESET", -2, l.reset, "[event [event ...]]", "Forget the delays of some or all events."),
		spec("DOCTOR", 2, l.replyDoctor, "", "Sum up the recorded delays in words."),
		{Name: "LATENCY HISTOGRAM", Arity: -2, Flags: adminFlags | engine.NoScript | engine.Exclusive, Run: runHistogram,
			Doc: engine.Doc{Summary: "Count the calls of commands by how long they took.", Syntax: "[command [command ...]]", Since: "7.0.0", Cost: "O(N) in the number of commands"}},
	}
}

func (l *spikeLog) record(spec *engine.Spec, took time.Duration) {
	const keptSpikes = 160
	if least := l.e.Config.LatencyThresholdMs.Load(); least == 0 || took.Milliseconds() < least {
		return
	}
	event, now := "command", spike{l.e.NowMs() / 1000, took.Milliseconds()}
	if spec.Flags&engine.Fast != 0 {
		event = "fast-command"
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	series := l.events[event]
	if last := len(series.spikes) - 1; last >= 0 && series.spikes[last].atSeconds == now.atSeconds {
		now.ms, series.spikes = max(now.ms, series.spikes[last].ms), series.spikes[:last]
	}
	if l.events == nil {
		l.events = map[string]spikeSeries{}
	}
	l.events[event] = spikeSeries{latest(append(series.spikes, now), keptSpikes), max(series.worstMs, now.ms)}
}

func (l *spikeLog) replyLatest(c *engine.Call) {
	c.Reply.Array(len(l.events))
	for _, event := range slices.Sorted(maps.Keys(l.events)) {
		series := l.events[event]
		last := series.spikes[len(series.spikes)-1]
		c.Reply.Array(4)
		c.Reply.BulkString(event)
		c.Reply.Int64(last.atSeconds)
		c.Reply.Int64(last.ms)
		c.Reply.Int64(series.worstMs)
	}
}

func (l *spikeLog) replyHistory(c *engine.Call) {
	spikes := l.events[string(c.Args[2])].spikes
	c.Reply.Array(len(spikes))
	for _, s := range spikes {
		c.Reply.Array(2)
		c.Reply.Int64(s.atSeconds)
		c.Reply.Int64(s.ms)
	}
}

func (l *spikeLog) reset(c *engine.Call) {
	before := len(l.events)
	if len(c.Args) == 2 {
		clear(l.events)
	}
	for _, event := range c.Args[2:] {
		delete(l.events, string(event))
	}
	c.Reply.Int(before - len(l.events))
}

func (l *spikeLog) replyDoctor(c *engine.Call) {
	var text strings.Builder
	for _, event := range slices.Sorted(maps.Keys(l.events)) {
		fmt.Fprintf(&text, "%s: delays in %d different seconds, the worst of %d ms.\n", event, len(l.events[event].spikes), l.events[event].worstMs)
	}
	switch {
	case len(l.events) > 0:
		text.WriteString("SLOWLOG GET shows the commands.\n")
	case l.e.Config.LatencyThresholdMs.Load() == 0:
		text.WriteString("Delays are not being recorded. Set latency-monitor-threshold to a number of milliseconds.\n")
	default:
		text.WriteString("No command has reached latency-monitor-threshold.\n")
	}
	c.Reply.Verbatim(text.String())
}

func runHistogram(c *engine.Call) error {
	e, w := c.Engine(), c.Reply
	asked := map[*engine.Spec]bool{}
	for _, name := range c.Args[2:] {
		if spec := e.Command(string(name)); spec != nil {
			asked[spec] = true
		}
	}
	mark, n := w.Begin(), 0
	for id, stats := range e.Stats().Commands {
		spec := e.Commands()[id]
		if stats.Latency != nil && e.Config.LatencyTracking.Load() && (len(c.Args) == 2 || asked[spec] || asked[spec.Container]) {
			w.BulkString(spec.WireName())
			writeHistogram(w, stats.Latency)
			n++
		}
	}
	w.EndMap(mark, n)
	return nil
}

// writeHistogram gives running totals, for bounds that are powers of two.
func writeHistogram(w *resp.Writer, h *engine.Histogram) {
	var calls int64
	totals := map[int64]int64{}
	for i, n := range h {
		if calls += n; n > 0 {
			totals[1<<bits.Len64(uint64((h.UpperBound(i)-1).Microseconds()))] = calls
		}
	}
	w.Map(2)
	w.BulkString("calls")
	w.Int64(calls)
	w.BulkString("histogram_usec")
	w.Map(len(totals))
	for _, micros := range slices.Sorted(maps.Keys(totals)) {
		w.Int64(micros)
		w.Int64(totals[micros])
	}
}
