package cell_test

import (
	"bytes"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/cell/celltest"
	"github.com/trellis-store/trellis/internal/mem"
	"github.com/trellis-store/trellis/internal/table"
)

func TestDocumentedLayout(t *testing.T) {
	c := celltest.New(t, cell.String, nil)
	store := c.Store()
	store.Open(c, []byte("id"), 1, cell.String)
	copy(c.Reset(cell.String, 1), "7")
	for _, record := range store.Table.All() {
		if want := []byte{1, 0, 0, 0, 2, 'i', 'd', 1, '7'}; !bytes.HasPrefix(record, want) {
			t.Fatalf("record is %x, want %x", record, want)
		}
	}
}

type emptyObject struct {
	cell.Object
	arena mem.Arena
}

func (o *emptyObject) Arena() *mem.Arena { return &o.arena }
func (*emptyObject) Free() bool          { return true }

func TestObjectAtOutlivesAWrongGuess(t *testing.T) {
	c := celltest.New(t, cell.Set, nil)
	object, store := &emptyObject{arena: c.Heap().NewArena()}, c.Store()
	c.Reset(cell.Set, 0)
	c.SetObject(object)
	var neighbour cell.Cell
	name := []byte("neighbour")
	store.Open(&neighbour, name, table.Hash(name), cell.String)
	neighbour.Reset(cell.String, 1)
	defer neighbour.Delete()
	for guess := range store.Table.All() {
		if got := store.ObjectAt(c.Key(), c.KeyHash(), guess); got != cell.Object(object) {
			t.Errorf("guessing %v gave %v", guess, got)
		}
		if got := store.ObjectAt([]byte("missing"), 0, guess); got != nil {
			t.Errorf("guessing %v gave %v for a missing key", guess, got)
		}
	}
}

func TestCellAgainstASlice(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := celltest.New(t, cell.String, nil)
		var value []byte
		var expireAtMs int64
		text := func(t *rapid.T) []byte {
			n := rapid.SampledFrom([]int{0, 1, 9, 120, 245, 700, 300_000}).Draw(t, "size")
			return bytes.Repeat([]byte{rapid.Byte().Draw(t, "byte")}, n)
		}
		t.Repeat(map[string]func(*rapid.T){
			"splice": func(t *rapid.T) {
				at := rapid.IntRange(0, len(value)).Draw(t, "at")
				remove, insert := rapid.IntRange(0, len(value)-at).Draw(t, "remove"), text(t)
				copy(c.Splice(at, remove, len(insert))[at:], insert)
				value = slices.Replace(value, at, at+remove, insert...)
			},
			"reset": func(t *rapid.T) {
				value = text(t)
				copy(c.Reset(cell.String, len(value)), value)
			},
			"expire": func(t *rapid.T) {
				if c.Exists() {
					expireAtMs = rapid.Int64Range(0, 2).Draw(t, "at")
					c.SetExpireAtMs(expireAtMs)
				}
			},
			"delete": func(*rapid.T) {
				c.Delete()
				value, expireAtMs = nil, 0
			},
			"": func(t *rapid.T) {
				var reopened cell.Cell
				c.Store().Open(&reopened, c.Key(), c.KeyHash(), cell.String)
				for _, got := range []*cell.Cell{c, &reopened} {
					if !bytes.Equal(got.Bytes(), value) || got.ExpireAtMs() != expireAtMs {
						t.Fatalf("%d bytes expiring at %d, want %d at %d", len(got.Bytes()), got.ExpireAtMs(), len(value), expireAtMs)
					}
				}
				if n := c.Store().Expiring(); n != int(min(expireAtMs, 1)) {
					t.Fatalf("%d keys expire", n)
				}
			},
		})
	})
}
