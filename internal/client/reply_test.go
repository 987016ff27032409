package client

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

func describe(r Reply) string {
	if !r.Kind().IsAggregate() {
		return fmt.Sprintf("%c%s", r.Kind(), r.Bytes())
	}
	var items []string
	for item := range r.Items() {
		items = append(items, describe(item))
	}
	return fmt.Sprintf("%c%s", r.Kind(), items)
}

var samples = []struct{ wire, want string }{
	{"+OK\r\n", "+OK"},
	{"-ERR no\r\n", "-ERR no"},
	{":-7\r\n", ":-7"},
	{"$4\r\na\r\nb\r\n", "$a\r\nb"},
	{"$0\r\n\r\n", "$"},
	{"$-1\r\n", "_"},
	{"*-1\r\n", "_"},
	{"_\r\n", "_"},
	{",1.5\r\n", ",1.5"},
	{"#t\r\n", "#t"},
	{"=6\r\ntxt:hi\r\n", "=hi"},
	{"*0\r\n", "*[]"},
	{"*2\r\n*1\r\n:1\r\n$1\r\nx\r\n", "*[*[:1] $x]"},
	{"%1\r\n+k\r\n~1\r\n_\r\n", "%[+k ~[_]]"},
	{"$9000\r\n" + strings.Repeat("x", 9000) + "\r\n", "$" + strings.Repeat("x", 9000)},
}

func TestReaderFramesRepliesHoweverTheyArrive(t *testing.T) {
	var stream strings.Builder
	for _, s := range samples {
		stream.WriteString(s.wire)
	}
	for _, wrap := range []func(io.Reader) io.Reader{iotest.OneByteReader, iotest.DataErrReader} {
		r := NewReader(wrap(strings.NewReader(stream.String() + "*2\r\n:1\r\n")))
		for _, s := range samples {
			if got, err := r.Next(); err != nil || describe(got) != s.want {
				t.Fatalf("%q: got %q, %v; want %q", s.wire, describe(got), err, s.want)
			}
		}
		if _, err := r.Next(); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("half a reply: got %v", err)
		}
	}
}

func TestReaderRefusesOtherProtocols(t *testing.T) {
	if _, err := NewReader(strings.NewReader("HTTP/1.1 400")).Next(); !errors.Is(err, ErrProtocol) {
		t.Errorf("got %v", err)
	}
}

func TestPairs(t *testing.T) {
	var got []string
	for key, value := range Reply("%2\r\n+a\r\n:1\r\n+b\r\n_\r\n").Pairs() {
		got = append(got, key.Text(), value.Text())
	}
	if !slices.Equal(got, []string{"a", "1", "b", ""}) {
		t.Errorf("got %q", got)
	}
}

func FuzzReader(f *testing.F) {
	for _, s := range samples {
		f.Add(s.wire)
	}
	f.Fuzz(func(t *testing.T, wire string) {
		reply, _ := NewReader(strings.NewReader(wire)).Next()
		if !strings.HasPrefix(wire, string(reply)) {
			t.Fatalf("%q gave %q", wire, reply)
		}
		describe(reply)
	})
}
