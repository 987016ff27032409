package values

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"

	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/cell/celltest"
	"github.com/trellis-store/trellis/internal/mem/memtest"
	"github.com/trellis-store/trellis/internal/rdb"
	"github.com/trellis-store/trellis/internal/types/hash"
	"github.com/trellis-store/trellis/internal/types/json"
	"github.com/trellis-store/trellis/internal/types/list"
	"github.com/trellis-store/trellis/internal/types/set"
	"github.com/trellis-store/trellis/internal/types/stream"
	"github.com/trellis-store/trellis/internal/types/zset"
)

func newKey(t memtest.T) *cell.Cell { return celltest.New(t, cell.None, nil) }

// fill gives c a value of n elements that start with prefix.
func fill(c *cell.Cell, kind cell.Kind, n int, prefix string) {
	c.Expect(kind)
	switch kind {
	case cell.Stream:
		stream.Create(c)
	case cell.JSON:
		element := fmt.Sprintf(`{"text":"%x\n","exact":[0.1,0.10000000000000000001,123456789012345678901234567890]},`, prefix)
		_ = json.StoreFor(c.Hooks()).Load(c, []byte("["+strings.Repeat(element, n)+"null]"))
		return
	}
	for i := range n {
		s := []byte(prefix + strconv.Itoa(i))
		switch kind {
		case cell.String:
			copy(c.Splice(len(c.Bytes()), 0, len(s))[len(c.Bytes())-len(s):], s)
		case cell.List:
			list.Append(c, s)
		case cell.Set:
			set.Add(c, s)
		case cell.ZSet:
			zset.Add(c, s, float64(i%7)/3)
		case cell.Hash:
			hash.Set(c, s, s[1:], int64(i%3/2*(1000+i)))
		default:
			addEntry(stream.Of(c), i, s)
		}
	}
}

func addEntry(s *stream.Stream, i int, text []byte) {
	id := stream.ID{Ms: uint64(1 + i/2), Seq: uint64(i)}
	s.Append(id, [][]byte{{byte('a' + i%5/4)}, text}, stream.DefaultBlockEntries)
	s.AddGroup([]byte{byte(i % 3)}, id, int64(i))
	g := s.Group([]byte{byte(i % 3)})
	if owner, _ := g.EnsureConsumer([]byte{byte(i % 2)}, int64(i)); i%4 != 3 {
		g.SetPending(stream.Pending{ID: id, Owner: owner, DeliveredMs: int64(i), Deliveries: 2})
	} else { // Released, out of the order of IDs.
		g.SetPending(stream.Pending{ID: stream.ID{Ms: 1, Seq: uint64(1e6 - i)}})
	}
	if i%10 == 9 {
		s.Delete(id)
	}
}

// describe spells out a value through its type's own interface.
func describe(c *cell.Cell) []string {
	lines := []string{c.Kind().String()}
	add := func(parts ...any) { lines = append(lines, fmt.Sprint(parts...)) }
	switch c.Kind() {
	case cell.String:
		add(string(c.Bytes()))
	case cell.List:
		for element := range list.Read(c).All() {
			add(string(element))
		}
	case cell.Set:
		for member := range set.Of(c).All() {
			add(string(member))
		}
		slices.Sort(lines)
	case cell.ZSet:
		for member, score := range zset.Read(c).All() {
			add(string(member), " ", score)
		}
	case cell.Hash:
		for f := range hash.Of(c).All() {
			add(string(f.Name), " ", string(f.Value), " ", f.ExpireAtMs)
		}
		slices.Sort(lines)
	case cell.JSON:
		add(json.StoreFor(c.Hooks()).Root(c).String())
	default:
		describeStream(stream.Of(c), add)
	}
	return lines
}

func describeStream(s *stream.Stream, add func(...any)) {
	add(s.LastID, s.MaxDeletedID, s.EntriesAdded)
	for r := s.Read(stream.ID{}, stream.MaxID()); r.Advance(); {
		for r.Len() > 0 {
			name, value := r.Next()
			add(r.ID, string(name), " ", string(value))
		}
	}
	for _, g := range s.Groups() {
		add(g.Name, g.LastID, g.EntriesRead, g.Released())
		for _, c := range g.Consumers() {
			add(c.Name, c.SeenMs, c.ActiveMs)
			for p := range g.PendingFrom(stream.ID{}, c) {
				add(p.ID, p.DeliveredMs, p.Deliveries)
			}
		}
	}
}

func TestValuesSurvive(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		from, to := newKey(t), newKey(t)
		fill(from, cell.Kind(rapid.IntRange(int(cell.String), int(cell.JSON)).Draw(t, "kind")),
			rapid.SampledFrom([]int{1, 2, 30, 200, 1100}).Draw(t, "elements"),
			rapid.SampledFrom([]string{"", "-", "\x00é", strings.Repeat("p", 1000)}).Draw(t, "prefix"))
		want, v := describe(from), Of(from)
		if o := from.Object(); o != nil && rapid.Bool().Draw(t, "frozen") {
			v = Frozen(from.Kind(), o.Freeze())
			defer o.Arena().Pin().Release()
		}

		codec := Codec{Loader: Loader{Trusted: rapid.Bool().Draw(t, "trusted")}}
		var streamed bytes.Buffer
		encoded := codec.Append(nil, v)
		if err := codec.Write(&streamed, v); err != nil || !bytes.Equal(streamed.Bytes(), encoded) {
			t.Fatalf("Write differs from Append, or failed: %v", err)
		}
		if _, err := codec.Load(to, encoded[:rapid.IntRange(0, len(encoded)-1).Draw(t, "cut")]); !errors.Is(err, rdb.ErrCorrupt) || to.Exists() {
			t.Fatalf("a cut value gave %v, and exists = %t", err, to.Exists())
		}
		if rest, err := codec.Load(to, append(encoded, '!')); err != nil || string(rest) != "!" || !slices.Equal(describe(to), want) {
			t.Fatalf("Load gave %q, %v, or another value", rest, err)
		}
		to.Delete()
		if _, err := codec.Read(to, iotest.HalfReader(&streamed)); err != nil || !slices.Equal(describe(to), want) {
			t.Fatalf("Read gave %v, or another value", err)
		}
		draft := NewDraft(from.Heap(), from.Hooks())
		defer draft.Discard()
		err := Copy(&draft.Cell, from)
		if from.Delete(); err != nil || !slices.Equal(describe(&draft.Cell), want) {
			t.Fatalf("Copy gave %v, or another value", err)
		}
	})
}

func TestInvalidValuesLeaveNoKey(t *testing.T) {
	for input, want := range map[string]error{
		"\x01\x00":                     ErrEmpty,
		"\x04\x00":                     ErrEmpty,
		"\x02\x02\x01a\x01a":           rdb.ErrCorrupt,
		"\x04\x02\x01a\x011\x01a\x012": rdb.ErrCorrupt,
		"\x03\x02\x01a\x011\x01a\x012": rdb.ErrCorrupt,
		"\x0f\x00\x00\x00\x00\x02" + strings.Repeat("\x01g\x00\x00\x00\x00", 2): rdb.ErrCorrupt,
	} {
		c := newKey(t)
		if _, err := new(Codec).Load(c, []byte(input)); !errors.Is(err, want) || c.Exists() {
			t.Errorf("%q: got %v, and exists = %t", input, err, c.Exists())
		}
	}
}

// FuzzLoad checks that whatever is accepted is a sound value that survives, and
// that nothing leaks either way.
func FuzzLoad(f *testing.F) {
	for kind := cell.String; kind < cell.Kinds; kind++ {
		c := newKey(f)
		fill(c, kind, 12, "")
		f.Add(new(Codec).Append(nil, Of(c)))
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		var codec Codec
		first, second := newKey(t), newKey(t)
		_, err := codec.Load(first, input)
		codec.Loader.Trusted = true
		if _, _ = codec.Load(second, input); err != nil { // Misplaced trust must not crash.
			return
		}
		second.Delete()
		if _, err := codec.Load(second, codec.Append(nil, Of(first))); err != nil || !slices.Equal(describe(first), describe(second)) {
			t.Fatalf("got %q, %v; want %q", describe(second), err, describe(first))
		}
	})
}

func BenchmarkLoad(b *testing.B) {
	for kind := cell.String; kind < cell.Kinds; kind++ {
		for _, n := range []int{2, 20, 100_000} {
			b.Run(fmt.Sprint(kind, "/", n), func(b *testing.B) {
				c, codec := newKey(b), Codec{Loader: Loader{Trusted: true}}
				fill(c, kind, n, "member:")
				encoded := codec.Append(nil, Of(c))
				b.SetBytes(int64(len(encoded)))
				for b.Loop() {
					c.Delete()
					_, _ = codec.Load(c, encoded)
				}
			})
		}
	}
}
