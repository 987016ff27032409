package stdlib

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/trellis-store/trellis/internal/lua"
)

// jsonDecoder reads JSON as Lua CJSON does, which is more lenient than the standard about
// numbers and control characters. Strings without escapes share the memory of the text.
type jsonDecoder struct {
	*jsonModule
	thread *lua.Thread
	text   string
	at     int
}

func (j *jsonModule) decode(t *lua.Thread, args lua.Args) lua.Value {
	checkOneArg(t, args)
	d := jsonDecoder{jsonModule: j, thread: t, text: args.String(t, 0)}
	if len(d.text) >= 2 && (d.text[0] == 0 || d.text[1] == 0) {
		t.Failf("JSON parser does not support UTF-16 or UTF-32")
	}
	value := d.value(0)
	if d.peek() != 0 {
		d.unexpected("the end")
	}
	return value
}

// peek skips whitespace and returns the next byte, or 0 at the end.
func (d *jsonDecoder) peek() byte {
	for ; d.at < len(d.text); d.at++ {
		if c := d.text[d.at]; c > ' ' || c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

// skip moves past c if it is next.
func (d *jsonDecoder) skip(c byte) bool {
	if d.peek() != c {
		return false
	}
	d.at++
	return true
}

func (d *jsonDecoder) fail(expected, found string, at int) {
	d.thread.Failf("Expected %s but found %s at character %d", expected, found, at+1)
}

// unexpected names the next token in an error.
func (d *jsonDecoder) unexpected(expected string) {
	names := [...]string{"T_OBJ_BEGIN", "T_OBJ_END", "T_ARR_BEGIN", "T_ARR_END", "T_COLON", "T_COMMA", "T_END"}
	i, start := strings.IndexByte("{}[]:,\x00", d.peek()), d.at
	if i >= 0 {
		d.fail(expected, names[i], start)
	}
	found := "T_NULL"
	if kind := d.scalar(expected).Kind(); kind != lua.KindUserdata {
		found = "T_" + strings.ToUpper(kind.String())
	}
	d.fail(expected, found, start)
}

func (d *jsonDecoder) value(depth int) lua.Value {
	d.thread.Burn(1)
	switch c := d.peek(); c {
	case '{', '[':
		if d.at++; depth >= min(d.decodeMaxDepth, maxJSONDepth) {
			d.thread.Failf("Found too many nested data structures (%d) at character %d", depth+1, d.at)
		}
		if c == '{' {
			return d.object(depth + 1)
		}
		return d.array(depth + 1)
	case '}', ']', ':', ',', 0:
		d.unexpected("value")
	}
	return d.scalar("value")
}

func (d *jsonDecoder) object(depth int) lua.Value {
	t := d.thread
	mark := t.Top()
	for !d.skip('}') {
		if t.Top() > mark && !d.skip(',') {
			d.unexpected("comma or object end")
		}
		if d.peek() != '"' {
			d.unexpected("object key string")
		}
		t.Push(d.string("object key string"))
		if !d.skip(':') {
			d.unexpected("colon")
		}
		t.Push(d.value(depth))
	}
	return t.NewMap(t.Pop(mark)).Value()
}

func (d *jsonDecoder) array(depth int) lua.Value {
	t := d.thread
	mark := t.Top()
	for !d.skip(']') {
		if t.Top() > mark && !d.skip(',') {
			d.unexpected("comma or array end")
		}
		t.Push(d.value(depth))
	}
	table := t.NewArray(t.Pop(mark))
	if d.markArrays == switchOn {
		table.SetMetatable(t, d.arrayMeta)
	}
	return table.Value()
}

func (d *jsonDecoder) scalar(expected string) lua.Value {
	switch rest := d.text[d.at:]; {
	case rest[0] == '"':
		return d.string(expected)
	case isDigit(rest[0]) || rest[0] == '-':
	case strings.HasPrefix(rest, "true"):
		d.at += len("true")
		return lua.Bool(true)
	case strings.HasPrefix(rest, "false"):
		d.at += len("false")
		return lua.Bool(false)
	case strings.HasPrefix(rest, "null"):
		d.at += len("null")
		return lua.Null()
	case d.decodeInvalidNumbers == switchOff || rest[0] != '+' && nonFiniteLength(rest) == 0:
		d.fail(expected, "invalid token", d.at)
	}
	return d.number(expected)
}

func (d *jsonDecoder) number(expected string) lua.Value {
	length, standard := scanNumber(d.text[d.at:])
	n, ok := lua.ParseNumber(d.text[d.at : d.at+length])
	if !ok || !standard && d.decodeInvalidNumbers == switchOff {
		d.fail(expected, "invalid number", d.at)
	}
	d.at += length
	return lua.Number(n)
}

// nonFiniteLength returns the length of the infinity or NaN that text starts with, or 0.
func nonFiniteLength(text string) int {
	for _, name := range [...]string{"infinity", "inf", "nan"} {
		if len(text) >= len(name) && strings.EqualFold(text[:len(name)], name) {
			return len(name)
		}
	}
	return 0
}

// scanNumber returns how much of text C's strtod would read, and whether that starts as a JSON
// number does.
func scanNumber(text string) (length int, standard bool) {
	byteAt := func(i int) byte {
		if i < len(text) {
			return text[i]
		}
		return 0
	}
	i := 0
	if text[0] == '-' || text[0] == '+' {
		i++
	}
	if isLetter(byteAt(i)) {
		return i + nonFiniteLength(text[i:]), false
	}
	hex := byteAt(i) == '0' && byteAt(i+1)|0x20 == 'x' && isHexDigit(byteAt(i+2))
	standard = !hex && (byteAt(i) != '0' || !isDigit(byteAt(i+1)))
	exponent := byte('e')
	if hex {
		i, exponent = i+2, 'p'
	}
	for seenPoint := false; ; i++ {
		if c := byteAt(i); c == '.' && !seenPoint {
			seenPoint = true
		} else if !isDigit(c) && (!hex || !isHexDigit(c)) {
			break
		}
	}
	if byteAt(i)|0x20 == exponent {
		digit := i + 1
		if byteAt(digit) == '-' || byteAt(digit) == '+' {
			digit++
		}
		for ; isDigit(byteAt(digit)); digit++ {
			i = digit + 1
		}
	}
	return i, standard
}

// plainRun returns the bytes of a string up to its end or next escape, and stops at that.
func (d *jsonDecoder) plainRun(expected string) string {
	text, start := d.text, d.at
	end := start
	for end < len(text) && text[end] != '"' && text[end] != '\\' && text[end] != 0 {
		end++
	}
	if end == len(text) || text[end] == 0 {
		d.fail(expected, "unexpected end of string", end)
	}
	d.at = end
	return text[start:end]
}

func (d *jsonDecoder) string(expected string) lua.Value {
	t := d.thread
	d.at++
	run := d.plainRun(expected)
	if d.text[d.at] == '"' {
		d.at++
		return t.String(run)
	}
	buf := t.AppendString(t.Buffer(), run)
	for d.text[d.at] == '\\' {
		buf = utf8.AppendRune(t.Grow(buf, utf8.UTFMax), d.escape(expected))
		buf = t.AppendString(buf, d.plainRun(expected))
	}
	d.at++
	return t.Finish(buf)
}

func (d *jsonDecoder) escape(expected string) rune {
	rest := d.text[d.at:]
	if !strings.HasPrefix(rest, `\u`) {
		i := strings.IndexByte(escapeLetters, rest[min(1, len(rest)-1)])
		if len(rest) < 2 || i < 0 {
			d.fail(expected, "invalid escape code", d.at)
		}
		d.at += 2
		return rune(escapedBytes[i])
	}
	r, length := codeUnit(rest), len(`\u0000`)
	if utf16.IsSurrogate(r) {
		if r = utf16.DecodeRune(r, codeUnit(rest[length:])); r == utf8.RuneError {
			r = -1
		}
		length *= 2
	}
	if r < 0 {
		d.fail(expected, "invalid unicode escape code", d.at)
	}
	d.at += length
	return r
}

// codeUnit reads the \uXXXX that text starts with, or returns -1.
func codeUnit(text string) rune {
	if len(text) < len(`\u0000`) || !strings.HasPrefix(text, `\u`) {
		return -1
	}
	unit, err := strconv.ParseUint(text[2:6], 16, 16)
	if err != nil {
		return -1
	}
	return rune(unit)
}
