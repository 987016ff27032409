package json_test

import (
	stdjson "encoding/json"
	"errors"
	"math/big"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/trellis-store/trellis/internal/types/json"
)

var parseCases = map[string]string{
	" [ 1 ,\r\n\t{ \"a\" : null } ]\n":   `[1,{"a":null}]`,
	`{"a":1,"b":2,"a":[3],"\u0062":4}`:   `{"a":[3],"b":4}`,
	`"\/\u00e9\ud83d\ude00\u000A\u001F"`: `"/é😀\n\u001f"`,
	`{"":{},"\"":[]}`:                    `{"":{},"\"":[]}`,
	`[1.50,1e3,-0,1E-7,0.00001]`:         `[1.5,1000.0,-0.0,1e-7,0.00001]`,

	``:                       "text ends before a value at line 1 column 1",
	`[1,]`:                   "expected a value at line 1 column 4",
	"{\n \"a\" 1}":           "expected ':' at line 2 column 6",
	`{"a":1,}`:               "expected a member name at line 1 column 8",
	`[1 2]`:                  "expected ',' or ']' at line 1 column 4",
	`{"a":1`:                 "text ends before ',' or '}' at line 1 column 7",
	`1 1`:                    "trailing characters at line 1 column 3",
	`[01]`:                   "invalid number at line 1 column 2",
	`1e999`:                  "number out of range at line 1 column 1",
	`"a`:                     "unterminated string at line 1 column 3",
	`"\x"`:                   "invalid escape at line 1 column 2",
	`"\ud83dx"`:              "unpaired surrogate in an escape at line 1 column 2",
	"\"é\xff\"":              "invalid UTF-8 at line 1 column 4",
	"{\"\xed\xa0\x80\"":      "invalid UTF-8 at line 1 column 3",
	"\"a\tb\"":               "control character in a string at line 1 column 3",
	"\ufeff{}":               "byte order mark (send UTF-8 without one) at line 1 column 1",
	strings.Repeat("[", 600): "nested more than 512 deep (json-max-depth) at line 1 column 513",
}

func TestParse(t *testing.T) {
	w := json.NewStore().NewWorkspace()
	for text, want := range parseCases {
		v, err := w.Parse([]byte(text))
		if err != nil && err.Error() != "invalid JSON: "+want || err == nil && v.String() != want {
			t.Errorf("%.40q: got %v, want %s", text, err, want)
		}
	}
}

var longExponent = regexp.MustCompile(`[eE][-+]?\d{4}`)

// exact replaces the numbers in a decoded value by their exact values.
func exact(v any) any {
	switch v := v.(type) {
	case stdjson.Number:
		if !longExponent.MatchString(string(v)) {
			r, _ := new(big.Rat).SetString(string(v))
			return [1]string{r.String()}
		}
		return nil // Too costly to expand.
	case []any:
		for i := range v {
			v[i] = exact(v[i])
		}
	case map[string]any:
		for name := range v {
			v[name] = exact(v[name])
		}
	}
	return v
}

func FuzzParse(f *testing.F) {
	for text := range parseCases {
		f.Add([]byte(text))
	}
	f.Add([]byte(listOf("[]", 300, func(int) string { return `{"a":"` + strings.Repeat("é", 9) + `"}` })))
	w := json.NewStore().NewWorkspace()
	f.Fuzz(func(t *testing.T, text []byte) {
		defer w.Reset()
		v, err := w.Parse(text)
		valid := stdjson.Valid(text) && utf8.Valid(text)
		if fault, refused := errors.AsType[*json.SyntaxError](err); refused {
			stricter := strings.HasPrefix(fault.Reason, "number ") || strings.HasPrefix(fault.Reason, "nested") || strings.HasPrefix(fault.Reason, "unpaired")
			if valid && !stricter {
				t.Fatalf("valid text refused: %v", err)
			}
			return
		}
		want, _ := decode(string(text))
		got, err := decode(v.String())
		if !valid || err != nil {
			t.Fatalf("accepted as %s: %v", v, err)
		}
		if again, err := w.Parse([]byte(v.String())); err != nil || again.String() != v.String() || !json.Equal(v, again) {
			t.Fatalf("%s does not read back: %v", v, err)
		}
		if got, want := exact(got), exact(want); !reflect.DeepEqual(got, want) && !longExponent.Match(text) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestRoundArrays(t *testing.T) {
	const text = `{"v":[0.1,3.14159265,2049,1e-10],"x":0.123456789,"mixed":[0.123456789,[0.123456789]]}`
	w := json.NewStore().NewWorkspace()
	for precision, want := range map[json.Precision]string{
		json.FP16: `{"v":[0.1,3.14,2048.0,0.0],"x":0.123456789,"mixed":[0.123456789,[0.1235]]}`,
		json.BF16: `{"v":[0.1,3.14,2048.0,1e-10],"x":0.123456789,"mixed":[0.123456789,[0.1235]]}`,
		json.FP32: `{"v":[0.1,3.1415927,2049.0,1e-10],"x":0.123456789,"mixed":[0.123456789,[0.12345679]]}`,
		json.FP64: `{"v":[0.1,3.14159265,2049.0,1e-10],"x":0.123456789,"mixed":[0.123456789,[0.123456789]]}`,
	} {
		v, _ := w.Parse([]byte(text))
		if v, err := w.RoundArrays(v, precision); err != nil || v.String() != want {
			t.Errorf("precision %d: got %s, %v", precision, v, err)
		}
	}
	v, _ := w.Parse([]byte("[65520]"))
	if _, err := w.RoundArrays(v, json.FP16); !errors.Is(err, json.ErrPrecisionRange) {
		t.Errorf("got %v for a value past the largest", err)
	}
}

// The parser takes its text in pieces of 8 KB, and no token may depend on where they end.
func TestEveryTokenSurvivesTheEndOfAPiece(t *testing.T) {
	const piece = 8 << 10
	w := json.NewStore().NewWorkspace()
	outcome := func(text string) string {
		defer w.Reset()
		v, err := w.Parse([]byte(text))
		if fault, refused := errors.AsType[*json.SyntaxError](err); refused {
			return fault.Reason + " before " + text[fault.Offset:]
		}
		return v.String()
	}
	texts := []string{
		`[true,false,null,-12.5e3,1234567890.12345678,123456789012345678901234567890123456789012345678901,0]`,
		`{"short":"` + strings.Repeat("x", 200) + `",  "a name of more than sixteen bytes" : {"é\n":[ ]},"":{}}`,
		"[1,\r\n" + strings.Repeat(" ", 20) + "2]  ", "123", "[nul]", "[1\x002]", "[1]\x00", "[12\x01]", `[1.]`,
	}
	for text := range parseCases {
		if !strings.HasPrefix(text, "\ufeff") {
			texts = append(texts, text)
		}
	}
	for _, text := range texts {
		want := outcome(text)
		for cut := range min(len(text), 300) + 1 {
			if got := outcome(strings.Repeat(" ", piece-cut) + text); got != want {
				t.Fatalf("%.60q cut at %d: got %.80q, want %.80q", text, cut, got, want)
			}
		}
	}
}

func TestLongTextsPrintAsTheyWereRead(t *testing.T) {
	w := json.NewStore().NewWorkspace()
	for _, item := range []string{
		`[]`, `[[[{}]]]`, `-1.25`, `1e100`, `{"` + strings.Repeat("n", 127) + `":0}`, `{"` + strings.Repeat("n", 20_000) + `":{"a":[]}}`,
		`"` + strings.Repeat("s", 95) + `"`, `"` + strings.Repeat("s", 96) + `"`, `"` + strings.Repeat("s", 1025) + `"`, `"` + strings.Repeat("s", 70_000) + `"`,
	} {
		for _, count := range []int{1, 256, 200_000 / len(item)} {
			text := listOf("[]", min(count, 1<<20/len(item)), func(int) string { return item })
			if v, err := w.Parse([]byte(text)); err != nil || v.String() != text {
				t.Errorf("%d times %.20s: %v", count, item, err)
			}
			w.Reset()
		}
	}
}
