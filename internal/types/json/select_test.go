package json_test

import (
	"bytes"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/trellis-store/trellis/internal/types/json"
)

const shop = `{"max":2,"re":"^b","items":[{"n":"ant","q":1,"t":[1,2]},{"n":"bé\n","q":2.0,"t":[]},{"n":"cat","q":3,"x":null}],"a.b":{"":0,"404":1}}`

var selectCases = map[string]string{
	`$['a.b']['']`:                      `[0]`,
	`["a.b"].404`:                       `[1]`,
	`items[-1].n`:                       `["cat"]`,
	`$.items[-4]`:                       `[]`,
	`$.items[::-1].q`:                   `[3,2.0,1]`,
	`$.items[1:,0].q`:                   `[2.0,3,1]`,
	`$..t[-1]`:                          `[2]`,
	`$..q`:                              `[1,2.0,3]`,
	`$.items[?@.q == $.max].q`:          `[2.0]`,
	`$.items[?(@.q<2 || !@.t)].n`:       `["ant","cat"]`,
	`$.items[?@.x == null && @.q>=3].n`: `["cat"]`,
	`$.items[?@.no == @.none].q`:        `[1,2.0,3]`,
	`$.items[?@.q != "1"].q`:            `[1,2.0,3]`,
	`$.items[?@.t[*] > 1].n`:            `["ant"]`,
	`$.items[?@.n > 'bé\t'].q`:          `[2.0,3]`,
	`$.items[?@.n =~ "(?i)A"].q`:        `[1,3]`,
	`$.items[?search(@.n, $.re)].q`:     `[2.0]`,
	`$.items[?match(@.n, '.a.')].q`:     `[3]`,
	`$.items[?match(@.n, '(')].q`:       `[]`,
	`$.items[?length(@.n) == 3].q`:      `[1,2.0,3]`,
	`$.items[?count(@..*) == 5].q`:      `[1]`,
	`$.items[?value(@..x) == null].q`:   `[3]`,
	`$.items[?@.t <= $.items[1].t].q`:   `[2.0]`,
	`$[?@[?@.q == 3]][0].n`:             `["ant"]`,
}

// selectText returns the matches as an array, having checked that Locate agrees.
func (f *fixture) selectText(text string) (string, error) {
	d := f.open()
	path, err := f.w.ParsePath([]byte(text))
	if err != nil {
		return "", err
	}
	matches, err := f.w.Select(d.Root(), path)
	if err != nil {
		return "", err
	}
	matches = slices.Clone(matches)
	locations, err := d.Locate(path)
	if err != nil {
		return "", err
	}
	if !slices.EqualFunc(matches, locations, func(v json.Value, at json.Location) bool { return json.Equal(v, d.At(at)) }) {
		f.t.Fatalf("%s: the locations are not those of the matches", text)
	}
	return string(new(json.Printer).Array(nil, matches)), nil
}

func TestSelect(t *testing.T) {
	f := newFixture(t, shop)
	for path, want := range selectCases {
		if got, err := f.selectText(path); got != want {
			t.Errorf("%s: got %s, %v; want %s", path, got, err, want)
		}
	}
}

func TestSelectInNodes(t *testing.T) {
	f := newFixture(t, fmt.Sprintf(`{"list":%s,"map":%s}`,
		listOf("[]", 1000, func(i int) string { return fmt.Sprintf(`{"i":%d}`, i) }),
		listOf("{}", 1000, func(i int) string { return fmt.Sprintf(`"k%d":[%d]`, i, i) })))
	for path, want := range map[string]string{
		`$.list[-1,500].i`:               `[999,500]`,
		`$.list[997:].i`:                 `[997,998,999]`,
		`$.list[::-400].i`:               `[999,599,199]`,
		`$.list.k1`:                      `[]`,
		`$.map[0]`:                       `[]`,
		`$..k77`:                         `[[77]]`,
		`$.map[?@[0] > 997][0]`:          `[998,999]`,
		`$..[?@.i == 5]`:                 `[{"i":5}]`,
		`$[?length(@) == 1000]['k3', 3]`: `[{"i":3},[3]]`,
	} {
		if got, err := f.selectText(path); got != want {
			t.Errorf("%s: got %.80s, %v; want %s", path, got, err, want)
		}
	}
}

func TestIndentedText(t *testing.T) {
	text := `{"a":[` + listOf("[]", 300, strconv.Itoa) + `,{},[]],"b":` + strings.Repeat("[", 20) + `"x"` + strings.Repeat("]", 20) + "}"
	f := newFixture(t, text)
	var want bytes.Buffer
	f.must(stdjson.Indent(&want, []byte(text), "", "   "))
	p := json.Printer{Indent: []byte("   "), Newline: []byte("\n"), Space: []byte(" ")}
	if got := p.Value(nil, f.open().Root()); !bytes.Equal(got, want.Bytes()) {
		t.Errorf("got %s", got)
	}
	if p.Limit = 1000; len(p.Value(nil, f.open().Root())) > 2000 || !errors.Is(p.Err(), json.ErrTextTooLong) {
		t.Errorf("the limit gave %v", p.Err())
	}
}

func TestRunawayPathsAreRefused(t *testing.T) {
	f := newFixture(t, strings.Repeat("[", 500)+strings.Repeat("]", 500))
	for _, path := range []string{
		"$..*..*..*..*",
		"$..*..*..*..*.none",
		"$" + strings.Repeat("[0,0]", 40),
		"$..[?@..[?@..[?@..x]]]",
		"$..[?$..* == $..*..x]",
	} {
		if _, err := f.selectText(path); !errors.Is(err, json.ErrPathWork) {
			t.Errorf("%s: got %v", path, err)
		}
	}
	if _, err := f.selectText("$..*"); err != nil {
		t.Errorf("an honest path: %v", err)
	}
}

func TestHonestPathsOnLargeDocumentsSucceed(t *testing.T) {
	const n = 1_100_000
	f := newFixture(t, "[[0"+strings.Repeat(",0", n-1)+"]]")
	path, err := f.w.ParsePath([]byte("$..*"))
	f.must(err)
	if matches, err := f.w.Select(f.store.Root(f.cell), path); len(matches) != n+1 {
		t.Errorf("%d matches: %v", len(matches), err)
	}
}

func FuzzSelect(f *testing.F) {
	for path := range selectCases {
		f.Add(path, shop)
	}
	f.Fuzz(func(t *testing.T, path, document string) {
		fix := newFixture(t, "0")
		if fix.store.Load(fix.cell, []byte(document)) != nil {
			return
		}
		if text, err := fix.selectText(path); err == nil {
			if _, err := decode(text); err != nil {
				t.Fatalf("matches print as %s: %v", text, err)
			}
		}
	})
}
