package json

import (
	"errors"
	"math"
	"slices"

	"github.com/trellis-store/trellis/internal/btree"
	"github.com/trellis-store/trellis/internal/jsonpack"
	"github.com/trellis-store/trellis/internal/mem"
)

// ErrTextTooLong is returned for text that would pass the limit given for it.
var ErrTextTooLong = errors.New("JSON text too long")

// AppendJSON appends v as compact JSON text.
func (v Value) AppendJSON(dst []byte) []byte {
	p := printer{source: v.source, spillAt: math.MaxInt}
	return p.value(dst, v.packed)
}

// AppendUpTo is AppendJSON that gives up once dst holds about limit bytes.
func (v Value) AppendUpTo(dst []byte, limit int) (_ []byte, complete bool) {
	p := printer{source: v.source, spillAt: limit}
	dst = p.value(dst, v.packed)
	return dst, p.err == nil
}

// String returns v as compact JSON text.
func (v Value) String() string { return string(v.AppendJSON(nil)) }

// Stream passes v to write as compact JSON text, in pieces of about pieceBytes
// that are valid only during the call. It stops at the first error.
func (v Value) Stream(pieceBytes int, write func(piece []byte) error) error {
	p := printer{source: v.source, spillAt: max(pieceBytes, 1), write: write}
	if rest := p.value(nil, v.packed); len(rest) > 0 {
		p.spill(rest)
	}
	return p.err
}

// printer writes compact text. Between the runs of a large document it spills
// what it has, once that reaches spillAt bytes.
type printer struct {
	*source
	spillAt int
	write   func([]byte) error // If nil, spilling is an error.
	err     error
}

func (p *printer) spill(dst []byte) []byte {
	if p.write == nil {
		p.err = ErrTextTooLong
		return dst
	}
	if p.err == nil {
		p.err = p.write(dst)
	}
	return dst[:0]
}

func appendLabel(dst, name []byte) []byte { return append(append(append(dst, '"'), name...), '"', ':') }

func (p *printer) value(dst, packed []byte) []byte {
	switch tag := packed[0]; {
	case tag == jsonpack.TagShapedObject:
		return p.children(append(dst, '{'), jsonpack.Children(packed), p.shapes.Shape(jsonpack.ShapeOf(packed)).Labels, '}')
	case jsonpack.IsNumber(tag):
		return jsonpack.FormatNumber(dst, packed)
	case jsonpack.IsString(tag):
		text := jsonpack.Text(packed)
		dst = append(dst, '"')
		for ; p.write != nil && len(text) > p.spillAt; text = text[p.spillAt:] {
			dst = p.spill(append(dst, text[:p.spillAt]...))
		}
		return append(append(dst, text...), '"')
	case tag == jsonpack.TagArray || tag == jsonpack.TagOversizeArray:
		return p.children(append(dst, '['), jsonpack.Children(packed), nil, ']')
	case tag == jsonpack.TagNull:
		return append(dst, "null"...)
	case tag == jsonpack.TagFalse:
		return append(dst, "false"...)
	case tag == jsonpack.TagTrue:
		return append(dst, "true"...)
	case tag == jsonpack.TagLink:
		return p.node(dst, p.source.node(packed))
	}
	return p.namedObject(dst, packed)
}

// Short text is copied in whole blocks, which is several times faster than
// copying its exact length.
type block = [16]byte

// children appends packed values, each after its label if there are labels.
func (p *printer) children(dst, values, labels []byte, closer byte) []byte {
	// A label and a short string together stay below 256 bytes, so offsets of one
	// byte reach all of them, and need no bounds checks.
	const roomBytes, blockBytes = 256 + jsonpack.NumberRoom, len(block{})
	if len(values) == 0 {
		return append(dst, closer)
	}
	for at, label := 0, 0; at < len(values); {
		if cap(dst)-len(dst) < roomBytes {
			dst = grow(dst, roomBytes)
		}
		room, n := (*[roomBytes]byte)(dst[len(dst):len(dst)+roomBytes]), uint8(0)
		if label < len(labels) {
			padded := (*[1 + blockBytes]byte)(labels[label : label+1+blockBytes])
			if n, *(*block)(room[:]) = padded[0], block(padded[1:]); int(n) > blockBytes {
				copy(room[:n], labels[label+1:])
			}
			label += 1 + int(n)
		}
		switch tag := values[at]; {
		case tag <= jsonpack.MaxShortString:
			room[n] = '"'
			if n++; int(tag) <= 2*blockBytes && at+1+2*blockBytes <= cap(values) {
				text := (*[2 * blockBytes]byte)(values[at+1 : at+1+2*blockBytes])
				*(*block)(room[n:]), *(*block)(room[int(n)+blockBytes:]) = block(text[:]), block(text[blockBytes:])
			} else {
				copy(room[n:], values[at+1:at+1+int(tag)])
			}
			room[n+tag], room[n+tag+1] = '"', ','
			dst, at = dst[:len(dst)+int(n+tag+2)], at+1+int(tag)
		case jsonpack.IsBinaryNumber(tag):
			n += uint8(jsonpack.PutNumber((*[jsonpack.NumberRoom]byte)(room[n:]), values[at:]))
			room[n] = ','
			dst, at = dst[:len(dst)+int(n)+1], at+jsonpack.Size(values[at:])
		case tag == jsonpack.TagArray:
			room[n] = '['
			elements := jsonpack.Children(values[at:])
			dst, at = append(p.children(dst[:len(dst)+int(n)+1], elements, nil, ']'), ','), at+jsonpack.HeaderSize+len(elements)
		case tag == jsonpack.TagShapedObject:
			room[n] = '{'
			members, inner := jsonpack.Children(values[at:]), p.shapes.Shape(jsonpack.ShapeOf(values[at:]))
			dst, at = append(p.children(dst[:len(dst)+int(n)+1], members, inner.Labels, '}'), ','), at+jsonpack.HeaderSize+len(members)
		default:
			dst, at = append(p.value(dst[:len(dst)+int(n)], values[at:]), ','), at+jsonpack.Size(values[at:])
		}
	}
	dst[len(dst)-1] = closer
	return dst
}

// grow doubles dst, which copies a long text less often than append's growth does.
func grow(dst []byte, n int) []byte { return slices.Grow(dst, max(n, len(dst))) }

func (p *printer) namedObject(dst, packed []byte) []byte {
	dst = append(dst, '{')
	for values, names := jsonpack.Split(packed); len(values) > 0; {
		var name []byte
		name, names = jsonpack.NextName(names)
		dst = p.value(appendLabel(dst, name), values)
		if values = values[jsonpack.Size(values):]; len(values) > 0 {
			dst = append(dst, ',')
		}
	}
	return append(dst, '}')
}

func (p *printer) node(dst []byte, n *node) []byte {
	if len(dst) >= p.spillAt {
		dst = p.spill(dst)
	}
	if p.err != nil {
		return dst
	}
	if n.box != 0 {
		return p.value(dst, p.arena.View(n.box))
	}
	// A node is never empty, so its first child can bring the opening bracket.
	if n.array != nil {
		return p.longArray(dst, &n.array.items)
	}
	separator := byte('{')
	n.object.All(p.arena, func(name, run []byte) bool {
		dst, separator = p.settle(p.value(appendLabel(append(dst, separator), name), run)), ','
		return p.err == nil
	})
	return append(dst, '}')
}

// settle comes between runs. It spills the text if that is due, and leaves room for more.
func (p *printer) settle(dst []byte) []byte {
	if len(dst) >= p.spillAt {
		dst = p.spill(dst)
	}
	if cap(dst)-len(dst) < maxRun {
		dst = grow(dst, maxRun)
	}
	return dst
}

func (p *printer) longArray(dst []byte, items *btree.Tree) []byte {
	separator := byte('[')
	eachLeaf(p.arena, items, 0, func(_ int, leaf btree.Leaf, next mem.Ref) bool {
		dst, separator = p.leaf(dst, separator, leaf, next), ','
		return p.err == nil
	})
	return append(dst, ']')
}

func (p *printer) leaf(dst []byte, separator byte, leaf btree.Leaf, next mem.Ref) []byte {
	const roomBytes = 1 + jsonpack.NumberRoom
	count := leaf.Len()
	piece := min(len(leaf)/count+1, maxRun)
	for i := 0; i < count && p.err == nil; i, separator = i+1, ',' {
		run := leaf.At(i)
		if at := len(dst); jsonpack.IsBinaryNumber(run[0]) && cap(dst)-at >= roomBytes {
			room := (*[roomBytes]byte)(dst[at : at+roomBytes])
			room[0] = separator
			dst = dst[:at+1+jsonpack.PutNumber((*[jsonpack.NumberRoom]byte)(room[1:]), run)]
			continue
		}
		prefetchPiece(p.arena, next, i, piece)
		dst = p.settle(p.value(append(dst, separator), run))
	}
	return p.settle(dst)
}
