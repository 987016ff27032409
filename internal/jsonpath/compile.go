package jsonpath

import (
	"strconv"
	"unicode/utf8"

	"github.com/trellis-store/trellis/internal/jsonpack"
)

// Bounds on a path. They keep compiling quick and recursion shallow.
const (
	maxPathLen       = 1 << 20
	maxSegments      = 10_000
	maxNesting       = 128
	maxFilterNesting = 16
	// beyond lies outside every array, and is safe to add to a length.
	beyond = 1 << 53
)

// Compile parses a legacy path or a JSONPath. The result does not refer to
// text. An error is a *SyntaxError.
func Compile(text []byte) (*Path, error) {
	if len(text) > maxPathLen {
		return nil, &SyntaxError{maxPathLen, "longer than 1 MB"}
	}
	p := parser{text: text}
	path := &Path{text: string(text)}
	switch {
	case !IsLegacy(text) || string(text) == ".":
		p.at = 1
	case len(text) == 0:
		p.fail("expected a name")
	case text[0] != '.' && text[0] != '[':
		path.add(Segment{Selectors: p.dotted()})
	}
	p.segments(&path.Query)
	if p.skipBlanks(); p.at < len(text) {
		p.fail("expected . or [")
	}
	if p.err != nil {
		return nil, p.err
	}
	path.Terms = p.terms
	return path, nil
}

// parser is a recursive-descent parser. After a fault it stands at the end of
// the text, so every loop ends without checking for errors.
type parser struct {
	text        []byte
	at          int
	err         *SyntaxError
	nesting     int
	filters     int // Around the current one.
	terms       int
	segmentsLen int
	patternSize int
}

func (p *parser) fail(reason string) {
	if p.err == nil {
		p.err = &SyntaxError{p.at, reason}
	}
	p.at = len(p.text)
}

// peek returns the next byte, or 0 at the end.
func (p *parser) peek() byte {
	if p.at < len(p.text) {
		return p.text[p.at]
	}
	return 0
}

func (p *parser) skipBlanks() {
	for isBlank(p.peek()) {
		p.at++
	}
}

// accept consumes token, and blanks before it, if it comes next.
func (p *parser) accept(token string) bool {
	p.skipBlanks()
	if rest := p.text[p.at:]; len(rest) < len(token) || string(rest[:len(token)]) != token {
		return false
	}
	p.at += len(token)
	return true
}

func (p *parser) expect(token string) {
	if !p.accept(token) {
		p.fail("expected " + token)
	}
}

func (q *Query) add(segment Segment) {
	if s := segment.Selectors; q.IsPlain() && !segment.Descend && len(s) == 1 && s[0].Kind == SelectStep {
		q.Steps = append(q.Steps, s[0].Step)
	} else {
		q.Segments = append(q.Segments, segment)
	}
}

func (p *parser) segments(q *Query) {
	for {
		var segment Segment
		segment.Descend = p.accept("..")
		dot := segment.Descend || p.accept(".")
		switch {
		case p.accept("["):
			segment.Selectors = p.bracketed()
		case dot:
			segment.Selectors = p.dotted()
		default:
			return
		}
		if p.segmentsLen++; p.segmentsLen > maxSegments {
			p.fail("more than " + strconv.Itoa(maxSegments) + " segments")
		}
		q.add(segment)
	}
}

// dotted reads the name or wildcard after a dot.
func (p *parser) dotted() []Selector {
	if p.accept("*") {
		return []Selector{{Kind: SelectAll}}
	}
	start := p.at
	for nameBytes[p.peek()] || p.peek() >= utf8.RuneSelf {
		p.at++
	}
	name := append([]byte{}, p.text[start:p.at]...)
	if len(name) == 0 || !utf8.Valid(name) {
		p.at = start
		p.fail("expected a name")
	}
	return []Selector{{Step: Step{Name: name}}}
}

// bracketed reads the selectors after an opening bracket.
func (p *parser) bracketed() []Selector {
	selectors := []Selector{p.selector()}
	for p.accept(",") {
		selectors = append(selectors, p.selector())
	}
	p.expect("]")
	return selectors
}

func (p *parser) selector() Selector {
	switch {
	case p.accept("*"):
		return Selector{Kind: SelectAll}
	case p.accept("?"):
		if p.filters++; p.filters > maxFilterNesting {
			p.fail("filters nested more than " + strconv.Itoa(maxFilterNesting) + " deep")
		}
		defer func() { p.filters-- }()
		return Selector{Kind: SelectFilter, Filter: p.logical(p.expression())}
	case p.peek() == '"' || p.peek() == '\'':
		return Selector{Step: Step{Name: p.quoted()}}
	}
	start, hasStart := p.integer()
	if !p.accept(":") {
		if !hasStart {
			p.fail("expected a selector")
		}
		return Selector{Step: Step{Index: start}}
	}
	end, hasEnd := p.integer()
	stride := 1
	if p.accept(":") {
		if n, ok := p.integer(); ok {
			stride = n
		}
	}
	last := beyond
	if stride < 0 {
		last = -beyond
	}
	if !hasStart {
		start = -last
	}
	if !hasEnd {
		end = last
	}
	return Selector{Kind: SelectSlice, Slice: Slice{start, end, stride}}
}

// integer reads an integer if one comes next. Huge ones saturate.
func (p *parser) integer() (n int, ok bool) {
	negative := p.accept("-")
	for ; p.peek()-'0' < 10; p.at++ {
		n, ok = min(n*10+int(p.peek()-'0'), beyond), true
	}
	if !negative {
		return n, ok
	}
	if !ok {
		p.fail("expected a digit")
	}
	return -n, ok
}

// quoted reads a string in either kind of quotes and returns its canonical
// text, which is never nil.
func (p *parser) quoted() []byte {
	start, quote := p.at, p.peek()
	text := []byte{}
	for p.at++; p.at < len(p.text); {
		switch rest := p.text[p.at:]; {
		case rest[0] == quote:
			if p.at++; !utf8.Valid(text) {
				p.at = start
				p.fail(jsonpack.ErrUTF8.Error())
			}
			return text
		case rest[0] != '\\':
			text = jsonpack.AppendEscaped(text, rest[:1])
			p.at++
		case len(rest) > 1 && rest[1] == '\'':
			text = append(text, '\'')
			p.at += 2
		default:
			var err error
			if text, p.at, err = jsonpack.AppendEscape(text, p.text, p.at); err != nil {
				p.fail(err.Error())
			}
		}
	}
	p.fail(jsonpack.ErrUnterminated.Error())
	return text
}
