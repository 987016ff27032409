// Package scanargs is what SCAN, HSCAN, SSCAN and ZSCAN share: their arguments and
// the frame of their reply.
package scanargs

import (
	"math"
	"slices"
	"strconv"

	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/glob"
	"github.com/trellis-store/trellis/internal/mem"
	"github.com/trellis-store/trellis/internal/resp"
)

// Options are the arguments of a scan.
type Options struct {
	Cursor uint64
	Count  int
	// Type is SCAN's TYPE, or nil; NoValues is HSCAN's NOVALUES.
	Type     []byte
	NoValues bool

	pattern []byte
}

// ParseCursor reads argument i as a cursor.
func (o *Options) ParseCursor(c *engine.Call, i int) (err error) {
	if o.Cursor, err = strconv.ParseUint(mem.ViewString(c.Args[i]), 10, 64); err != nil {
		return resp.Error("ERR invalid cursor")
	}
	return nil
}

// ParseOptions reads the options from argument i on.
func (o *Options) ParseOptions(c *engine.Call, i int) error {
	for o.Count = 10; i < len(c.Args); i += 2 {
		switch word, hasValue := c.Keyword(i), i+1 < len(c.Args); {
		case word == "COUNT" && hasValue:
			n, err := c.Int(i + 1)
			if err != nil {
				return err
			}
			if n < 1 {
				return resp.ErrSyntax
			}
			o.Count = int(min(n, math.MaxInt32))
		case word == "MATCH" && hasValue:
			o.pattern = c.Args[i+1]
		case word == "TYPE" && hasValue && c.Spec.Name == "SCAN":
			o.Type = c.Args[i+1]
		case word == "NOVALUES" && c.Spec.Name == "HSCAN":
			o.NoValues = true
			i--
		case word == "NOVALUES":
			return resp.Error("ERR NOVALUES option can only be used in HSCAN")
		default:
			return resp.ErrSyntax
		}
	}
	return nil
}

// Matches reports whether a key, field or member passes MATCH.
func (o *Options) Matches(name []byte) bool { return o.pattern == nil || glob.Match(o.pattern, name) }

// Reply writes a scan's reply. scan writes the elements, and returns their number
// and the next cursor.
func Reply(w *resp.Writer, scan func() (n int, next uint64)) {
	w.Array(2)
	mark := w.Begin()
	n, next := scan()
	w.EndArray(mark, n)
	// The cursor is known last and goes first.
	var room, digits [32]byte
	head := resp.Writer{Buf: room[:0]}
	head.Bulk(strconv.AppendUint(digits[:0], next, 10))
	w.Buf = slices.Insert(w.Buf, int(mark), head.Buf...)
}
