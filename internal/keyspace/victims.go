package keyspace

import (
	"math/rand/v2"

	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/keysort"
	"github.com/trellis-store/trellis/internal/mem"
	"github.com/trellis-store/trellis/internal/table"
)

// A VictimSearch goes round the keyspace like a clock hand, a table segment at a
// time, and marks the keys that are worth least among those that it passes.
type VictimSearch struct {
	position
	candidates, marked []candidate
	sinceMs            int64 // When the search was last started afresh.
	ranks              keysort.Sorter
	refs               []mem.Ref
	key                []byte
}

// A candidate is a key as the hand found it.
type candidate struct {
	shard, db int32
	ref       mem.Ref
	hash      uint64
	worth     uint64
}

// minVictims is the fewest keys to mark at once. The best of a small group are often poor.
const minVictims = 4

// markLifeMs bounds the time for which keys written since go unconsidered.
const markLifeMs = 100

// ForgetStale starts the search afresh if its marks are old.
func (v *VictimSearch) ForgetStale(nowMs int64) {
	if age := nowMs - v.sinceMs; age > markLifeMs || age < -markLifeMs {
		v.sinceMs, v.marked, v.candidates = nowMs, v.marked[:0], v.candidates[:0]
		v.ranks.Reset(0)
	}
}

// Shard returns the shard that the caller must hold for the next Step or Take.
func (v *VictimSearch) Shard() int {
	if n := len(v.marked); n > 0 {
		return int(v.marked[n-1].shard)
	}
	return v.shard
}

// HasVictims reports whether Take comes next, rather than Step.
func (v *VictimSearch) HasVictims() bool { return len(v.marked) > 0 }

// Step looks at more keys. Once it has seen enough, it marks one in every samples. It
// reports whether it found any that may be evicted, and whether the hand has come round.
func (v *VictimSearch) Step(k *Keyspace, p *Policy, samples int, nowMs int64, random *rand.Rand) (found, wrapped bool) {
	store, cursor := k.Store(v.shard, v.db), v.cursor
	if p.VolatileOnly {
		next, due := store.Table.NextDue(cursor, table.Never-1)
		if !due || store.Expiring() == 0 {
			return false, v.advance(k, 0)
		}
		cursor = table.Later(cursor, next)
	}
	v.refs, cursor = store.Table.ScanSegment(v.refs[:0], cursor)
	var c cell.Cell
	for _, ref := range v.refs {
		if store.Peek(&c, ref); !p.Allows(&c) {
			continue
		}
		worth := p.worth(&c, nowMs)
		found, v.candidates = true, append(v.candidates, candidate{int32(v.shard), int32(v.db), ref, table.Hash(c.Key()), worth})
		// Chance breaks ties: the table's order would empty some buckets and crowd others.
		v.ranks.Add(worth<<8 | random.Uint64()>>56)
	}
	if n := len(v.candidates) / samples; n >= minVictims {
		best := v.ranks.Sort(0, n, nil)
		for i := range best {
			v.marked = append(v.marked, v.candidates[best[n-1-i].Index])
		}
		v.candidates = v.candidates[:0]
		v.ranks.Reset(0)
	}
	return found, v.advance(k, cursor)
}

// Take points c at the best marked key, for changing it, and returns its database.
// It reports false if that key has gone, has gained in worth or may no longer be evicted.
func (v *VictimSearch) Take(k *Keyspace, p *Policy, nowMs int64, c *cell.Cell) (db int, ok bool) {
	victim := v.marked[len(v.marked)-1]
	v.marked = v.marked[:len(v.marked)-1]
	store := k.Store(int(victim.shard), int(victim.db))
	if !store.Table.Holds(victim.hash, victim.ref) {
		return 0, false
	}
	store.Peek(c, victim.ref)
	v.key = c.Claim(v.key)
	return int(victim.db), p.Allows(c) && p.worth(c, nowMs) <= victim.worth
}
