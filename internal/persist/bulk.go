package persist

import "time"

// bulkLoad recognises data pouring in. A snapshot would then reclaim little of the
// log, slow the load, and soon be outgrown, so the log's size does not ask for one
// until the load ends. The log stays bounded, since memory must keep pace with it.
type bulkLoad struct {
	memoryBytes, logBytes           int64 // At the last look.
	until                           time.Duration
	startMemoryBytes, startLogBytes int64 // Before the load.
}

// underWay is called regularly with the store's uptime and sizes.
func (b *bulkLoad) underWay(now time.Duration, memoryBytes, logBytes int64) bool {
	const leastGrowthBytes, logPerMemory, pause = 1 << 20, 4, time.Second
	if now >= b.until {
		b.startMemoryBytes, b.startLogBytes = b.memoryBytes, b.logBytes
	}
	keepsPace := (memoryBytes-b.startMemoryBytes)*logPerMemory >= logBytes-b.startLogBytes
	if keepsPace && memoryBytes-b.memoryBytes >= leastGrowthBytes {
		b.until = now + pause
	}
	b.memoryBytes, b.logBytes = memoryBytes, logBytes
	return now < b.until
}
