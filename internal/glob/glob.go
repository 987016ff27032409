// Package glob matches the patterns of KEYS, SCAN, PSUBSCRIBE and ACL rules.
package glob

import (
	"strings"

	"github.com/trellis-store/trellis/internal/mem"
)

// Match reports whether text matches pattern, byte by byte: * is any run, ? any
// one byte, [abc], [a-c] and [^a] are classes, and a backslash quotes. It takes
// linear time, but up to len(pattern) times len(text) steps if a ?, class or
// backslash follows a star.
func Match[P, T string | []byte](pattern P, text T) bool { return match(view(pattern), view(text)) }

func view[T string | []byte](text T) string {
	if b, ok := any(text).([]byte); ok {
		return mem.ViewString(b)
	}
	return string(text)
}

func isSpecial(c byte) bool { return c == '?' || c == '[' || c == '\\' }

func match(pattern, text string) bool {
	p, t := 0, 0
	// Only the last star ever needs to take more: it can make up for any before it.
	afterStar, starText := -1, 0
	for t < len(text) {
		if p < len(pattern) {
			if pattern[p] == '*' {
				p++
				end := p
				for end < len(pattern) && end-p <= len(text) && pattern[end] != '*' && !isSpecial(pattern[end]) {
					end++
				}
				switch literal := pattern[p:end]; {
				case end == len(pattern):
					return strings.HasSuffix(text[t:], literal)
				case pattern[end] == '*':
					at := strings.Index(text[t:], literal)
					if at < 0 {
						return false
					}
					p, t = end, t+at+len(literal)
				case len(literal) > len(text)-t:
					return false
				default:
					afterStar, starText = p, t
				}
				continue
			}
			next, ok := p+1, pattern[p] == text[t]
			if isSpecial(pattern[p]) {
				next, ok = matchSpecial(pattern, p, text[t])
			}
			if ok {
				p, t = next, t+1
				continue
			}
		}
		if afterStar < 0 {
			return false
		}
		starText++
		p, t = afterStar, starText
	}
	for p < len(pattern) && pattern[p] == '*' {
		p++
	}
	return p == len(pattern)
}

// matchSpecial matches c against the ?, class or quoted byte at pattern[p].
func matchSpecial(pattern string, p int, c byte) (next int, ok bool) {
	switch pattern[p] {
	case '?':
		return p + 1, true
	case '\\':
		p = min(p+1, len(pattern)-1)
		return p + 1, pattern[p] == c
	}
	p++
	negated := p < len(pattern) && pattern[p] == '^'
	if negated {
		p++
	}
	for ; p < len(pattern) && pattern[p] != ']'; p++ {
		low, high := pattern[p], pattern[p]
		if low == '\\' && p+1 < len(pattern) {
			p++
			low, high = pattern[p], pattern[p]
		} else if p+2 < len(pattern) && pattern[p+1] == '-' {
			p += 2
			low, high = min(low, pattern[p]), max(low, pattern[p])
		}
		ok = ok || low <= c && c <= high
	}
	return min(p+1, len(pattern)), ok != negated
}

// Prefix returns the bytes with which every match of pattern starts.
func Prefix(pattern []byte) []byte {
	if i := strings.IndexAny(view(pattern), `*?[\`); i >= 0 {
		return pattern[:i]
	}
	return pattern
}
