package main

import (
	"context"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/trellis-store/trellis/internal/engine"
)

// trimHeap gives the Go heap's garbage and pooled buffers back to the system when
// traffic pauses. Data lives outside that heap and commands allocate little, so
// after a burst of large requests the collector might not run again for minutes.
// It acts on the whole process, which is why the library does not do it.
func trimHeap(ctx context.Context, e *engine.Engine) {
	const (
		period = 200 * time.Millisecond
		// Less traffic than this in a period counts as a pause.
		pauseBytes = 64 << 10
		// Less growth than this, or than an eighth of the heap, is not worth a trim.
		minGrowthBytes = 1 << 20
		// Resting this many times as long as a trim took bounds its share of a core.
		restFactor = 50
	)
	trimmed, traffic := heapBytes(), int64(0)
	for wait := period; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
		wait = period
		held := heapBytes()
		if trimmed = min(trimmed, held); held-trimmed < max(minGrowthBytes, trimmed/8) {
			continue
		}
		before := traffic
		if traffic = e.Traffic(); traffic-before >= pauseBytes {
			continue
		}
		start := time.Now()
		runtime.GC() // A pool lets go of its buffers only in the second cycle.
		debug.FreeOSMemory()
		trimmed, wait = heapBytes(), max(period, restFactor*time.Since(start))
	}
}

// heapBytes returns how much of the Go heap is backed by memory.
func heapBytes() uint64 {
	samples := []metrics.Sample{
		{Name: "/memory/classes/heap/objects:bytes"},
		{Name: "/memory/classes/heap/unused:bytes"},
		{Name: "/memory/classes/heap/free:bytes"},
	}
	metrics.Read(samples)
	var sum uint64
	for _, sample := range samples {
		sum += sample.Value.Uint64()
	}
	return sum
}
