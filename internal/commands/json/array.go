package jsoncmd

import (
	"cmp"

	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/types/json"
)

var arraySpecs = []engine.Spec{
	command(engine.Spec{
		Name: "JSON.ARRAPPEND", Arity: -4, Flags: grows,
		Doc: engine.Doc{
			Summary: "Add values to the end of each matching array.", Since: "8.0.0", Cost: costOfValue,
			Syntax: "key path value [value ...]",
		},
	}, runArrAppend),
	command(engine.Spec{
		Name: "JSON.ARRINSERT", Arity: -5, Flags: grows, Prefetch: prefetchIndexed,
		Doc: engine.Doc{
			Summary: "Insert values before an index of each matching array.", Since: "8.0.0", Cost: costOfValue,
			Syntax: "key path index value [value ...]",
		},
	}, runArrInsert),
	command(engine.Spec{
		Name: "JSON.ARRPOP", Arity: -2, Flags: writes, Prefetch: prefetchIndexed,
		Doc: engine.Doc{
			Summary: "Remove and return one element, by default the last, of each matching array.", Since: "8.0.0", Cost: costOfValue,
			Syntax: "key [path [index]]",
		},
	}, runArrPop),
	command(engine.Spec{
		Name: "JSON.ARRTRIM", Arity: 5, Flags: writes,
		Doc: engine.Doc{
			Summary: "Keep only a range, both ends included, of each matching array.", Since: "8.0.0", Cost: costOfValue,
			Syntax: "key path start stop",
		},
	}, runArrTrim),
	command(engine.Spec{
		Name: "JSON.ARRINDEX", Arity: -4, Flags: reads,
		Doc: engine.Doc{
			Summary: "Find the first position of a value in each matching array.", Since: "8.0.0", Cost: costOfMatches,
			Syntax: "key path value [start [stop]]",
		},
	}, runArrIndex),
}

// fromEnd makes a negative index count from the end.
func fromEnd(index, length int) int {
	if index < 0 {
		return index + length
	}
	return index
}

// clamp returns the index of the nearest element of an array that has some.
func clamp(index, length int) int { return min(max(fromEnd(index, length), 0), length-1) }

func runArrAppend(r request) error {
	u := update{event: "json.arrappend", target: arrays, pathAt: 2, stored: r.Args[3:]}
	return r.insert(&u, func(length int) int { return length })
}

func runArrInsert(r request) error {
	index, err := r.index(3, 0)
	if err != nil {
		return err
	}
	u := update{event: "json.arrinsert", target: arrays, pathAt: 2, stored: r.Args[4:], mayFail: true}
	return r.insert(&u, func(length int) int { return fromEnd(index, length) })
}

// insert puts an update's arguments into each array, at a position that depends
// on its length.
func (r request) insert(u *update, position func(length int) int) error {
	values := make([]json.Value, 0, 4)
	for _, text := range u.stored {
		v, err := r.w.Parse(text)
		if err != nil {
			return err
		}
		values = append(values, v)
	}
	return r.update(u, showNumber, func(d *json.Doc, at json.Location, array json.Value) (json.Value, error) {
		length := array.Len()
		index := position(length)
		if index < 0 || index > length {
			return array, errOutOfBounds
		}
		return r.w.Int(int64(length + len(values))), d.Splice(at, index, 0, values...)
	})
}

func runArrPop(r request) error {
	index, err := r.index(3, -1)
	if err = cmp.Or(r.atMost(4), err); err != nil {
		return err
	}
	u := update{event: "json.arrpop", target: arrays, pathAt: 2}
	return r.update(&u, showText, func(d *json.Doc, at json.Location, array json.Value) (json.Value, error) {
		if array.IsEmpty() {
			return json.Value{}, nil
		}
		index := clamp(index, array.Len())
		element := r.w.Clone(array.Element(index))
		d.RemoveElements(at, index, 1)
		return element, nil
	})
}

func runArrTrim(r request) error {
	start, startErr := r.index(3, 0)
	stop, stopErr := r.index(4, 0)
	if err := cmp.Or(startErr, stopErr); err != nil {
		return err
	}
	u := update{event: "json.arrtrim", target: arrays, pathAt: 2}
	return r.update(&u, showNumber, func(d *json.Doc, at json.Location, array json.Value) (json.Value, error) {
		length := array.Len()
		from, to := max(fromEnd(start, length), 0), clamp(stop, length)+1
		if from >= to {
			from, to = 0, 0
		}
		d.RemoveElements(at, to, length-to)
		d.RemoveElements(at, 0, from)
		return r.w.Int(int64(to - from)), nil
	})
}

func runArrIndex(r request) error {
	wanted, valueErr := r.w.Parse(r.Args[3])
	start, startErr := r.index(4, 0)
	stop, stopErr := r.index(5, 0)
	if err := cmp.Or(r.atMost(6), valueErr, startErr, stopErr); err != nil {
		return err
	}
	root, path, err := r.readAt(r.Args[1], 2)
	if err != nil {
		return err
	}
	if !root.Exists() {
		return errNoKey
	}
	return r.showMatches(root, path, r.isLegacy(2), inspection{target: arrays}, func(r request, array json.Value) (work int) {
		length := array.Len()
		from, to, found := clamp(start, length), fromEnd(stop, length), -1
		if stop == 0 {
			to = length
		}
		if length > 0 && from < to {
			found, work = array.Index(wanted, from, to)
		}
		r.Reply.Int(found)
		return work
	})
}
