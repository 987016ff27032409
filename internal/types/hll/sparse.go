package hll

import (
	"encoding/binary"
	"fmt"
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

// skipWords passes runs eight at a time while they are all one byte long and
// end before the register index. It returns the next offset and register.
func (s Sketch) skipWords(at, first, index int) (nextAt, nextFirst int) {
	const (
		ones  = 0x0101010101010101
		lanes = 0x00ff00ff00ff00ff
	)
	for ; at+8 <= len(s); at += 8 {
		word := binary.LittleEndian.Uint64(s[at:])
		isRank := word >> 7 & ones
		if word>>6&ones&^isRank != 0 {
			break
		}
		spans := word & (ones * 0x3f) &^ (isRank * 0x3c)
		total := int((spans&lanes+spans>>8&lanes)*0x0001000100010001>>48) + 8
		if first+total > index {
			break
		}
		first += total
	}
	return at, first
}

// findRun returns the offset of the run that holds a register, the offset of
// the run before it (or the same, for the first), and the run's first register.
func (s Sketch) findRun(index int) (at, previous, first int, err error) {
	at, previous = headerSize, headerSize
	for {
		if next, nextFirst := s.skipWords(at, first, index); next != at {
			at, previous, first = next, next-1, nextFirst
		}
		for stop := at + 8; at < stop; {
			if at >= len(s) {
				return 0, 0, 0, ErrCorrupt
			}
			_, span, size := decodeRun(s[at:])
			if size == 0 {
				return 0, 0, 0, ErrCorrupt
			}
			if first+span > index {
				return at, previous, first, nil
			}
			at, previous, first = at+size, at, first+span
		}
	}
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

// eachRun calls visit with the runs of a sparse sketch that are not empty.
func (s Sketch) eachRun(visit func(first, span int, rank uint8)) error {
	first := 0
	for body := s[headerSize:]; len(body) > 0; {
		rank, span, size := decodeRun(body)
		if size == 0 || first+span > RegisterCount {
			return ErrCorrupt
		}
		if rank > 0 {
			visit(first, span, rank)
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
