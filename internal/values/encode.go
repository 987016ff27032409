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
	"github.com/trellis-store/trellis/internal/table"
	"github.com/trellis-store/trellis/internal/types/hash"
	"github.com/trellis-store/trellis/internal/types/json"
	"github.com/trellis-store/trellis/internal/types/list"
	"github.com/trellis-store/trellis/internal/types/set"
	"github.com/trellis-store/trellis/internal/types/zset"
)

// Value is a stored value, for reading. Make one with [Of] or [Frozen].
type Value struct {
	Kind   cell.Kind
	Object cell.Object // Nil for a value that is packed in its cell.

	packed *cell.Cell
}

// Of returns the value of an existing key. It is valid until the key changes.
func Of(c *cell.Cell) Value { return Value{Kind: c.Kind(), Object: c.Object(), packed: c} }

// Frozen returns the value that an Object's frozen twin holds.
func Frozen(kind cell.Kind, twin cell.Object) Value { return Value{Kind: kind, Object: twin} }

func (v Value) bytes() []byte {
	if v.Object != nil {
		return nil
	}
	return v.packed.Bytes()
}

// Encode writes v to e, which keeps any error.
func Encode(e *rdb.Encoder, v Value) {
	switch v.Kind {
	case cell.String:
		e.String(v.bytes())
	case cell.List:
		encodeList(e, list.ViewOf(v.bytes(), v.Object))
	case cell.Set:
		if v.Object != nil {
			encodeSet(e, set.OfObject(v.Object))
		} else {
			encodeSet(e, set.Of(v.packed))
		}
	case cell.ZSet:
		encodeZSet(e, zset.ViewOf(v.bytes(), v.Object))
	case cell.Hash:
		if v.Object != nil {
			encodeHash(e, hash.OfObject(v.Object))
		} else {
			encodeHash(e, hash.Of(v.packed))
		}
	case cell.Stream:
		encodeStream(e, v.Object)
	case cell.JSON:
		if v.Object != nil {
			e.LargeJSON(json.FrozenRoot(v.Object).Stream)
		} else {
			e.JSON(json.StoreFor(v.packed.Hooks()).Root(v.packed).AppendJSON)
		}
	default:
		panic("values: a missing key has no value")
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

func encodeSet(e *rdb.Encoder, v set.View) {
	e.BeginSet(v.Len())
	for member := range v.All() {
		if e.Element(member); e.Err() != nil {
			return
		}
	}
}

func encodeHash(e *rdb.Encoder, v hash.View) {
	var earliestMs int64
	if v.NextDueMs() != table.Never { // That is only a bound, and the format wants the deadline itself.
		for f := range v.All() {
			if f.ExpireAtMs != 0 && (earliestMs == 0 || f.ExpireAtMs < earliestMs) {
				earliestMs = f.ExpireAtMs
			}
		}
	}
	e.BeginHash(v.Len(), earliestMs)
	for f := range v.All() {
		if e.Field(f.Name, f.Value, f.ExpireAtMs); e.Err() != nil {
			return
		}
	}
}
