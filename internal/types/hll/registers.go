package hll

import (
	"encoding/binary"
	"math"
)

// Registers is where sketches are united. The zero value is empty.
type Registers struct {
	packed [DenseSize]byte // Laid out as a dense sketch, whose header goes unused.
	used   bool
}

// Dense bodies are read in groups of eight registers, and blocks of eight groups.
const (
	groupBytes     = rankBits
	blockBytes     = 8 * groupBytes
	blockRegisters = 64
	blocks         = RegisterCount / blockRegisters

	// groupTops is the top bit of each register in a group.
	groupTops = 0x820820820820 << 16
)

// A block starts two bytes early, so that each of its groups ends a whole word.
type block [2 + blockBytes]byte

func (s Sketch) block(i int) *block { return (*block)(s[headerSize-2+i*blockBytes:]) }

// group returns a word whose top 48 bits are the registers of group i.
func (b *block) group(i int) uint64 { return binary.LittleEndian.Uint64(b[i*groupBytes:]) }

func (b *block) isEmpty() bool {
	word := func(i int) uint64 { return binary.LittleEndian.Uint64(b[2+8*i:]) }
	return word(0)|word(1)|word(2)|word(3)|word(4)|word(5) == 0
}

func (b *block) setGroup(i int, word uint64) { binary.LittleEndian.PutUint64(b[i*groupBytes:], word) }

// highest returns the higher of each two registers of two groups, above the low bits of b.
func highest(a, b uint64) uint64 {
	// No register borrows from the next: its top bit is set beforehand, and stays
	// set where the lower bits in a are at least those in b.
	const lows = 0x7df7df7df7df << 16
	atLeast, differ := (a|groupTops)-b&lows, a^b
	tops := (atLeast ^ (atLeast^a)&differ) & groupTops
	return b ^ differ&(tops<<1-tops>>(rankBits-1))
}

// Ranks returns the rank of each register.
func (r *Registers) Ranks() (ranks [RegisterCount]uint8) {
	for i := range ranks {
		group := Sketch(r.packed[:]).block(i / blockRegisters).group(i / 8 % 8)
		ranks[i] = uint8(group>>(16+i%8*rankBits)) & rankMask
	}
	return ranks
}

// Merge raises each register to its rank in s.
func (r *Registers) Merge(s Sketch) error {
	used := r.used
	r.used = true
	switch {
	case !s.Dense():
		return r.mergeSparse(s)
	case !used:
		copy(r.packed[headerSize:], s[headerSize:])
		return nil
	}
	// A group's word overlaps the group before. So that one is written later, and
	// read earlier, since reading across a recent write stalls.
	for i := blocks - 1; i >= 0; i-- {
		ours, theirs := Sketch(r.packed[:]).block(i), s.block(i)
		g0, g1, g2, g3 := ours.group(0), ours.group(1), ours.group(2), ours.group(3)
		g4, g5, g6, g7 := ours.group(4), ours.group(5), ours.group(6), ours.group(7)
		ours.setGroup(7, highest(theirs.group(7), g7))
		ours.setGroup(6, highest(theirs.group(6), g6))
		ours.setGroup(5, highest(theirs.group(5), g5))
		ours.setGroup(4, highest(theirs.group(4), g4))
		ours.setGroup(3, highest(theirs.group(3), g3))
		ours.setGroup(2, highest(theirs.group(2), g2))
		ours.setGroup(1, highest(theirs.group(1), g1))
		g0 = highest(theirs.group(0), g0) // Its word reaches into a block that is still unread.
		binary.LittleEndian.PutUint32(ours[2:], uint32(g0>>16))
		binary.LittleEndian.PutUint16(ours[6:], uint16(g0>>48))
	}
	return nil
}

// Overwrite makes s hold r, which must include it, and returns the result as
// Sketch.Add does. It stays sparse if dense is false and maxSparseBytes allows.
func (r *Registers) Overwrite(s Sketch, dense bool, maxSparseBytes int) (Sketch, error) {
	s.MarkStale()
	for i := 0; !dense && !s.Dense(); i++ {
		if i == blocks {
			return s, nil
		}
		b := Sketch(r.packed[:]).block(i)
		if b.isEmpty() {
			continue
		}
		for group := range 8 {
			index := i*blockRegisters + group*8
			for ranks := b.group(group) >> 16; ranks != 0; ranks, index = ranks>>rankBits, index+1 {
				if ranks&rankMask == 0 {
					continue
				}
				var err error
				if s, _, err = s.raise(index, uint8(ranks&rankMask), maxSparseBytes); err != nil {
					return s, err
				}
			}
		}
	}
	return r.overwriteDense(s), nil
}

// overwriteDense replaces the body of s with r in the dense encoding.
func (r *Registers) overwriteDense(s Sketch) Sketch {
	s[encodingAt] = encodingDense
	return append(s[:headerSize], r.packed[headerSize:]...)
}

// Count estimates the number of distinct elements in r.
func (r *Registers) Count() uint64 { return Sketch(r.packed[:]).countDense() }

// Count estimates the number of distinct elements in s, ignoring the cache.
func (s Sketch) Count() (uint64, error) {
	if s.Dense() {
		return s.countDense(), nil
	}
	var h histogram
	covered := 0
	for body := s[headerSize:]; len(body) > 0; {
		rank, span, size := decodeRun(body)
		if covered += span; size == 0 || covered > RegisterCount {
			return 0, ErrCorrupt
		}
		h[rank] += uint32(span)
		body = body[size:]
	}
	if covered < RegisterCount {
		return 0, ErrCorrupt
	}
	return h.estimate(), nil
}

// A tally sums registers in one word, which is exact while all ranks are below 32:
//
//	tally = empty:16 sum:48
//
// The sum is of 2^-rank over the registers that are not empty, in units of 2^-32.
const (
	tallyEmpty = 1 << 48
	tallyUnit  = 1 << 32
	pairMask   = 1<<(2*rankBits) - 1
)

// pairTallies is the constant tally of each two packed registers.
var pairTallies = func() (tallies [pairMask + 1]uint64) {
	for pair := range tallies {
		for _, rank := range [2]int{pair & rankMask, pair >> rankBits} {
			if rank == 0 {
				tallies[pair] += tallyEmpty
			} else {
				tallies[pair] += tallyUnit >> rank
			}
		}
	}
	return tallies
}()

func tallyGroup(group uint64) uint64 {
	return pairTallies[group>>16&pairMask] + pairTallies[group>>28&pairMask] + pairTallies[group>>40&pairMask] + pairTallies[group>>52]
}

func (s Sketch) countDense() uint64 {
	var tally, seen uint64
	for i := range blocks {
		b := s.block(i)
		if b.isEmpty() {
			tally += blockRegisters * tallyEmpty
			continue
		}
		g0, g1, g2, g3 := b.group(0), b.group(1), b.group(2), b.group(3)
		tally += tallyGroup(g0) + tallyGroup(g1) + tallyGroup(g2) + tallyGroup(g3)
		seen |= g0 | g1 | g2 | g3
		g0, g1, g2, g3 = b.group(4), b.group(5), b.group(6), b.group(7)
		tally += tallyGroup(g0) + tallyGroup(g1) + tallyGroup(g2) + tallyGroup(g3)
		seen |= g0 | g1 | g2 | g3
	}
	if seen&groupTops != 0 { // It takes billions of elements to make this likely.
		return s.denseHistogram().estimate()
	}
	return estimate(float64(tally%tallyEmpty)/tallyUnit, float64(tally/tallyEmpty))
}

// histogram counts registers by rank.
type histogram [rankMask + 1]uint32

func (s Sketch) denseHistogram() (h histogram) {
	for i := range RegisterCount / 8 {
		group := s.block(i / 8).group(i % 8)
		for shift := 16; shift < 64; shift += rankBits {
			h[group>>shift&rankMask]++
		}
	}
	return h
}

func (h histogram) estimate() uint64 {
	sum := RegisterCount * tau(1-float64(h[maxRank])/RegisterCount)
	for rank := maxRank - 1; rank > 0; rank-- {
		sum = (sum + float64(h[rank])) / 2
	}
	return estimate(sum, float64(h[0]))
}

// estimate is the improved raw estimator of Otmar Ertl, "New cardinality
// estimation algorithms for HyperLogLog sketches" (2017), given the sum of 2^-rank
// over the registers that are not empty, and the number of the others.
func estimate(sum, empty float64) uint64 {
	const (
		m     = float64(RegisterCount)
		alpha = 1 / (2 * math.Ln2)
	)
	z := sum + m*sigma(empty/m)
	count := math.Round(alpha * m * m / z)
	if count >= math.MaxInt64 { // Only forged registers get here.
		return math.MaxInt64
	}
	return uint64(count)
}

// sigma corrects for the share x of registers that are empty.
func sigma(x float64) float64 {
	if x == 1 {
		return math.Inf(1)
	}
	for sum, weight := x, 1.0; ; weight *= 2 {
		x *= x
		next := sum + x*weight
		if next == sum {
			return sum
		}
		sum = next
	}
}

// tau corrects for the share 1-x of registers that are saturated.
func tau(x float64) float64 {
	if x == 0 || x == 1 {
		return 0
	}
	for sum, weight := 1-x, 0.5; ; weight /= 2 {
		x = math.Sqrt(x)
		next := sum - (1-x)*(1-x)*weight
		if next == sum {
			return sum / 3
		}
		sum = next
	}
}
