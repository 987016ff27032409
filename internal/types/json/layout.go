package json

import (
	"cmp"
	"math"
	"slices"

	"github.com/trellis-store/trellis/internal/jsonpack"
)

// Printer builds one JSON text from values and the caller's own containers.
// The zero Printer writes compact text without a limit.
type Printer struct {
	// Indent is written once for each level at the start of a line, Newline at
	// its end, and Space after a member's name.
	Indent, Newline, Space []byte
	// Limit, unless it is 0, is about the most that dst may come to hold.
	Limit int

	line    [32]byte
	lineLen int
	depth   int
	empty   bool // The innermost open container has no child yet.
	err     error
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
	// The start of a line is mostly a prefix of that of a deeper one.
	if p.lineLen == 0 {
		p.lineLen = copy(p.line[:], p.Newline)
		for len(p.Indent) > 0 && p.lineLen < len(p.line) {
			p.lineLen += copy(p.line[p.lineLen:], p.Indent)
		}
	}
	if n := len(p.Newline) + p.depth*len(p.Indent); n <= len(p.line) {
		at := len(dst)
		dst = slices.Grow(dst, len(p.line))
		*(*[len(p.line)]byte)(dst[at:cap(dst)]) = p.line
		return dst[:at+n]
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

func appendLabel(dst, name []byte) []byte { return append(append(append(dst, '"'), name...), '"', ':') }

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
	if len(values) > 0 && p.isCompact() {
		limit, separator := cmp.Or(p.Limit, math.MaxInt), byte('[')
		for i := 0; i < len(values) && p.fits(dst, 0); i, separator = i+1, ',' {
			var complete bool
			if dst, complete = values[i].AppendUpTo(append(dst, separator), limit); !complete {
				p.err = ErrTextTooLong
			}
		}
		return append(dst, ']')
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
	if v.isNode() {
		for step, child := range v.Children {
			if dst = p.Value(p.Next(dst, step.Name), child); p.err != nil {
				break
			}
		}
	} else {
		dst = p.packedChildren(dst, v)
	}
	return p.Close(dst, brackets[1])
}

func (p *Printer) packedChildren(dst []byte, v Value) []byte {
	for values, names := v.source.split(v.packed); len(values) > 0 && p.err == nil; values = values[jsonpack.Size(values):] {
		var name []byte
		if len(names) > 0 {
			name, names = jsonpack.NextName(names)
		}
		if dst = p.Next(dst, name); jsonpack.MayNest(values[0]) {
			dst = p.Value(dst, v.source.resolve(values))
		} else {
			dst = appendScalar(dst, values)
		}
	}
	return dst
}
