package transfer

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/trellis-store/trellis/internal/cli/records"
)

// numberField stands for a record's position in the input, counted from 1.
const numberField = "#"

// Template makes a key from a record's fields, as in "user:{id}".
type Template struct {
	fields   []string
	literals []string // The text before each field, then the text after the last.
}

// ParseTemplate reads a template in which {path} stands for a field of the
// record, {#} for its number, and doubled braces for themselves.
func ParseTemplate(text string) (*Template, error) {
	t := &Template{literals: []string{""}}
	for rest := text; rest != ""; {
		literal := &t.literals[len(t.literals)-1]
		switch {
		case strings.HasPrefix(rest, "{{"), strings.HasPrefix(rest, "}}"):
			*literal, rest = *literal+rest[:1], rest[2:]
		case rest[0] != '{' && rest[0] != '}':
			*literal, rest = *literal+rest[:1], rest[1:]
		default:
			field, after, closed := strings.Cut(rest[1:], "}")
			if rest[0] == '}' || !closed || field == "" || strings.Contains(field, "{") {
				return nil, fmt.Errorf("bad key template %q: write a field as {name}, and a brace itself as {{ or }}", text)
			}
			t.fields = append(t.fields, strings.TrimPrefix(field, "$."))
			t.literals, rest = append(t.literals, ""), after
		}
	}
	return t, nil
}

func (t *Template) parser() entryParser {
	fields := records.NewFields(t.fields...)
	var key []byte
	var number int64
	return func(record []byte) (entry, error) {
		number++
		values, err := fields.Pick(record)
		if err != nil {
			return entry{}, err
		}
		key = append(key[:0], t.literals[0]...)
		for i, field := range t.fields {
			if field == numberField {
				key = strconv.AppendInt(key, number, 10)
			} else if key, err = appendKeyPart(key, field, values[i]); err != nil {
				return entry{}, err
			}
			key = append(key, t.literals[i+1]...)
		}
		return entry{key: key, document: record}, nil
	}
}

func appendKeyPart(key []byte, field string, value jsontext.Value) ([]byte, error) {
	switch kind := value.Kind(); {
	case value == nil:
		return key, fmt.Errorf("the key field %q is missing", field)
	case kind == 'n', string(value) == `""`:
		return key, fmt.Errorf("the key field %q is empty (%s)", field, value)
	case kind == '{', kind == '[':
		return key, fmt.Errorf("the key field %q is an object or array, not a string or number", field)
	case kind == '"':
		return jsontext.AppendUnquote(key, value)
	}
	return append(key, value...), nil
}
