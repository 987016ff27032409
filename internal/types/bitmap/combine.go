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
		fold(dst, dst, Not)
	case Diff1:
		andNot(dst, first)
	case AndOr:
		and(dst, first)
	default:
	}
}

func and(dst, src []byte) {
	fold(dst, src, And)
	clear(dst[len(src):])
}

func or(dst, src []byte) { fold(dst, src, Or) }

func andNot(dst, src []byte) { fold(dst, src, Diff) }

// markRepeats adds src to seen, and to repeated the bits that seen had already.
func markRepeats(seen, repeated, src []byte) {
	var common [blockSize]byte
	copy(common[:], src)
	and(common[:len(src)], seen[:len(src)])
	or(repeated, common[:len(src)])
	or(seen, src)
}

// A line is the unit in which fold works.
type line [32]byte

func (l *line) word(i int) uint64   { return binary.LittleEndian.Uint64(l[8*i:]) }
func (l *line) put(i int, x uint64) { binary.LittleEndian.PutUint64(l[8*i:], x) }

// fold applies And, Or, Diff or Not to the start of dst and to src, which is no longer.
func fold(dst, src []byte, op Op) {
	whole := len(src) &^ (len(line{}) - 1)
	foldLines(dst[:whole], src[:whole], op)
	if whole < len(src) {
		var d, s line
		copy(d[:], dst[whole:len(src)])
		copy(s[:], src[whole:])
		foldLines(d[:], s[:], op)
		copy(dst[whole:len(src)], d[:])
	}
}

// foldLines spells out each operation, since a call per word would cost several times the work.
func foldLines(dst, src []byte, op Op) {
	const size = len(line{})
	for i := 0; i+size <= len(dst); i += size {
		d, s := (*line)(dst[i:i+size]), (*line)(src[i:i+size])
		w, x, y, z := s.word(0), s.word(1), s.word(2), s.word(3)
		switch op {
		case And:
			w, x, y, z = d.word(0)&w, d.word(1)&x, d.word(2)&y, d.word(3)&z
		case Or:
			w, x, y, z = d.word(0)|w, d.word(1)|x, d.word(2)|y, d.word(3)|z
		case Diff:
			w, x, y, z = d.word(0)&^w, d.word(1)&^x, d.word(2)&^y, d.word(3)&^z
		default:
			w, x, y, z = ^w, ^x, ^y, ^z
		}
		d.put(0, w)
		d.put(1, x)
		d.put(2, y)
		d.put(3, z)
	}
}
