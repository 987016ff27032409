package values

import (
	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/mem"
	"github.com/trellis-store/trellis/internal/table"
	"github.com/trellis-store/trellis/internal/types/hash"
	"github.com/trellis-store/trellis/internal/types/json"
	"github.com/trellis-store/trellis/internal/types/list"
	"github.com/trellis-store/trellis/internal/types/set"
	"github.com/trellis-store/trellis/internal/types/zset"
)

// Copy gives dst, a missing key, a copy of the value of src, without its time to live.
func Copy(dst, src *cell.Cell) error {
	switch kind := src.Kind(); {
	case kind == cell.JSON:
		return json.StoreFor(src.Hooks()).Copy(dst, src)
	case src.Object() == nil:
		copy(dst.Reset(kind, len(src.Bytes())), src.Bytes())
	case kind == cell.List:
		list.Copy(dst, list.Read(src))
	case kind == cell.ZSet:
		zset.Copy(dst, zset.Read(src))
	case kind == cell.Hash:
		hash.Copy(dst, src)
	case kind == cell.Set:
		set.Copy(dst, src)
	default:
		codec := Codec{Loader: Loader{Trusted: true}}
		_, err := codec.Load(dst, codec.Append(nil, Of(src)))
		return err
	}
	return nil
}

// Replace gives dst, which may exist, a copy of the value and time to live of src,
// another key. After an error dst is as it was.
func Replace(dst, src *cell.Cell) error {
	if src.Kind() != cell.JSON && src.Object() == nil {
		copy(dst.ResetExpiring(src.Kind(), len(src.Bytes()), src.ExpireAtMs()), src.Bytes())
		return nil
	}
	draft := NewDraft(dst.Heap(), dst.Hooks())
	defer draft.Discard()
	if err := Copy(&draft.Cell, src); err != nil {
		return err
	}
	draft.SetExpireAtMs(src.ExpireAtMs())
	draft.MoveTo(dst)
	return nil
}

// Draft is a key outside every database. A value is built there, and moved to
// its key only once it has proved good.
type Draft struct {
	cell.Cell

	store cell.Store
}

// NewDraft returns a missing key whose value can move to any key that shares the
// hooks. It must end with Discard.
func NewDraft(heap *mem.Heap, hooks *cell.Hooks) *Draft {
	d := &Draft{}
	d.Begin(heap, hooks)
	return d
}

// Begin is NewDraft for a zero Draft or a discarded one.
func (d *Draft) Begin(heap *mem.Heap, hooks *cell.Hooks) {
	d.store.Init(heap, hooks)
	d.store.Open(&d.Cell, nil, table.Hash(nil), cell.None)
}

// Discard frees whatever the Draft still holds.
func (d *Draft) Discard() {
	for done := false; !done; {
		done = d.Store().Free()
	}
}
