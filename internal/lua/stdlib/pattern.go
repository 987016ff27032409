package stdlib

import (
	"strings"

	"github.com/trellis-store/trellis/internal/lua"
)

const (
	patternSpecials = "^$*+?.([%-"
	maxCaptures     = 32
	maxMatchDepth   = 5000
	noMatch         = -1

	// The ends of captures that hold no text.
	captureOpen     = -1
	capturePosition = -2
)

// matcher matches Lua patterns by backtracking. That can take exponential time, so it burns
// fuel as it goes and can be killed.
type matcher struct {
	thread        *lua.Thread
	text, pattern string
	anchored      bool

	start, end int // The last match.
	captured   int
	captures   [maxCaptures]struct{ start, end int }
	depth      int
}

func newMatcher(t *lua.Thread, text, pattern string) matcher {
	pattern, anchored := strings.CutPrefix(pattern, "^")
	return matcher{thread: t, text: text, pattern: pattern, anchored: anchored}
}

// search finds the first match that starts at or after the offset from.
func (m *matcher) search(from int) bool {
	for m.start = from; m.start <= len(m.text); m.start++ {
		m.captured = 0
		if m.end = m.match(m.start, 0); m.end != noMatch {
			return true
		}
		if m.anchored {
			break
		}
	}
	return false
}

// capture returns capture i of the last match. A pattern without any captures the whole match.
func (m *matcher) capture(i int) lua.Value {
	t := m.thread
	if i >= m.captured {
		if i > 0 {
			t.Failf("invalid capture index")
		}
		return t.Substring(m.text, m.text[m.start:m.end])
	}
	c := m.captures[i]
	switch c.end {
	case captureOpen:
		t.Failf("unfinished capture")
	case capturePosition:
		return lua.Int(c.start + 1)
	}
	return t.Substring(m.text, m.text[c.start:c.end])
}

// pushCaptures pushes the captures of the last match and returns the mark below them.
func (m *matcher) pushCaptures() int {
	mark := m.thread.Top()
	for i := range max(m.captured, 1) {
		m.thread.Push(m.capture(i))
	}
	return mark
}

// match matches pattern[p:] at text[at:] and returns where the match ends, or noMatch.
func (m *matcher) match(at, p int) int {
	if m.depth++; m.depth > maxMatchDepth {
		m.thread.Failf("pattern too complex")
	}
	end := m.matchItems(at, p)
	m.depth--
	return end
}

func (m *matcher) matchItems(at, p int) int {
	for p < len(m.pattern) && at != noMatch {
		m.thread.Burn(1)
		switch c, next := m.pattern[p], m.patternByte(p+1); {
		case c == '(' && next == ')':
			return m.openCapture(at, p+2, capturePosition)
		case c == '(':
			return m.openCapture(at, p+1, captureOpen)
		case c == ')':
			return m.closeCapture(at, p+1)
		case c == '$' && p+1 == len(m.pattern):
			if at < len(m.text) {
				return noMatch
			}
			return at
		case c == '%' && next == 'b':
			at, p = m.matchBalanced(at, p+2), p+4
		case c == '%' && next == 'f':
			at, p = m.matchFrontier(at, p+2)
		case c == '%' && isDigit(next):
			at, p = m.matchCapture(at, int(next)-'1'), p+2
		default:
			at, p = m.matchClass(at, p)
		}
	}
	return at
}

// patternByte returns byte p of the pattern, or 0 past its end.
func (m *matcher) patternByte(p int) byte {
	if p < len(m.pattern) {
		return m.pattern[p]
	}
	return 0
}

// matchClass matches a single-byte class and its quantifier. It returns where the text and the
// pattern go on, which is the end of the pattern if it had to match the rest too.
func (m *matcher) matchClass(at, p int) (nextAt, nextP int) {
	class := m.classAt(p)
	p += len(class)
	switch quantifier := m.patternByte(p); quantifier {
	case '?':
		if m.accepts(class, at) {
			if end := m.match(at+1, p+1); end != noMatch {
				return end, len(m.pattern)
			}
		}
		return at, p + 1
	case '*':
		return m.matchLongest(class, at, at, p+1), len(m.pattern)
	case '+':
		return m.matchLongest(class, at, at+1, p+1), len(m.pattern)
	case '-':
		for ; ; at++ {
			if end := m.match(at, p+1); end != noMatch || !m.accepts(class, at) {
				return end, len(m.pattern)
			}
		}
	}
	if !m.accepts(class, at) {
		return noMatch, p
	}
	return at + 1, p
}

// matchLongest takes all it can of class from at, then gives back, as far as the offset
// least, until pattern[p:] matches.
func (m *matcher) matchLongest(class string, at, least, p int) int {
	for ; m.accepts(class, at); at++ {
		m.thread.Burn(1)
	}
	for ; at >= least; at-- {
		if end := m.match(at, p); end != noMatch {
			return end
		}
	}
	return noMatch
}

func (m *matcher) openCapture(at, p, kind int) int {
	if m.captured == maxCaptures {
		m.thread.Failf("too many captures")
	}
	m.captures[m.captured].start, m.captures[m.captured].end = at, kind
	m.captured++
	end := m.match(at, p)
	if end == noMatch {
		m.captured--
	}
	return end
}

func (m *matcher) closeCapture(at, p int) int {
	for i := m.captured - 1; i >= 0; i-- {
		if c := &m.captures[i]; c.end == captureOpen {
			c.end = at
			end := m.match(at, p)
			if end == noMatch {
				c.end = captureOpen
			}
			return end
		}
	}
	m.thread.Failf("invalid pattern capture")
	return noMatch
}

// matchCapture matches the text of an earlier capture.
func (m *matcher) matchCapture(at, i int) int {
	if i < 0 || i >= m.captured || m.captures[i].end == captureOpen {
		m.thread.Failf("invalid capture index")
	}
	c := m.captures[i]
	if c.end == capturePosition || !strings.HasPrefix(m.text[at:], m.text[c.start:c.end]) {
		return noMatch
	}
	return at + c.end - c.start
}

func (m *matcher) matchBalanced(at, p int) int {
	if p+1 >= len(m.pattern) {
		m.thread.Failf("unbalanced pattern")
	}
	if at == len(m.text) || m.text[at] != m.pattern[p] {
		return noMatch
	}
	for open := 1; at+1 < len(m.text); at++ {
		m.thread.Burn(1)
		switch m.text[at+1] {
		case m.pattern[p+1]:
			if open--; open == 0 {
				return at + 2
			}
		case m.pattern[p]:
			open++
		}
	}
	return noMatch
}

func (m *matcher) matchFrontier(at, p int) (nextAt, nextP int) {
	if m.patternByte(p) != '[' {
		m.thread.Failf("missing '[' after '%%f' in pattern")
	}
	set := m.classAt(p)
	var before, after byte
	if at > 0 {
		before = m.text[at-1]
	}
	if at < len(m.text) {
		after = m.text[at]
	}
	if inSet(set, before) || !inSet(set, after) {
		at = noMatch
	}
	return at, p + len(set)
}

// classAt returns the single-byte class that starts at pattern[p]: a byte, %x or [set].
func (m *matcher) classAt(p int) string {
	end := p + 1
	switch m.pattern[p] {
	case '%':
		if end++; end > len(m.pattern) {
			m.thread.Failf("malformed pattern (ends with '%%')")
		}
	case '[':
		if m.patternByte(end) == '^' {
			end++
		}
		for first := end; end == first || m.patternByte(end) != ']'; end++ {
			if end >= len(m.pattern) {
				m.thread.Failf("malformed pattern (missing ']')")
			}
			if m.pattern[end] == '%' {
				end++
			}
		}
		end++
		m.thread.Burn((end - p) / 16)
	}
	return m.pattern[p:end]
}

// accepts reports whether there is a byte at text[at] and it belongs to class.
func (m *matcher) accepts(class string, at int) bool {
	if at >= len(m.text) {
		return false
	}
	switch c := m.text[at]; class[0] {
	case '.':
		return true
	case '%':
		return inNamedClass(class[1], c)
	case '[':
		m.thread.Burn(len(class) / 16)
		return inSet(class, c)
	default:
		return class[0] == c
	}
}

// inSet reports whether c belongs to a set, given with its brackets.
func inSet(set string, c byte) bool {
	set, negated := strings.CutPrefix(set[1:len(set)-1], "^")
	for set != "" {
		var found bool
		switch {
		case set[0] == '%' && len(set) > 1:
			found, set = inNamedClass(set[1], c), set[2:]
		case len(set) > 2 && set[1] == '-':
			found, set = set[0] <= c && c <= set[2], set[3:]
		default:
			found, set = set[0] == c, set[1:]
		}
		if found {
			return !negated
		}
	}
	return negated
}

func isDigit(c byte) bool { return c-'0' < 10 }

func isLetter(c byte) bool { return (c|0x20)-'a' < 26 }

func isHexDigit(c byte) bool { return isDigit(c) || (c|0x20)-'a' < 6 }

// inNamedClass reports whether c belongs to %name. An upper-case name is the complement.
func inNamedClass(name, c byte) bool {
	var found bool
	switch name {
	case 'a', 'A':
		found = isLetter(c)
	case 'c', 'C':
		found = c < ' ' || c == 0x7f
	case 'd', 'D':
		found = isDigit(c)
	case 'l', 'L':
		found = c-'a' < 26
	case 'p', 'P':
		found = c > ' ' && c < 0x7f && !isLetter(c) && !isDigit(c)
	case 's', 'S':
		found = c == ' ' || c-'\t' < 5
	case 'u', 'U':
		found = c-'A' < 26
	case 'w', 'W':
		found = isLetter(c) || isDigit(c)
	case 'x', 'X':
		found = isHexDigit(c)
	case 'z', 'Z':
		found = c == 0
	default:
		return name == c
	}
	return found == (name >= 'a')
}
