package bitmap

import (
	"crypto/subtle"
	"encoding/binary"
)

// Op is a way to combine bitmaps.
type Op uint8

// The operations of BITOP. "The rest" is the union of all sources but the first.
const (
	And   Op = iota // In every source.
	Or              // In any source.
	Xor             // In an odd number of sources.
	Not             // Not in the only source.
	Diff            // In the first and not in the rest.
	Diff1           // In the rest and not in the first.
	AndOr           // In the first and in the rest.
	One             // In exactly one source.
)

// blockSize is how much of the result is finished at a time, so that it stays
// in the nearest cache while the sources stream past.
const blockSize = 4096

// Combine fills dst with op applied to sources, of which there is at least
// one. No source may overlap dst.
func Combine(dst []byte, op Op, sources [][]byte) {
	for at := 0; at < len(dst); at += blockSize {
		combineBlock(dst[at:min(at+blockSize, len(dst))], at, op, sources)
	}
}

// combineBlock computes the part of the result that starts at byte at.
func combineBlock(dst []byte, at int, op Op, sources [][]byte) {
	part := func(source []byte) []byte {
		return source[min(at, len(source)):min(at+len(dst), len(source))]
	}
	first, rest := part(sources[0]), sources[1:]
	if op == Diff1 || op == AndOr {
		clear(dst[copy(dst, part(sources[len(sources)-1])):])
		rest = rest[:max(len(rest)-1, 0)]
	} else {
		clear(dst[copy(dst, first):])
	}
	if op == One {
		var repeated [blockSize]byte
		for _, source := range rest {
			markRepeats(dst, repeated[:], part(source))
		}
		andNot(dst, repeated[:len(dst)])
		return
	}
	for _, source := range rest {
		switch src := part(source); op {
		case And:
			and(dst, src)
		case Xor:
			subtle.XORBytes(dst, dst, src)
		case Diff:
			andNot(dst, src)
		default:
			or(dst, src)
		}
	}
	switch op {
	case Not:
		fold(dst, dst, func(x, _ uint64) uint64 { return ^x })
	case Diff1:
		andNot(dst, first)
	case AndOr:
		and(dst, first)
	default:
	}
}

func and(dst, src []byte) {
	fold(dst, src, func(x, y uint64) uint64 { return x & y })
	clear(dst[len(src):])
}

func or(dst, src []byte) { fold(dst, src, func(x, y uint64) uint64 { return x | y }) }

func andNot(dst, src []byte) { fold(dst, src, func(x, y uint64) uint64 { return x &^ y }) }

// markRepeats adds src to seen, and to repeated the bits that seen had already.
func markRepeats(seen, repeated, src []byte) {
	var common [blockSize]byte
	copy(common[:], src)
	and(common[:len(src)], seen[:len(src)])
	or(repeated, common[:len(src)])
	or(seen, src)
}

// fold replaces the start of dst with f of it and src, which is no longer.
func fold(dst, src []byte, f func(x, y uint64) uint64) {
	i := 0
	for ; i+8 <= len(src); i += 8 {
		word := dst[i : i+8]
		binary.LittleEndian.PutUint64(word, f(binary.LittleEndian.Uint64(word), binary.LittleEndian.Uint64(src[i:i+8])))
	}
	for ; i < len(src); i++ {
		dst[i] = byte(f(uint64(dst[i]), uint64(src[i])))
	}
}
