package json

import (
	"errors"
	"math"
	"slices"
	"sync"

	"github.com/trellis-store/trellis/internal/btree"
	"github.com/trellis-store/trellis/internal/jsonpack"
	"github.com/trellis-store/trellis/internal/mem"
)

// ErrTextTooLong is returned for text that would pass the limit given for it.
var ErrTextTooLong = errors.New("JSON text too long")

// AppendJSON appends v as compact JSON text.
func (v Value) AppendJSON(dst []byte) []byte {
	dst, _ = v.AppendUpTo(dst, math.MaxInt)
	return dst
}

// AppendUpTo is AppendJSON that gives up once dst holds about limit bytes.
func (v Value) AppendUpTo(dst []byte, limit int) (_ []byte, complete bool) {
	if !jsonpack.MayNest(v.packed[0]) {
		return appendScalar(dst, v.packed), true
	}
	dst, err := v.print(dst, limit, nil)
	return dst, err == nil
}

// String returns v as compact JSON text.
func (v Value) String() string { return string(v.AppendJSON(nil)) }

// Stream passes v to write as compact JSON text, in pieces of about pieceBytes
// that are valid only during the call. It stops at the first error.
func (v Value) Stream(pieceBytes int, write func(piece []byte) error) error {
	rest, err := v.print(nil, max(pieceBytes, 1), write)
	if err != nil || len(rest) == 0 {
		return err
	}
	return write(rest)
}

var literals = [...]string{"null", "false", "true"} // In the order of their tags.

func appendScalar(dst, packed []byte) []byte {
	switch tag := packed[0]; {
	case jsonpack.IsString(tag):
		return append(append(append(dst, '"'), jsonpack.Text(packed)...), '"')
	case jsonpack.IsNumber(tag):
		return jsonpack.FormatNumber(dst, packed)
	default:
		return append(dst, literals[tag-jsonpack.TagNull]...)
	}
}

// A printer writes compact text. It copies one run or leaf at a time into a window,
// and prints to a second, which it empties into dst. Its methods take the offset
// at which to write and return the next, having put a comma after each value.
type printer struct {
	in, out window
	loaded  []byte // What in is a copy of.

	*source
	dst     []byte
	spillAt int                // The length from which dst goes to write.
	write   func([]byte) error // If nil, reaching spillAt is an error.
	err     error
}

// flushAt keeps the printer's output in the nearest cache.
const flushAt = 8 << 10

var printers = sync.Pool{New: func() any { return new(printer) }}

func (v Value) print(dst []byte, spillAt int, write func([]byte) error) ([]byte, error) {
	p, _ := printers.Get().(*printer)
	p.source, p.dst, p.spillAt, p.write = v.source, dst, spillAt, write
	p.flush(p.value(0, v.packed) - 1)
	dst, err := p.dst, p.err
	p.loaded, p.source, p.dst, p.write, p.err = nil, nil, nil, nil, nil
	printers.Put(p)
	return dst, err
}

func (p *printer) flush(o uint16) uint16 {
	p.emit(p.out[:o])
	return 0
}

func (p *printer) emit(text []byte) {
	for p.err == nil {
		n := min(len(text), max(p.spillAt-len(p.dst), 0))
		if cap(p.dst)-len(p.dst) < n {
			p.dst = grow(p.dst, n)
		}
		switch p.dst, text = append(p.dst, text[:n]...), text[n:]; {
		case len(text) == 0:
			return
		case p.write == nil:
			p.err = ErrTextTooLong
		default:
			p.dst, p.err = p.dst[:0], p.write(p.dst)
		}
	}
}

// grow doubles dst, which copies a long text less often than append's growth does.
func grow(dst []byte, n int) []byte { return slices.Grow(dst, max(n, len(dst))) }

// quoted writes text of any length in quotes, and a byte after them.
func (p *printer) quoted(o uint16, text []byte, after byte) uint16 {
	p.out[o] = '"'
	if o++; int(o)+len(text) > flushAt {
		o = p.flush(o)
		p.emit(text)
	} else {
		o += uint16(copy(p.out[o:], text))
	}
	p.out[o], p.out[o+1] = '"', after
	return o + 2
}

func (p *printer) load(packed []byte) {
	p.loaded = packed
	copy(p.in[:], packed)
}

// value prints a value that is not loaded.
func (p *printer) value(o uint16, packed []byte) uint16 {
	switch tag := packed[0]; {
	case jsonpack.IsString(tag):
		return p.quoted(o, jsonpack.Text(packed), ',')
	case jsonpack.IsOversize(tag):
		return p.oversize(o, packed)
	}
	p.load(jsonpack.Trim(packed))
	_, o = p.values(0, 1, o, nil)
	return o
}

// values prints the loaded values that start from offset i up to end, each after its
// label if there are labels. It also returns the offset after the last.
func (p *printer) values(i, end, o uint16, labels []byte) (_, _ uint16) {
	for label := uint16(0); i < end; {
		if o > flushAt {
			o = p.flush(o)
		}
		if labels != nil {
			padded, room := labels[label:int(label)+33], p.out[o:int(o)+32]
			n := uint16(padded[0])
			if *(*block)(room) = block(padded[1:]); n > 16 {
				if *(*block)(room[16:]) = block(padded[17:]); n > 32 {
					copy(p.out[o:], labels[label+1:][:n])
				}
			}
			o, label = o+n, label+1+n
		}
		switch tag := p.in[i]; {
		case tag <= jsonpack.MaxShortString:
			p.out[o] = '"'
			i, o = i+1, o+1
			if copyBlocks(&p.out, o, &p.in, i); tag > 32 {
				copyBlocks(&p.out, o+32, &p.in, i+32)
				copyBlocks(&p.out, o+64, &p.in, i+64)
			}
			i, o = i+uint16(tag), o+uint16(tag)
			p.out[o], p.out[int(o)+1] = '"', ','
			o += 2
		case tag < jsonpack.TagNull:
			o += uint16(p.in.binary(i).Print(p.out.numberText(o)))
			i, o = i+uint16(jsonpack.FixedSize(tag)), p.comma(o)
		case tag <= jsonpack.TagTrue:
			word := &paddedLiterals[tag&3]
			*(*[8]byte)(p.out[o : int(o)+8]) = *word
			i, o = i+1, o+uint16(word[7])
		case tag == jsonpack.TagShapedObject || tag == jsonpack.TagArray:
			var inner []byte
			opener := byte('[')
			if tag == jsonpack.TagShapedObject {
				inner, opener = p.shapes.Shape(p.in.uint16(i+3)).Labels, '{'
			}
			p.out[o] = opener
			i, o = p.values(i+jsonpack.HeaderSize, i+p.in.uint16(i+1), o+1, inner)
			o = p.close(o, opener)
		default:
			i, o = p.other(i, o)
		}
	}
	return i, o
}

// paddedLiterals holds each literal and a comma, with their length in the last byte.
var paddedLiterals = func() (words [4][8]byte) {
	for i, literal := range literals {
		words[i][7] = byte(copy(words[i][:], literal+","))
	}
	return words
}()

func (p *printer) comma(o uint16) uint16 {
	p.out[o] = ','
	return o + 1
}

// close ends a container, in place of the comma after its last child if it has any.
func (p *printer) close(o uint16, opener byte) uint16 {
	if p.out[o-1] == ',' {
		o--
	}
	p.out[o], p.out[int(o)+1] = closerOf(opener), ','
	return o + 2
}

// other prints one of the less usual loaded values.
func (p *printer) other(i, o uint16) (_, _ uint16) {
	loaded, packed := p.loaded, p.in[i:]
	end := i + uint16(jsonpack.Size(packed))
	switch tag := packed[0]; {
	case tag == jsonpack.TagNamedObject:
		p.out[o] = '{'
		i, o = i+jsonpack.HeaderSize, o+1
		for _, names := jsonpack.Split(packed); len(names) > 0; {
			var name []byte
			name, names = jsonpack.NextName(names)
			i, o = p.values(i, i+1, p.quoted(o, name, ':'), nil)
		}
		return end, p.close(o, '{')
	case tag == jsonpack.TagLink:
		if o = p.node(o, p.source.node(packed)); len(loaded) > jsonpack.HeaderSize {
			p.load(loaded)
		}
		return end, o
	case jsonpack.IsString(tag):
		return end, p.quoted(o, jsonpack.Text(packed), ',')
	}
	return end, uint16(len(append(jsonpack.FormatNumber(p.out[:o], packed), ',')))
}

func (p *printer) oversize(o uint16, packed []byte) uint16 {
	opener := byte('[')
	if packed[0] == jsonpack.TagOversizeObject {
		opener = '{'
	}
	if o > flushAt {
		o = p.flush(o)
	}
	p.out[o] = opener
	o++
	for values, names := jsonpack.Split(packed); len(values) > 0 && p.err == nil; values = values[jsonpack.Size(values):] {
		if len(names) > 0 {
			var name []byte
			name, names = jsonpack.NextName(names)
			o = p.quoted(o, name, ':')
		}
		o = p.value(o, values)
	}
	return p.close(o, opener)
}

func (p *printer) node(o uint16, n *node) uint16 {
	if n.box != 0 {
		return p.value(o, p.arena.View(n.box))
	}
	opener := byte('[')
	if n.object != nil {
		opener = '{'
	}
	p.out[o] = opener
	o++
	switch {
	case p.err != nil:
	case n.object != nil:
		n.object.All(p.arena, func(name, run []byte) bool {
			o = p.value(p.quoted(o, name, ':'), run)
			return p.err == nil
		})
	default:
		eachLeaf(p.arena, &n.array.items, 0, func(_ int, leaf btree.Leaf, next mem.Ref) bool {
			o = p.leaf(o, leaf, next)
			return p.err == nil
		})
	}
	return p.close(o, opener)
}

func (p *printer) leaf(o uint16, leaf btree.Leaf, next mem.Ref) uint16 {
	p.load(leaf)
	count, ahead := leaf.Len(), newReadAhead(p.arena, leaf, next)
	_, width, uniform := leaf.Uniform()
	for item := 0; item < count; {
		i := uint16(leaf.Offset(item))
		if uniform && jsonpack.IsBinaryNumber(p.in[i]) && o <= flushAt {
			var printed int
			o, printed = p.numbers(i, uint16(width), o, count-item)
			item += printed
			continue
		}
		ahead.at(item)
		_, o = p.values(i, i+1, o, nil)
		item++
	}
	return o
}

// numbers prints up to count loaded numbers that lie step apart, and returns how many.
func (p *printer) numbers(i, step, o uint16, count int) (_ uint16, n int) {
	for ; n < count && jsonpack.IsBinaryNumber(p.in[i]) && o <= flushAt; i, n = i+step, n+1 {
		o = p.comma(o + uint16(p.in.binary(i).Print(p.out.numberText(o))))
	}
	return o, n
}
