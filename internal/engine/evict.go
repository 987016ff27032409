package engine

import (
	"time"

	"github.com/trellis-store/trellis/internal/config"
	"github.com/trellis-store/trellis/internal/keyspace"
)

func (e *Engine) watchMemorySettings() {
	cfg := e.Config
	update := func() error {
		e.policy = keyspace.ParsePolicy(cfg.MaxMemoryPolicy.String())
		e.policy.Protected = cfg.MaxMemoryProtect.Get()
		e.policy.LogFactor, e.policy.DecayMinutes = cfg.LFULogFactor.Get(), cfg.LFUDecayMinutes.Get()
		e.upkeep.barrenRounds.Store(0)
		e.upkeep.victims = keyspace.VictimSearch{}
		return nil
	}
	for _, v := range []config.Value{&cfg.MaxMemoryPolicy, &cfg.MaxMemoryProtect, &cfg.LFULogFactor, &cfg.LFUDecayMinutes} {
		cfg.Watch(v, update)
	}
	_ = update() // It cannot fail.
}

// emptyStoreBytes is the least that a store counts as using, so that "maxmemory 1",
// the usual way to try out a full server, refuses the very first write.
const emptyStoreBytes = 1 << 10

// makeRoom brings memory under maxmemory, which is set, and reports false if that
// cannot be done. A large excess is worked off in slices, during which writes go
// on as long as it stays small beside the limit. No shard is held.
func (w *worker) makeRoom() bool {
	e, space := w.e, w.keys.Space()
	limit := e.Config.MaxMemory.Load()
	// The limit is on real memory, so writers help to keep free slots from adding up.
	if space.Slack() > limit/16+minSlackBytes && e.mode == 0 {
		w.compactSlice(sliceTime / 8)
	}
	excess := func() int64 { return max(space.Used()-space.Pinned(), emptyStoreBytes) - limit }
	if excess() <= 0 {
		if e.upkeep.barrenRounds.Load() != 0 {
			e.upkeep.barrenRounds.Store(0)
		}
		return true
	}
	if e.mode != 0 {
		return false
	}
	e.upkeep.evicting.Lock()
	defer e.upkeep.evicting.Unlock()
	e.upkeep.victims.ForgetStale(w.nowMs)
	var deadline time.Duration
	for step := 1; excess() > 0; step++ {
		if !w.keys.FreeTrash() && !w.evictStep() {
			return false
		}
		if step%16 != 0 {
			continue
		}
		if now := e.clock.elapsed(); deadline == 0 {
			deadline = now + sliceTime
		} else if now > deadline && (excess() < limit/16 || now > deadline+20*sliceTime) {
			break
		}
	}
	return true
}

// unremarkableWriteBytes is the size up to which a write is never refused for its size.
const unremarkableWriteBytes = 1 << 20

// swamps reports whether a write does not fit under maxmemory, which is set, and is
// so large that making room for it could take most of the data.
func (w *worker) swamps(sizeBytes int64) bool {
	limit := w.e.Config.MaxMemory.Load()
	return sizeBytes > max(limit/2, unremarkableWriteBytes) && w.keys.Space().Used()+sizeBytes > limit
}

// evictStep evicts a key, or looks for some to evict. It reports false if there are none.
func (w *worker) evictStep() bool {
	e := w.e
	if e.policy.Ranking == keyspace.NoEviction {
		return false
	}
	search, barren := &e.upkeep.victims, &e.upkeep.barrenRounds
	w.lock(1 << search.Shard())
	if search.HasVictims() {
		c, k := w.push(&w.system, nil, nil, &w.asideReply), w.newCell()
		if db, ok := search.Take(w.keys, &e.policy, w.nowMs, k); ok {
			w.stats.Evicted++
			c.drop(db, k, ClassEvicted, "evicted")
		}
		w.pop(c)
		w.commit()
		return true
	}
	found, wrapped := search.Step(w.keys, &e.policy, e.Config.MaxMemorySamples.Get(), w.nowMs, w.random)
	w.unlock()
	if found {
		barren.Store(0)
	} else if wrapped {
		barren.Add(1)
	}
	// The first round may have begun half way.
	return barren.Load() < 2
}
