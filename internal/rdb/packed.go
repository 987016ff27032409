package rdb

import (
	"encoding/binary"
	"math/bits"
	"strconv"
)

// Redis stores small collections as one string in one of four layouts:
//
//	listpack = size:u32le count:u16le (item backLength)* ff
//	ziplist  = size:u32le tail:u32le count:u16le (previousLength item)* ff
//	intset   = width:u32le count:u32le integer*
//	zipmap   = count:u8 (length field length spare:u8 value byte{spare})* ff
//
// The lengths for walking backwards are skipped unread.
type layout uint8

const (
	listpack layout = iota
	ziplist
	intset
	zipmap
)

const (
	packedEnd           = 0xff
	listpackHeaderBytes = 6
	ziplistHeaderBytes  = 10
	intsetHeaderBytes   = 8
	uncounted           = 0xffff // The count of a pack with too many items for its header.
	longLength          = 0xfe   // In ziplists and zipmaps, a u32le follows.
)

// item is a string or an integer that stands for its decimal digits.
type item struct {
	text     []byte
	number   int64
	isNumber bool
}

func numberItem(n int64) item { return item{number: n, isNumber: true} }

// view returns the item as a string, using digits for a number.
func (it item) view(digits []byte) []byte {
	if it.isNumber {
		return strconv.AppendInt(digits[:0], it.number, 10)
	}
	return it.text
}

// pack walks the items of a packed collection. Damage fails its Decoder.
type pack struct {
	d      *Decoder
	layout layout
	rest   []byte
	count  int // As the header states it, or -1.
	seen   int
	width  int // Of an intset's integers.
}

// openPack reads a string and checks its header.
func (d *Decoder) openPack(l layout) pack {
	b := d.string()
	p := pack{d: d, layout: l, count: -1}
	switch l {
	case listpack, ziplist:
		header := listpackHeaderBytes
		if l == ziplist {
			header = ziplistHeaderBytes
		}
		if len(b) <= header || littleEndian(b[:4]) != uint64(len(b)) || b[len(b)-1] != packedEnd {
			break
		}
		if n := littleEndian(b[header-2 : header]); n != uncounted {
			p.count = int(n)
		}
		p.rest = b[header : len(b)-1]
		return p
	case intset:
		if len(b) < intsetHeaderBytes {
			break
		}
		width, count := littleEndian(b[:4]), littleEndian(b[4:8])
		if width != 2 && width != 4 && width != 8 || width*count != uint64(len(b)-intsetHeaderBytes) {
			break
		}
		p.width, p.rest = int(width), b[intsetHeaderBytes:]
		return p
	case zipmap:
		if len(b) < 2 || b[len(b)-1] != packedEnd {
			break
		}
		p.rest = b[1 : len(b)-1]
		return p
	}
	p.fail()
	return p
}

func (p *pack) fail() {
	p.rest = nil
	_ = p.d.Corrupt("bad %s", [...]string{"listpack", "ziplist", "intset", "zipmap"}[p.layout])
}

// more reports whether items remain, and checks the count when none do.
func (p *pack) more() bool {
	if len(p.rest) == 0 && p.count >= 0 && p.count != p.seen {
		p.fail()
	}
	return len(p.rest) > 0 && p.d.err == nil
}

func (p *pack) take(n uint64) []byte {
	if n > uint64(len(p.rest)) {
		p.fail()
		return nil
	}
	b := p.rest[:n:n]
	p.rest = p.rest[n:]
	return b
}

func (p *pack) byte() uint64 { return littleEndian(p.take(1)) }

func (p *pack) integer(width uint64) item {
	return numberItem(signExtend(littleEndian(p.take(width)), 8*int(width)))
}

func (p *pack) next() item {
	p.seen++
	switch p.layout {
	case listpack:
		// Most items are small numbers or short strings, with a back length of one byte.
		if rest := p.rest; len(rest) >= 2 && rest[0] < listpackText6 {
			p.rest = rest[2:]
			return numberItem(int64(rest[0]))
		} else if len(rest) > 0 && rest[0] < listpackInt13 && int(rest[0]-listpackText6)+2 <= len(rest) {
			end := 1 + int(rest[0]-listpackText6)
			p.rest = rest[end+1:]
			return item{text: rest[1:end:end]}
		}
		before := len(p.rest)
		it := p.listpackItem()
		padded := len(p.rest) > 0 && p.rest[0] == 0
		p.take(uint64(backLengthBytes(before-len(p.rest), padded)))
		return it
	case ziplist:
		p.shortOrLongLength()
		return p.ziplistItem()
	case intset:
		return p.integer(uint64(p.width))
	default:
		length, spare := p.shortOrLongLength(), uint64(0)
		if p.seen%2 == 0 {
			spare = p.byte()
		}
		it := item{text: p.take(length)}
		p.take(spare)
		return it
	}
}

// nextInt returns the next item, which must be an integer.
func (p *pack) nextInt() int64 {
	it := p.next()
	if it.isNumber {
		return it.number
	}
	n, err := strconv.ParseInt(string(it.text), 10, 64)
	if err != nil {
		p.fail()
	}
	return n
}

func (p *pack) shortOrLongLength() uint64 {
	if n := p.byte(); n != longLength {
		return n
	}
	return littleEndian(p.take(4))
}

// The first byte of a listpack item. Below listpackText6 it is the number itself.
const (
	listpackText6  = 0x80
	listpackInt13  = 0xc0
	listpackText12 = 0xe0
	listpackText32 = 0xf0
	listpackInt16  = 0xf1
	listpackInt32  = 0xf3
	listpackInt64  = 0xf4
)

func (p *pack) listpackItem() item {
	switch first := p.byte(); {
	case first < listpackText6:
		return numberItem(int64(first))
	case first < listpackInt13:
		return item{text: p.take(first - listpackText6)}
	case first < listpackText12:
		return numberItem(signExtend(first<<8|p.byte(), 13))
	case first < listpackText32:
		return item{text: p.take((first-listpackText12)<<8 | p.byte())}
	case first == listpackText32:
		return item{text: p.take(littleEndian(p.take(4)))}
	case first <= listpackInt32:
		return p.integer(first - listpackInt16 + 2)
	case first == listpackInt64:
		return p.integer(8)
	}
	p.fail()
	return item{}
}

func (p *pack) ziplistItem() item {
	switch first := p.byte(); {
	case first < 0x40:
		return item{text: p.take(first)}
	case first < 0x80:
		return item{text: p.take((first-0x40)<<8 | p.byte())}
	case first == 0x80:
		return item{text: p.take(bigEndian(p.take(4)))}
	case first == 0xc0:
		return p.integer(2)
	case first == 0xd0:
		return p.integer(4)
	case first == 0xe0:
		return p.integer(8)
	case first == 0xf0:
		return p.integer(3)
	case first == 0xfe:
		return p.integer(1)
	case first > 0xf0 && first < 0xfe:
		return numberItem(int64(first - 0xf1))
	}
	p.fail()
	return item{}
}

// backLengthBytes returns the width of the length that follows a listpack item
// of n bytes. Before Redis 8.8 and Valkey 9.1 the lengths 2^14-1, 2^21-1 and
// 2^28-1 were padded with a zero byte, and each server reads only its own form.
func backLengthBytes(n int, padded bool) int {
	if padded && n >= 1<<7 {
		n++
	}
	return (bits.Len(uint(n)) + 6) / 7
}

// listpackBuilder writes a listpack, which streams cannot do without.
type listpackBuilder struct {
	buf    []byte
	count  int
	padded bool // See backLengthBytes.
}

func (b *listpackBuilder) reset() {
	b.buf, b.count = append(reusable(b.buf), make([]byte, listpackHeaderBytes)...), 0
}

func (b *listpackBuilder) addInt(n int64) {
	start := len(b.buf)
	switch {
	case n >= 0 && n < listpackText6:
		b.buf = append(b.buf, byte(n))
	case n == signExtend(uint64(n), 13):
		b.buf = append(b.buf, listpackInt13|byte(n>>8)&0x1f, byte(n))
	case n == int64(int32(n)):
		b.buf = binary.LittleEndian.AppendUint32(append(b.buf, listpackInt32), uint32(n))
	default:
		b.buf = binary.LittleEndian.AppendUint64(append(b.buf, listpackInt64), uint64(n))
	}
	b.endItem(start)
}

func (b *listpackBuilder) addText(s []byte) {
	start := len(b.buf)
	switch n := len(s); {
	case n < 1<<6:
		b.buf = append(b.buf, listpackText6|byte(n))
	case n < 1<<12:
		b.buf = append(b.buf, listpackText12|byte(n>>8), byte(n))
	default:
		b.buf = binary.LittleEndian.AppendUint32(append(b.buf, listpackText32), uint32(n))
	}
	b.buf = append(b.buf, s...)
	b.endItem(start)
}

// endItem appends the item's length in 7-bit groups, highest first, with the
// top bit set on all but the first.
func (b *listpackBuilder) endItem(start int) {
	n := len(b.buf) - start
	shift := 7 * (backLengthBytes(n, b.padded) - 1)
	b.buf = append(b.buf, byte(n>>shift))
	for shift -= 7; shift >= 0; shift -= 7 {
		b.buf = append(b.buf, byte(n>>shift)|0x80)
	}
	b.count++
}

func (b *listpackBuilder) finish() []byte {
	b.buf = append(b.buf, packedEnd)
	binary.LittleEndian.PutUint32(b.buf, uint32(len(b.buf)))
	binary.LittleEndian.PutUint16(b.buf[4:], uint16(min(b.count, uncounted)))
	return b.buf
}
