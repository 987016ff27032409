package records

import (
	"bytes"
	"errors"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// Fields validates records and picks values out of them in the same pass.
type Fields struct {
	paths  []string
	values []jsontext.Value

	record []byte
	path   []byte // Leads to the value under the decoder.
	src    bytes.Buffer
	dec    jsontext.Decoder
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
	f.record, f.path, f.src = record, f.path[:0], *bytes.NewBuffer(record)
	f.dec.Reset(&f.src, lenient)
	err := f.walk()
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return nil, explain(syntax, record)
	}
	if err == nil && f.dec.InputOffset() < int64(len(record)) {
		err = errors.New("invalid JSON: more text follows the value")
	}
	return f.values, err
}

// walk reads the next value, looking at each of its children.
func (f *Fields) walk() error {
	kind := f.dec.PeekKind()
	if kind != '{' && kind != '[' {
		return f.dec.SkipValue()
	}
	if _, err := f.dec.ReadToken(); err != nil {
		return err
	}
	parent := len(f.path)
	for index := int64(0); !f.atEnd(); index++ {
		if kind == '[' {
			f.path = strconv.AppendInt(f.path[:parent], index, 10)
		} else if err := f.readName(parent); err != nil {
			return err
		}
		if err := f.child(); err != nil {
			return err
		}
	}
	_, err := f.dec.ReadToken()
	return err
}

func (f *Fields) atEnd() bool {
	kind := f.dec.PeekKind()
	return kind == '}' || kind == ']'
}

func (f *Fields) readName(parent int) error {
	name, err := f.dec.ReadValue()
	if err == nil {
		f.path, err = jsontext.AppendUnquote(f.path[:parent], name)
	}
	return err
}

// child reads the value at f.path.
func (f *Fields) child() error {
	for _, path := range f.paths {
		if n := len(f.path); len(path) > n && path[n] == '.' && path[:n] == string(f.path) {
			f.path = append(f.path, '.')
			return f.walk()
		}
	}
	value, err := f.dec.ReadValue()
	if err != nil {
		return err
	}
	for i, path := range f.paths {
		if path == string(f.path) {
			end := int(f.dec.InputOffset())
			f.values[i] = f.record[end-len(value) : end]
		}
	}
	return nil
}
