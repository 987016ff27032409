package jsonpath_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/trellis-store/trellis/internal/jsonpath"
)

var refused = map[string]string{
	``:                                      "expected a name at offset 0",
	`$.`:                                    "expected a name at offset 2",
	`$..`:                                   "expected a name at offset 3",
	`$.a b`:                                 "expected . or [ at offset 4",
	`$[`:                                    "expected a selector at offset 2",
	`$[1`:                                   "expected ] at offset 3",
	`$[-]`:                                  "expected a digit at offset 3",
	`$['a`:                                  "unterminated string at offset 4",
	`$["\q"]`:                               "invalid escape at offset 3",
	"$['\xff']":                             "invalid UTF-8 at offset 2",
	`$[?@.a ==]`:                            "expected a query, a literal or a function at offset 9",
	`$[?(@.a]`:                              "expected ) at offset 7",
	`$[?1]`:                                 "expected a comparison at offset 4",
	`$[?count(1)>0]`:                        "count takes a query at offset 10",
	`$[?match(@,'a')==true]`:                "a test cannot be used as a value at offset 21",
	"$[?" + repeat("(", 200):                "nested more than 128 deep at offset 131",
	"$" + repeat("[?@", 17):                 "filters nested more than 16 deep at offset 51",
	"$" + repeat(".a", 10_001):              "more than 10000 segments at offset 20003",
	`$[?@=~'` + repeat("a{999}", 70) + `']`: "regular expression too large at offset 428",
}

func repeat(s string, n int) string { return strings.Repeat(s, n) }

func TestErrorsSayWhere(t *testing.T) {
	for text, want := range refused {
		if _, err := jsonpath.Compile([]byte(text)); err == nil || err.Error() != "invalid path: "+want {
			t.Errorf("%.40s: got %v, want %s", text, err, want)
		}
	}
}

var plain = map[string]string{
	`$`: `[]`, `.`: `[]`, `a`: `[{"a" 0}]`, `$a`: `[{"$a" 0}]`, `.a[-2]`: `[{"a" 0} {"" -2}]`,
	`$["user:7"]['x.y'].404`: `[{"user:7" 0} {"x.y" 0} {"404" 0}]`, `[3].a/b`: `[{"" 3} {"a/b" 0}]`,
}

func TestPlainPathsAllocateNothing(t *testing.T) {
	steps := make([]jsonpath.Step, 0, 4)
	for text, want := range plain {
		raw, ok := []byte(text), false
		allocations := testing.AllocsPerRun(5, func() { steps, ok = jsonpath.ParsePlain(steps[:0], raw) })
		var got []string
		for _, step := range steps {
			got = append(got, fmt.Sprintf("{%q %d}", step.Name, step.Index))
		}
		if !ok || allocations > 0 || fmt.Sprint(got) != want {
			t.Errorf("%s: got %v, %v with %v allocations", text, got, ok, allocations)
		}
	}
}

func TestCacheReusesAndForgets(t *testing.T) {
	cache := jsonpath.NewCache()
	compile := func(n int) *jsonpath.Path {
		path, err := cache.Compile(fmt.Appendf(nil, "$[%d].*", n))
		if err != nil || path.Steps[0].Index != n {
			t.Fatalf("path %d: %v", n, err)
		}
		return path
	}
	first := compile(0)
	if compile(0) != first {
		t.Error("a path was compiled twice")
	}
	for n := range 20_000 {
		compile(n + 1)
	}
	if compile(0) == first {
		t.Error("the cache has kept everything")
	}
}

func FuzzCompile(f *testing.F) {
	for _, cases := range []map[string]string{refused, plain} {
		for text := range cases {
			f.Add([]byte(text[:min(len(text), 100)]))
		}
	}
	f.Add([]byte(`$..a[1:2:-1,*,?(!@.b||length($['c'])>=1e3&&search(@,"\\p{L}"))]`))
	f.Fuzz(func(t *testing.T, text []byte) {
		path, err := jsonpath.Compile(text)
		if steps, ok := jsonpath.ParsePlain(nil, text); ok && (err != nil || !path.IsPlain() || !reflect.DeepEqual(steps, path.Steps)) {
			t.Fatalf("plain steps %v, but compiled %+v, %v", steps, path, err)
		}
	})
}
