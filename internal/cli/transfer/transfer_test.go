package transfer

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/trellis-store/trellis/internal/cli/records"
)

func TestTemplate(t *testing.T) {
	const record = `{"id":12345678901234567890,"name":"Zo\u00eb","shop":{"id":1.50},"none":null,"blank":""}`
	for text, want := range map[string]string{
		"plain":               "plain",
		"u:{id}":              "u:12345678901234567890",
		"{name}:{$.shop.id}!": "Zoë:1.50!",
		"{{{name}}}:{#}":      "{Zoë}:1",
		"{absent}":            `the key field "absent" is missing`,
		"{none}":              `the key field "none" is empty (null)`,
		"{blank}":             `the key field "blank" is empty ("")`,
		"{shop}":              `the key field "shop" is an object or array, not a string or number`,
	} {
		template, err := ParseTemplate(text)
		if err != nil {
			t.Fatal(err)
		}
		e, err := template.parser()([]byte(record))
		if got := string(e.key); err == nil && got != want || err != nil && err.Error() != want {
			t.Errorf("%s: got %q, %v; want %s", text, got, err, want)
		}
	}
	for _, text := range []string{"{", "u:{id", "u:}", "{}", "{a{b}"} {
		if _, err := ParseTemplate(text); err == nil {
			t.Errorf("%s was accepted", text)
		}
	}
}

func TestExportedLinesReadBack(t *testing.T) {
	parse := exportedParser()
	rapid.Check(t, func(t *rapid.T) {
		want := entry{
			key:        rapid.SliceOf(rapid.Byte()).Draw(t, "key"),
			expireAtMs: rapid.Int64Min(0).Draw(t, "expiry"),
			document:   []byte(rapid.SampledFrom([]string{"null", `{"key":1.50}`, `"x"`}).Draw(t, "document")),
		}
		if rapid.Bool().Draw(t, "dumped") {
			want.document, want.dump = nil, rapid.SliceOf(rapid.Byte()).Draw(t, "dump")
		}
		got, err := parse(bytes.TrimSpace(want.appendLine(nil, "hash")))
		if err != nil || fmt.Sprint(got) != fmt.Sprint(want) {
			t.Fatalf("got %v, %v; want %v", got, err, want)
		}
	})
}

func TestKeyLogFindsRepeatsOnDisk(t *testing.T) {
	const keys = 30_000
	log, padding := newKeyLog(), strings.Repeat("x", 100)
	want, got := map[int64]int64{}, map[int64]int64{}
	for line := range int64(keys + 100) {
		id := line
		if line >= keys {
			id = line * 7919 % keys
			want[line] = id
		}
		if err := log.add(fmt.Append(nil, padding, id), line); err != nil {
			t.Fatal(err)
		}
	}
	err := log.repeats(func(_ []byte, line, firstLine int64) { got[line] = firstLine })
	if err != nil || log.file == nil || !maps.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
	if err := log.close(); err != nil {
		t.Error(err)
	}
}

// BenchmarkEncode times the client's share of an import.
func BenchmarkEncode(b *testing.B) {
	item := `{"sku":"A-1029","name":"stainless steel water bottle","quantity":2,"price":19.95,"gift":false}`
	line := `{"id":1234567,"customer":{"name":"Ada Lovelace","email":"ada@example.com"},"items":[` + strings.Repeat(item+",", 3) + item + "]}\n"
	input := strings.NewReader(strings.Repeat(line, 20_000))
	template, _ := ParseTemplate("order:{id}")
	parse := template.parser()
	var command []byte
	b.SetBytes(input.Size())
	for b.Loop() {
		_, _ = input.Seek(0, io.SeekStart)
		err := records.Read(input, records.Auto, func(record records.Record) error {
			e, err := parse(record.JSON)
			command, _ = dialect{}.appendCommand(command[:0], e)
			return err
		})
		if err != nil {
			b.Fatal(err)
		}
	}
}
