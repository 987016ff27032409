package records

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"
)

// list describes each record as line:text or line!fault, then any final error.
func list(src io.Reader, format Format) string {
	var out []string
	err := Read(src, format, func(r Record) error {
		if err := Validate(r.JSON); err != nil {
			out = append(out, fmt.Sprintf("%d!%v", r.Line, err))
		} else {
			out = append(out, fmt.Sprintf("%d:%s", r.Line, r.JSON))
		}
		return nil
	})
	if err != nil {
		out = append(out, err.Error())
	}
	return strings.Join(out, " | ")
}

func gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return out.String()
}

func utf16(text string, bom unicode.BOMPolicy) string {
	encoded, _ := unicode.UTF16(unicode.LittleEndian, bom).NewEncoder().String(text)
	return encoded
}

func TestRead(t *testing.T) {
	const two, both = "{\"a\":1}\n{\"a\":\"é\"}\n", `1:{"a":1} | 2:{"a":"é"}`
	const cutShort = "invalid JSON: the value is cut short"
	long := `{"a":"` + strings.Repeat("x", 2*bufferBytes) + `"}`
	for _, test := range []struct {
		name, input, want string
		format            Format
	}{
		{name: "lines", input: two, want: both},
		{name: "no final newline", input: strings.TrimSpace(two), want: both},
		{name: "BOM and CRLF", input: "\ufeff" + strings.ReplaceAll(two, "\n", "\r\n"), want: both},
		{name: "gzip", input: gzipped("\ufeff" + two), want: both},
		{name: "UTF-16", input: utf16(two, unicode.UseBOM), want: both},
		{name: "blank lines", input: "\n \r\n{}\n\n{}\n\n", want: "3:{} | 5:{}"},
		{name: "empty", input: " \n"},
		{name: "long lines", input: long + "\n{\n" + long, want: "1:" + long + " | 2!" + cutShort + " | 3:" + long},
		{name: "bad first line", input: "{\"a\":\n{}\n{}", want: "1!" + cutShort + " | 2:{} | 3:{}"},
		{name: "text after a value", input: "{}\n{} {}", want: "1:{} | 2!invalid JSON: more text follows the value"},
		{name: "array", input: "\n[\n{},\n\n{\n},{}]\n", want: "3:{} | 5:{\n} | 6:{}"},
		{name: "array cut short", input: "[{},\n{}", want: "1:{} | 2:{} | line 2: " + cutShort},
		{name: "array as one document", input: "[1,\n2]", format: Document, want: "1:[1,\n2]"},
		{name: "lines of arrays", input: "[1]\n[2]", format: Lines, want: "1:[1] | 2:[2]"},
		{name: "indented documents", input: "{\"a\":[\n{}\n]}\n{\n}", want: "1:{\"a\":[\n{}\n]} | 4:{\n}"},
		{name: "bad indented document", input: "{\n \"a\": 1\n \"b\": 2\n}", want: `line 3: invalid JSON: invalid character '"' after object value (expecting ',' or '}')`},
		{name: "Latin-1", input: "{}\n{\"a\":\"\xe9\"}", want: "1:{} | 2!the text is not UTF-8; convert it, for example with iconv -f WINDOWS-1252 -t UTF-8"},
		{name: "UTF-16 without a mark", input: utf16(two, unicode.IgnoreBOM), want: "line 1: the text is full of NUL bytes, as UTF-32 or UTF-16 without a byte order mark is; convert it to UTF-8"},
		{name: "gzip cut short", input: strings.TrimSuffix(gzipped(two), "\x00"), want: both + " | line 3: the compressed file is cut short"},
		{name: "gzipped array cut short", input: strings.TrimSuffix(gzipped("[1,2]"), "\x00"), want: "1:1 | 1:2 | line 1: the compressed file is cut short"},
		{name: "gzipped document cut short", input: strings.TrimSuffix(gzipped("{\n}"), "\x00"), want: "1:{\n} | line 2: the compressed file is cut short"},
	} {
		t.Run(test.name, func(t *testing.T) {
			if test.format == "" {
				test.format = Auto
			}
			for _, src := range []io.Reader{strings.NewReader(test.input), iotest.HalfReader(strings.NewReader(test.input))} {
				if got := list(src, test.format); got != test.want {
					t.Errorf("got  %.300q\nwant %.300q", got, test.want)
				}
			}
		})
	}
}

func TestPick(t *testing.T) {
	fields := NewFields("id", "shop.id", "tags.1", "a.b", "absent.x")
	values, err := fields.Pick([]byte(`{"x":{"id":0}, "id":1, "\u0069d" : 2, "shop":{"id":"s"}, "tags":[3,[4]], "a.b":5, "absent":6}`))
	if got, want := fmt.Sprintf("%s", values[:4]), `[2 "s" [4] 5]`; err != nil || got != want || values[4] != nil {
		t.Errorf("got %s, %v; want %s", values, err, want)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(`{"b":{"c":[1]},"x":"a long \"text\\","a":["}"]}` + "\n{")
	f.Add("[{},\n[]] 1")
	f.Fuzz(func(t *testing.T, input string) {
		fields := NewFields("a", "b.c.0")
		_ = Read(strings.NewReader(input), Auto, func(r Record) error {
			got, err := fields.Pick(r.JSON)
			var want map[string]json.RawMessage
			if Validate(r.JSON) == nil && json.Unmarshal(r.JSON, &want) == nil && (err != nil || !bytes.Equal(got[0], want["a"])) {
				t.Errorf("%q: got %q, %v", r.JSON, got, err)
			}
			return nil
		})
	})
}
