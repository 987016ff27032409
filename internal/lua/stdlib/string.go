package stdlib

import (
	"math"
	"slices"
	"strings"

	"github.com/trellis-store/trellis/internal/lua"
)

func stringLibrary() Members {
	gmatch := lua.NewBuiltin(matchAll)
	return Members{
		"byte":    lua.NewBuiltin(byteValues),
		"char":    lua.NewBuiltin(fromBytes),
		"find":    lua.NewBuiltin(find),
		"format":  lua.NewBuiltin(format),
		"gfind":   gmatch,
		"gmatch":  gmatch,
		"gsub":    lua.NewBuiltin(substitute),
		"len":     lua.NewBuiltin(func(t *lua.Thread, args lua.Args) lua.Value { return lua.Int(len(args.String(t, 0))) }),
		"lower":   rewrite(func(b []byte) { swapCase(b, 'A') }),
		"match":   lua.NewBuiltin(match),
		"rep":     lua.NewBuiltin(repeat),
		"reverse": rewrite(slices.Reverse[[]byte]),
		"sub":     lua.NewBuiltin(substring),
		"upper":   rewrite(func(b []byte) { swapCase(b, 'a') }),
	}
}

// rewrite returns a builtin that edits a copy of its argument.
func rewrite(edit func([]byte)) lua.Value {
	return lua.NewBuiltin(func(t *lua.Thread, args lua.Args) lua.Value {
		buf := t.AppendString(t.Buffer(), args.String(t, 0))
		edit(buf)
		return t.Finish(buf)
	})
}

// swapCase changes the case of the 26 ASCII letters from first on.
func swapCase(text []byte, first byte) {
	for i, c := range text {
		if c-first < 26 {
			text[i] = c ^ 0x20
		}
	}
}

// absolute turns a position that counts from the end of text, if negative, into one that
// counts from 1.
func absolute(position int, text string) int {
	if position < 0 {
		return max(0, position+len(text)+1)
	}
	return position
}

// span returns the part of text between two of Lua's positions.
func span(text string, from, to int) string {
	from, to = max(absolute(from, text), 1), min(absolute(to, text), len(text))
	if from > to {
		return ""
	}
	return text[from-1 : to]
}

func substring(t *lua.Thread, args lua.Args) lua.Value {
	text := args.String(t, 0)
	return t.Substring(text, span(text, args.Int(t, 1), args.OptInt(t, 2, -1)))
}

func byteValues(t *lua.Thread, args lua.Args) lua.Value {
	text, from := args.String(t, 0), args.OptInt(t, 1, 1)
	text = span(text, from, args.OptInt(t, 2, from))
	if len(text) > lua.MaxResults {
		t.Failf("stack overflow (string slice too long)")
	}
	mark := t.Top()
	for i := range len(text) {
		t.Push(lua.Int(int(text[i])))
	}
	return t.Results(mark)
}

func fromBytes(t *lua.Thread, args lua.Args) lua.Value {
	buf := t.Grow(t.Buffer(), len(args))
	for i := range args {
		c := args.Int(t, i)
		if c < 0 || c > math.MaxUint8 {
			t.FailArg(i, "invalid value")
		}
		buf = append(buf, byte(c))
	}
	return t.Finish(buf)
}

func repeat(t *lua.Thread, args lua.Args) lua.Value {
	text, count := args.String(t, 0), args.Int(t, 1)
	if text == "" || count <= 0 {
		return t.String("")
	}
	if count > math.MaxInt/4/len(text) {
		t.Abort(lua.ErrMemory)
	}
	t.Charge(len(text) * count)
	return t.String(strings.Repeat(text, count))
}

// searchStart returns the offset at which find and match begin.
func searchStart(t *lua.Thread, args lua.Args, text string) int {
	return min(max(absolute(args.OptInt(t, 2, 1), text)-1, 0), len(text))
}

func find(t *lua.Thread, args lua.Args) lua.Value {
	text, pattern := args.String(t, 0), args.String(t, 1)
	from := searchStart(t, args, text)
	if args.At(3).Truthy() || !strings.ContainsAny(pattern, patternSpecials) {
		at := strings.Index(text[from:], pattern)
		if at < 0 {
			return lua.Value{}
		}
		return t.Return(lua.Int(from+at+1), lua.Int(from+at+len(pattern)))
	}
	m := newMatcher(t, text, pattern)
	if !m.search(from) {
		return lua.Value{}
	}
	mark := t.Top()
	t.Push(lua.Int(m.start + 1))
	t.Push(lua.Int(m.end))
	if m.captured > 0 {
		m.pushCaptures()
	}
	return t.Results(mark)
}

func match(t *lua.Thread, args lua.Args) lua.Value {
	m := newMatcher(t, args.String(t, 0), args.String(t, 1))
	if !m.search(searchStart(t, args, m.text)) {
		return lua.Value{}
	}
	return t.Results(m.pushCaptures())
}

func matchAll(t *lua.Thread, args lua.Args) lua.Value {
	text, pattern, from := args.String(t, 0), args.String(t, 1), 0
	t.Charge(128)
	return lua.NewBuiltin(func(t *lua.Thread, _ lua.Args) lua.Value {
		m := matcher{thread: t, text: text, pattern: pattern} // In gmatch a leading ^ is no anchor.
		if !m.search(from) {
			return t.Return()
		}
		from = max(m.end, m.start+1)
		return t.Results(m.pushCaptures())
	})
}

func substitute(t *lua.Thread, args lua.Args) lua.Value {
	m := newMatcher(t, args.String(t, 0), args.String(t, 1))
	replacement, limit := args.At(2), args.OptInt(t, 3, len(m.text)+1)
	template, isTemplate := replacement.ToString()
	if kind := replacement.Kind(); !isTemplate && kind != lua.KindTable && kind != lua.KindFunction {
		t.FailArg(2, "string/function/table expected")
	}
	if m.anchored {
		limit = min(limit, 1)
	}
	buf, copied, count := t.Buffer(), 0, 0
	for from := 0; count < limit && m.search(from); from = max(m.end, m.start+1) {
		buf = t.AppendString(buf, m.text[copied:m.start])
		if isTemplate {
			buf = m.appendExpansion(buf, template)
		} else {
			buf = m.appendLookup(buf, replacement)
		}
		copied = m.end
		count++
	}
	return t.Return(t.Finish(t.AppendString(buf, m.text[copied:])), lua.Int(count))
}

// appendExpansion appends template with %0 to %9 replaced by the match and its captures.
func (m *matcher) appendExpansion(buf []byte, template string) []byte {
	t := m.thread
	for {
		plain, rest, found := strings.Cut(template, "%")
		buf = t.AppendString(buf, plain)
		switch {
		case !found:
			return buf
		case rest == "":
			return t.AppendString(buf, "\x00") // C Lua copies the string's terminator.
		case rest[0] == '0':
			buf = t.AppendString(buf, m.text[m.start:m.end])
		case isDigit(rest[0]):
			buf, _ = t.AppendText(buf, m.capture(int(rest[0]-'1')))
		default:
			buf = t.AppendString(buf, rest[:1])
		}
		template = rest[1:]
		t.Burn(1)
	}
}

// appendLookup appends what a table or a function gives for the match.
func (m *matcher) appendLookup(buf []byte, source lua.Value) []byte {
	t := m.thread
	var value lua.Value
	if source.Kind() == lua.KindTable {
		value = t.Index(source, m.capture(0))
	} else {
		value = t.CallPushed(source, m.pushCaptures())
	}
	if !value.Truthy() {
		return t.AppendString(buf, m.text[m.start:m.end])
	}
	buf, ok := t.AppendText(buf, value)
	if !ok {
		t.Failf("invalid replacement value (a %s)", value.Kind())
	}
	return buf
}
