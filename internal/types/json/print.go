package json

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/trellis-store/trellis/internal/jsonpack"
	"github.com/trellis-store/trellis/internal/jsonpath"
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
	separator, closer := byte('['), byte(']')
	if n.object != nil {
		separator, closer = '{', '}'
	}
	n.each(p.arena, 0, func(step jsonpath.Step, run []byte) bool {
		if cap(dst)-len(dst) < 2*maxRun {
			dst = grow(dst, 2*maxRun)
		}
		dst, separator = append(dst, separator), ','
		if step.Name != nil {
			dst = appendLabel(dst, step.Name)
		}
		if dst = p.value(dst, run); len(dst) >= p.spillAt {
			dst = p.spill(dst)
		}
		return p.err == nil
	})
	return append(dst, closer)
}

// Printer builds one JSON text from values and the caller's own containers.
// The zero Printer writes compact text without a limit.
type Printer struct {
	// Indent is written once for each level at the start of a line, Newline at
	// its end, and Space after a member's name.
	Indent, Newline, Space []byte
	// Limit, unless it is 0, is about the most that dst may come to hold.
	Limit int

	depth int
	empty bool // The innermost open container has no child yet.
	err   error
}

// Err returns ErrTextTooLong if the text was cut short at the limit.
func (p *Printer) Err() error { return p.err }

func (p *Printer) isCompact() bool { return len(p.Indent)|len(p.Newline)|len(p.Space) == 0 }

// fits reports whether n more bytes are within the limit.
func (p *Printer) fits(dst []byte, n int) bool {
	if p.Limit != 0 && len(dst)+n > p.Limit {
		p.err = ErrTextTooLong
	}
	return p.err == nil
}

func (p *Printer) newLine(dst []byte) []byte {
	if p.isCompact() || !p.fits(dst, len(p.Newline)+p.depth*len(p.Indent)) {
		return dst
	}
	dst = append(dst, p.Newline...)
	for range p.depth {
		dst = append(dst, p.Indent...)
	}
	return dst
}

// Open starts a container with its bracket.
func (p *Printer) Open(dst []byte, bracket byte) []byte {
	p.depth++
	p.empty = true
	return append(dst, bracket)
}

// Next starts a child of the open container. name is nil in an array.
func (p *Printer) Next(dst, name []byte) []byte {
	if !p.empty {
		dst = append(dst, ',')
	}
	p.empty = false
	if dst = p.newLine(dst); name != nil && p.fits(dst, len(name)+len(p.Space)) {
		dst = append(appendLabel(dst, name), p.Space...)
	}
	return dst
}

// Close ends the open container with its bracket.
func (p *Printer) Close(dst []byte, bracket byte) []byte {
	if p.depth--; !p.empty {
		dst = p.newLine(dst)
	}
	p.empty = false
	return append(dst, bracket)
}

// Array appends an array of values.
func (p *Printer) Array(dst []byte, values []Value) []byte {
	if len(values) == 1 && p.isCompact() {
		return append(p.Value(append(dst, '['), values[0]), ']')
	}
	dst = p.Open(dst, '[')
	for _, v := range values {
		if dst = p.Value(p.Next(dst, nil), v); p.err != nil {
			break
		}
	}
	return p.Close(dst, ']')
}

// Value appends a value.
func (p *Printer) Value(dst []byte, v Value) []byte {
	if !p.fits(dst, 0) {
		return dst
	}
	if p.isCompact() || !jsonpack.MayNest(v.packed[0]) {
		var complete bool
		if dst, complete = v.AppendUpTo(dst, cmp.Or(p.Limit, math.MaxInt)); !complete {
			p.err = ErrTextTooLong
		}
		return dst
	}
	brackets := "[]"
	if v.Kind() == Object {
		brackets = "{}"
	}
	dst = p.Open(dst, brackets[0])
	for step, child := range v.Children {
		if dst = p.Value(p.Next(dst, step.Name), child); p.err != nil {
			break
		}
	}
	return p.Close(dst, brackets[1])
}
