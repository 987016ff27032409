package json

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/bits"
	"slices"

	"github.com/trellis-store/trellis/internal/jsonpack"
	"github.com/trellis-store/trellis/internal/types/json/shape"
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
	const roomForShortStrings = 128
	w.reserve(len(text) + roomForShortStrings)
	w.parsed, w.parsedShapes = nil, w.parsedShapes[:0]
	start, namesAt := len(w.values), len(w.names)
	p := parser{w: w, text: text, depthLeft: w.limits().Depth}
	out, at := p.value(w.values, 0, 0)
	if at >= 0 {
		if at = p.skipSpace(at); at < len(text) {
			p.fail(at, "trailing characters")
		}
	}
	if p.reason != "" {
		w.names = w.names[:namesAt]
		return Value{}, p.error()
	}
	if uint64(len(out)-start) > jsonpack.MaxSize {
		return Value{}, ErrTooLarge
	}
	if w.values = out; !p.dropped {
		w.parsed = &out[start]
	}
	return w.detach(start), nil
}

// parser turns text into the packed form in one pass. Its methods append to out
// and return the offset at which to go on, which is negative after a fault.
type parser struct {
	w         *Workspace
	text      []byte
	depthLeft int
	oversize  int  // Number of oversize containers so far.
	dropped   bool // Some member gave way to a later one of its name.
	reason    string
	faultAt   int
}

func (p *parser) fail(at int, reason string) int {
	p.faultAt, p.reason = at, reason
	return -1
}

func (p *parser) expected(at int, what string) int {
	switch {
	case at >= len(p.text):
		return p.fail(at, "text ends before "+what)
	case at == 0 && (bytes.HasPrefix(p.text, []byte("\ufeff")) || p.text[0] >= 0xfe):
		return p.fail(at, "byte order mark (send UTF-8 without one)")
	}
	return p.fail(at, "expected "+what)
}

func (p *parser) error() error {
	before := p.text[:p.faultAt]
	return &SyntaxError{
		Reason: p.reason,
		Offset: p.faultAt,
		Line:   1 + bytes.Count(before, []byte{'\n'}),
		Column: p.faultAt - bytes.LastIndexByte(before, '\n'),
	}
}

// peek returns the first byte from at on that is not white space, and its offset.
// At the end of the text the byte is 0.
func (p *parser) peek(at int) (byte, int) {
	if c := byteAt(p.text, at); c > ' ' {
		return c, at
	}
	return p.peekPastSpace(at)
}

// byteAt lets the loops below test for the usual byte before they call peek.
func byteAt(text []byte, at int) byte {
	if uint(at) < uint(len(text)) {
		return text[at]
	}
	return 0
}

func (p *parser) peekPastSpace(at int) (byte, int) {
	if at = p.skipSpace(at); at < len(p.text) {
		return p.text[at], at
	}
	return 0, at
}

func (p *parser) skipSpace(at int) int {
	const eightSpaces = 0x2020202020202020
	text := p.text
	for at < len(text) {
		switch text[at] {
		case ' ', '\t', '\r':
			at++
		case '\n':
			if at++; at+8 <= len(text) {
				at += bits.TrailingZeros64(binary.LittleEndian.Uint64(text[at:])^eightSpaces) >> 3
			}
		default:
			return at
		}
	}
	return at
}

// value reads any value. Its context is a hash of where it stands in the text.
func (p *parser) value(out []byte, at int, context uint8) ([]byte, int) {
	c := byteAt(p.text, at)
	if c <= ' ' {
		c, at = p.peekPastSpace(at)
	}
	switch {
	case c == '"':
		at++
		room := append(out, 0)
		n := copyPlain(room[len(room):cap(room)], p.text[at:])
		if n <= jsonpack.MaxShortString && byteAt(p.text, at+n) == '"' {
			room[len(out)] = byte(n)
			return room[:len(room)+n], at + n + 1
		}
		return p.string(out, at, n)
	case c-'0' < 10 || c == '-':
		out, end, err := jsonpack.ParseNumber(out, p.text, at)
		if err != nil {
			return out, p.fail(end, err.Error())
		}
		return out, end
	case c == '{' || c == '[':
		if p.depthLeft--; p.depthLeft < 0 {
			return out, p.fail(at, fmt.Sprintf("nested more than %d deep (json-max-depth)", p.w.limits().Depth))
		}
		if c == '{' {
			out, at = p.object(out, at+1, context)
		} else {
			out, at = p.array(out, at+1, context)
		}
		p.depthLeft++
		return out, at
	case p.hasWord(at, "true"):
		return append(out, jsonpack.TagTrue), at + len("true")
	case p.hasWord(at, "false"):
		return append(out, jsonpack.TagFalse), at + len("false")
	case p.hasWord(at, "null"):
		return append(out, jsonpack.TagNull), at + len("null")
	}
	return out, p.expected(at, "a value")
}

func (p *parser) hasWord(at int, word string) bool {
	return len(p.text)-at >= len(word) && string(p.text[at:at+len(word)]) == word
}

// copyPlain copies text to dst for as long as it is plain ASCII, a word at a time,
// and returns how much that is. It may stop short near the end of either.
func copyPlain(dst, text []byte) int {
	n := 0
	for limit := min(len(dst), len(text)) - 8; n <= limit; n += 8 {
		word := binary.LittleEndian.Uint64(text[n : n+8])
		binary.LittleEndian.PutUint64(dst[n:n+8], word)
		if found := jsonpack.SpecialBytes(word); found != 0 {
			return n + bits.TrailingZeros64(found)>>3
		}
	}
	return n
}

// string reads any string, of which the first n bytes are known to be plain.
func (p *parser) string(out []byte, at, n int) ([]byte, int) {
	start := len(out)
	out, end, err := jsonpack.AppendCanonical(append(jsonpack.OpenString(out), p.text[at:at+n]...), p.text, at+n)
	if err != nil {
		return out, p.fail(end, err.Error())
	}
	return jsonpack.CloseString(out, start), end
}

// name adds a member's name to the workspace's stack.
func (p *parser) name(at int) int {
	w, start := p.w, len(p.w.names)
	const roomForShortNames = 256
	if cap(w.names)-start < roomForShortNames {
		w.names = grow(w.names, roomForShortNames)
	}
	room := w.names[start : start+0x80] // A longer name's length takes more than a byte.
	if n := copyPlain(room[1:], p.text[at:]); byteAt(p.text, at+n) == '"' {
		room[0], w.names = byte(n), w.names[:start+1+n]
		return at + n + 1
	}
	names, end, err := jsonpack.AppendCanonical(w.names, p.text, at)
	if err != nil {
		return p.fail(end, err.Error())
	}
	var length [binary.MaxVarintLen64]byte
	w.names = slices.Insert(names, start, binary.AppendUvarint(length[:0], uint64(len(names)-start))...)
	return end
}

// contextStep spreads the contexts of nested values.
const contextStep = 37

func (p *parser) array(out []byte, at int, context uint8) ([]byte, int) {
	start, count, oversize := len(out), 0, p.oversize
	out = jsonpack.Open(out)
	c, at := p.peek(at)
	for c != ']' {
		if count > 0 {
			if c != ',' {
				return out, p.expected(at, "',' or ']'")
			}
			at++
		}
		if out, at = p.value(out, at, context*contextStep+contextStep/2); at < 0 {
			return out, at
		}
		count++
		if c = byteAt(p.text, at); c <= ' ' {
			c, at = p.peekPastSpace(at)
		}
	}
	if jsonpack.CloseArray(out, start, count, p.oversize != oversize) {
		p.oversize++
	}
	return out, at + 1
}

// object guesses that it has the same shape as the last one in its context. While
// the text bears that out, names need no scanning, copying or hashing.
func (p *parser) object(out []byte, at int, context uint8) ([]byte, int) {
	w := p.w
	start, namesAt, count, oversize := len(out), len(w.names), 0, p.oversize
	out = jsonpack.Open(out)
	guess, matched := w.guesses[context], 0 // Bytes of the guess's labels.
	if guess != nil && !w.shapes.Valid(guess) {
		guess = nil
	}
	c, at := p.peek(at)
	for c != '}' {
		if count > 0 {
			if c != ',' {
				return out, p.expected(at, "',' or '}'")
			}
			if at++; byteAt(p.text, at) <= ' ' {
				at = p.skipSpace(at)
			}
		}
		if guess != nil {
			if n := matchLabel(p.text[at:], guess.Labels[matched:]); n != 0 {
				at, matched = at+n, matched+1+n
			} else {
				w.names, guess = appendGuessed(w.names, guess, matched, count), nil
			}
		}
		if guess == nil {
			if at = p.label(at); at < 0 {
				return out, at
			}
		}
		count++
		if out, at = p.value(out, at, context*contextStep+uint8(count)); at < 0 {
			return out, at
		}
		if c = byteAt(p.text, at); c <= ' ' {
			c, at = p.peekPastSpace(at)
		}
	}
	canShape := p.oversize == oversize && jsonpack.CanShape(count, len(out)-start)
	if guess != nil && (matched < len(guess.Labels) || !canShape) {
		w.names, guess = appendGuessed(w.names, guess, matched, count), nil
	}
	if guess == nil && canShape && count > 0 {
		guess = w.shapes.Find(w.names[namesAt:])
		w.guesses[context] = guess
	}
	if guess != nil {
		jsonpack.CloseShaped(out, start, guess.ID)
	} else {
		out = p.closeUnknownObject(out, start, w.names[namesAt:], count, p.oversize != oversize)
	}
	if out[start] == jsonpack.TagShapedObject {
		w.parsedShapes = append(w.parsedShapes, jsonpack.ShapeOf(out[start:]))
	}
	w.names = w.names[:namesAt]
	return out, at + 1
}

// matchLabel returns the length of the first label if text starts with it, or 0.
func matchLabel(text, labels []byte) int {
	if len(labels) == 0 {
		return 0
	}
	padded := (*[17]byte)(labels[:17])
	n := int(padded[0])
	if n > 16 || len(text) < 16 {
		if bytes.HasPrefix(text, labels[1:1+n]) {
			return n
		}
		return 0
	}
	differences := binary.LittleEndian.Uint64(text) ^ binary.LittleEndian.Uint64(padded[1:])
	if n > 8 && differences == 0 {
		differences = binary.LittleEndian.Uint64(text[8:]) ^ binary.LittleEndian.Uint64(padded[9:])
	} else if n > 8 {
		return 0
	}
	if differences<<(-8*n&63) != 0 {
		return 0
	}
	return n
}

// appendGuessed appends the count names that the matched labels of a guess stand for.
func appendGuessed(names []byte, guess *shape.Shape, matched, count int) []byte {
	return append(names, guess.Names[:matched-count*len(`"":`)]...)
}

// label reads a member's name and its colon.
func (p *parser) label(at int) int {
	if byteAt(p.text, at) != '"' {
		return p.expected(at, "a member name")
	}
	if at = p.name(at + 1); at < 0 {
		return at
	}
	c, at := p.peek(at)
	if c != ':' {
		return p.expected(at, "':'")
	}
	return at + 1
}

// closeUnknownObject completes an object whose names have no shape, and so are
// not known to be distinct.
func (p *parser) closeUnknownObject(out []byte, start int, names []byte, count int, oversizeChild bool) []byte {
	if p.w.repeats.any(names, count) {
		out, names, count = dropRepeats(out, start+jsonpack.HeaderSize, names)
		p.dropped = true
	}
	out, oversize := p.w.closeObject(out, start, names, count, oversizeChild)
	if oversize {
		p.oversize++
	}
	return out
}
