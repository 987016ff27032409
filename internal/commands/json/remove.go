package jsoncmd

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/jsonpath"
	"github.com/trellis-store/trellis/internal/types/json"
)

var removeSpecs = []engine.Spec{
	remover("JSON.DEL", "Delete each match, and the key if that leaves the root empty.", runDel),
	remover("JSON.FORGET", "The same as JSON.DEL.", runDel),
	remover("JSON.CLEAR", "Empty each matching container, and set each matching number to 0.", runClear),
}

// remover declares a command that replies with the number of values it affected.
func remover(name, summary string, run func(request, *json.Doc) (count int, err error)) engine.Spec {
	return command(engine.Spec{
		Name: name, Arity: -2, Flags: writes, Keys: engine.WritesKey,
		Doc: engine.Doc{Summary: summary, Syntax: "key [path]", Since: "8.0.0", Cost: costOfValue},
	}, func(r request) error {
		if err := r.atMost(3); err != nil {
			return err
		}
		d, err := r.edit(r.Args[1], 2, name != "JSON.CLEAR")
		if err != nil {
			return err
		}
		count, err := run(r, d)
		r.Reply.Int(count)
		return err
	})
}

func runDel(r request, d *json.Doc) (int, error) {
	if !d.Exists() {
		return 0, nil
	}
	locations, err := r.locate(d, 2)
	if len(locations) == 0 {
		return 0, err
	}
	locations = outermost(locations)
	// Going backwards keeps the indexes of the others true.
	for end := len(locations); end > 0; {
		start := end - 1
		for start > 0 && isNextElement(locations[start-1], locations[start]) {
			start--
		}
		if first := locations[start]; end-start > 1 {
			d.RemoveElements(first[:len(first)-1], first[len(first)-1].Index, end-start)
		} else {
			d.Remove(first)
		}
		end = start
	}
	if root := d.Root(); root.Exists() && root.IsEmpty() && !r.Views().Outlasts(d) {
		d.Delete()
	}
	return len(locations), r.commit("json.del", nil, d)
}

func compareSteps(a, b jsonpath.Step) int {
	return cmp.Or(cmp.Compare(a.Index, b.Index), bytes.Compare(a.Name, b.Name))
}

func compareLocations(a, b json.Location) int { return slices.CompareFunc(a, b, compareSteps) }

// outermost sorts locations and drops those that repeat, or lie inside, another.
func outermost(locations []json.Location) []json.Location {
	slices.SortFunc(locations, compareLocations)
	kept := locations[:1]
	for _, at := range locations[1:] {
		if last := kept[len(kept)-1]; len(at) < len(last) || compareLocations(at[:len(last)], last) != 0 {
			kept = append(kept, at)
		}
	}
	return kept
}

// isNextElement reports whether b follows a in one array.
func isNextElement(a, b json.Location) bool {
	last := len(a) - 1
	return len(a) == len(b) && b[last].Index == a[last].Index+1 && compareLocations(a[:last], b[:last]) == 0
}

func runClear(r request, d *json.Doc) (int, error) {
	if !d.Exists() {
		return 0, errNoKey
	}
	locations, err := r.locate(d, 2)
	if err != nil {
		return 0, err
	}
	count := 0
	err = deepestFirst(locations, func(i int) error {
		if !r.Views().Spares(d, locations[i]) && d.Clear(locations[i]) {
			count++
		}
		return nil
	})
	return count, r.commit("json.clear", err, d)
}
