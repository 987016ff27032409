package hll

import (
	"encoding/binary"
	"math"
	"slices"
)

// Registers is an unpacked sketch, one byte per register, in which several
// sketches are united. The zero value is empty.
type Registers [RegisterCount]uint8

// groupSize is the number of dense bytes that hold eight registers.
const groupSize = rankBits

// loadGroup returns the eight packed registers of group i of a dense sketch.
// It reads two bytes early rather than late, where the header provides them.
func (s Sketch) loadGroup(i int) uint64 {
	return binary.LittleEndian.Uint64(s[headerSize-2+i*groupSize:]) >> 16
}

// spread moves eight packed registers into one byte each.
func spread(x uint64) uint64 {
	x = x&0xffffff | x>>24<<32
	x = x&0x00000fff00000fff | x<<4&0x0fff00000fff0000
	return x&0x003f003f003f003f | x<<2&0x3f003f003f003f00
}

// gather undoes spread.
func gather(x uint64) uint64 {
	x = x&0x003f003f003f003f | x&0x3f003f003f003f00>>2
	x = x&0x00000fff00000fff | x&0x0fff00000fff0000>>4
	return x&0xffffff | x>>32<<24
}

// Merge raises each register to its rank in s.
func (r *Registers) Merge(s Sketch) error {
	if !s.Dense() {
		return r.mergeSparse(s)
	}
	const tops = 0x8080808080808080
	for i := range RegisterCount / 8 {
		word := r[i*8 : i*8+8]
		ours, theirs := binary.LittleEndian.Uint64(word), spread(s.loadGroup(i))
		// A byte of the difference keeps its top bit where ours is the higher.
		difference := (ours | tops) - theirs
		higher := difference & tops
		binary.LittleEndian.PutUint64(word, theirs+difference&(higher-higher>>7))
	}
	return nil
}

// Overwrite makes s hold r, which must include it, and returns the result as
// Sketch.Add does. It stays sparse if dense is false and maxSparseBytes allows.
func (r *Registers) Overwrite(s Sketch, dense bool, maxSparseBytes int) (Sketch, error) {
	s.MarkStale()
	for i := 0; !dense && !s.Dense(); i++ {
		if i == RegisterCount {
			return s, nil
		}
		if r[i] == 0 {
			continue
		}
		var err error
		if s, _, err = s.raiseSparse(i, r[i], maxSparseBytes); err != nil {
			return s, err
		}
	}
	return r.overwriteDense(s), nil
}

// overwriteDense replaces the body of s with r in the dense encoding.
func (r *Registers) overwriteDense(s Sketch) Sketch {
	s = slices.Grow(s[:headerSize], DenseSize-headerSize)[:DenseSize]
	s[encodingAt] = encodingDense
	for i := range RegisterCount / 8 {
		packed := gather(binary.LittleEndian.Uint64(r[i*8:]))
		group := s[headerSize+i*groupSize:][:groupSize]
		binary.LittleEndian.PutUint32(group, uint32(packed))
		binary.LittleEndian.PutUint16(group[4:], uint16(packed>>32))
	}
	return s
}

// Count estimates the number of distinct elements in r.
func (r *Registers) Count() uint64 {
	var h histogram
	for i := 0; i < RegisterCount; i += 8 {
		h.add(binary.LittleEndian.Uint64(r[i:]))
	}
	return h.estimate()
}

// Count estimates the number of distinct elements in s, ignoring the cache.
func (s Sketch) Count() (uint64, error) {
	var h histogram
	if s.Dense() {
		for i := range RegisterCount / 8 {
			h.add(spread(s.loadGroup(i)))
		}
		return h.estimate(), nil
	}
	covered := 0
	for body := s[headerSize:]; len(body) > 0; {
		rank, span, size := decodeRun(body)
		if covered += span; size == 0 || covered > RegisterCount {
			return 0, ErrCorrupt
		}
		h[0][rank] += uint32(span)
		body = body[size:]
	}
	if covered < RegisterCount {
		return 0, ErrCorrupt
	}
	return h.estimate(), nil
}

// histogram counts registers by rank. Neighbours often share a rank, so they
// go to separate rows, where their increments do not wait for each other.
type histogram [8][rankMask + 1]uint32

// add counts the eight registers in the bytes of word.
func (h *histogram) add(word uint64) {
	h[0][word&rankMask]++
	h[1][word>>8&rankMask]++
	h[2][word>>16&rankMask]++
	h[3][word>>24&rankMask]++
	h[4][word>>32&rankMask]++
	h[5][word>>40&rankMask]++
	h[6][word>>48&rankMask]++
	h[7][word>>56&rankMask]++
}

func (h *histogram) total(rank int) float64 {
	var n uint32
	for row := range h {
		n += h[row][rank]
	}
	return float64(n)
}

// estimate is the improved raw estimator of Otmar Ertl, "New cardinality
// estimation algorithms for HyperLogLog sketches" (2017).
func (h *histogram) estimate() uint64 {
	const (
		m     = float64(RegisterCount)
		alpha = 1 / (2 * math.Ln2)
	)
	z := m * tau(1-h.total(maxRank)/m)
	for rank := maxRank - 1; rank > 0; rank-- {
		z = (z + h.total(rank)) / 2
	}
	z += m * sigma(h.total(0)/m)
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
