package json

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/trellis-store/trellis/internal/jsonpack"
)

// next returns i past any white space.
func (p *parser) next(i uint16) uint16 {
	if p.in[i] > ' ' {
		return i
	}
	return p.skipSpace(i)
}

func (p *parser) skipSpace(i uint16) uint16 {
	const eightSpaces = 0x2020202020202020
	for {
		switch c := p.in[i]; {
		case c > ' ':
			return i
		case c == ' ' || c == '\n':
			i++
			for p.in.uint64(i) == eightSpaces {
				i += 8
			}
			i += uint16(bits.TrailingZeros64(p.in.uint64(i)^eightSpaces) >> 3)
		case c == '\t' || c == '\r':
			i++
		case c == endOfPiece && int(i) == p.inLen:
			i = p.load(p.offset(i))
		default:
			return i
		}
	}
}

// value reads any value. Its context is a hash of where it stands in the text.
func (p *parser) value(i, o uint16, context uint8) (_, _ uint16) {
	const null, fals, true4 = 'n' | 'u'<<8 | 'l'<<16 | 'l'<<24, 'f' | 'a'<<8 | 'l'<<16 | 's'<<24, 't' | 'r'<<8 | 'u'<<16 | 'e'<<24
	if o > slideAt {
		o = p.resume(p.packed(o))
	}
	if p.in[i] == ' ' {
		i++
	}
	i = p.next(i)
	switch c, out := p.in[i], p.out; {
	case c == '"':
		i++
		end := p.plainEnd(i)
		if p.in[end] != '"' || end-i > jsonpack.MaxMediumString {
			return p.unusualString(i, end, o)
		}
		o += jsonpack.PutStringHeader((*[3]byte)(out[o:int(o)+3]), end-i)
		for copyBlocks(out, o, &p.in, i); end-i > 32; copyBlocks(out, o, &p.in, i) {
			i, o = i+32, o+32
		}
		return end + 1, o + end - i
	case c-'0' < 10 || c == '-':
		size, length := out.binary(o).Read(p.in.numberText(i))
		if end := i + uint16(length); size != 0 && p.in[end] != endOfPiece {
			return end, o + uint16(size)
		}
	case c|0x20 == '{':
		return p.container(i, o, context)
	case uint32(p.in.uint64(i)) == null:
		out[o] = jsonpack.TagNull
		return i + 4, o + 1
	case uint32(p.in.uint64(i)) == true4:
		out[o] = jsonpack.TagTrue
		return i + 4, o + 1
	case uint32(p.in.uint64(i)) == fals && p.in[i+4] == 'e':
		out[o] = jsonpack.TagFalse
		return i + 5, o + 1
	}
	return p.unusualValue(i, o)
}

// unusualValue reads what is neither a string nor a container.
func (p *parser) unusualValue(i, o uint16) (_, _ uint16) {
	if c := p.in[i]; c-'0' < 10 || c == '-' {
		packed, end, err := jsonpack.ParseNumber(p.packed(o), p.text, p.offset(i))
		if err != nil {
			return p.fail(end, err.Error()), o
		}
		return p.seek(end), p.resume(packed)
	}
	if i > 0 { // It may be a word that was cut off.
		return p.value(p.load(p.offset(i)), o, 0)
	}
	return p.expected(i, "a value"), o
}

// plainEnd returns where a string's plain ASCII ends.
func (p *parser) plainEnd(i uint16) uint16 {
	found := jsonpack.SpecialBytes(p.in.uint64(i))
	for found == 0 {
		first, second := jsonpack.SpecialBytes(p.in.uint64(i+8)), jsonpack.SpecialBytes(p.in.uint64(i+16))
		if i, found = i+16, second; first != 0 {
			i, found = i-8, first
		}
	}
	return i + uint16(bits.TrailingZeros64(found)>>3)
}

// unusualString reads a string that is plain from i up to plainEnd.
func (p *parser) unusualString(i, plainEnd, o uint16) (_, _ uint16) {
	packed := p.packed(o)
	start := len(packed)
	packed, end, err := jsonpack.AppendCanonical(append(jsonpack.OpenString(packed), p.in[i:plainEnd]...), p.text, p.offset(plainEnd))
	if err != nil {
		return p.fail(end, err.Error()), o
	}
	return p.seek(end), p.resume(jsonpack.CloseString(packed, start))
}

// label adds a member's name to the workspace's stack, and reads its colon.
func (p *parser) label(i uint16) uint16 {
	if p.in[i] != '"' {
		return p.expected(i, "a member name")
	}
	i++
	w, start := p.w, len(p.w.names)
	if end := p.plainEnd(i); p.in[end] == '"' && end-i <= 32 && cap(w.names)-start > 32 {
		room, name := w.names[start:start+33], p.in[i:int(i)+32]
		room[0], *(*block)(room[1:]) = byte(end-i), block(name)
		*(*block)(room[17:]) = block(name[16:])
		w.names, i = w.names[:start+1+int(end-i)], end+1
	} else {
		names, end, err := jsonpack.AppendCanonical(slices.Grow(w.names, 64), p.text, p.offset(i))
		if err != nil {
			return p.fail(end, err.Error())
		}
		var length [binary.MaxVarintLen64]byte
		w.names, i = slices.Insert(names, start, binary.AppendUvarint(length[:0], uint64(len(names)-start))...), p.seek(end)
	}
	if i = p.next(i); p.in[i] != ':' {
		return p.expected(i, "':'")
	}
	return i + 1
}
