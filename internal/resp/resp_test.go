package resp

import (
	"fmt"
	"strings"
	"testing"
)

// parseAll feeds the stream in pieces of the given size.
func parseAll(stream string, piece int) string {
	var p Parser
	var out strings.Builder
	start := 0
	for end := 0; end < len(stream); {
		end = min(end+piece, len(stream))
		for {
			args, n, err := p.Next(nil, []byte(stream[start:end]), Limits{Args: 1000, ArgBytes: 1000})
			if err != nil {
				return out.String() + err.Error()
			}
			if n == 0 {
				break
			}
			fmt.Fprintf(&out, "%q", args)
			start += n
		}
	}
	return out.String()
}

var requestCases = map[string]string{
	"*2\r\n$3\r\nGET\r\n$0\r\n\r\n*1\r\n$10\r\n0123\r\n6789\r\n": `["GET" ""]["0123\r\n6789"]`,
	"*0\r\n*-1\r\n\r\nPING\n":                                    `[][][]["PING"]`,
	`SET "a\x41\n b" 'it\'s \n' ""` + "\r\n":                     `["SET" "aA\n b" "it's \\n" ""]`,
	"GET \"a\"b\r\n":                                             "ERR Protocol error: unbalanced quotes in request",
	"*1\r\n$1001\r\n":                                            "ERR Protocol error: invalid bulk length",
	"*1\r\n$-1\r\n":                                              "ERR Protocol error: invalid bulk length",
	"*1001\r\n":                                                  "ERR Protocol error: invalid multibulk length",
	"*1\r\n:1\r\n":                                               "ERR Protocol error: expected '$', got ':'",
	"*1\r\n$1\r\nabc\r\n":                                        "ERR Protocol error: invalid CRLF in request",
}

func TestRequests(t *testing.T) {
	for stream, want := range requestCases {
		if got := parseAll(stream, len(stream)); got != want {
			t.Errorf("%q: got %s, want %s", stream, got, want)
		}
	}
}

func FuzzRequestsParseAlikeHoweverCut(f *testing.F) {
	for stream := range requestCases {
		f.Add(stream, uint8(0))
	}
	f.Fuzz(func(t *testing.T, stream string, piece uint8) {
		if whole, cut := parseAll(stream, len(stream)), parseAll(stream, int(piece)+1); whole != cut {
			t.Fatalf("whole: %s\ncut: %s", whole, cut)
		}
		if words, ok := AppendWords(nil, AppendQuoted(nil, stream)); !ok || string(words[0]) != stream {
			t.Fatalf("quoting gives back %q", words)
		}
	})
}

func TestDeferredHeaders(t *testing.T) {
	for _, n := range []int{0, 9, 10, 100, 12345} {
		var got, want Writer
		text := strings.Repeat("x", n)
		outer := got.Begin()
		inner := got.BeginBulk()
		got.Buf = append(got.Buf, text...)
		got.EndBulk(inner)
		got.EndArray(outer, 1)
		want.Array(1)
		want.BulkString(text)
		reply, rest, ok := NextReply(got.Buf)
		if string(reply) != string(want.Buf) || len(rest) > 0 || !ok {
			t.Errorf("%d bytes: got %.30q", n, got.Buf)
		}
	}
}

func TestErrorsStayOnOneLine(t *testing.T) {
	var w Writer
	if w.Error("ERR a\r\n+OK"); string(w.Buf) != "-ERR a  +OK\r\n" {
		t.Fatalf("got %q", w.Buf)
	}
}
