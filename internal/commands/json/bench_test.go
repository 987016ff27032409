package jsoncmd_test

import (
	"fmt"
	"math/rand/v2"
	"runtime/pprof"
	"strconv"
	"strings"
	"testing"

	"github.com/trellis-store/trellis/internal/commands/commandtest"
	"github.com/trellis-store/trellis/internal/resp"
)

// generator fills templates in: <int N> is below N, <seq 0> counts up, <words N>
// is text, <float N> has N decimals, and <NAME N> is a list of N such parts.
type generator struct {
	*rand.Rand
	sequence int
}

var parts = map[string]string{
	"line":    `{"sku":"sku-<int 50000>","name":"<words 2>","qty":<int 9>,"price":<float 2>}`,
	"product": `{"id":<seq 0>,"title":"<words 4>","text":"<words 20>","price":<float 2>,"stock":<int 500>,"geo":[<float 13>,<float 13>]}`,
	"score":   `"user:<seq 0>":<int 100000>`,
	"number":  `<float 13>`,
	"entry":   `"u<int 99999999>":{"qty":<int 9>,"at":<int 1700000000>}`,
	"event":   `{"at":<int 1700000000>,"kind":"view"}`,
	"order": `{"version":2,"id":<seq 0>,"status":"paid","created":"2026-04-11T08:24:31Z",` +
		`"customer":{"id":<int 1000000>,"name":"<words 2>","email":"<words 1>@example.com","vip":true},` +
		`"address":{"street":"<int 999> <words 2>","city":"<words 1>","zip":"<int 99999>","country":"DE"},` +
		`"items":[<line 3>],"tags":["gift","web"],"total":<float 2>,"views":<int 1000>,"note":null}`,
}

func (g *generator) fill(template string) string {
	var out strings.Builder
	for {
		before, rest, found := strings.Cut(template, "<")
		if out.WriteString(before); !found {
			return out.String()
		}
		name, rest, _ := strings.Cut(rest, " ")
		count, rest, _ := strings.Cut(rest, ">")
		n, _ := strconv.Atoi(count)
		out.WriteString(g.expand(name, n))
		template = rest
	}
}

func (g *generator) expand(name string, n int) string {
	switch name {
	case "int":
		return strconv.Itoa(g.IntN(n))
	case "seq":
		g.sequence++
		return strconv.Itoa(g.sequence - 1)
	case "float":
		return strconv.FormatFloat(10+g.Float64()*80, 'f', n, 64)
	}
	items, separator := make([]string, n), ","
	for i := range items {
		if name == "words" {
			items[i], separator = "abcdefghi"[:3+g.IntN(7)], " "
		} else {
			items[i] = g.fill(parts[name])
		}
	}
	return strings.Join(items, separator)
}

// A dataset is some keys with documents, and named commands to time on them.
// Commands leave the key out, and separate arguments with |.
type dataset struct {
	keys     int
	document string
	commands [][]string
}

func (d dataset) run(b *testing.B) {
	const pipeline = 32
	store, g := commandtest.New(b, 1), &generator{Rand: rand.New(rand.NewPCG(1, 1))}
	documents := make([]string, min(d.keys, 2000, 1+4_000_000/len(g.fill(d.document))))
	for i := range documents {
		g.sequence = 0
		documents[i] = g.fill(d.document)
	}
	for key := range d.keys {
		store.Raw("main", "JSON.SET", fmt.Sprint("doc:", key), "$", documents[key%len(documents)])
	}
	for _, commands := range d.commands {
		var batches [][]byte
		requests := 0
		b.Run(commands[0], func(b *testing.B) {
			for size := 0; batches == nil || requests == 0 && size < 4<<20; {
				var batch []byte
				for n := 0; n < pipeline; {
					key := fmt.Sprint("doc:", g.IntN(d.keys))
					for _, command := range commands[1:] {
						words := strings.Split(g.fill(command), "|")
						batch = resp.AppendRequest(batch, append([]string{words[0], key}, words[1:]...)...)
						n++
					}
				}
				batches, size = append(batches, batch), size+len(batch)
			}
			pprof.SetGoroutineLabels(pprof.WithLabels(b.Context(), pprof.Labels("benchmark", b.Name())))
			var out []byte
			for client := store.Client("main"); b.Loop(); requests += pipeline {
				for out = client.Serve(batches[requests/pipeline%len(batches)], out[:0]); client.HasBacklog(); {
					out = client.Serve(nil, out[:0])
				}
			}
			if len(out) > 0 && out[0] == '-' {
				b.Fatalf("%.100s", out)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(requests), "ns/op")
		})
	}
}

func BenchmarkOrders(b *testing.B) {
	dataset{200_000, "<order 1>", [][]string{
		{"get-field", "JSON.GET|$.customer.name"},
		{"get-legacy", "JSON.GET|.items[1].price"},
		{"get-root", "JSON.GET"},
		{"filter", "JSON.GET|$.items[?(@.qty>3)].sku"},
		{"descend", "JSON.GET|$..name"},
		{"numincrby", "JSON.NUMINCRBY|$.views|1"},
		{"set-field", `JSON.SET|$.address.city|"<words 1>"`},
		{"set-root", "JSON.SET|$|<order 1>"},
	}}.run(b)
}

func BenchmarkCatalog(b *testing.B) {
	dataset{60, `{"products":[<product 4000>]}`, [][]string{
		{"get-one", "JSON.GET|$.products[<int 4000>]"},
		{"filter", "JSON.GET|$.products[?(@.stock==7)].id"},
		{"get-root", "JSON.GET"},
		{"set-field", `JSON.SET|$.products[<int 4000>].title|"<words 4>"`},
		{"set-root", `JSON.SET|$|{"products":[<product 4000>]}`},
	}}.run(b)
}

func BenchmarkWide(b *testing.B) {
	dataset{10, "{<score 100000>}", [][]string{
		{"get", `JSON.GET|$["user:<int 100000>"]`},
		{"set", `JSON.SET|$["user:<int 100000>"]|<int 100000>`},
	}}.run(b)
}

func BenchmarkLog(b *testing.B) {
	dataset{1000, "[<event 1000>]", [][]string{{"append-pop", "JSON.ARRAPPEND|$|<event 1>", "JSON.ARRPOP|$|0"}}}.run(b)
}

// BenchmarkScaling times single changes in one document at two sizes. Ten times
// the size should take less than twice the time.
func BenchmarkScaling(b *testing.B) {
	for _, n := range []int{100_000, 1_000_000} {
		index, added := fmt.Sprintf("<int %d>", n), "new:<int 9999999>"
		b.Run(fmt.Sprint("object-", n), dataset{1, fmt.Sprintf("{<score %d>}", n), [][]string{
			{"get", `JSON.GET|$["user:` + index + `"]`},
			{"delete-add", `JSON.DEL|$["user:` + index + `"]`, `JSON.SET|$["` + added + `"]|1`},
		}}.run)
		b.Run(fmt.Sprint("array-", n), dataset{1, fmt.Sprintf(`{"log":[<event %d>]}`, n), [][]string{
			{"get", "JSON.GET|$.log[" + index + "]"},
			{"update", "JSON.SET|$.log[" + index + `].kind|"<words 1>"`},
			{"insert-delete", "JSON.ARRINSERT|$.log|" + index + "|<event 1>", "JSON.DEL|$.log[" + index + "]"},
		}}.run)
	}
}

func BenchmarkVectors(b *testing.B) {
	dataset{2000, `{"v":[<number 1536>]}`, [][]string{
		{"get-root", "JSON.GET"},
		{"set-root", `JSON.SET|$|{"v":[<number 1536>]}`},
	}}.run(b)
}

func BenchmarkCarts(b *testing.B) {
	dataset{50_000, `{"cart":{<entry 8>}}`, [][]string{
		{"wildcard", "JSON.GET|$.cart.*.qty"},
		{"indent", "JSON.GET|INDENT|  |NEWLINE|\n|SPACE| "},
	}}.run(b)
}
