package records

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"math/bits"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// Validate returns an error, worded for the user, unless record is one JSON value.
func Validate(record []byte) error {
	dec := jsontext.NewDecoder(bytes.NewBuffer(record), lenient)
	_, err := dec.ReadValue()
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return explain(syntax, record)
	}
	if err == nil && dec.InputOffset() < int64(len(record)) {
		return errors.New("invalid JSON: more text follows the value")
	}
	return err
}

// Fields picks values out of records.
//
// It follows only quotes and brackets, which is several times faster than
// validating. It is exact on valid JSON, and leaves it to the server, which
// must parse the record anyway, to refuse the rest.
type Fields struct {
	paths  []string
	values []jsontext.Value
	text   []byte
	path   []byte // Leads to the value being read.
}

// NewFields returns a picker of the given paths, each a series of member names
// or array indexes joined by dots.
func NewFields(paths ...string) *Fields {
	return &Fields{paths: paths, values: make([]jsontext.Value, len(paths))}
}

// Pick returns the part of record at each path, or nil where there is none. Of
// repeated members the last counts. The slice is valid until the next call.
func (f *Fields) Pick(record []byte) ([]jsontext.Value, error) {
	clear(f.values)
	f.text, f.path = record, f.path[:0]
	if f.walk(0) != len(record) {
		return nil, cmp.Or(Validate(record), errors.New("invalid JSON"))
	}
	return f.values, nil
}

// The scanning methods take an offset in f.text and return the offset after
// what they passed, or an offset beyond the text if it is malformed.

func (f *Fields) malformed() int { return len(f.text) + 1 }

func (f *Fields) at(i int) byte {
	if i < len(f.text) {
		return f.text[i]
	}
	return 0
}

// walk passes a value, looking at each of its children.
func (f *Fields) walk(i int) int {
	opener, parent := f.at(i), len(f.path)
	if opener != '{' && opener != '[' {
		return f.skipValue(i)
	}
	closer := opener + '}' - '{'
	if i = f.skipSpace(i + 1); f.at(i) == closer {
		return i + 1
	}
	for index := int64(0); ; index++ {
		if f.path = f.path[:parent]; opener == '[' {
			f.path = strconv.AppendInt(f.path, index, 10)
		} else {
			i = f.readName(i)
		}
		switch i = f.skipSpace(f.child(i)); f.at(i) {
		case closer:
			return i + 1
		case ',':
			i = f.skipSpace(i + 1)
		default:
			return f.malformed()
		}
	}
}

// readName passes a member's name and colon, and adds the name to f.path.
func (f *Fields) readName(i int) int {
	end := f.skipString(i)
	colon := f.skipSpace(end)
	if f.at(i) != '"' || f.at(colon) != ':' {
		return f.malformed()
	}
	var err error
	if f.path, err = jsontext.AppendUnquote(f.path, f.text[i:end]); err != nil {
		return f.malformed()
	}
	return f.skipSpace(colon + 1)
}

// child passes the value at f.path.
func (f *Fields) child(i int) int {
	end := f.skipValue(i)
	if end > len(f.text) {
		return end
	}
	n, holdsField := len(f.path), false
	for j, path := range f.paths {
		if path == string(f.path) {
			f.values[j] = f.text[i:end]
		}
		holdsField = holdsField || len(path) > n && path[n] == '.' && path[:n] == string(f.path)
	}
	if holdsField {
		f.path = append(f.path, '.')
		return f.walk(i)
	}
	return end
}

func (f *Fields) skipSpace(i int) int {
	for i < len(f.text) && f.text[i] <= ' ' {
		i++
	}
	return i
}

func (f *Fields) skipValue(start int) int {
	switch f.at(start) {
	case '"':
		return f.skipString(start)
	case '{', '[':
		return f.skipContainer(start)
	}
	i := start
	for c := f.at(i); c > ' ' && c != ',' && c != '}' && c != ']'; c = f.at(i) {
		i++
	}
	if i == start {
		return f.malformed()
	}
	return i
}

func (f *Fields) skipContainer(i int) int {
	for text, depth := f.text, 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			i = f.skipString(i) - 1
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return f.malformed()
}

func (f *Fields) skipString(i int) int {
	const ones, highBits = 0x0101010101010101, 0x8080808080808080
	text := f.text
	for i++; i < len(text); i++ {
		for ; i+8 < len(text); i += 8 { // Find the next quote or backslash, eight bytes at a time.
			word := binary.LittleEndian.Uint64(text[i:])
			quotes, backslashes := word^'"'*ones, word^'\\'*ones
			if found := ((quotes-ones)&^quotes | (backslashes-ones)&^backslashes) & highBits; found != 0 {
				i += bits.TrailingZeros64(found) / 8
				break
			}
		}
		switch text[i] {
		case '"':
			return i + 1
		case '\\':
			i++
		}
	}
	return f.malformed()
}
