// Package glob matches the patterns of KEYS, SCAN, PSUBSCRIBE and ACL rules.
package glob

// Match reports whether text matches pattern, byte by byte: * is any run, ? any
// one byte, [abc], [a-c] and [^a] are classes, and a backslash quotes. It takes
// at most len(pattern) times len(text) steps.
func Match[P, T string | []byte](pattern P, text T) bool {
	p, t := 0, 0
	// Only the last star ever needs to take more: it can make up for any before it.
	afterStar, starText := -1, 0
	for t < len(text) {
		if p < len(pattern) {
			if pattern[p] == '*' {
				if p++; p == len(pattern) {
					return true
				}
				afterStar, starText = p, t
				continue
			}
			next, ok := p+1, pattern[p] == text[t]
			if c := pattern[p]; c == '?' || c == '[' || c == '\\' {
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
func matchSpecial[P string | []byte](pattern P, p int, c byte) (next int, ok bool) {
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
