package resp

import (
	"bytes"

	"github.com/trellis-store/trellis/internal/numconv"
)

// An Element is one token of a reply: a whole scalar, or the header of an aggregate.
type Element struct {
	// Type is the protocol's type byte. RESP2's two nulls are given as '_'.
	Type byte
	// Text is a view of a scalar's bytes, without a verbatim string's format prefix.
	Text []byte
	// Len is the number of elements that follow in an aggregate: two for each pair of a map.
	Len int
}

// IsAggregate reports whether the element starts an array, set, map or push.
func (e Element) IsAggregate() bool {
	return e.Type == '*' || e.Type == '~' || e.Type == '%' || e.Type == '>'
}

// NextElement splits the first element off replies. It reports false if that
// element is unfinished or malformed.
func NextElement(replies []byte) (e Element, rest []byte, ok bool) {
	i := bytes.IndexByte(replies, '\n')
	if i < 2 {
		return e, replies, false
	}
	e, rest = Element{Type: replies[0], Text: replies[1 : i-1]}, replies[i+1:]
	if e.Type != '$' && e.Type != '=' && !e.IsAggregate() {
		return e, rest, true
	}
	n, ok := numconv.ParseInt(e.Text)
	switch {
	case !ok:
		return e, replies, false
	case n < 0:
		return Element{Type: '_'}, rest, true
	case e.Type == '%':
		return Element{Type: e.Type, Len: 2 * int(n)}, rest, true
	case e.IsAggregate():
		return Element{Type: e.Type, Len: int(n)}, rest, true
	case n > int64(len(rest)-2):
		return e, replies, false
	}
	if e.Text = rest[:n:n]; e.Type == '=' {
		e.Text = e.Text[min(n, 4):]
	}
	return e, rest[n+2:], true
}

// NextReply splits the first whole reply off replies, or reports false.
func NextReply(replies []byte) (reply, rest []byte, ok bool) {
	rest = replies
	for missing := 1; missing > 0; missing-- {
		var e Element
		if e, rest, ok = NextElement(rest); !ok {
			return nil, replies, false
		}
		missing += e.Len
	}
	return replies[:len(replies)-len(rest)], rest, true
}
