package json_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/cell/celltest"
	"github.com/trellis-store/trellis/internal/invariants"
	"github.com/trellis-store/trellis/internal/jsonpath"
	"github.com/trellis-store/trellis/internal/mem/memtest"
	"github.com/trellis-store/trellis/internal/types/json"
)

// fixture is one document, checked at the end for leaks of memory and shapes.
type fixture struct {
	t     memtest.T
	store *json.Store
	cell  *cell.Cell
	w     *json.Workspace
}

func newFixture(t memtest.T, text string) *fixture {
	hooks := &cell.Hooks{}
	f := &fixture{t: t, store: json.StoreFor(hooks)}
	t.Cleanup(func() {
		if _, used := f.store.Shapes(); used != 0 && !t.Failed() {
			t.Fatalf("%d shapes are still in use", used)
		}
	})
	f.cell, f.w = celltest.New(t, cell.JSON, hooks), f.store.NewWorkspace()
	t.Cleanup(f.w.Reset)
	f.must(f.store.Load(f.cell, []byte(text)))
	return f
}

func (f *fixture) must(err error) {
	if err != nil {
		f.t.Fatalf("%v", err)
	}
}

func (f *fixture) parse(text string) json.Value {
	v, err := f.w.Parse([]byte(text))
	f.must(err)
	return v
}

func (f *fixture) open() *json.Doc {
	f.w.Reset()
	return f.w.Open(f.cell)
}

func (f *fixture) expect(v json.Value, want string) {
	if got := v.String(); got != want {
		at := 0
		for at < min(len(got), len(want)) && got[at] == want[at] {
			at++
		}
		f.t.Fatalf("text differs at %d:\n got %.80s\nwant %.80s", at, got[max(at-20, 0):], want[max(at-20, 0):])
	}
}

// change makes one random change to both a document and its model.
func (f *fixture) change(r *rand.Rand, d *json.Doc, root *model) {
	m, at := root.pick(r)
	f.expect(d.At(at), m.String())
	added := randomModel(r, []int{1, 1, 1, 4, 30, 700}[r.IntN(6)])
	v, name := f.parse(added.String()), randomName(r)
	switch op := r.IntN(12); {
	case op < 3 && m.isArray():
		index := r.IntN(len(m.children) + 1)
		remove, copies := r.IntN(len(m.children)-index+1)*r.IntN(2), r.IntN(3)
		f.must(d.Splice(at, index, remove, slices.Repeat([]json.Value{v}, copies)...))
		m.children = slices.Replace(m.children, index, index+remove, []*model{added, added.clone()}[:copies]...)
	case op < 3 && m.isObject() && !slices.Contains(m.names, name):
		i := r.IntN(len(m.names) + 1)
		var before []byte
		if i < len(m.names) {
			before = m.step(i).Name
		}
		f.must(d.InsertMember(at, append([]byte{}, name...), v, before))
		m.names, m.children = slices.Insert(m.names, i, name), slices.Insert(m.children, i, added)
	case op < 6 && len(m.children) > 0:
		for range 1 + r.IntN(len(m.children))*r.IntN(2) {
			i := r.IntN(len(m.children))
			d.Remove(append(slices.Clip(at), m.step(i)))
			m.remove(i)
		}
	case op < 6 && m.text[0] == '"':
		suffix := randomText(r) + `"`
		f.must(d.AppendText(at, f.parse(`"`+suffix)))
		m.text = m.text[:len(m.text)-1] + suffix
	case op < 8:
		f.must(d.Merge(at, v))
		m.merge(added)
	case op == 8:
		other, from := root.pick(r)
		f.must(d.Replace(at, d.Root().At(from)))
		*m = *other.clone()
	case op == 9 && len(m.children) > 0 && len(m.children) < 300:
		for i := range m.children {
			m.children[i] = &model{text: `"` + randomText(r) + `"`}
			f.must(d.Replace(append(slices.Clip(at), m.step(i)), f.parse(m.children[i].text)))
		}
	case len(at) > 0 || r.IntN(4) == 0:
		f.must(d.Replace(at, v))
		*m = *added
	}
}

func TestChangesFollowTheModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		root := randomModel(r, []int{5, 100, 1000}[r.IntN(3)])
		f := newFixture(t, root.String())
		for range 12 {
			d, before, undo := f.open(), root.clone(), r.IntN(4) == 0
			if undo {
				d.Record()
			}
			thaw := f.freeze(r, before)
			for range 1 + r.IntN(3) {
				f.change(r, d, root)
			}
			f.expect(d.Root(), root.String())
			if undo {
				d.Undo()
				root = before.clone()
				f.expect(d.Root(), root.String())
			}
			f.must(d.Check())
			if !json.Equal(d.Root(), f.parse(root.String())) {
				t.Fatalf("the document is not equal to its own text")
			}
			f.w.Reset()
			if thaw(); f.cell.Size() > 200<<10 {
				break // Copies of copies would make the test slow.
			}
		}
	})
}

// freeze sometimes compacts the document and takes a snapshot of it. The result
// checks that the snapshot still reads as want.
func (f *fixture) freeze(r *rand.Rand, want *model) (thaw func()) {
	o := f.cell.Object()
	if o == nil || r.IntN(3) > 0 {
		return func() {}
	}
	for cursor := o.Compact(0); cursor != 0; {
		cursor = o.Compact(cursor)
	}
	pin, frozen := o.Arena().Pin(), o.Freeze()
	return func() {
		defer pin.Release()
		var text []byte
		f.must(json.FrozenRoot(frozen).Stream(1+r.IntN(5000), func(piece []byte) error {
			text = append(text, piece...)
			return nil
		}))
		if string(text) != want.String() {
			f.t.Fatalf("the frozen document has changed")
		}
	}
}

func listOf(brackets string, n int, item func(i int) string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = item(i)
	}
	return brackets[:1] + strings.Join(items, ",") + brackets[1:]
}

func TestRemovalGivesMemoryBack(t *testing.T) {
	const n = 20_000
	name := func(i int) string { return fmt.Sprint("user:", i) }
	for kind, text := range map[string]string{
		"object":  listOf("{}", n, func(i int) string { return fmt.Sprintf(`"%s":%d`, name(i), i) }),
		"numbers": listOf("[]", n, func(i int) string { return fmt.Sprint(i * i) }),
		"records": listOf("[]", n, func(i int) string { return fmt.Sprintf(`{"id":%d,"name":"%s"}`, i, name(i)) }),
	} {
		t.Run(kind, func(t *testing.T) {
			f := newFixture(t, text)
			full, r := f.cell.Size(), rand.New(rand.NewPCG(1, 2))
			for left, victim := range r.Perm(n)[:n*95/100] {
				step := jsonpath.Step{Index: r.IntN(n - left)}
				if kind == "object" {
					step = jsonpath.Step{Name: []byte(name(victim))}
				}
				f.open().Remove(json.Location{step})
			}
			if size := f.cell.Size(); size > full/5 {
				t.Errorf("%d of %d bytes remain", size, full)
			}
		})
	}
}

func TestDepthBuiltByEditsIsLimited(t *testing.T) {
	f := newFixture(t, "[]")
	f.store.SetLimits(json.Limits{Depth: 4, PathWork: 1})
	f.must(f.open().Splice(nil, 0, 0, f.parse(`{"a":[]}`)))
	d, at := f.open(), json.Location{{Index: 0}, {Name: []byte("a")}}
	for op, err := range map[string]error{
		"replace": d.Replace(at, f.parse("[[[]]]")),
		"splice":  d.Splice(at, 0, 0, f.parse("1"), f.parse("[{}]")),
		"add":     d.AddMember(at[:1], []byte("b"), f.parse("[[[]]]")),
		"merge":   d.Merge(at[:1], f.parse(`{"x":1,"b":[[[]]]}`)),
	} {
		if !errors.Is(err, json.DepthError{Limit: 4}) {
			t.Errorf("%s: got %v", op, err)
		}
	}
	f.must(d.Splice(at, 0, 0, f.parse("[]")))
	f.expect(d.Root(), `[{"a":[[]]}]`)
}

func TestIDsAsNamesMakeNoShapes(t *testing.T) {
	f := newFixture(t, listOf("[]", 3000, func(i int) string { return fmt.Sprintf(`{"u%d":{"n":1}}`, 1000+i/3) }))
	if total, _ := f.store.Shapes(); total != 1 {
		t.Errorf("%d shapes, want only that of the inner objects", total)
	}
}

func TestShapesAreReclaimedAcrossCores(t *testing.T) {
	hooks := &cell.Hooks{}
	store := json.StoreFor(hooks)
	var group sync.WaitGroup
	for worker := range 4 {
		c := celltest.New(t, cell.JSON, hooks)
		group.Go(func() {
			defer c.Delete()
			for round := range 500 {
				// Neighbouring workers share their names some of the time.
				n := round + worker/2*1000
				object := fmt.Sprintf(`{"%c%c%c":1}`, 'a'+n%26, 'a'+n/26%26, 'a'+n/676)
				text := listOf("[]", 3+round%2*300, func(int) string { return object })
				if err := store.Load(c, []byte(text)); err != nil || store.Root(c).String() != text {
					t.Errorf("round %d reads %.40s: %v", round, store.Root(c), err)
					return
				}
			}
		})
	}
	group.Wait()
	store.Release([]byte{0}) // With every session closed, this one must succeed in tidying.
	if total, used := store.Shapes(); used != 0 || total > 64 {
		t.Errorf("%d shapes remain, %d of them in use", total, used)
	}
}

func TestCommonWorkAllocatesNothing(t *testing.T) {
	if invariants.Enabled {
		t.Skip("the race detector empties pools")
	}
	record := `{"id":7,"tags":["a","b"],"name":"x"}`
	f := newFixture(t, `{"list":`+listOf("[]", 500, func(int) string { return record })+`}`)
	paths, value, buf := [][]byte{[]byte("$.list[33]"), []byte("$.list[?@.id>5]..tags")}, []byte(record), make([]byte, 0, 1<<16)
	allocations := testing.AllocsPerRun(20, func() {
		d := f.open()
		for _, text := range paths {
			path, _ := f.w.ParsePath(text)
			matches, _ := f.w.Select(d.Root(), path)
			new(json.Printer).Array(buf, matches)
		}
		path, _ := f.w.ParsePath(paths[0])
		locations, _ := d.Locate(path)
		v, _ := f.w.Parse(value)
		f.must(d.Replace(locations[0], v))
	})
	if allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}
