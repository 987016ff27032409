package jsonpath

import "slices"

// nameBytes marks the ASCII bytes that a dotted name may hold.
var nameBytes = func() (set [256]bool) {
	for _, c := range "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-`~+#%$^/:" {
		set[c] = true
	}
	return set
}()

// quotedBytes marks the ASCII bytes that stand for themselves in either kind of quotes.
var quotedBytes = func() (set [256]bool) {
	for c := ' '; c <= '~'; c++ {
		set[c] = c != '"' && c != '\'' && c != '\\'
	}
	return set
}()

func isBlank(c byte) bool { return c == ' ' || c == '\t' || c == '\n' || c == '\r' }

// maxIndexDigits keeps an index within RFC 9535's range of 2^53.
const maxIndexDigits = 15

// ParsePlain appends the steps of text if it is a plain path in ASCII, without
// blanks or escapes. The names are views of text. Any other path, valid or
// not, gives false and is left to Compile.
func ParsePlain(steps []Step, text []byte) ([]Step, bool) {
	for {
		n := fillPlain(steps[len(steps):cap(steps)], text)
		if n != noRoom {
			return steps[:len(steps)+max(n, 0)], n != notPlain
		}
		steps = slices.Grow(steps, 2*(cap(steps)-len(steps))+8)
	}
}

const notPlain, noRoom = -1, -2

// fillPlain returns the number of steps, notPlain or noRoom. It makes no calls, which
// keeps its state in registers.
func fillPlain(steps []Step, text []byte) (n int) {
	size := uint(len(text))
	if size-1 >= maxPathLen {
		return notPlain
	}
	text = text[:size:size]
	// A legacy path may leave out its first dot.
	at, opener := uint(1), text[0]
	switch {
	case size == 1 && (opener == '$' || opener == '.'):
		return 0
	case !IsLegacy(text):
		at, opener = 2, text[1]
	case nameBytes[opener]:
		at, opener = 0, '.'
	}
	for ; n < len(steps); n++ {
		start := at
		switch {
		case opener == '.':
			for at < size && nameBytes[text[at]] {
				at++
			}
			if at <= start {
				return notPlain
			}
			steps[n] = Step{Name: text[start:at]}
		case opener != '[' || at >= size:
			return notPlain
		case text[at] == '"' || text[at] == '\'':
			for at++; at < size && quotedBytes[text[at]]; {
				at++
			}
			if at+1 >= size || text[at] != text[start] || text[at+1] != ']' {
				return notPlain
			}
			steps[n], at = Step{Name: text[start+1 : at]}, at+2
		default:
			index, sign := 0, 1
			if text[at] == '-' {
				start, sign = at+1, -1
			}
			for at = start; at < size && text[at]-'0' < 10; at++ {
				index = index*10 + int(text[at]-'0')
			}
			if at-start-1 >= maxIndexDigits || at >= size || text[at] != ']' {
				return notPlain
			}
			steps[n], at = Step{Index: sign * index}, at+1
		}
		if n >= maxSegments {
			return notPlain
		}
		if at >= size {
			return n + 1
		}
		at, opener = at+1, text[at]
	}
	return noRoom
}
