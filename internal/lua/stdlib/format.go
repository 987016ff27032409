package stdlib

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/trellis-store/trellis/internal/lua"
)

// maxConversionBytes is room for any one number: 309 digits, and 99 of precision.
const maxConversionBytes = 512

// conversion is one directive of string.format, such as %-8.3f.
type conversion struct {
	flags     string
	width     int
	precision int // Negative if not given.
	verb      byte
}

func format(t *lua.Thread, args lua.Args) lua.Value {
	template, buf := args.String(t, 0), t.Buffer()
	for arg := 1; ; {
		plain, rest, found := strings.Cut(template, "%")
		if buf = t.AppendString(buf, plain); !found {
			return t.Finish(buf)
		}
		if strings.HasPrefix(rest, "%") {
			buf, template = t.AppendString(buf, "%"), rest[1:]
			continue
		}
		if arg >= len(args) {
			t.FailArg(arg, "no value")
		}
		var c conversion
		c, template = parseConversion(t, rest)
		buf = c.appendArg(t, t.Grow(buf, maxConversionBytes), args, arg)
		arg++
	}
}

func parseConversion(t *lua.Thread, text string) (c conversion, rest string) {
	rest = strings.TrimLeft(text, "-+ #0")
	if c.flags = text[:len(text)-len(rest)]; len(c.flags) > 5 {
		t.Failf("invalid format (repeated flags)")
	}
	twoDigits := func() (n int) {
		for digits := 0; rest != "" && isDigit(rest[0]); digits++ {
			if digits == 2 {
				t.Failf("invalid format (width or precision too long)")
			}
			n, rest = n*10+int(rest[0]-'0'), rest[1:]
		}
		return n
	}
	c.width, c.precision = twoDigits(), -1
	if strings.HasPrefix(rest, ".") {
		rest = rest[1:]
		c.precision = twoDigits()
	}
	if rest == "" {
		t.Failf("invalid option '%%' to 'format'")
	}
	c.verb = rest[0]
	return c, rest[1:]
}

func (c conversion) appendArg(t *lua.Thread, buf []byte, args lua.Args, i int) []byte {
	switch c.verb {
	case 'c':
		return c.appendPadded(t, buf, string([]byte{byte(args.Int(t, i))}))
	case 'd', 'i':
		n := lua.Truncate(args.Number(t, i))
		if c.flags == "" && c.width == 0 && c.precision < 0 {
			return strconv.AppendInt(buf, n, 10)
		}
		return fmt.Appendf(buf, c.goVerb('d'), n)
	case 'o', 'u', 'x', 'X':
		return c.appendUnsigned(buf, toUnsigned(args.Number(t, i)))
	case 'e', 'E', 'f', 'g', 'G':
		return c.appendFloat(t, buf, args.Number(t, i))
	case 'q':
		return appendQuoted(t, buf, args.String(t, i))
	case 's':
		text := args.String(t, i)
		if c.precision >= 0 {
			text = text[:min(len(text), c.precision)]
		}
		return c.appendPadded(t, buf, text)
	}
	t.Failf("invalid option '%%%c' to 'format'", c.verb)
	return buf
}

// toUnsigned converts as C does on x86-64, where a negative number wraps around.
func toUnsigned(n float64) uint64 {
	if n >= 1<<63 {
		return uint64(lua.Truncate(n-(1<<63))) ^ 1<<63
	}
	return uint64(lua.Truncate(n))
}

// goVerb returns the directive for package fmt, which agrees with C on finite numbers.
func (c conversion) goVerb(verb byte) string {
	directive := "%" + c.flags
	if c.width > 0 {
		directive += strconv.Itoa(c.width)
	}
	if c.precision >= 0 {
		directive += "." + strconv.Itoa(c.precision)
	}
	return directive + string(verb)
}

func (c conversion) appendUnsigned(buf []byte, n uint64) []byte {
	c.flags = strings.Map(func(flag rune) rune {
		if flag == '+' || flag == ' ' || flag == '#' && n == 0 {
			return -1
		}
		return flag
	}, c.flags)
	if c.verb == 'u' {
		c.verb = 'd'
	}
	return fmt.Appendf(buf, c.goVerb(c.verb), n)
}

func (c conversion) appendFloat(t *lua.Thread, buf []byte, n float64) []byte {
	if c.precision < 0 {
		c.precision = 6
	}
	if math.IsInf(n, 0) || math.IsNaN(n) {
		text := lua.Number(n).String()
		if c.verb < 'a' {
			text = strings.ToUpper(text)
		}
		if strings.Contains(c.flags, "+") && text[0] != '-' {
			text = "+" + text
		}
		return c.appendPadded(t, buf, text)
	}
	if c.flags == "" && c.width == 0 {
		return strconv.AppendFloat(buf, n, c.verb, c.precision, 64)
	}
	return fmt.Appendf(buf, c.goVerb(c.verb), n)
}

// appendPadded pads by bytes, where package fmt would count runes.
func (c conversion) appendPadded(t *lua.Thread, buf []byte, text string) []byte {
	padding := strings.Repeat(" ", max(0, c.width-len(text)))
	if strings.Contains(c.flags, "-") {
		return t.AppendString(t.AppendString(buf, text), padding)
	}
	return t.AppendString(t.AppendString(buf, padding), text)
}

func appendQuoted(t *lua.Thread, buf []byte, text string) []byte {
	buf = append(buf, '"')
	for i := range len(text) {
		buf = t.Grow(buf, len(`\000"`))
		switch c := text[i]; c {
		case '"', '\\', '\n':
			buf = append(buf, '\\', c)
		case '\r':
			buf = append(buf, `\r`...)
		case 0:
			buf = append(buf, `\000`...)
		default:
			buf = append(buf, c)
		}
	}
	return append(buf, '"')
}
