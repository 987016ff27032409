package engine

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/keyspace"
)

const (
	upkeepPeriod = 100 * time.Millisecond
	// sliceTime is how long background work holds a gate before it lets commands in.
	sliceTime = 200 * time.Microsecond

	// Less slack than this is not worth a pass over the data.
	minSlackBytes = 2 << 20
	// Free pages kept for reuse.
	keptFreeBytes = 1 << 20
)

// upkeep is the state of expiry, eviction and compaction between their slices.
type upkeep struct {
	yielding sync.Mutex
	nudges   []func()

	expiry       keyspace.ExpirySweep
	nextExpiryAt time.Duration
	partsBehind  bool // The pass left a large value with many parts due.

	evicting     sync.Mutex
	victims      keyspace.VictimSearch
	barrenRounds atomic.Int32

	compacting    sync.Mutex
	compaction    keyspace.Compaction
	midCompaction bool
	// leastSlack is the least slack since the last pass, which that pass could not remove.
	leastSlack  int64
	slackBefore int64

	nextSpanDropAt time.Duration
}

func (e *Engine) keepUp() {
	ticker := time.NewTicker(upkeepPeriod)
	defer ticker.Stop()
	for {
		select {
		case <-e.stop:
			return
		case <-ticker.C:
			e.clock.follow()
			e.PeakMemory()
			e.upkeepRound(e.clock.elapsed() + upkeepPeriod)
		}
	}
}

// upkeepRound takes turns among the kinds of work until none is left or time is up.
func (e *Engine) upkeepRound(deadline time.Duration) {
	for more := true; more && e.clock.elapsed() < deadline; e.Yield() {
		more = false
		for _, slice := range []func(*worker) bool{(*worker).expirySlice, (*worker).memorySlice, (*worker).choreSlice} {
			preferred := len(e.gates) - 1
			w := e.enter(&preferred)
			if e.mode&(loading|busy|closed) == 0 {
				more = slice(w) || more
			}
			w.leave()
		}
		more = e.Keys.Space().Scavenge(keptFreeBytes) || more
	}
	e.FlushLog()
}

// Yield lets clients in between two slices of background work.
func (e *Engine) Yield() {
	e.upkeep.yielding.Lock()
	nudges := e.upkeep.nudges
	e.upkeep.yielding.Unlock()
	for _, nudge := range nudges {
		nudge()
	}
	runtime.Gosched()
}

// OnYield has nudge, which must not block, called by each Yield. A driver uses it to
// notice requests that the scheduler, kept busy by background work, would not.
func (e *Engine) OnYield(nudge func()) {
	e.upkeep.yielding.Lock()
	defer e.upkeep.yielding.Unlock()
	e.upkeep.nudges = append(e.upkeep.nudges, nudge)
}

// A Chore is background work that acts like a command, such as a backfill.
type Chore interface {
	// Pending reports whether there is work. One gate is held.
	Pending() bool
	// Step does a few microseconds of pending work, exclusively, and states its effects.
	Step(c *Call)
}

// AddChore registers a Chore before Start.
func (e *Engine) AddChore(chore Chore) { e.chores = append(e.chores, chore) }

func (w *worker) choreSlice() (more bool) {
	for _, chore := range w.e.chores {
		if !chore.Pending() {
			continue
		}
		w.exclude()
		c := w.backgroundCall(nil)
		if w.e.mode != 0 || c.WriteRefusal() != nil || w.e.Config.MaxMemory.Load() > 0 && !w.makeRoom() {
			return false
		}
		w.lock(allShards)
		for deadline := w.e.clock.elapsed() + sliceTime; chore.Pending() && w.e.clock.elapsed() < deadline; {
			chore.Step(c)
		}
		w.commit()
		more = more || chore.Pending()
	}
	return more
}

// ExpireDue removes everything that has expired, without waiting for the
// background. It is for callers that move the clock.
func (e *Engine) ExpireDue() error {
	return e.Exclusively(nil, func(c *Call) error {
		var sweep keyspace.ExpirySweep
		for done := !c.MayExpire(); !done; {
			if done = sweep.Step(e.Keys, c.NowMs(), c.expireDue); done && e.upkeep.partsBehind {
				done, e.upkeep.partsBehind = false, false
			}
		}
		return nil
	})
}

func (w *worker) expirySlice() (more bool) {
	e, u := w.e, &w.e.upkeep
	if e.mode&(following|paused) != 0 || w.tickedAt < u.nextExpiryAt {
		return false
	}
	c := w.backgroundCall(nil)
	for deadline := w.tickedAt + sliceTime; e.clock.elapsed() < deadline; {
		w.lock(1 << u.expiry.Shard())
		done := u.expiry.Step(w.keys, w.nowMs, c.expireDue)
		w.commit()
		if done && u.partsBehind {
			u.partsBehind = false
		} else if done {
			// Thinly spread deadlines make a pass read many keys for each that it removes.
			// Resting in proportion keeps that near 1% of a core.
			const restPerWastedKey, longestRest = time.Microsecond, 10 * time.Second
			rest := time.Duration(u.expiry.Seen-10*u.expiry.Due) * restPerWastedKey
			u.nextExpiryAt = w.tickedAt + min(max(rest, upkeepPeriod/2), longestRest)
			u.expiry.Seen, u.expiry.Due = 0, 0
			return false
		}
	}
	return true
}

func (c *Call) expireDue(db int, k *cell.Cell) {
	if atMs := k.ExpireAtMs(); atMs != 0 && c.Expired(atMs) {
		c.expire(db, k)
		return
	}
	c.Client.DB = db
	c.Upgrade(k)
	if c.w.e.ExpireParts[k.Kind()](c, k) {
		c.w.e.upkeep.partsBehind = true
	}
}

func (w *worker) memorySlice() (more bool) {
	e := w.e
	for deadline := w.tickedAt + sliceTime; w.keys.FreeTrash(); {
		if e.clock.elapsed() > deadline {
			return true
		}
	}
	if limit := e.Config.MaxMemory.Load(); limit > 0 && w.makeRoom() && e.Keys.Space().Used()-e.Keys.Space().Pinned() > limit {
		return true
	}
	if space := w.keys.Space(); space.Slack() > minSlackBytes && w.tickedAt > e.upkeep.nextSpanDropAt {
		space.DropEmptySpans()
		e.upkeep.nextSpanDropAt = w.tickedAt + upkeepPeriod/2
	}
	return w.compactSlice(sliceTime)
}

// compactSlice goes on with a pass over the data, or starts one if slack has grown
// enough, and reports whether the pass is unfinished. No shard is held.
func (w *worker) compactSlice(budget time.Duration) (more bool) {
	u, space := &w.e.upkeep, w.keys.Space()
	if !u.compacting.TryLock() {
		return false
	}
	defer u.compacting.Unlock()
	if !u.midCompaction {
		slack, used := space.Slack(), space.Used()
		tolerated := used / 12
		if limit := w.e.Config.MaxMemory.Load(); limit > 0 && used > limit-limit/8 {
			tolerated /= 2 // Slack now counts on top of the limit.
		}
		if u.leastSlack = min(u.leastSlack, slack); slack-u.leastSlack < tolerated+minSlackBytes {
			return false
		}
		u.midCompaction, u.slackBefore = true, slack
	}
	for deadline := w.e.clock.elapsed() + budget; u.midCompaction && w.e.clock.elapsed() < deadline; {
		w.lock(1 << u.compaction.Shard())
		u.midCompaction = !u.compaction.Step(w.keys)
		w.unlock()
	}
	if !u.midCompaction {
		// A pass that raced with deletions proves nothing about what is left.
		if u.leastSlack = space.Slack(); u.leastSlack < u.slackBefore*7/8 || u.leastSlack > u.slackBefore*9/8 || space.Pinned() > 0 {
			u.leastSlack = 0
		}
	}
	space.Scavenge(2 * keptFreeBytes)
	return u.midCompaction
}
