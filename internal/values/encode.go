// Package values turns the value of a key, of any type, into bytes and back.
// Snapshots, DUMP and RESTORE, imports and exports all pass through it.
//
// The bytes are an RDB value (see package rdb): a type byte and a body that
// delimits itself, without the key or its time to live. A [Codec] works in
// [rdb.Native], which loses nothing. [Encode] and [Loader] work in any format.
package values

import (
	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/rdb"
	"github.com/trellis-store/trellis/internal/types/list"
	"github.com/trellis-store/trellis/internal/types/zset"
)

// Value is a stored value, for reading.
type Value struct {
	Kind cell.Kind
	// Object holds a large value, and may be a frozen twin. If it is nil, Packed does.
	Object cell.Object
	Packed []byte
}

// Of returns the value of an existing key. It is valid until the key changes.
func Of(c *cell.Cell) Value { return Value{Kind: c.Kind(), Object: c.Object(), Packed: c.Bytes()} }

// Encode writes v to e, which keeps any error.
func Encode(e *rdb.Encoder, v Value) {
	switch v.Kind {
	case cell.String:
		e.String(v.Packed)
	case cell.List:
		encodeList(e, list.ViewOf(v.Packed, v.Object))
	case cell.ZSet:
		encodeZSet(e, zset.ViewOf(v.Packed, v.Object))
	default:
		panic("values: cannot encode a value of type " + v.Kind.String())
	}
}

func encodeList(e *rdb.Encoder, v list.View) {
	e.BeginList(v.Len())
	for element := range v.All() {
		if e.Element(element); e.Err() != nil {
			return
		}
	}
}

func encodeZSet(e *rdb.Encoder, v zset.View) {
	e.BeginZSet(v.Len())
	for member, score := range v.All() {
		if e.Member(member, score); e.Err() != nil {
			return
		}
	}
}
