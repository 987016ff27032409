package json

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/bits"
	"slices"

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
	start, namesAt := len(w.values), len(w.names)
	p := parser{w: w, text: text, depthLeft: w.limits().Depth}
	out, at := p.value(slices.Grow(w.values, len(text)), 0)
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
	w.values = out
	return w.detach(start), nil
}

// parser turns text into the packed form in one pass. Its methods append to out
// and return the offset at which to go on, which is negative after a fault.
type parser struct {
	w         *Workspace
	text      []byte
	depthLeft int
	oversize  int // Number of oversize containers so far.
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
	if at < len(p.text) && p.text[at] > ' ' {
		return p.text[at], at
	}
	return p.peekPastSpace(at)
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

func (p *parser) value(out []byte, at int) ([]byte, int) {
	c, at := p.peek(at)
	switch {
	case c == '"':
		return p.string(out, at+1)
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
			out, at = p.object(out, at+1)
		} else {
			out, at = p.array(out, at+1)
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

// appendShort appends a length byte and the text of the literal at text[at], if
// that is short, plain ASCII. Such a string and such a name are packed alike. It
// returns the offset after the closing quote, or 0 if it appended nothing.
func appendShort(out, text []byte, at int) ([]byte, int) {
	const reach = jsonpack.MaxShortString + 1
	start := len(out)
	if cap(out)-start <= reach {
		return out, 0
	}
	room := (*[reach + 1]byte)(out[start : start+reach+1])
	for n := 0; n < reach && at+n+8 <= len(text); n += 8 {
		word := binary.LittleEndian.Uint64(text[at+n:])
		binary.LittleEndian.PutUint64(room[n+1:], word)
		if found := jsonpack.SpecialBytes(word); found != 0 {
			if n += bits.TrailingZeros64(found) >> 3; text[at+n] != '"' {
				break
			}
			room[0] = byte(n)
			return out[:start+1+n], at + n + 1
		}
	}
	return out, 0
}

func (p *parser) string(out []byte, at int) ([]byte, int) {
	if out, end := appendShort(out, p.text, at); end != 0 {
		return out, end
	}
	start := len(out)
	out, end, err := jsonpack.AppendCanonical(jsonpack.OpenString(out), p.text, at)
	if err != nil {
		return out, p.fail(end, err.Error())
	}
	return jsonpack.CloseString(out, start), end
}

// name adds a member's name to the workspace's stack.
func (p *parser) name(at int) int {
	w, start := p.w, len(p.w.names)
	if names, end := appendShort(w.names, p.text, at); end != 0 {
		w.names = w.names[:len(names)]
		return end
	}
	const roomForShortNames = 256
	names, end, err := jsonpack.AppendCanonical(slices.Grow(w.names, roomForShortNames), p.text, at)
	if err != nil {
		return p.fail(end, err.Error())
	}
	var length [binary.MaxVarintLen64]byte
	w.names = slices.Insert(names, start, binary.AppendUvarint(length[:0], uint64(len(names)-start))...)
	return end
}

func (p *parser) array(out []byte, at int) ([]byte, int) {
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
		if out, at = p.value(out, at); at < 0 {
			return out, at
		}
		count++
		c, at = p.peek(at)
	}
	if jsonpack.CloseArray(out, start, count, p.oversize != oversize) {
		p.oversize++
	}
	return out, at + 1
}

func (p *parser) object(out []byte, at int) ([]byte, int) {
	start, namesAt, count, oversize := len(out), len(p.w.names), 0, p.oversize
	out = jsonpack.Open(out)
	c, at := p.peek(at)
	for c != '}' {
		if count > 0 {
			if c != ',' {
				return out, p.expected(at, "',' or '}'")
			}
			c, at = p.peek(at + 1)
		}
		if c != '"' {
			return out, p.expected(at, "a member name")
		}
		if at = p.name(at + 1); at < 0 {
			return out, at
		}
		if c, at = p.peek(at); c != ':' {
			return out, p.expected(at, "':'")
		}
		if out, at = p.value(out, at+1); at < 0 {
			return out, at
		}
		count++
		c, at = p.peek(at)
	}
	out = p.closeObject(out, start, p.w.names[namesAt:], count, p.oversize != oversize)
	p.w.names = p.w.names[:namesAt]
	return out, at + 1
}

func (p *parser) closeObject(out []byte, start int, names []byte, count int, oversizeChild bool) []byte {
	w := p.w
	// Names that have a shape are known to be distinct.
	if count > 0 && !oversizeChild && jsonpack.CanShape(count, len(out)-start) {
		if id, ok := w.shapes.Find(names); ok {
			jsonpack.CloseShaped(out, start, id)
			return out
		}
	}
	if w.repeats.any(names, count) {
		out, names, count = dropRepeats(out, start+jsonpack.HeaderSize, names)
	}
	out, oversize := w.closeObject(out, start, names, count, oversizeChild)
	if oversize {
		p.oversize++
	}
	return out
}
