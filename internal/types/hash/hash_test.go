package hash

import (
	"bytes"
	"maps"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/cell/celltest"
)

func TestDocumentedLayout(t *testing.T) {
	c := celltest.New(t, cell.Hash, nil)
	Set(c, []byte("id"), []byte("7"), 0)
	if want := []byte{1, 0, 2, 1, 'i', 'd', '7'}; !bytes.Equal(c.Bytes(), want) {
		t.Fatalf("got %x, want %x", c.Bytes(), want)
	}
}

func TestRecurringNamesTakeNoRoom(t *testing.T) {
	c := celltest.New(t, cell.Hash, nil)
	for range 100 {
		c.Delete()
		SetPairs(c, bytes.Fields([]byte("warehouse W1")))
	}
	if want := []byte{1, 0, 0x80, 2, 'W', '1'}; !bytes.Equal(c.Bytes(), want) {
		t.Fatalf("got %x, want %x", c.Bytes(), want)
	}
}

type modelField struct {
	value      string
	expireAtMs int64
}

// A machine applies each action to a hash and to a map.
type machine struct {
	c      *cell.Cell
	model  map[string]modelField
	random *rand.Rand
}

func drawNames(t *rapid.T) [][]byte {
	prefix := rapid.SampledFrom([]string{"", "f", "f", "f", strings.Repeat("n", 126)}).Draw(t, "prefix")
	from := rapid.IntRange(0, 200).Draw(t, "from")
	names := make([][]byte, rapid.SampledFrom([]int{1, 1, 1, 3, 3, 3, 8, 8, 8, 20, 20, 70, 140, 520}).Draw(t, "count"))
	for i := range names {
		names[i] = []byte(prefix + strconv.Itoa(from+i))
	}
	return names
}

func drawValue(t *rapid.T) []byte {
	size := rapid.SampledFrom([]int{0, 1, 2, 9, 64, 127, 128, 300, 5000}).Draw(t, "size")
	return bytes.Repeat([]byte{rapid.Byte().Draw(t, "byte")}, size)
}

func (m *machine) Set(t *rapid.T) {
	value, deadline := drawValue(t), rapid.Int64Range(KeepDeadline, 9).Draw(t, "deadline")
	for _, name := range drawNames(t) {
		f, existed := m.model[string(name)]
		if Set(m.c, name, value, deadline) == existed {
			t.Fatalf("setting %q disagrees with the model", name)
		}
		if f.value = string(value); deadline != KeepDeadline {
			f.expireAtMs = deadline
		}
		m.model[string(name)] = f
	}
}

func (m *machine) SetPairs(t *rapid.T) {
	var pairs [][]byte
	before, value, names := len(m.model), drawValue(t), drawNames(t)
	for _, name := range append(names, names[0]) {
		pairs, m.model[string(name)] = append(pairs, name, value), modelField{value: string(value)}
	}
	if added := SetPairs(m.c, pairs); added != len(m.model)-before {
		t.Fatalf("added %d fields, want %d", added, len(m.model)-before)
	}
}

func (m *machine) SetDeadline(t *rapid.T) {
	deadline := rapid.Int64Range(0, 9).Draw(t, "deadline")
	for _, name := range drawNames(t) {
		if f, ok := m.model[string(name)]; ok {
			SetDeadline(m.c, name, deadline)
			m.model[string(name)] = modelField{f.value, deadline}
		}
	}
}

func (m *machine) DeleteSample(t *rapid.T) {
	var names []string
	n := len(m.model) - rapid.IntRange(0, len(m.model)).Draw(t, "keep")
	Of(m.c).Sample(n, m.random, func(f Field) { names = append(names, string(f.Name)) })
	if len(names) != n {
		t.Fatalf("sampled %d fields, want %d", len(names), n)
	}
	for _, name := range names {
		if !Delete(m.c, []byte(name)) || Delete(m.c, []byte(name)) {
			t.Fatalf("%q was not deleted exactly once", name)
		}
		delete(m.model, name)
	}
}

func (m *machine) Expire(t *rapid.T) {
	nowMs, limit := rapid.Int64Range(0, 9).Draw(t, "now"), rapid.SampledFrom([]int{1, math.MaxInt}).Draw(t, "limit")
	before := len(m.model)
	maps.DeleteFunc(m.model, func(_ string, f modelField) bool { return f.expireAtMs != 0 && f.expireAtMs <= nowMs })
	for Of(m.c).NextDueMs() <= nowMs {
		Expire(m.c, nowMs, limit, func([]byte) { before-- })
	}
	if before != len(m.model) {
		t.Fatalf("%d expiries went unreported", before-len(m.model))
	}
}

func (m *machine) ChangeWhileFrozen(t *rapid.T) {
	o := m.c.Object()
	if o == nil {
		t.Skip()
	}
	twin, pin, before := o.Freeze(), o.Arena().Pin(), maps.Clone(m.model)
	defer pin.Release()
	m.Set(t)
	m.SetDeadline(t)
	m.Expire(t)
	checkFields(t, OfObject(twin), before)
}

func (m *machine) Check(t *rapid.T) {
	v := Of(m.c)
	checkFields(t, v, m.model)
	if m.c.Exists() != (len(m.model) > 0) {
		t.Fatal("the key's existence disagrees with the model")
	}
	if m.c.Exists() {
		f := v.Random(m.random)
		if value, deadline, ok := v.Get(f.Name); !ok || m.model[string(f.Name)] != (modelField{string(value), deadline}) {
			t.Fatalf("Get(%q) disagrees with the model", f.Name)
		}
	}
}

func checkFields(t *rapid.T, v View, model map[string]modelField) {
	seen := 0
	for cursor, more := uint64(0), true; more; more = cursor != 0 {
		cursor = v.Scan(cursor, 50, func(f Field) {
			want, ok := model[string(f.Name)]
			if seen++; !ok || want.value != string(f.Value) || want.expireAtMs != f.ExpireAtMs || f.Due(v.NextDueMs()-1) {
				t.Fatalf("field %q disagrees with the model", f.Name)
			}
		})
	}
	if seen != len(model) || v.Len() != seen {
		t.Fatalf("saw %d of %d fields, want %d", seen, v.Len(), len(model))
	}
}

func TestHashMatchesMap(t *testing.T) {
	hooks := &cell.Hooks{} // Shared, so that later cases meet numbered names.
	rapid.Check(t, func(t *rapid.T) {
		t.Repeat(rapid.StateMachineActions(&machine{
			celltest.New(t, cell.Hash, hooks), map[string]modelField{}, rand.New(rand.NewPCG(1, 2)),
		}))
	})
}
