package list

import (
	"bytes"
	"encoding/binary"
	"iter"
	"math/bits"

	"github.com/trellis-store/trellis/internal/numconv"
)

// A codec turns elements into items and back. It takes out what the elements of
// a list tend to share: a leading word, and being a number.
//
//	item = rest | numberTag n:little-endian | wholeTag element
//
//	with the prefix "job:" and three number bytes:
//	"job:a7" = 61 37    "job:258" = fe 02 01 00    "x" = ff 78
//
// The tags never occur in UTF-8. An element has exactly one item, so elements
// are equal when their items are.
type codec struct {
	prefix      []byte
	numberBytes int // The least that a number is padded to; 0 keeps numbers as text.
}

const (
	numberTag = 0xfe
	wholeTag  = 0xff

	maxPrefixBytes  = 64
	maxNumberDigits = 19
)

// packedCodec is the codec of every packed list.
func packedCodec() codec { return codec{numberBytes: 1} }

// An itemBuffer is stack space in which most items can be built.
type itemBuffer [64]byte

// encode returns the item for element, which lies in element or in buf if it can.
func (k *codec) encode(buf *itemBuffer, element []byte) []byte {
	rest, ok := bytes.CutPrefix(element, k.prefix)
	if !ok || len(rest) > 0 && rest[0] >= numberTag {
		return append(append(buf[:0], wholeTag), element...)
	}
	if k.numberBytes > 0 {
		if n, ok := parseNumber(rest); ok {
			buf[0] = numberTag
			binary.LittleEndian.PutUint64(buf[1:], n)
			return buf[:1+max(k.numberBytes, byteLen(n))]
		}
	}
	return rest
}

// parseNumber accepts only the digits that formatting the number gives back.
func parseNumber(text []byte) (n uint64, ok bool) {
	if len(text) == 0 || len(text) > maxNumberDigits || text[0] == '0' && len(text) > 1 {
		return 0, false
	}
	for _, c := range text {
		if c -= '0'; c > 9 {
			return 0, false
		}
		n = n*10 + uint64(c)
	}
	return n, true
}

func byteLen(n uint64) int { return (bits.Len64(n) + 7) / 8 }

// A Scratch is where a number's digits are rebuilt while it is read.
type Scratch [maxNumberDigits]byte

// decode returns an item's element in two parts.
func (k *codec) decode(scratch *Scratch, item []byte) (prefix, rest []byte) {
	if len(item) == 0 || item[0] < numberTag {
		return k.prefix, item
	}
	return k.decodeTagged(scratch, item)
}

func (k *codec) decodeTagged(scratch *Scratch, item []byte) (prefix, rest []byte) {
	if item[0] == wholeTag {
		return nil, item[1:]
	}
	var n uint64
	for i := len(item) - 1; i > 0; i-- {
		n = n<<8 | uint64(item[i])
	}
	return k.prefix, numconv.AppendUint(scratch[:0], n)
}

// learnCodec returns a codec that suits elements like the given ones.
func learnCodec(sample iter.Seq[[]byte]) codec {
	var k codec
	count := 0
	for element := range sample {
		if count++; count == 1 {
			// Digits stay out of the prefix, as counters and dates soon move on.
			k.prefix = element[:min(len(element), maxPrefixBytes)]
			if i := bytes.IndexAny(k.prefix, "0123456789"); i >= 0 {
				k.prefix = k.prefix[:i]
			}
			k.prefix = bytes.Clone(k.prefix)
		}
		for !bytes.HasPrefix(element, k.prefix) {
			k.prefix = k.prefix[:len(k.prefix)-1]
		}
	}
	if count < 2 {
		return codec{}
	}
	// Padding numbers to one size spares their leaves the offsets. That saves two
	// bytes each, so more padding than that would be a loss.
	numbers, total, widest := 0, 0, 1
	for element := range sample {
		if n, ok := parseNumber(element[len(k.prefix):]); ok {
			numbers, total, widest = numbers+1, total+byteLen(n), max(widest, byteLen(n))
		}
	}
	switch {
	case numbers == count && widest*count <= total+2*count:
		k.numberBytes = widest
	case numbers > count/4:
		k.numberBytes = 1
	}
	return k
}
