package rdb

import (
	"bytes"
	"errors"
	"slices"
)

// value is a plain model of any value.
type value struct {
	Kind      Kind
	Strings   []string // The string, elements, members, fields and values, or JSON text.
	Scores    []float64
	Deadlines []int64
	Entries   []entry
	State     StreamState
}

type entry struct {
	ID    StreamID
	Pairs []string
}

func readValue(d *Decoder, t Type) (value, error) {
	v := value{Kind: t.Kind()}
	add := func(s []byte) error {
		v.Strings = append(v.Strings, string(s))
		return nil
	}
	var (
		s   []byte
		err error
	)
	switch v.Kind {
	case KindString:
		s, err = d.ReadString()
		_ = add(s)
	case KindModule:
		s, err = d.ReadJSON(t)
		_ = add(s)
	case KindList, KindSet:
		err = d.ReadElements(t, add)
	case KindZSet:
		err = d.ReadMembers(t, func(member []byte, score float64) error {
			v.Scores = append(v.Scores, score)
			return add(member)
		})
	case KindHash:
		err = d.ReadFields(t, func(field, value []byte, expireAtMs int64) error {
			v.Deadlines = append(v.Deadlines, expireAtMs)
			return errors.Join(add(field), add(value))
		})
	case KindStream:
		v.State, err = d.ReadStream(t, func(id StreamID, pairs [][]byte) error {
			e := entry{ID: id}
			for _, s := range pairs {
				e.Pairs = append(e.Pairs, string(s))
			}
			v.Entries = append(v.Entries, e)
			return nil
		})
	default:
		err = d.SkipArray()
	}
	return v, err
}

func decode(b []byte, f Format) (value, error) {
	var d Decoder
	d.ResetBytes(b, f)
	t, err := d.ReadType()
	if err != nil {
		return value{}, err
	}
	v, err := readValue(&d, t)
	if len(d.Buffered()) > 0 && d.err == nil {
		err = d.Corrupt("bytes left over")
	}
	return v, err
}

func (v value) write(e *Encoder) {
	switch v.Kind {
	case KindString:
		e.String([]byte(v.Strings[0]))
	case KindModule:
		if text := v.Strings[0]; len(text) < 60 {
			e.JSON(func(dst []byte) []byte { return append(dst, text...) })
			return
		}
		e.LargeJSON(func(pieceBytes int, write func([]byte) error) (err error) {
			for piece := range slices.Chunk([]byte(v.Strings[0]), pieceBytes) {
				err = write(piece)
			}
			return err
		})
	case KindList, KindSet:
		if v.Kind == KindList {
			e.BeginList(len(v.Strings))
		} else {
			e.BeginSet(len(v.Strings))
		}
		for _, s := range v.Strings {
			e.Element([]byte(s))
		}
	case KindZSet:
		e.BeginZSet(len(v.Scores))
		for i, score := range v.Scores {
			e.Member([]byte(v.Strings[i]), score)
		}
	case KindHash:
		var earliest int64
		for _, at := range v.Deadlines {
			if at != 0 && (earliest == 0 || at < earliest) {
				earliest = at
			}
		}
		e.BeginHash(len(v.Deadlines), earliest)
		for i, at := range v.Deadlines {
			e.Field([]byte(v.Strings[2*i]), []byte(v.Strings[2*i+1]), at)
		}
	default:
		e.Stream(v.entries, v.State)
	}
}

func (v value) entries(yield func(StreamID, [][]byte) bool) {
	for _, e := range v.Entries {
		var pairs [][]byte
		for _, s := range e.Pairs {
			pairs = append(pairs, []byte(s))
		}
		if !yield(e.ID, pairs) {
			return
		}
	}
}

func (v value) encode(f Format) []byte {
	var e Encoder
	e.ResetBytes(nil, f)
	v.write(&e)
	return e.Bytes()
}

// file is a model of a file, and the FileHandler that fills it.
type file struct {
	Keys      []Key
	Values    []value
	Functions []string
	Skipped   []string
}

func (f *file) Key(d *Decoder, key Key) error {
	v, err := readValue(d, key.Type)
	if _, ok := errors.AsType[*UnsupportedError](err); ok {
		f.Skipped = append(f.Skipped, string(key.Name))
		return nil
	}
	key.Name, key.Type = bytes.Clone(key.Name), 0
	f.Keys, f.Values = append(f.Keys, key), append(f.Values, v)
	return err
}

func (f *file) Function(source []byte) error {
	f.Functions = append(f.Functions, string(source))
	return nil
}

func (f *file) Aux(_, _ []byte) error { return nil }

func (f *file) encode(format Format) ([]byte, error) {
	var (
		out bytes.Buffer
		e   Encoder
	)
	e.BeginFile(&out, format)
	e.Aux("redis-ver", "8.8.0")
	for _, source := range f.Functions {
		e.Function([]byte(source))
	}
	for i, key := range f.Keys {
		e.SelectDB(key.DB)
		e.Key(key.Name, key.ExpireAtMs)
		f.Values[i].write(&e)
	}
	err := e.EndFile()
	return out.Bytes(), err
}
