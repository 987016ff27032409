package engine

import (
	"sync/atomic"
	"time"
)

// The clock gives both durations and the time of day from one reading of the
// monotonic clock, which costs half of what time.Now does.
type clock struct {
	origin   time.Time
	originNs atomic.Int64 // The Unix time of origin, as the wall clock now has it.
	override func() int64
}

func (c *clock) start(override func() int64) {
	c.origin, c.override = time.Now(), override
	c.follow()
}

// follow picks up any step that the wall clock has made.
func (c *clock) follow() {
	now := time.Now()
	ns := now.UnixNano() - int64(now.Sub(c.origin))
	if (time.Duration(ns - c.originNs.Load())).Abs() > time.Millisecond {
		c.originNs.Store(ns)
	}
}

func (c *clock) elapsed() time.Duration { return time.Since(c.origin) }

func (c *clock) unixMs(elapsed time.Duration) int64 {
	if c.override != nil {
		return c.override()
	}
	return (c.originNs.Load() + int64(elapsed)) / int64(time.Millisecond)
}

// NowMs returns the store's Unix time. Handlers use Call.NowMs.
func (e *Engine) NowMs() int64 { return e.clock.unixMs(e.clock.elapsed()) }

// Now is NowMs with whatever more precision the clock has.
func (e *Engine) Now() time.Time {
	if e.clock.override != nil {
		return time.UnixMilli(e.NowMs())
	}
	return time.Now()
}

// Uptime returns the real time since the engine was made.
func (e *Engine) Uptime() time.Duration { return e.clock.elapsed() }
