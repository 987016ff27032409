package trellis

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/trellis-store/trellis/internal/client"
	"github.com/trellis-store/trellis/internal/mem"
	"github.com/trellis-store/trellis/internal/resp"
)

// An Error is a command's error reply, such as "WRONGTYPE Operation against ...".
type Error string

func (e Error) Error() string { return string(e) }

// Code returns the error's first word, such as "ERR", "WRONGTYPE" or "BOUNDS".
func (e Error) Code() string { return resp.Error(e).Code() }

// A Result is a command's reply, in the shape that it has in RESP2. Each accessor
// returns the command's error if it failed, and ErrNotFound if the reply is nil.
type Result struct {
	kind client.Kind
	text string // A single value, or the wire form of an array.
	err  error
}

// resultOf returns a Result that shares reply's bytes.
func resultOf(reply client.Reply) Result {
	element, _, _ := resp.NextElement(reply)
	switch {
	case element.Type == byte(client.Error):
		return Result{err: Error(element.Text)}
	case element.IsAggregate():
		return Result{kind: client.Array, text: mem.ViewString(reply)}
	}
	return Result{kind: client.Kind(element.Type), text: mem.ViewString(element.Text)}
}

// shortBulk returns the text of the commonest reply, a string of under 100 bytes,
// for a fraction of the cost of resultOf.
func shortBulk(reply client.Reply) (text []byte, ok bool) {
	const shortest, longest = len("$0\r\n\r\n"), len("$99\r\n\r\n") + 99
	if len(reply) < shortest || len(reply) > longest || reply[0] != '$' {
		return nil, false
	}
	start := len("$0\r\n")
	if reply[2] != '\r' {
		start++
	}
	return reply[start : len(reply)-len("\r\n")], true
}

// A textBlock copies short texts into a shared allocation, which is much cheaper
// than one for each. A string that is kept holds on to at most one block.
type textBlock []byte

func (b *textBlock) clone(text string) string {
	const blockBytes, shortBytes = 256, 48
	if len(text) > shortBytes {
		return strings.Clone(text)
	}
	if len(text) > len(*b) {
		*b = make([]byte, blockBytes)
	}
	own := (*b)[:copy(*b, text)]
	*b = (*b)[len(own):]
	return mem.ViewString(own)
}

// Err returns the command's error. A nil reply is not one.
func (r Result) Err() error { return r.err }

// IsNil reports whether the command succeeded with a nil reply.
func (r Result) IsNil() bool { return r.kind == client.Null }

// check returns why the reply cannot be read as an array, or as a single value.
func (r Result) check(wantArray bool) error {
	switch {
	case r.err != nil:
		return r.err
	case r.kind == client.Null:
		return ErrNotFound
	case (r.kind == client.Array) == wantArray:
		return nil
	case wantArray:
		return fmt.Errorf("trellis: the reply %.40q is not an array", r.text)
	}
	return errors.New("trellis: the reply is an array; use Array, Strings or Map")
}

// Text returns a reply that is a string, a status or a number.
func (r Result) Text() (string, error) {
	if err := r.check(false); err != nil {
		return "", err
	}
	return r.text, nil
}

// Bytes is Text as a slice that the caller owns.
func (r Result) Bytes() ([]byte, error) {
	if err := r.check(false); err != nil {
		return nil, err
	}
	return []byte(r.text), nil
}

// Int returns a reply that is an integer, or a string that holds one.
func (r Result) Int() (int64, error) {
	text, err := r.Text()
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(text, 10, 64)
}

// Float returns a reply that is a number, or a string that holds one.
func (r Result) Float() (float64, error) {
	text, err := r.Text()
	if err != nil {
		return 0, err
	}
	return strconv.ParseFloat(text, 64)
}

// Bool returns true for OK and for an integer other than 0. A nil reply is false
// and no error, which suits SET with NX.
func (r Result) Bool() (bool, error) {
	if r.IsNil() || r.kind == client.Status {
		return !r.IsNil(), nil
	}
	n, err := r.Int()
	return n != 0, err
}

// JSON decodes a reply that is JSON text into the value that dst points to, as
// [json.Unmarshal] does.
func (r Result) JSON(dst any) error {
	text, err := r.Bytes()
	if err != nil {
		return err
	}
	return json.Unmarshal(text, dst)
}

// Array returns the elements of an array.
func (r Result) Array() ([]Result, error) {
	if err := r.check(true); err != nil {
		return nil, err
	}
	var items []Result
	for item := range client.Reply(mem.ViewBytes(r.text)).Items() {
		items = append(items, resultOf(item))
	}
	return items, nil
}

// Strings returns the Text of each element of an array, with "" for a nil one.
func (r Result) Strings() ([]string, error) {
	items, err := r.Array()
	if err != nil {
		return nil, err
	}
	texts := make([]string, len(items))
	for i, item := range items {
		if texts[i], err = item.Text(); err != nil && !item.IsNil() {
			return nil, fmt.Errorf("element %d: %w", i, err)
		}
	}
	return texts, nil
}

// Map returns an array of names and values in turn, such as HGETALL's.
func (r Result) Map() (map[string]string, error) {
	texts, err := r.Strings()
	if err != nil {
		return nil, err
	}
	if len(texts)%2 != 0 {
		return nil, fmt.Errorf("trellis: the reply's %d elements are not pairs", len(texts))
	}
	pairs := make(map[string]string, len(texts)/2)
	for i := 0; i < len(texts); i += 2 {
		pairs[texts[i]] = texts[i+1]
	}
	return pairs, nil
}

// String describes any result, for printing.
func (r Result) String() string {
	if err := r.Err(); err != nil {
		return "(error) " + err.Error()
	}
	if items, err := r.Array(); err == nil {
		return fmt.Sprint(items)
	}
	if r.IsNil() {
		return "(nil)"
	}
	return r.text
}
