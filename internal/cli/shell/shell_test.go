package shell

import (
	"bufio"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/trellis-store/trellis/internal/client"
)

func bulk(text string) string { return fmt.Sprintf("$%d\r\n%s\r\n", len(text), text) }

func TestPrint(t *testing.T) {
	for _, test := range []struct {
		style               Style
		command, wire, want string
	}{
		{Style{}, "GET", bulk("\x1b]0;x\a"), `"\x1b]0;x\x07"`},
		{Style{}, "GET", bulk(`{"a":1}`), `"{\"a\":1}"`},
		{Style{}, "EVAL", "*3\r\n+\x1b\r\n-ERR \x9b\r\n*2\r\n:1\r\n_\r\n", "1) \\x1b\n2) (error) ERR \\x9b\n3) 1) (integer) 1\n   2) (nil)"},
		{Style{}, "HELLO", "%2\r\n+a\r\n,1.5\r\n+b\r\n*0\r\n", "1# a => (double) 1.5\n2# b =>\n   (empty array)"},
		{Style{}, "INFO", bulk("# A\r\nb:\x1b\r\n"), "# A\nb:\\x1b"},
		{Style{}, "JSON.MGET", "*1\r\n" + bulk("{\"a\":[1.50,\"\u009b\"]}"), "1) {\n     \"a\": [\n       1.50,\n       \"\\u009b\"\n     ]\n   }"},
		{Style{}, "JSON.GET", bulk("[\x1b1]"), `"[\x1b1]"`},
		{Style{Color: true}, "JSON.GET", bulk(`{"a":null}`), "{\n  \x1b[1;34m\"a\"\x1b[0m: \x1b[35mnull\x1b[0m\n}"},
		{Style{Raw: true}, "MGET", "*3\r\n" + bulk("\x1b") + "$-1\r\n:2\r\n", "\x1b\n\n2"},
		{Style{Raw: true, Terminal: true}, "GET", bulk("\x1b"), `\x1b`},
	} {
		var out strings.Builder
		p := printer{test.style, bufio.NewWriter(&out)}
		p.print(client.Reply(test.wire), contentOf([]string{test.command}))
		if err := p.out.Flush(); err != nil || out.String() != test.want+"\n" {
			t.Errorf("%q: got %q, want %q", test.wire, out.String(), test.want)
		}
	}
}

func sampleManual() manual {
	return manual{
		"PUT": {summary: "Store members.", group: "set", args: []argDoc{
			{name: "key"},
			{kind: "oneof", optional: true, children: []argDoc{{kind: "pure-token", token: "NX"}, {name: "seconds", token: "EX"}}},
			{kind: "block", multiple: true, children: []argDoc{{name: "score"}, {name: "member"}}},
		}},
		"CONFIG":     {group: "server"},
		"CONFIG GET": {group: "server", args: []argDoc{{name: "parameter"}}},
		"CONFIG SET": {group: "server"},
	}
}

func TestHints(t *testing.T) {
	for typed, want := range map[string]string{
		"put":        "key [NX|EX seconds] score member [score member ...]",
		"put nx":     "[NX|EX seconds] score member [score member ...]",
		"put k ex":   "seconds score member [score member ...]",
		"put k nx":   "score member [score member ...]",
		"put k 1":    "member [score member [score member ...]]",
		"config":     "GET|SET",
		"config get": "parameter",
		"config x":   "",
		"unknown":    "",
	} {
		if got := sampleManual().hint(strings.Fields(typed)); got != want {
			t.Errorf("%s: got %q, want %q", typed, got, want)
		}
	}
}

func TestCompletion(t *testing.T) {
	p := &prompt{manual: sampleManual()}
	for typed, want := range map[string]string{
		"co": "nfig ", "CO": "NFIG ", "config ": "GET SET ", "put k e": "x ", "help p": "ut ", "put k 1 ": "", "put 'a ": "",
	} {
		endings, _ := p.Do([]rune(typed), len(typed))
		var got strings.Builder
		for _, ending := range endings {
			got.WriteString(string(ending))
		}
		if got.String() != want {
			t.Errorf("%q: got %q, want %q", typed, got.String(), want)
		}
	}
}

func TestHelp(t *testing.T) {
	const want = "PUT key [NX|EX seconds] score member [score member ...]\n  Store members."
	for _, topic := range []string{"put", "@set"} {
		if got := sampleManual().help([]string{topic}, Style{}); got != want {
			t.Errorf("%s: got %q", topic, got)
		}
	}
}

func TestHistoryKeepsTheLatestLines(t *testing.T) {
	h := history(filepath.Join(t.TempDir(), "history"))
	h.add(strings.Repeat("old\n", 3*historyLines) + "newer")
	h.load()
	h.add("newest")
	if got := h.load(); len(got) != historyLines || strings.Join(got[historyLines-3:], " ") != "old newer newest" {
		t.Errorf("got %d lines", len(got))
	}
}

func TestSecretsAreRecognised(t *testing.T) {
	for line, want := range map[string]bool{
		"auth pw": true, "HELLO 3 auth u pw": true, "acl setuser u >pw": true, "config set port 1 RequirePass pw": true,
		"hello 3": false, "config get requirepass": false, "get auth": false,
	} {
		if holdsSecret(strings.Fields(line)) != want {
			t.Errorf("%s: want %v", line, want)
		}
	}
}
