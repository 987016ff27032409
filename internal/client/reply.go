// Package client is the client's side of the Redis protocol: it opens
// connections and frames replies. The command line, the benchmark and the
// embedding API share it.
//
// A Reply is the wire form of one reply, decoded only when asked, so that
// reading past a reply allocates nothing.
package client

import (
	"iter"
	"strconv"

	"github.com/trellis-store/trellis/internal/resp"
)

// Kind is the type of a reply, named by the byte that opens it.
type Kind byte

// The kinds of RESP2 and RESP3. RESP2's null string and null array are Null.
const (
	Status    Kind = '+'
	Error     Kind = '-'
	Integer   Kind = ':'
	Bulk      Kind = '$'
	Array     Kind = '*'
	Null      Kind = '_'
	Double    Kind = ','
	Boolean   Kind = '#'
	BigNumber Kind = '('
	Verbatim  Kind = '='
	Map       Kind = '%'
	Set       Kind = '~'
	Push      Kind = '>'

	allKinds = "+-:$*_,#(=%~>"
)

// IsAggregate reports whether replies of this kind hold other replies.
func (k Kind) IsAggregate() bool { return resp.Element{Type: byte(k)}.IsAggregate() }

// Reply is one complete reply. The empty Reply is Null.
type Reply []byte

// Kind returns the reply's type.
func (r Reply) Kind() Kind {
	if len(r) == 0 || (r[0] == '$' || r[0] == '*') && r[1] == '-' {
		return Null
	}
	return Kind(r[0])
}

// Bytes returns the content of a scalar reply; numbers are in decimal and
// booleans are "t" or "f". It is empty for Null and for aggregates.
func (r Reply) Bytes() []byte {
	element, _, _ := resp.NextElement(r)
	return element.Text
}

// Text returns a copy of Bytes.
func (r Reply) Text() string { return string(r.Bytes()) }

// Int returns Bytes as a decimal integer.
func (r Reply) Int() (int64, error) { return strconv.ParseInt(string(r.Bytes()), 10, 64) }

// Err returns a resp.Error if the reply is an error, and nil otherwise.
func (r Reply) Err() error {
	if r.Kind() == Error {
		return resp.Error(r.Bytes())
	}
	return nil
}

// Items yields the elements of an aggregate, with a map's keys and values in
// turn. It yields nothing for other kinds.
func (r Reply) Items() iter.Seq[Reply] {
	return func(yield func(Reply) bool) {
		header, rest, _ := resp.NextElement(r)
		for range header.Len {
			var item []byte
			if item, rest, _ = resp.NextReply(rest); !yield(item) {
				return
			}
		}
	}
}

// Pairs yields the entries of a map, or of the flat array that stands for one
// in RESP2.
func (r Reply) Pairs() iter.Seq2[Reply, Reply] {
	return func(yield func(key, value Reply) bool) {
		var key Reply
		for item := range r.Items() {
			if key == nil {
				key = item
				continue
			}
			if !yield(key, item) {
				return
			}
			key = nil
		}
	}
}
