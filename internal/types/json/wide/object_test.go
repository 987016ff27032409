package wide_test

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/trellis-store/trellis/internal/jsonpack"
	"github.com/trellis-store/trellis/internal/mem/memtest"
	"github.com/trellis-store/trellis/internal/types/json/wide"
)

// The object grows and shrinks in waves, so that lookups, splits and removals
// all happen while its index is being moved.
func TestObjectFollowsTheModel(t *testing.T) {
	arena := memtest.NewHeap(t).NewArena()
	a, r := &arena, rand.New(rand.NewPCG(3, 4))
	o := wide.Build(a, 0, 0, func(func(name, value []byte) bool) {})
	defer func() {
		for !o.FreeSome(a, 5, func([]byte) {}) {
		}
	}()
	var names []string
	values := map[string][]byte{}
	for step := range 60_000 {
		growing := step/15_000%2 == 0
		name := "id:" + strconv.Itoa(step)
		if len(names) > 0 && r.IntN(10) >= map[bool]int{true: 7, false: 1}[growing] {
			name = names[r.IntN(len(names))]
		}
		got, place := o.Find(a, []byte(name))
		if !bytes.Equal(got, values[name]) {
			t.Fatalf("step %d: %s is %x, want %x", step, name, got, values[name])
		}
		value := jsonpack.AppendString(nil, bytes.Repeat([]byte{'a' + byte(step%26)}, r.IntN(8)+r.IntN(40)/39*r.IntN(900)))
		switch values[name] = value; {
		case got == nil && (len(names) == 0 || r.IntN(4) > 0):
			o.Append(a, []byte(name), value)
			names = append(names, name)
		case got == nil:
			i := r.IntN(len(names))
			_, place = o.Find(a, []byte(names[i]))
			o.Insert(a, place, []byte(name), value)
			names = slices.Insert(names, i, name)
		case r.IntN(10) < map[bool]int{true: 7, false: 2}[growing]:
			o.Replace(a, place, value)
		default:
			o.Remove(a, place)
			i := slices.Index(names, name)
			names = slices.Delete(names, i, i+1)
			delete(values, name)
		}
		if step%1000 != 0 {
			continue
		}
		var order []string
		size := 0
		o.All(a, func(name, value []byte) bool {
			order, size = append(order, string(name)), size+1+len(name)+len(value)
			return true
		})
		if !slices.Equal(order, names) || o.Len() != len(names) || o.Bytes() != size {
			t.Fatalf("step %d: the members, or their totals, differ", step)
		}
	}
}
