package terminal

import (
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/trellis-store/trellis/internal/resp"
)

func TestEscapes(t *testing.T) {
	for _, test := range []struct{ got, want string }{
		{Line("é\x1b[2J\n\u009b\xff\u202e"), `é\x1b[2J\n\xc2\x9b\xff\xe2\x80\xae`},
		{Lines("a\r\n\tb\rc"), "a\n\tb\\rc"},
		{Quote(`日本 "x" \`), `"日本 \"x\" \\"`},
		{JSON("\"é\x7f\u009b\""), `"é\u007f\u009b"`},
	} {
		if test.got != test.want {
			t.Errorf("got %q, want %q", test.got, test.want)
		}
	}
}

func TestQuotedTextIsSafeAndReadsBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.String().Draw(t, "runes") + string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes"))
		quoted := Quote(text)
		words, ok := resp.AppendWords(nil, []byte(quoted))
		if !ok || len(words) != 1 || string(words[0]) != text || !utf8.ValidString(quoted) || strings.ContainsFunc(quoted, isUnsafe) {
			t.Fatalf("%q became %q", text, quoted)
		}
	})
}
