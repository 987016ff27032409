package keyspace

import (
	"math"
	"math/rand/v2"
	"strings"

	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/mem"
	"github.com/trellis-store/trellis/internal/table"
)

// A Ranking is the order in which keys are evicted.
type Ranking uint8

// The rankings.
const (
	NoEviction   Ranking = iota
	ByLastUse            // LRU
	ByFrequency          // LFU
	ByLastChange         // LRM
	ByChance
	ByDeadline
)

// A Policy decides which keys may be evicted and what their access stamps mean.
//
// Under ByFrequency a stamp is minute:16 counter:8, the counter growing with the
// logarithm of use. Otherwise it is the time in tenths of a second, modulo 19 days.
type Policy struct {
	Ranking      Ranking
	VolatileOnly bool
	Protected    []string // Prefixes of keys that are never evicted.
	LogFactor    int
	DecayMinutes int
}

const (
	stampTickMs  = 100
	firstCounter = 5 // A new key's, so that it has time to prove itself.
)

// ParsePolicy returns the policy that a value of maxmemory-policy names.
func ParsePolicy(name string) Policy {
	scope, order, _ := strings.Cut(name, "-")
	rankings := map[string]Ranking{"lru": ByLastUse, "lfu": ByFrequency, "lrm": ByLastChange, "random": ByChance, "ttl": ByDeadline}
	return Policy{Ranking: rankings[order], VolatileOnly: scope == "volatile"}
}

// FirstStamp returns the stamp of a key created at the given time.
func (p *Policy) FirstStamp(nowMs int64) uint32 {
	if p.Ranking == ByFrequency {
		return FrequencyStamp(nowMs, firstCounter)
	}
	return uint32(nowMs/stampTickMs) & cell.MaxAccess
}

// FrequencyStamp returns the stamp that records an LFU counter.
func FrequencyStamp(nowMs int64, counter int) uint32 {
	return uint32(uint16(nowMs/60_000))<<8 | uint32(counter)
}

// IdleMs returns how long ago a stamp was made, unless the policy ranks by frequency.
func IdleMs(stamp uint32, nowMs int64) int64 {
	// Another core's clock may be a little ahead, which must not read as 19 days.
	const leeway = 600
	return max((nowMs/stampTickMs+leeway-int64(stamp))&cell.MaxAccess-leeway, 0) * stampTickMs
}

// Frequency returns a stamp's LFU counter after decay.
func (p *Policy) Frequency(stamp uint32, nowMs int64) int {
	counter := int(stamp & 0xFF)
	if minutes := uint16(nowMs/60_000) - uint16(stamp>>8); p.DecayMinutes > 0 && minutes != math.MaxUint16 {
		counter -= int(minutes) / p.DecayMinutes
	}
	return max(counter, 0)
}

// CountUse returns an LFU stamp after one more use.
func (p *Policy) CountUse(stamp uint32, nowMs int64, random *rand.Rand) uint32 {
	counter := p.Frequency(stamp, nowMs)
	if counter < 255 && random.IntN(max(counter-firstCounter, 0)*p.LogFactor+1) == 0 {
		counter++
	}
	return FrequencyStamp(nowMs, counter)
}

// Allows reports whether a key may be evicted.
func (p *Policy) Allows(c *cell.Cell) bool {
	for _, prefix := range p.Protected {
		if strings.HasPrefix(mem.ViewString(c.Key()), prefix) {
			return false
		}
	}
	return !p.VolatileOnly || c.ExpireAtMs() != 0
}

// score is higher for a better victim.
func (p *Policy) score(c *cell.Cell, nowMs int64, random *rand.Rand) int64 {
	switch p.Ranking {
	case ByFrequency:
		return int64(255 - p.Frequency(c.Access(), nowMs))
	case ByChance:
		return random.Int64()
	case ByDeadline:
		return math.MaxInt64 - c.ExpireAtMs()
	default:
		return IdleMs(c.Access(), nowMs)
	}
}

// A VictimSearch goes round the keyspace like a clock hand, remembering the best
// key to evict among those that it has passed.
type VictimSearch struct {
	position
	// Candidates counts the evictable keys seen; DB and Key name the best of them.
	Candidates int
	DB         int
	Key        []byte

	bestScore int64
	refs      []mem.Ref
}

// Step looks at a few keys and reports whether the hand has come round to the start.
func (v *VictimSearch) Step(k *Keyspace, p *Policy, nowMs int64, random *rand.Rand) (wrapped bool) {
	store, cursor := k.Store(v.shard, v.db), v.cursor
	if p.VolatileOnly {
		next, found := store.Table.NextDue(cursor, table.Never-1)
		if !found || store.Expiring() == 0 {
			return v.advance(k, 0)
		}
		cursor = table.Later(cursor, next)
	}
	v.refs, cursor = store.Table.Scan(v.refs[:0], cursor)
	var c cell.Cell
	for _, ref := range v.refs {
		if store.Peek(&c, ref); !p.Allows(&c) {
			continue
		}
		if score := p.score(&c, nowMs, random); v.Candidates == 0 || score > v.bestScore {
			v.bestScore, v.DB, v.Key = score, v.db, append(v.Key[:0], c.Key()...)
		}
		v.Candidates++
	}
	return v.advance(k, cursor)
}
