package lua

import (
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

func TestTableAgreesWithAMap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		thread, model := NewState().Main(), map[string]Value{}
		table := thread.NewTable(rapid.IntRange(0, 3).Draw(t, "elements"), rapid.IntRange(0, 12).Draw(t, "fields"))
		name := func(key Value) string { return key.Kind().String() + key.String() }
		for step := range rapid.IntRange(0, 300).Draw(t, "steps") {
			n := rapid.IntRange(-2, 24).Draw(t, "n")
			key := rapid.SampledFrom([]Value{Int(n), Int(table.Len() + 1), Number(float64(n) / 2), Constant(strconv.Itoa(n)), Bool(n > 0)}).Draw(t, "key")
			value := rapid.SampledFrom([]Value{Int(step), Bool(false), {}}).Draw(t, "value")
			table.Set(thread, key, value)
			if model[name(key)] = value; value.IsNil() {
				delete(model, name(key))
			}
			if border := table.Len(); border > 0 && table.At(border).IsNil() || !table.At(border+1).IsNil() {
				t.Fatalf("%d is not a border", border)
			}
		}
		for key, value := range table.All {
			if want := model[name(key)]; !RawEqual(value, want) || !RawEqual(table.Get(key), want) {
				t.Fatalf("key %s holds %s, want %s", key, value, want)
			}
			delete(model, name(key))
			table.Set(thread, key, Value{}) // Clearing must not disturb the traversal.
		}
		if len(model) > 0 {
			t.Fatalf("the traversal missed %v", model)
		}
	})
}
