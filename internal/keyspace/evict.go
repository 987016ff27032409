package keyspace

import (
	"math"
	"math/rand/v2"
	"strings"

	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/mem"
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

// worth is lower for a better victim, and below 2^56. Time alone never raises it.
func (p *Policy) worth(c *cell.Cell, nowMs int64) uint64 {
	const most = 1<<56 - 1
	switch p.Ranking {
	case ByFrequency:
		return uint64(p.Frequency(c.Access(), nowMs))
	case ByChance:
		return 0
	case ByDeadline:
		return uint64(min(c.ExpireAtMs(), most))
	default:
		return uint64(max(nowMs-IdleMs(c.Access(), nowMs), 0) / stampTickMs)
	}
}
