package engine

import (
	"math/bits"
	"time"
)

// Stats are counters since the start or the last reset. Each worker keeps its own.
type Stats struct {
	Hits, Misses            int64
	Expired, Evicted        int64
	ExpiredParts            int64 // Fields of hashes.
	InputBytes, OutputBytes int64
	InputLimitDisconnects   int64
	// Changes counts changes to stored data, and is never reset.
	Changes int64
	// Commands is indexed by Spec.ID.
	Commands []CommandStats
	// Errors counts error replies by code.
	Errors map[string]int64
}

// CommandStats are one command's counters.
type CommandStats struct {
	Calls, Rejected, Failed int64
	Time                    time.Duration
	// Latency is nil until the command has been timed.
	Latency *Histogram
}

// A Histogram counts durations in buckets, four to each doubling.
type Histogram [64 * 4]int64

func histogramBucket(d time.Duration) int {
	log := bits.Len64(uint64(d)|4) - 1
	return log*4 + int(d>>(log-2))&3
}

// UpperBound returns the duration at which bucket i ends.
func (*Histogram) UpperBound(i int) time.Duration { return time.Duration(5+i%4) << (i / 4) >> 2 }

// Percentile returns the duration within which p percent of the counted ones fall.
func (h *Histogram) Percentile(p float64) time.Duration {
	var total, seen int64
	for _, n := range h {
		total += n
	}
	for i, n := range h {
		if seen += n; n > 0 && float64(seen) >= float64(total)*p/100 {
			return h.UpperBound(i)
		}
	}
	return 0
}

// maxErrorCodes bounds the codes counted, since scripts can invent them.
const maxErrorCodes = 128

func (s *Stats) countError(code string) {
	if s.Errors == nil {
		s.Errors = map[string]int64{}
	}
	if _, known := s.Errors[code]; !known && (len(s.Errors) >= maxErrorCodes || len(code) > 32) {
		code = "ERR"
	}
	s.Errors[code]++
}

// settle reads the clock and shares out the time since the last reading. A reading
// costs a good part of a quick command, so quick ones are timed in groups. If
// lastIsSlow, the last request is not of that kind, and gets what they cannot have taken.
func (w *worker) settle(cl *Client, requests []request, lastIsSlow bool) {
	if len(requests) == 0 {
		return
	}
	if len(requests) == 1 && !lastIsSlow && cl.Owner {
		w.spend(cl, requests, w.sampledTime())
		return
	}
	elapsed := w.tick()
	share := elapsed / time.Duration(len(requests))
	if n := len(requests) - 1; lastIsSlow {
		share = min(share, time.Microsecond)
		w.spend(cl, requests[n:], elapsed-share*time.Duration(n))
		requests = requests[:n]
	}
	for len(requests) > 0 {
		n := 1
		for n < len(requests) && requests[n].spec == requests[0].spec && requests[n].ran == requests[0].ran {
			n++
		}
		w.spend(cl, requests[:n], share)
		requests = requests[n:]
	}
}

// sampledTime returns the time of a quick command that ran in-process. Reading the
// clock would be a tenth of its cost, so most are taken to last as long as an
// earlier one did, unless that one was held up.
func (w *worker) sampledTime() time.Duration {
	const samplePeriod, heldUp = 16, 5 * time.Microsecond
	if w.untimedCalls++; w.untimedCalls == samplePeriod || w.sampled == 0 || w.sampled > heldUp {
		w.untimedCalls, w.sampled = 0, w.tick()
	}
	return w.sampled
}

// spend accounts for a run of like requests that took the given time each.
func (w *worker) spend(cl *Client, requests []request, each time.Duration) {
	if !requests[0].ran {
		return
	}
	stats := &w.stats.Commands[requests[0].spec.ID]
	if stats.Latency == nil {
		stats.Latency = &Histogram{}
	}
	stats.Time += each * time.Duration(len(requests))
	stats.Latency[histogramBucket(each)] += int64(len(requests))
	if w.e.isSlow(each) && w.e.OnSlow != nil {
		for i := range requests {
			w.e.OnSlow(cl, requests[i].spec, requests[i].args, each)
		}
	}
}

func (e *Engine) isSlow(took time.Duration) bool {
	micros, ms := e.Config.SlowLogMicros.Load(), e.Config.LatencyThresholdMs.Load()
	return micros >= 0 && took.Microseconds() >= micros || ms > 0 && took.Milliseconds() >= ms
}

// Stats returns the sum of all counters. Call it during exclusive work.
func (e *Engine) Stats() Stats {
	sum := Stats{Commands: make([]CommandStats, len(e.commands.all)), Errors: map[string]int64{}}
	for _, w := range e.workers {
		s := &w.stats
		sum.Hits += s.Hits
		sum.Misses += s.Misses
		sum.Expired += s.Expired
		sum.ExpiredParts += s.ExpiredParts
		sum.Evicted += s.Evicted
		sum.InputBytes += s.InputBytes
		sum.OutputBytes += s.OutputBytes
		sum.InputLimitDisconnects += s.InputLimitDisconnects
		for code, n := range s.Errors {
			sum.Errors[code] += n
		}
		for id := range s.Commands {
			sum.Commands[id].add(&s.Commands[id])
		}
	}
	sum.Changes = e.Changes()
	return sum
}

// Changes returns Stats().Changes. Call it during exclusive work.
func (e *Engine) Changes() (n int64) {
	for _, w := range e.workers {
		n += w.stats.Changes
	}
	return n
}

func (s *CommandStats) add(other *CommandStats) {
	s.Calls += other.Calls
	s.Rejected += other.Rejected
	s.Failed += other.Failed
	s.Time += other.Time
	if other.Latency == nil {
		return
	}
	if s.Latency == nil {
		s.Latency = &Histogram{}
	}
	for i, n := range other.Latency {
		s.Latency[i] += n
	}
}

// PeakMemory returns the most memory that data has taken, as sampled by upkeep and by this call.
func (e *Engine) PeakMemory() int64 {
	for {
		before := e.peakBytes.Load()
		if peak := max(before, e.Keys.Space().Used()); e.peakBytes.CompareAndSwap(before, peak) {
			return peak
		}
	}
}

// ResetStats zeroes the counters. Call it during exclusive work.
func (e *Engine) ResetStats() {
	e.peakBytes.Store(0)
	e.Connections.Accepted.Store(0)
	e.Connections.Rejected.Store(0)
	e.Connections.OutputLimitDisconnects.Store(0)
	for _, section := range e.infos {
		if section.Reset != nil {
			section.Reset()
		}
	}
	for _, w := range e.workers {
		clear(w.stats.Commands)
		w.stats = Stats{Changes: w.stats.Changes, Commands: w.stats.Commands}
	}
}

// Traffic returns about how many bytes have come from and gone to clients. Unlike
// Stats, it holds up only one core at a time.
func (e *Engine) Traffic() (bytes int64) {
	for i := range e.gates {
		g := &e.gates[i]
		g.mu.Lock()
		bytes += g.worker.stats.InputBytes + g.worker.stats.OutputBytes
		g.mu.Unlock()
	}
	return bytes
}
