package evolve

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/trellis-store/trellis/internal/types/json"
)

func pick(t *rapid.T, choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "") }

// someObject has the names a to c. Steps bring in x and y, so that few collide.
func someObject(t *rapid.T, depth int) string {
	var members []string
	for _, name := range rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"a", "b", "c"}), 1, 3, rapid.ID).Draw(t, "names") {
		value := pick(t, "1", "2.5", "12345678901234567890123", "null", "[7]", "{", "{", "[")
		switch {
		case depth == 0 && (value == "{" || value == "["):
			value = "0"
		case value == "{":
			value = someObject(t, depth-1)
		case value == "[":
			value = "[" + someObject(t, depth-1) + "," + someObject(t, depth-1) + "]"
		}
		members = append(members, fmt.Sprintf("%q:%s", name, value))
	}
	return "{" + strings.Join(members, ",") + "}"
}

func someStep(t *rapid.T, op string) string {
	parent := pick(t, "$", "$", "$.a", "$.b[*]", "$.*", "$.b[-1]")
	old, fresh := parent+"."+pick(t, "a", "b", "c"), parent+"."+pick(t, "x", "y")
	switch op {
	case "rename":
		return fmt.Sprintf(`{"op":"rename","path":%q,"to":"x"}`, old)
	case "move":
		return fmt.Sprintf(`{"op":"move","path":%q,"to":%q}`, pick(t, "$.a", "$.a.b", "$.b[0].c"), pick(t, "$.y", "$.x.y", "$.x.y.a", "$.a.y"))
	case "add":
		return fmt.Sprintf(`{"op":"add","path":%q,"value":{"a":0}}`, fresh)
	case "remove":
		return fmt.Sprintf(`{"op":"remove","path":%q}`, old)
	}
	return fmt.Sprintf(`{"op":"convert","path":%q,"from":"number","to":"string"}`, old)
}

// "default" alone is left out: by definition its way down keeps what it supplied.
func TestDownUndoesUp(t *testing.T) {
	converted := map[string]int{}
	rapid.Check(t, func(t *rapid.T) {
		w := json.NewStore().NewWorkspace()
		defer w.Reset()
		var tree Tree
		tree.Reset(w)
		keep := func([]byte) bool { return false }
		for _, op := range []string{"rename", "move", "add", "remove", "convert"} {
			text := "[" + someStep(t, op) + pick(t, "", ","+someStep(t, "add"), ","+someStep(t, "remove")) + "]"
			steps, err := ParseSteps(w, []byte(text), 2, []byte("schema"))
			original, parseErr := w.Parse([]byte(someObject(t, 2)))
			if err != nil || parseErr != nil {
				t.Fatal(err, parseErr)
			}
			n := tree.Root(original)
			if tree.Up(n, steps) != nil {
				continue
			}
			newer := tree.Full(n, false, keep)
			n = tree.Root(newer)
			if err := tree.Down(n, steps); err != nil || !json.Equal(tree.View(n, true), original) {
				t.Fatalf("%s\n%s went up to %s and down to %s (%v)", text, original, newer, tree.View(n, true), err)
			}
			if err := tree.Up(n, steps); err != nil || !json.Equal(tree.Full(n, false, keep), newer) {
				t.Fatalf("%s\n%s went down and up to %s (%v)", text, newer, tree.Full(n, false, keep), err)
			}
			if !json.Equal(newer, original) {
				converted[op]++
			}
		}
	})
	if len(converted) < 5 {
		t.Fatalf("some steps never did anything: %v", converted)
	}
}

func TestDefaultSuppliesOnlyWhatIsAbsent(t *testing.T) {
	w := json.NewStore().NewWorkspace()
	defer w.Reset()
	var tree Tree
	tree.Reset(w)
	steps, _ := ParseSteps(w, []byte(`[{"op":"default","path":"$[*].n","value":1}]`), 2, []byte("schema"))
	original, _ := w.Parse([]byte(`[{},{"n":null},3]`))
	n := tree.Root(original)
	for _, convert := range []func(*Node, Steps) error{tree.Up, tree.Down, tree.Up} {
		if err := convert(n, steps); err != nil || tree.View(n, false).String() != `[{"n":1},{"n":null},3]` {
			t.Fatalf("got %s, %v", tree.View(n, false), err)
		}
	}
}

func FuzzParseSteps(f *testing.F) {
	f.Add(`[{"op":"move","path":"$.a[0].b","to":"$.a.c.d"},{"op":"remove","path":"$.*.x"}]`, `{"a":[{"b":1}],"z":{"x":2}}`)
	f.Fuzz(func(t *testing.T, text, document string) {
		w := json.NewStore().NewWorkspace()
		defer w.Reset()
		steps, err := ParseSteps(w, []byte(text), 2, []byte("schema"))
		original, parseErr := w.Parse([]byte(document))
		if err != nil || parseErr != nil {
			return
		}
		var tree Tree
		tree.Reset(w)
		if n := tree.Root(original); tree.Up(n, steps) == nil && tree.Down(n, steps) == nil && HasHidden(tree.View(n, true)) {
			t.Fatal("a view shows a hidden member")
		}
	})
}
