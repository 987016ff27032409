package list

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/cell/celltest"
)

func requireEqual(t rapid.TB, v View, want []string) {
	t.Helper()
	var got []string
	for element := range v.All() {
		got = append(got, string(element))
	}
	if !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
	if v.large != nil {
		if err := v.large.tree.Check(&v.large.arena); err != nil {
			t.Fatal(err)
		}
	}
}

// elementSource draws a style of element and returns a maker of such elements.
func elementSource(t *rapid.T, r *rand.Rand) func() string {
	odd := []string{"", "0", "00", "-1", "job", "job:", "job:007", "job:\xff", "\xfe", "\xfe\x01", "\xff", "9999999999999999999", "18446744073709551616"}
	return []func() string{
		func() string { return fmt.Sprintf("job:%d", r.IntN(70000)) },
		func() string { return fmt.Sprintf("job:%012x", r.Uint64()>>16) },
		func() string { return fmt.Sprint(r.Uint64() >> r.IntN(64)) },
		func() string { return odd[r.IntN(len(odd))] },
		func() string { return "" },
		func() string { return strings.Repeat("x", 1<<r.IntN(13)) },
	}[rapid.IntRange(0, 5).Draw(t, "style")]
}

func TestAgainstSlice(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := celltest.New(t, cell.List, nil)
		r := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		var model []string
		thaw := func() {}
		t.Repeat(map[string]func(*rapid.T){
			"insert": func(t *rapid.T) {
				next, where := elementSource(t, r), rapid.IntRange(0, 2).Draw(t, "where")
				for range rapid.SampledFrom([]int{1, 5, 100, 600}).Draw(t, "n") {
					i, element := []int{0, len(model), r.IntN(len(model) + 1)}[where], next()
					Insert(c, i, []byte(element))
					model = slices.Insert(model, i, element)
				}
			},
			"set": func(t *rapid.T) {
				if len(model) > 0 {
					i := r.IntN(len(model))
					model[i] = elementSource(t, r)()
					Set(c, i, []byte(model[i]))
				}
			},
			"delete": func(t *rapid.T) {
				from := rapid.IntRange(0, len(model)).Draw(t, "from")
				to := len(model) - rapid.IntRange(0, len(model)-from).Draw(t, "kept")
				Delete(c, from, to)
				model = slices.Delete(model, from, to)
			},
			"remove": func(t *rapid.T) {
				element, limit, fromTail := elementSource(t, r)(), 1+r.IntN(200), r.IntN(2) == 0
				if fromTail {
					slices.Reverse(model)
				}
				want := 0
				for i := slices.Index(model, element); i >= 0 && want < limit; i = slices.Index(model, element) {
					model, want = slices.Delete(model, i, i+1), want+1
				}
				if fromTail {
					slices.Reverse(model)
				}
				if got := Remove(c, []byte(element), limit, fromTail); got != want {
					t.Fatalf("removed %d, want %d", got, want)
				}
			},
			"upkeep": func(t *rapid.T) {
				thaw()
				if o := c.Object(); o != nil {
					for cursor := o.Compact(0); cursor != 0; {
						cursor = o.Compact(cursor)
					}
					pin, twin, want := o.Arena().Pin(), o.Freeze(), slices.Clone(model)
					thaw = func() {
						requireEqual(t, ViewOf(nil, twin), want)
						pin.Release()
						thaw = func() {}
					}
				}
			},
			"": func(t *rapid.T) {
				requireEqual(t, Read(c), model)
				if c.Exists() != (len(model) > 0) {
					t.Fatalf("key exists: %t, with %d elements", c.Exists(), len(model))
				}
			},
		})
		thaw()
		if len(model) > 0 {
			duplicate := celltest.New(t, cell.List, nil)
			Copy(duplicate, Read(c))
			requireEqual(t, Read(duplicate), model)
		}
	})
}

func TestItemLayout(t *testing.T) {
	k := codec{prefix: []byte("job:"), numberBytes: 3}
	for element, want := range map[string]string{"job:a7": "a7", "job:258": "\xfe\x02\x01\x00", "x": "\xffx"} {
		if got := k.encode(new(itemBuffer), []byte(element)); !bytes.Equal(got, []byte(want)) {
			t.Errorf("%s = % x, want % x", element, got, want)
		}
	}
}

func TestShrunkListPacksAndKeepsItsDeadline(t *testing.T) {
	c := celltest.New(t, cell.List, nil)
	for i := range 10000 {
		Append(c, fmt.Appendf(nil, "job:%d", 100000+i))
	}
	if perElement := c.Size() / 10000; perElement > 4 {
		t.Errorf("an element takes %d bytes", perElement)
	}
	c.SetExpireAtMs(99)
	Delete(c, 1, 9999)
	requireEqual(t, Read(c), []string{"job:100000", "job:109999"})
	if c.Object() != nil || c.ExpireAtMs() != 99 {
		t.Errorf("packed: %t, deadline: %d", c.Object() == nil, c.ExpireAtMs())
	}
}
