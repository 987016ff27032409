package stream

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/cell/celltest"
)

func TestDocumentedLayout(t *testing.T) {
	s := Create(celltest.New(t, cell.Stream, nil))
	s.Append(ID{5, 0}, bytes.Fields([]byte("a x")), 0)
	s.Append(ID{7, 0}, bytes.Fields([]byte("a y")), 0)
	want := []byte{2, 0, 2, 0, 0x12, 0, 0, 0, 3, 1, 1, 'a', 4, 0, 'x', 4, 2, 'y'}
	if _, _, b := s.blockAt(0); !bytes.Equal(b[:b.size()], want) {
		t.Fatalf("got %x, want %x", b[:b.size()], want)
	}
}

type modelEntry struct {
	id     ID
	fields string // Joined by spaces.
}

type modelPending struct {
	owner                   string
	deliveredMs, deliveries int64
	turn                    int
}

// A machine applies each action to a stream with one group, and to plain slices and maps.
type machine struct {
	s       *Stream
	g       *Group
	entries []modelEntry
	pending map[ID]modelPending
	turns   int
}

func (m *machine) drawID(t *rapid.T) ID {
	if len(m.entries) > 0 && rapid.IntRange(0, 3).Draw(t, "existing") > 0 {
		return rapid.SampledFrom(m.entries).Draw(t, "entry").id
	}
	return ID{rapid.Uint64Range(0, m.s.LastID.Ms+1).Draw(t, "ms"), rapid.Uint64Range(0, 3).Draw(t, "seq")}
}

func (m *machine) Append(t *rapid.T) {
	shapes := []string{"a 1", "a ", "b 2", "a 1 b 22", "a 1 b " + strings.Repeat("v", 200), "a " + strings.Repeat("w", 5000)}
	blockEntries := rapid.SampledFrom([]int{0, 1, 5, 100}).Draw(t, "blockEntries")
	for range rapid.SampledFrom([]int{1, 4, 60}).Draw(t, "count") {
		id, _ := m.s.LastID.Next()
		if gap := rapid.SampledFrom([]uint64{0, 1, 1000}).Draw(t, "gap"); gap > 0 {
			id = ID{id.Ms + gap, rapid.Uint64Range(0, 200).Draw(t, "seq")}
		}
		fields := rapid.SampledFrom(shapes).Draw(t, "fields")
		m.s.Append(id, bytes.Split([]byte(fields), []byte(" ")), blockEntries)
		m.entries = append(m.entries, modelEntry{id, fields})
	}
}

func (m *machine) Delete(t *rapid.T) {
	id, before := m.drawID(t), len(m.entries)
	m.entries = slices.DeleteFunc(m.entries, func(e modelEntry) bool { return e.id == id })
	if want := len(m.entries) < before; m.s.Has(id) != want || m.s.Delete(id) != want {
		t.Fatalf("deleting %v disagrees with the model", id)
	}
}

func (m *machine) Trim(t *rapid.T) {
	trim := Trim{
		MinID: m.drawID(t), MaxLen: rapid.Int64Range(0, int64(len(m.entries))).Draw(t, "maxLen"),
		ByID: rapid.Bool().Draw(t, "byID"), Approximate: rapid.Bool().Draw(t, "approximate"),
		Refs: RefPolicy(rapid.IntRange(0, 2).Draw(t, "refs")),
	}
	removed, gone, before := m.s.Trim(&trim), 0, len(m.entries)
	m.entries = slices.DeleteFunc(m.entries, func(e modelEntry) bool {
		_, pending := m.pending[e.id]
		switch {
		case trim.ByID && !e.id.Less(trim.MinID), !trim.ByID && int64(before-gone) <= trim.MaxLen,
			trim.Approximate && gone == removed, trim.Refs == OnlyAcked && (pending || m.g.LastID.Less(e.id)):
			return false
		case trim.Refs == DeleteRefs:
			delete(m.pending, e.id)
		}
		gone++
		return true
	})
	if gone != removed {
		t.Fatalf("trimmed %d entries, want %d", removed, gone)
	}
}

func (m *machine) Deliver(t *rapid.T) {
	m.g.LastID = m.drawID(t)
	for range rapid.SampledFrom([]int{1, 40}).Draw(t, "count") {
		m.turns++
		p := Pending{ID: m.drawID(t), Deliveries: int64(m.turns)}
		owner := rapid.SampledFrom([]string{"", "ann", "bob"}).Draw(t, "owner")
		if owner != "" {
			p.Owner, _ = m.g.EnsureConsumer([]byte(owner), 0)
			p.DeliveredMs = rapid.Int64Range(0, 3).Draw(t, "time")
		}
		m.g.SetPending(p)
		m.pending[p.ID] = modelPending{owner, p.DeliveredMs, p.Deliveries, m.turns}
	}
}

func (m *machine) Ack(t *rapid.T) {
	id := m.drawID(t)
	if _, want := m.pending[id]; m.g.Ack(id) != want {
		t.Fatalf("acknowledging %v disagrees with the model", id)
	}
	delete(m.pending, id)
}

func (m *machine) DeleteConsumer(*rapid.T) {
	if c := m.g.Consumer([]byte("ann")); c != nil {
		m.g.DeleteConsumer(c)
		maps.DeleteFunc(m.pending, func(_ ID, p modelPending) bool { return p.owner == "ann" })
	}
}

func (m *machine) ListByIdleTime(t *rapid.T) {
	want := slices.SortedFunc(maps.Keys(m.pending), func(x, y ID) int {
		a, b := m.pending[x], m.pending[y]
		return cmp.Or(min(len(a.owner), 1)-min(len(b.owner), 1), int(a.deliveredMs-b.deliveredMs), a.turn-b.turn)
	})
	var got []ID
	for p := range m.g.ByIdleTime {
		got = append(got, p.ID)
	}
	if !slices.Equal(got, want) || !slices.Equal(m.g.Released(), want[:m.g.ReleasedCount()]) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func (m *machine) Compact(*rapid.T) {
	for cursor := m.s.Compact(0); cursor != 0; {
		cursor = m.s.Compact(cursor)
	}
}

func (m *machine) ChangeWhileFrozen(t *rapid.T) {
	twin, _ := m.s.Freeze().(*Stream)
	pin := m.s.arena.Pin()
	defer pin.Release()
	before := machine{s: twin, g: twin.Groups()[0], entries: slices.Clone(m.entries), pending: maps.Clone(m.pending)}
	m.Delete(t)
	m.Append(t)
	m.Deliver(t)
	m.Trim(t)
	before.Check(t)
}

func asModel(e *Entry) modelEntry {
	var words [][]byte
	for e.Len() > 0 {
		name, value := e.Next()
		words = append(words, name, value)
	}
	return modelEntry{e.ID, string(bytes.Join(words, []byte(" ")))}
}

func (m *machine) Check(t *rapid.T) {
	first, last := m.drawID(t), m.drawID(t)
	if last.Less(first) {
		first, last = ID{}, MaxID()
	}
	want := slices.DeleteFunc(slices.Clone(m.entries), func(e modelEntry) bool { return e.id.Less(first) || last.Less(e.id) })
	var forward, backward []modelEntry
	for r := m.s.Read(first, last); r.Advance(); {
		forward = append(forward, asModel(&r.Entry))
	}
	m.s.ReadBackward(first, last, func(e Entry) bool {
		backward = append(backward, asModel(&e))
		return true
	})
	if slices.Reverse(backward); m.s.Len() != len(m.entries) || !slices.Equal(forward, want) || !slices.Equal(backward, want) {
		t.Fatalf("read %d entries forward and %d backward, want %d", len(forward), len(backward), len(want))
	}
	owned := m.g.ReleasedCount()
	for _, c := range m.g.Consumers() {
		for p := range m.g.PendingFrom(ID{}, c) {
			want := m.pending[p.ID]
			if owned++; p.Owner != c || want != (modelPending{c.Name, p.DeliveredMs, p.Deliveries, want.turn}) {
				t.Fatalf("pending %+v, want %+v", p, want)
			}
		}
	}
	if owned != len(m.pending) || m.g.PendingCount() != owned {
		t.Fatalf("%d entries are owned and %d pending, want %d", owned, m.g.PendingCount(), len(m.pending))
	}
}

func TestStreamMatchesModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := Create(celltest.New(t, cell.Stream, nil))
		t.Repeat(rapid.StateMachineActions(&machine{s: s, g: s.AddGroup([]byte("g"), ID{}, 0), pending: map[ID]modelPending{}}))
	})
}
