package jsonpath

// nameBytes marks the ASCII bytes that a dotted name may hold.
var nameBytes = func() (set [256]bool) {
	for _, c := range "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-`~+#%$^/:" {
		set[c] = true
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
	at := 0
	switch {
	case len(text) == 0 || len(text) > maxPathLen:
		return steps, false
	case !IsLegacy(text) || len(text) == 1 && text[0] == '.':
		at = 1
	case nameBytes[text[0]]:
		at = nameEnd(text, 0)
		steps = append(steps, Step{Name: text[:at]})
	}
	for at < len(text) {
		var step Step
		switch start := at + 1; text[at] {
		case '.':
			if at = nameEnd(text, start); at == start {
				return steps, false
			}
			step.Name = text[start:at]
		case '[':
			if step, at = plainBracket(text, start); at >= len(text) || text[at] != ']' {
				return steps, false
			}
			at++
		default:
			return steps, false
		}
		steps = append(steps, step)
	}
	return steps, len(steps) <= maxSegments
}

func nameEnd(text []byte, at int) int {
	for at < len(text) && nameBytes[text[at]] {
		at++
	}
	return at
}

// plainBracket reads the name or index at text[at] and returns the offset after
// it, or len(text) if there is none.
func plainBracket(text []byte, at int) (Step, int) {
	if at == len(text) {
		return Step{}, at
	}
	if quote := text[at]; quote == '"' || quote == '\'' {
		for end := at + 1; end < len(text); end++ {
			c := text[end]
			if c == quote {
				return Step{Name: text[at+1 : end]}, end + 1
			}
			if c < ' ' || c > '~' || c == '"' || c == '\\' {
				break
			}
		}
		return Step{}, len(text)
	}
	sign := 1
	if text[at] == '-' {
		sign = -1
		at++
	}
	index, end := 0, at
	for ; end < len(text) && text[end]-'0' < 10; end++ {
		index = index*10 + int(text[end]-'0')
	}
	if end == at || end-at > maxIndexDigits {
		return Step{}, len(text)
	}
	return Step{Index: sign * index}, end
}
