// Package hll implements HyperLogLog sketches in the format that Redis stores
// in a string, so that GET, SET and DUMP move them between the two servers.
//
// A sketch has 16,384 registers. An element's hash picks a register and a
// rank, and the register keeps the highest rank that it has seen.
//
//	sketch = "HYLL" encoding:u8 unused:3 count:u64le body
//
// The count caches the last estimate; its top bit marks it stale. A dense body
// (encoding 0) packs six bits per register, low bits first. A sparse body
// (encoding 1) lists runs of equal registers:
//
//	00nnnnnn           n+1 empty registers
//	01nnnnnn nnnnnnnn  n+1 empty registers
//	1rrrrrnn           n+1 registers of rank r+1
//
//	{1000: rank 2} = 43 e7 | 84 | 7c 16
//	                 1,000   one  15,383
//
// Clients can write any bytes to a string. Valid checks the header, and every
// function that walks a sparse body reports ErrCorrupt if the runs do not add up.
package hll

import (
	"encoding/binary"
	"errors"
	"math/bits"
)

const (
	indexBits = 14
	// RegisterCount is the number of registers in a sketch.
	RegisterCount = 1 << indexBits
	rankBits      = 6
	rankMask      = 1<<rankBits - 1
	// maxRank is the rank of a hash that is all zeros above the index.
	maxRank = 64 - indexBits + 1

	magic      = "HYLL"
	encodingAt = 4
	countAt    = 8
	headerSize = 16
	staleAt    = headerSize - 1
	staleBit   = 0x80

	encodingDense  = 0
	encodingSparse = 1

	// DenseSize is the length in bytes of a dense sketch.
	DenseSize = headerSize + RegisterCount*rankBits/8
)

// ErrCorrupt reports a sparse body whose runs do not cover the registers exactly.
var ErrCorrupt = errors.New("hll: corrupt sketch")

// Sketch is a HyperLogLog in its stored form. Its methods need it to be Valid.
type Sketch []byte

// AppendEmpty appends a sparse sketch of no elements to dst.
func AppendEmpty(dst []byte) Sketch {
	dst = append(dst, magic...)
	dst = append(dst, encodingSparse, 0, 0, 0)
	dst = binary.LittleEndian.AppendUint64(dst, 0)
	return appendRun(dst, 0, RegisterCount)
}

// Valid reports whether s has a sketch's header and, if dense, its length.
func (s Sketch) Valid() bool {
	if len(s) < headerSize || string(s[:len(magic)]) != magic {
		return false
	}
	return s[encodingAt] == encodingSparse || s.Dense() && len(s) == DenseSize
}

// Dense reports whether s stores every register. Updates never resize a dense sketch.
func (s Sketch) Dense() bool { return s[encodingAt] == encodingDense }

// Cached returns the estimate that s holds, and whether it is current.
func (s Sketch) Cached() (count uint64, ok bool) {
	return binary.LittleEndian.Uint64(s[countAt:]), s[staleAt]&staleBit == 0
}

// MarkStale says that the cached estimate is out of date.
func (s Sketch) MarkStale() { s[staleAt] |= staleBit }

// SetCached stores count as the current estimate.
func (s Sketch) SetCached(count uint64) { binary.LittleEndian.PutUint64(s[countAt:], count) }

// Add records element and reports whether a register rose. Like append, it
// works in place where it can and returns the sketch to use from then on. A
// sparse sketch turns dense rather than grow past maxSparseBytes.
func (s Sketch) Add(element []byte, maxSparseBytes int) (Sketch, bool, error) {
	index, rank := locate(element)
	return s.raise(index, rank, maxSparseBytes)
}

// raise lifts one register to rank, unless it is that high already.
func (s Sketch) raise(index int, rank uint8, maxSparseBytes int) (Sketch, bool, error) {
	if !s.Dense() {
		return s.raiseSparse(index, rank, maxSparseBytes)
	}
	rose := s.raiseDense(index, rank)
	if rose {
		s.MarkStale()
	}
	return s, rose, nil
}

func (s Sketch) raiseDense(index int, rank uint8) (rose bool) {
	// A register spans two bytes at most, and the last one ends with the body.
	at, shift := headerSize+index*rankBits/8, uint(index*rankBits%8)
	if at == DenseSize-1 {
		at, shift = at-1, shift+8
	}
	pair := binary.LittleEndian.Uint16(s[at:])
	if uint8(pair>>shift)&rankMask >= rank {
		return false
	}
	binary.LittleEndian.PutUint16(s[at:], pair&^(rankMask<<shift)|uint16(rank)<<shift)
	return true
}

// ToDense returns s in the dense encoding, reusing its memory if that is enough.
func (s Sketch) ToDense() (Sketch, error) {
	if s.Dense() {
		return s, nil
	}
	var registers Registers
	if err := registers.Merge(s); err != nil {
		return s, err
	}
	return registers.overwriteDense(s), nil
}

// locate returns the register that element falls into and its rank there.
func locate(element []byte) (index int, rank uint8) {
	hash := murmur64A(element)
	return int(hash % RegisterCount), uint8(bits.TrailingZeros64(hash>>indexBits|1<<(maxRank-1)) + 1)
}

// murmur64A is MurmurHash64A with the seed that the stored format fixes.
func murmur64A(data []byte) uint64 {
	const (
		seed       = 0xadc83b19
		multiplier = 0xc6a4a7935bd1e995
		shift      = 47
	)
	hash := seed ^ uint64(len(data))*multiplier
	for ; len(data) >= 8; data = data[8:] {
		word := binary.LittleEndian.Uint64(data) * multiplier
		hash = (hash ^ (word^word>>shift)*multiplier) * multiplier
	}
	if len(data) > 0 {
		for i, b := range data {
			hash ^= uint64(b) << (8 * uint(i) & 63)
		}
		hash *= multiplier
	}
	hash = (hash ^ hash>>shift) * multiplier
	return hash ^ hash>>shift
}
