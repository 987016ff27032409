package hll

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"slices"
)

const (
	longZerosTag = 0x40
	ranksTag     = 0x80

	maxShortZeros = 64
	maxRankRun    = 4
	maxSparseRank = 32

	// joinWindow is how many runs around an update are tried for joining. It is
	// Redis's number, so that the same elements give the same bytes.
	joinWindow = 5
)

// decodeRun reads the run at the start of body, which is not empty. A run
// that is cut short has size 0.
func decodeRun(body []byte) (rank uint8, span, size int) {
	switch op := body[0]; {
	case op >= ranksTag:
		return op>>2&(maxSparseRank-1) + 1, int(op&(maxRankRun-1)) + 1, 1
	case op < longZerosTag:
		return 0, int(op) + 1, 1
	case len(body) < 2:
		return 0, 0, 0
	default:
		return 0, int(op&^longZerosTag)<<8 | int(body[1]) + 1, 2
	}
}

// appendRun appends span registers of the given rank, as one run or none.
func appendRun(dst []byte, rank uint8, span int) []byte {
	switch {
	case span == 0:
		return dst
	case rank > 0:
		return append(dst, ranksTag|(rank-1)<<2|byte(span-1))
	case span <= maxShortZeros:
		return append(dst, byte(span-1))
	default:
		return append(dst, longZerosTag|byte((span-1)>>8), byte(span-1))
	}
}

// skipRuns passes runs in strides, for as long as a whole stride ends before the
// register index. A stride is up to six short runs and any long run that follows
// them, summed without a branch, since their order is unpredictable. It returns
// the offsets of the next stride and the last one passed, and the next register.
func (s Sketch) skipRuns(index int) (at, previous, first int) {
	const (
		ones     = 0x0000010101010101
		lanes    = 0x000000ff00ff00ff
		sentinel = 1 << 48
	)
	for at, previous = headerSize, headerSize; at+8 <= len(s); {
		word := binary.LittleEndian.Uint64(s[at:])
		isRank := word >> 7 & ones
		shortBits := uint(bits.TrailingZeros64(word>>6&ones&^isRank|sentinel)) & 63
		spans := (word&(ones*0x3f)&^(isRank*0x3c) + ones) & (1<<shortBits - 1)
		span := int((spans&lanes + spans>>8&lanes) * 0x0001000100010001 >> 48)
		hasLong := (int(shortBits) - 48) >> 8 // All bits set, or none.
		span += (int(bits.ReverseBytes16(uint16(word>>shortBits))&(RegisterCount-1)) + 1) & hasLong
		if first+span > index {
			break
		}
		at, previous, first = at+int(shortBits/8)+2&hasLong, at, first+span
	}
	return at, previous, first
}

// findRun returns the offset of the run that holds a register, the offset of
// the run before it (or the same, for the first), and the run's first register.
func (s Sketch) findRun(index int) (at, previous, first int, err error) {
	at, previous, first = s.skipRuns(index)
	for next := previous; next < at; {
		_, _, size := decodeRun(s[next:])
		previous, next = next, next+size
	}
	for at < len(s) {
		_, span, size := decodeRun(s[at:])
		if size == 0 {
			break
		}
		if first+span > index {
			return at, previous, first, nil
		}
		at, previous, first = at+size, at, first+span
	}
	return 0, 0, 0, ErrCorrupt
}

func (s Sketch) raiseSparse(index int, rank uint8, maxSparseBytes int) (Sketch, bool, error) {
	if rank <= maxSparseRank {
		at, previous, first, err := s.findRun(index)
		if err != nil {
			return s, false, err
		}
		old, span, size := decodeRun(s[at:])
		if old >= rank {
			return s, false, nil
		}
		var buf [5]byte
		split := appendRun(buf[:0], old, index-first)
		split = appendRun(split, rank, 1)
		split = appendRun(split, old, first+span-index-1)
		if growth := len(split) - size; growth <= 0 || len(s)+growth <= maxSparseBytes {
			s.MarkStale()
			return slices.Replace(s, at, at+size, split...).joinRuns(previous), true, nil
		}
	}
	dense, err := s.ToDense()
	if err != nil {
		return s, false, err
	}
	return dense.raise(index, rank, maxSparseBytes)
}

// joinRuns joins neighbouring runs of one rank, from the run at offset at on.
func (s Sketch) joinRuns(at int) Sketch {
	for range joinWindow {
		if at+1 >= len(s) {
			break
		}
		rank, span, size := decodeRun(s[at:])
		if rank > 0 {
			if next, nextSpan, _ := decodeRun(s[at+1:]); next == rank && span+nextSpan <= maxRankRun {
				s[at] += byte(nextSpan)
				s = slices.Delete(s, at+1, at+2)
				continue
			}
		}
		at += size
	}
	return s
}

// mergeSparse is Merge for a sparse sketch.
func (r *Registers) mergeSparse(s Sketch) error {
	first := 0
	for body := s[headerSize:]; len(body) > 0; {
		rank, span, size := decodeRun(body)
		if size == 0 || first+span > RegisterCount {
			return ErrCorrupt
		}
		for i := 0; rank > 0 && i < span; i++ {
			Sketch(r.packed[:]).raiseDense(first+i, rank)
		}
		first, body = first+span, body[size:]
	}
	if first != RegisterCount {
		return ErrCorrupt
	}
	return nil
}

// AppendRuns appends the runs of a sparse sketch to dst as PFDEBUG DECODE lists them.
func (s Sketch) AppendRuns(dst []byte) []byte {
	separator := ""
	for body := s[headerSize:]; len(body) > 0; separator = " " {
		rank, span, size := decodeRun(body)
		switch {
		case size == 0:
			return dst
		case rank > 0:
			dst = fmt.Appendf(dst, "%sv:%d,%d", separator, rank, span)
		case size == 1:
			dst = fmt.Appendf(dst, "%sz:%d", separator, span)
		default:
			dst = fmt.Appendf(dst, "%sZ:%d", separator, span)
		}
		body = body[size:]
	}
	return dst
}
