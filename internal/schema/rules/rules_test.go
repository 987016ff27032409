package rules

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/cell/celltest"
	"github.com/trellis-store/trellis/internal/jsonpatch"
	"github.com/trellis-store/trellis/internal/types/json"
)

func pick(t *rapid.T, choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "") }

func someValue(t *rapid.T, depth int) string {
	shape := pick(t, "scalar", "[]", "[%]", "[%,%]", "[%,%,%]", "{}", `{"a":%}`, `{"b":%,"a":%}`, `{"a":%,"b":%,"c":%}`)
	if depth == 0 || shape == "scalar" {
		return pick(t, "0", "1", "1.0", "2", "2.5", "-1", "9007199254740993", `""`, `"a"`, `"é\n"`, `"abc"`, "true", "null")
	}
	return fill(shape, func() string { return someValue(t, depth-1) })
}

func fill(template string, part func() string) string {
	parts := strings.Split(template, "%")
	for i := range parts[1:] {
		parts[i] += part()
	}
	return strings.Join(parts, "")
}

func someSchema(t *rapid.T, depth int) string {
	keywords := []string{
		`"type":["object","array","integer"]`, `"type":["object","array","number","string"]`, `"minimum":1`, `"exclusiveMaximum":2.5`,
		`"maximum":9007199254740992`, `"enum":[1,"a",[],{"a":1},null]`, `"const":1`, `"minLength":1,"maxLength":2`, `"pattern":"^a"`,
		`"minItems":1`, `"maxItems":2`, `"uniqueItems":true`, `"required":["a"]`, `"maxProperties":2`, `"multipleOf":1`,
		`"dependentRequired":{"b":["c"]}`, `"title":""`,
	}
	if depth > 0 {
		keywords = append(keywords, `"properties":{"a":%,"b":%}`, `"properties":{"a":%},"additionalProperties":false`,
			`"patternProperties":{"^[bc]":%},"additionalProperties":%`, `"items":%`, `"prefixItems":[%],"items":%`, `"items":{"$ref":"#"}`,
			`"allOf":[%,%]`, `"anyOf":[%,%]`, `"oneOf":[%,%]`, `"not":%`, `"if":%,"then":%`, `"contains":%`,
			`"properties":{"a":%},"unevaluatedProperties":%`, `"additionalProperties":%`, `"additionalProperties":%,"items":%`)
	}
	return fill("{"+pick(t, keywords...)+","+pick(t, keywords...)+"}", func() string { return someSchema(t, depth-1) })
}

func someOperation(t *rapid.T) string {
	pointer := func() string {
		return fill(pick(t, "%", "%", "%%", "%%%"), func() string { return pick(t, "/a", "/b", "/c", "/0", "/1", "/-") })
	}
	return fmt.Sprintf(`[{"op":%q,"path":%q,"from":%q,"value":%s}]`, pick(t, "add", "add", "replace", "remove", "move"), pointer(), pointer(), someValue(t, 1))
}

func TestAgainstTheLibraryOnTheWhole(t *testing.T) {
	verdicts := map[bool]int{}
	rapid.Check(t, func(t *rapid.T) {
		hooks := &cell.Hooks{}
		w, k := json.StoreFor(hooks).NewWorkspace(), celltest.New(t, cell.JSON, hooks)
		defer w.Reset()
		parse := func(text string) json.Value {
			v, err := w.Parse([]byte(text))
			if err != nil {
				t.Fatal(err)
			}
			return v
		}
		r, err := Compile(parse(someSchema(t, 2)))
		if err != nil {
			t.Fatal(err)
		}
		agree := func(root json.Value, got error) bool {
			valid := r.root.library.Validate(toGo(root)) == nil
			if valid != (got == nil) {
				t.Fatalf("%s: got %v, want valid=%v", root, got, valid)
			}
			return valid
		}
		for range 20 {
			if root := parse(someValue(t, 3)); !agree(root, r.Check(root)) || w.Open(k).Replace(nil, root) != nil {
				continue
			}
			d := w.Open(k)
			for range 6 {
				_ = jsonpatch.Apply(w, d, parse(someOperation(t))) // Most do not fit the document.
			}
			verdicts[agree(d.Root(), r.CheckChanges(d.Root(), d.Changes()))]++
		}
	})
	if verdicts[true] == 0 || verdicts[false] == 0 {
		t.Fatalf("the changes were not both valid and invalid: %v", verdicts)
	}
}

func TestSchemasThatBlowUpAreRefused(t *testing.T) {
	w := json.NewStore().NewWorkspace()
	defer w.Reset()
	compile := func(text string) (*Rules, error) {
		v, err := w.Parse([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		return Compile(v)
	}
	doubling := `{"$ref":"#/$defs/0","$defs":{"60":{}`
	for i := range 60 {
		doubling += fmt.Sprintf(`,"%d":{"allOf":[{"$ref":"#/$defs/%[2]d"},{"$ref":"#/$defs/%[2]d"}]}`, i, i+1)
	}
	for text, want := range map[string]string{
		doubling + "}}":                     "subschemas apply",
		`{"not":{"$ref":"#"}}`:              "cycle",
		`{"$ref":"https://localhost/s"}`:    "only to itself",
		`{"properties":{"a":{"type":"x"}}}`: "/properties/a/type",
	} {
		if _, err := compile(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want %q", text, err, want)
		}
	}
	// These double with each level of the document instead.
	deep, _ := w.Parse([]byte(strings.Repeat("[", 100) + strings.Repeat("]", 100)))
	for _, keyword := range []string{"allOf", "oneOf"} {
		r, err := compile(`{"items":{"` + keyword + `":[{"$ref":"#"},{"$ref":"#"}]}}`)
		if err != nil || !errors.Is(r.Check(deep), errTooMuchWork) {
			t.Errorf("%s was not stopped: %v", keyword, err)
		}
	}
}
