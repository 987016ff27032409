// Package client is the client's side of the Redis protocol: it encodes
// commands, frames replies and opens connections. The command line, the
// benchmark and the embedding API share it.
//
// A Reply is the wire form of one reply, decoded only when asked, so that
// reading past a reply allocates nothing.
package client

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"strconv"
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
	BulkError Kind = '!'
	Verbatim  Kind = '='
	Map       Kind = '%'
	Set       Kind = '~'
	Push      Kind = '>'
)

// IsAggregate reports whether replies of this kind hold other replies.
func (k Kind) IsAggregate() bool { return k == Array || k == Map || k == Set || k == Push }

func (k Kind) hasBody() bool { return k == Bulk || k == BulkError || k == Verbatim }

const (
	crlf           = "\r\n"
	verbatimPrefix = len("txt:")
	// maxLengthDigits keeps every sum of lengths within an int.
	maxLengthDigits = 10
)

// ErrProtocol reports bytes that are not a reply.
var ErrProtocol = errors.New("the server does not speak the Redis protocol")

// ServerError is the text of an error reply.
type ServerError string

func (e ServerError) Error() string { return string(e) }

// Reply is one complete reply, as Cut or Reader.Next returned it. The empty
// Reply is Null.
type Reply []byte

// Kind returns the reply's type.
func (r Reply) Kind() Kind {
	if len(r) == 0 || (r[0] == '$' || r[0] == '*') && r[1] == '-' {
		return Null
	}
	return Kind(r[0])
}

// split returns the first line, without its type byte, and what follows it.
func (r Reply) split() (line, rest []byte) {
	end := bytes.IndexByte(r, '\n')
	return r[1 : end-1], r[end+1:]
}

// Bytes returns the content of a scalar reply; numbers are in decimal and
// booleans are "t" or "f". It is nil for Null and for aggregates.
func (r Reply) Bytes() []byte {
	kind := r.Kind()
	if kind == Null || kind.IsAggregate() {
		return nil
	}
	line, body := r.split()
	if !kind.hasBody() {
		return line
	}
	body = body[:len(body)-len(crlf)]
	if kind == Verbatim {
		return body[min(verbatimPrefix, len(body)):]
	}
	return body
}

// Text returns a copy of Bytes.
func (r Reply) Text() string { return string(r.Bytes()) }

// Int returns Bytes as a decimal integer.
func (r Reply) Int() (int64, error) { return strconv.ParseInt(string(r.Bytes()), 10, 64) }

// Err returns a ServerError if the reply is an error, and nil otherwise.
func (r Reply) Err() error {
	if kind := r.Kind(); kind == Error || kind == BulkError {
		return ServerError(r.Bytes())
	}
	return nil
}

// Items yields the elements of an aggregate, with a map's keys and values in
// turn. It yields nothing for other kinds.
func (r Reply) Items() iter.Seq[Reply] {
	return func(yield func(Reply) bool) {
		if !r.Kind().IsAggregate() {
			return
		}
		_, rest := r.split()
		for {
			item, after, _ := Cut(rest) // Framing r has validated its elements.
			if item == nil || !yield(item) {
				return
			}
			rest = after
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

// Cut splits b after its first reply, which is nil if b holds only part of one.
func Cut(b []byte) (reply Reply, rest []byte, err error) {
	f := framer{pending: 1}
	if err := f.advance(b); err != nil || f.pending > 0 {
		return nil, b, err
	}
	return b[:f.size:f.size], b[f.size:], nil
}

// framer finds the end of a reply that may arrive in pieces.
type framer struct {
	size    int // Bytes of the reply passed so far.
	pending int // Elements still to come, at any depth.
}

// advance passes as many whole elements of b as it can.
func (f *framer) advance(b []byte) error {
	for f.pending > 0 && f.size < len(b) {
		rest := b[f.size:]
		kind := Kind(rest[0])
		counted := kind.hasBody() || kind.IsAggregate()
		if !counted && bytes.IndexByte([]byte("+-:_,#("), rest[0]) < 0 {
			return protocolError(rest)
		}
		size := bytes.IndexByte(rest, '\n') + 1
		if size == 0 {
			return nil
		}
		if rest[size-len(crlf)] != '\r' {
			return protocolError(rest)
		}
		if counted {
			n, ok := parseLength(kind, rest[1:size-len(crlf)])
			switch {
			case !ok:
				return protocolError(rest)
			case n < 0:
			case kind.hasBody():
				if size += n + len(crlf); size > len(rest) {
					return nil
				}
			case kind == Map:
				f.pending += 2 * n
			default:
				f.pending += n
			}
		}
		f.size += size
		f.pending--
	}
	return nil
}

func parseLength(kind Kind, digits []byte) (n int, ok bool) {
	if string(digits) == "-1" {
		return -1, kind == Bulk || kind == Array
	}
	for _, c := range digits {
		if c < '0' || c > '9' {
			return 0, false
		}
		n = n*10 + int(c-'0')
	}
	return n, len(digits) > 0 && len(digits) <= maxLengthDigits
}

func protocolError(b []byte) error {
	return fmt.Errorf("%w: it sent %.24q", ErrProtocol, b)
}
