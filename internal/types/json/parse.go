package json

import (
	"bytes"
	"fmt"

	"github.com/trellis-store/trellis/internal/jsonpack"
)

// SyntaxError says where and why JSON text was refused.
type SyntaxError struct {
	Reason string
	// Line and Column count from 1, the latter in bytes.
	Offset, Line, Column int
}

func (e *SyntaxError) Error() string {
	return fmt.Sprintf("invalid JSON: %s at line %d column %d", e.Reason, e.Line, e.Column)
}

// Parse reads one JSON value, as RFC 8259 defines it, and returns it detached.
// Of members with the same name it keeps the first's place and the last's value.
func (w *Workspace) Parse(text []byte) (Value, error) {
	if w.parser == nil {
		w.parser = &parser{w: w}
	}
	w.reserve(len(text) + len(window{}))
	w.parsed, w.parsedShapes = nil, w.parsedShapes[:0]
	p, start, namesAt := w.parser, len(w.values), len(w.names)
	p.text, p.depthLeft, p.dropped = text, w.limits().Depth, false
	i, o := p.value(p.load(0), p.resume(w.values), 0)
	if i != failed && p.offset(i) < len(text) {
		if i = p.skipSpace(i); p.offset(i) < len(text) {
			i = p.fail(p.offset(i), "trailing characters")
		}
	}
	p.text, w.values = nil, p.packed(o)
	switch {
	case i == failed:
		w.values, w.names = w.values[:start], w.names[:namesAt]
		return Value{}, p.fault.in(text)
	case uint64(len(w.values)-start) > jsonpack.MaxSize:
		w.values = w.values[:start]
		return Value{}, ErrTooLarge
	case !p.dropped:
		w.parsed = &w.values[start]
	}
	return w.detach(start), nil
}

// A parser turns text into the packed form in one pass. It copies the text into one
// window, a piece at a time, and slides another over the workspace's values. Its
// methods take an offset i in the first and o in the second, and return the next.
//
// A piece ends in a byte that fits nowhere, so a token that is cut off looks unusual,
// and unusual tokens are read from the text itself.
type parser struct {
	in  window
	out *window
	// inBase and outBase are where the windows start, and inLen is the piece's length.
	inBase, inLen, outBase int

	w         *Workspace
	text      []byte
	depthLeft int
	oversize  int  // Number of oversize containers so far.
	dropped   bool // Some member gave way to a later one of its name.
	fault     fault
}

const (
	pieceBytes = 8 << 10
	// The bytes that follow a piece in its window.
	endOfPiece, endOfText = 0, 1
	// slideAt leaves the output window room for any value that a piece can hold.
	slideAt = 32 << 10
	// failed is the value of i after a fault.
	failed = 1<<16 - 1
)

// load starts a piece at an offset of the text, and returns i for that offset.
func (p *parser) load(at int) uint16 {
	p.inBase, p.inLen = at, copy(p.in[:pieceBytes], p.text[at:])
	if p.in[uint16(p.inLen)] = endOfPiece; at+p.inLen == len(p.text) {
		p.in[uint16(p.inLen)] = endOfText
	}
	return 0
}

// offset returns where i is in the text, and seek does the opposite.
func (p *parser) offset(i uint16) int { return p.inBase + int(i) }

func (p *parser) seek(at int) uint16 {
	if at-p.inBase < p.inLen {
		return uint16(at - p.inBase)
	}
	return p.load(at)
}

// packed returns the values up to o, and resume takes them back and returns o for their end.
func (p *parser) packed(o uint16) []byte { return p.w.values[:p.outBase+int(o)] }

func (p *parser) resume(values []byte) uint16 {
	if cap(values)-len(values) < len(window{}) {
		values = grow(values, len(window{}))
	}
	p.w.values, p.outBase, p.out = values, len(values), (*window)(values[len(values):cap(values)])
	return 0
}

type fault struct {
	reason string
	offset int
}

func (f fault) in(text []byte) error {
	before := text[:f.offset]
	return &SyntaxError{
		Reason: f.reason,
		Offset: f.offset,
		Line:   1 + bytes.Count(before, []byte{'\n'}),
		Column: f.offset - bytes.LastIndexByte(before, '\n'),
	}
}

func (p *parser) fail(at int, reason string) uint16 {
	p.fault = fault{reason, at}
	return failed
}

func (p *parser) expected(i uint16, what string) uint16 {
	switch at := p.offset(i); {
	case at >= len(p.text):
		return p.fail(at, "text ends before "+what)
	case at == 0 && (bytes.HasPrefix(p.text, []byte("\ufeff")) || p.text[0] >= 0xfe):
		return p.fail(at, "byte order mark (send UTF-8 without one)")
	default:
		return p.fail(at, "expected "+what)
	}
}
