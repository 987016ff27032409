package sandbox

import (
	"strings"

	"github.com/trellis-store/trellis/internal/lua"
	"github.com/trellis-store/trellis/internal/mem"
	"github.com/trellis-store/trellis/internal/numconv"
	"github.com/trellis-store/trellis/internal/resp"
)

const (
	maxReplyDepth = 2000
	// elementBytes is about what an element of a reply takes besides its text.
	elementBytes = 16
)

// readValue converts the first reply in replies, which the store wrote and is well formed.
func (m *machine) readValue(t *lua.Thread, replies []byte) (lua.Value, []byte) {
	e, rest, _ := resp.NextElement(replies)
	if !e.IsAggregate() {
		return m.readScalar(t, e), rest
	}
	var key, value lua.Value
	switch e.Type {
	case '%':
		table := t.NewTable(0, e.Len/2)
		for range e.Len / 2 {
			key, rest = m.readValue(t, rest)
			value, rest = m.readValue(t, rest)
			table.Set(t, key, value)
		}
		return tagged(t, t.String("map"), table.Value()), rest
	case '~':
		table := t.NewTable(0, e.Len)
		for range e.Len {
			key, rest = m.readValue(t, rest)
			table.Set(t, key, lua.Bool(true))
		}
		return tagged(t, t.String("set"), table.Value()), rest
	}
	table := t.NewTable(e.Len, 0)
	for range e.Len {
		value, rest = m.readValue(t, rest)
		table.Append(t, value)
	}
	return table.Value(), rest
}

func (m *machine) readScalar(t *lua.Thread, e resp.Element) lua.Value {
	switch e.Type {
	case '$':
		return t.CloneString(e.Text)
	case ':':
		n, _ := numconv.ParseInt(e.Text)
		return lua.Number(float64(n))
	case '+':
		return tagged(t, m.okKey, t.CloneString(e.Text))
	case '-':
		return tagged(t, m.errKey, t.CloneString(e.Text))
	case '#':
		return lua.Bool(string(e.Text) == "t")
	case ',':
		n, _ := lua.ParseNumber(mem.ViewString(e.Text))
		return tagged(t, t.String("double"), lua.Number(n))
	case '(':
		return tagged(t, t.String("big_number"), t.CloneString(e.Text))
	case '=':
		text := t.NewMap([]lua.Value{t.String("string"), t.CloneString(e.Text), t.String("format"), t.String("txt")})
		return tagged(t, t.String("verbatim_string"), text.Value())
	}
	if m.reply.RESP3 {
		return lua.Value{}
	}
	return lua.Bool(false)
}

// writeValue converts a script's result. It calls no metamethods. Tables can be shared, so a
// small value can make a huge reply, which is charged as it grows.
func (m *machine) writeValue(t *lua.Thread, w *resp.Writer, v lua.Value, depth int) {
	t.Burn(1)
	t.Charge(elementBytes)
	switch v.Kind() {
	case lua.KindString:
		text, _ := v.AsString()
		w.BulkString(charged(t, text))
	case lua.KindNumber:
		n, _ := v.AsNumber()
		w.Int64(lua.Truncate(n))
	case lua.KindBoolean:
		if m.reply.RESP3 {
			w.Bool(v.Truthy())
		} else if v.Truthy() {
			w.Int(1)
		} else {
			w.Null()
		}
	case lua.KindTable:
		if depth == maxReplyDepth {
			w.Error("ERR reached lua stack limit")
		} else if !writeTaggedScalar(t, w, v) {
			m.writeAggregate(t, w, v.AsTable(), depth+1)
		}
	default:
		w.Null()
	}
}

func charged(t *lua.Thread, text string) string {
	t.Charge(len(text))
	return text
}

// writeTaggedScalar writes a table such as {ok = "OK"}, and reports false for any other.
func writeTaggedScalar(t *lua.Thread, w *resp.Writer, v lua.Value) bool {
	table := v.AsTable()
	if text, ok := stringField(v, "err"); ok {
		w.Error(resp.Error(charged(t, text)))
	} else if text, ok := stringField(v, "ok"); ok {
		w.Status(charged(t, text))
	} else if n, ok := table.Field("double").AsNumber(); ok {
		w.Double(n)
	} else if text, ok := stringField(v, "big_number"); ok {
		w.BigNumber([]byte(strings.ReplaceAll(strings.ReplaceAll(charged(t, text), "\r", " "), "\n", " ")))
	} else {
		return writeVerbatim(t, w, table.Field("verbatim_string"))
	}
	return true
}

func writeVerbatim(t *lua.Thread, w *resp.Writer, v lua.Value) bool {
	format, hasFormat := stringField(v, "format")
	text, hasText := stringField(v, "string")
	if !hasFormat || !hasText {
		return false
	}
	w.VerbatimAs(format, charged(t, text))
	return true
}

func (m *machine) writeAggregate(t *lua.Thread, w *resp.Writer, table *lua.Table, depth int) {
	count := 0
	if pairs := table.Field("map").AsTable(); pairs != nil {
		mark := w.Begin()
		for key, value := range pairs.All {
			m.writeValue(t, w, key, depth)
			m.writeValue(t, w, value, depth)
			count++
		}
		w.EndMap(mark, count)
		return
	}
	if members := table.Field("set").AsTable(); members != nil {
		mark := w.Begin()
		for member := range members.All {
			m.writeValue(t, w, member, depth)
			count++
		}
		w.EndSet(mark, count)
		return
	}
	for !table.At(count + 1).IsNil() {
		count++
	}
	w.Array(count)
	for i := range count {
		m.writeValue(t, w, table.At(i+1), depth)
	}
}
