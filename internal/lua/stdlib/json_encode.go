package stdlib

import (
	"math"
	"strings"

	"github.com/trellis-store/trellis/internal/lua"
)

// jsonTokenBytes is room for any number or literal and the punctuation around it.
const jsonTokenBytes = 32

func (j *jsonModule) encode(t *lua.Thread, args lua.Args) lua.Value {
	checkOneArg(t, args)
	return t.Finish(j.appendValue(t, t.Buffer(), args[0], 0))
}

func (j *jsonModule) appendValue(t *lua.Thread, buf []byte, value lua.Value, depth int) []byte {
	t.Burn(1)
	buf = t.Grow(buf, jsonTokenBytes)
	switch kind := value.Kind(); kind {
	case lua.KindString:
		text, _ := value.AsString()
		return appendJSONString(t, buf, text)
	case lua.KindNumber:
		n, _ := value.AsNumber()
		return j.appendNumber(t, buf, n)
	case lua.KindTable:
		return j.appendTable(t, buf, value.AsTable(), depth+1)
	case lua.KindBoolean:
		return append(buf, value.String()...)
	case lua.KindNil, lua.KindUserdata:
		return append(buf, "null"...)
	default:
		t.Failf("Cannot serialise %s: type not supported", kind)
		return buf
	}
}

func (j *jsonModule) appendNumber(t *lua.Thread, buf []byte, n float64) []byte {
	if math.IsNaN(n) || math.IsInf(n, 0) {
		switch {
		case j.encodeInvalidNumbers == switchOff:
			t.Failf("Cannot serialise number: must not be NaN or Inf")
		case j.encodeInvalidNumbers == switchNull:
			return append(buf, "null"...)
		case math.IsNaN(n):
			return append(buf, "nan"...)
		}
	}
	if j.precision == lua.Precision {
		return lua.AppendNumber(buf, n)
	}
	return lua.AppendFloat(buf, n, 'g', j.precision)
}

// The bytes that have a short escape in JSON, and the letters that stand for them.
const (
	escapedBytes  = "\"\\/\b\f\n\r\t"
	escapeLetters = `"\/bfnrt`
)

func appendJSONString(t *lua.Thread, buf []byte, text string) []byte {
	const hex = "0123456789abcdef"
	buf = append(t.Grow(buf, len(text)+2), '"')
	plain := 0 // Where the bytes that are not yet copied start.
	for i := range len(text) {
		c := text[i]
		if c > '/' && c != '\\' && c != 0x7f || c >= ' ' && c < '/' && c != '"' {
			continue
		}
		buf = append(t.Grow(buf, len(text)-plain+len(`\u0000"`)), text[plain:i]...)
		if short := strings.IndexByte(escapedBytes, c); short >= 0 {
			buf = append(buf, '\\', escapeLetters[short])
		} else {
			buf = append(buf, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		}
		plain = i + 1
	}
	return append(append(buf, text[plain:]...), '"')
}

func (j *jsonModule) appendTable(t *lua.Thread, buf []byte, table *lua.Table, depth int) []byte {
	if depth > min(j.encodeMaxDepth, maxJSONDepth) {
		t.Failf("Cannot serialise, excessive nesting (%d)", depth)
	}
	length, isArray := j.arrayLength(t, table)
	if !isArray {
		return j.appendObject(t, buf, table, depth)
	}
	buf = append(buf, '[')
	for i := range length {
		if i > 0 {
			buf = t.AppendString(buf, ",")
		}
		buf = j.appendValue(t, buf, table.At(i+1), depth)
	}
	return t.AppendString(buf, "]")
}

// arrayLength reports whether table encodes as an array, and of what length.
func (j *jsonModule) arrayLength(t *lua.Thread, table *lua.Table) (int, bool) {
	if meta := table.Metatable(); meta != nil && meta.Field(arrayMarker).Truthy() {
		return table.Len(), true
	}
	if first, _, _ := table.Step(0); first.Kind() != lua.KindNumber {
		return 0, false
	}
	count, largest, onlyPositions := measure(table)
	if onlyPositions && j.sparseRatio > 0 && largest > count*j.sparseRatio && largest > j.sparseSafe {
		if j.sparseAsObject == switchOff {
			t.Failf("Cannot serialise table: excessively sparse array")
		}
		return 0, false
	}
	return largest, onlyPositions
}

func (j *jsonModule) appendObject(t *lua.Thread, buf []byte, table *lua.Table, depth int) []byte {
	buf = append(buf, '{')
	start := len(buf)
	for key, value := range table.All {
		if buf = t.Grow(buf, jsonTokenBytes); len(buf) > start {
			buf = append(buf, ',')
		}
		if text, ok := key.AsString(); ok {
			buf = appendJSONString(t, buf, text)
		} else if n, ok := key.AsNumber(); ok {
			buf = append(j.appendNumber(t, append(buf, '"'), n), '"')
		} else {
			t.Failf("Cannot serialise %s: table key must be a number or string", key.Kind())
		}
		buf = j.appendValue(t, t.AppendString(buf, ":"), value, depth)
	}
	return t.AppendString(buf, "}")
}
