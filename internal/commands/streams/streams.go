// Package streams is the commands on streams and their consumer groups.
//
// Whatever depends on the clock is logged as its outcome: a generated id as
// given, a trim as an exact length, and each delivery as a forced XCLAIM.
package streams

import (
	"bytes"
	"math"

	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/resp"
	"github.com/trellis-store/trellis/internal/table"
	"github.com/trellis-store/trellis/internal/types/stream"
)

const (
	update = engine.Write | engine.Fast

	refsSyntax = "[KEEPREF | DELREF | ACKED]"
	idsSyntax  = "IDS numids id [id ...]"

	errBadID resp.Error = "ERR Invalid stream ID specified as stream command argument"
)

// Install registers the family.
func Install(e *engine.Engine) {
	for _, specs := range [][]engine.Spec{addSpecs, deleteSpecs, rangeSpecs, readSpecs, groupSpecs, pendingSpecs, claimSpecs, infoSpecs} {
		e.Register(engine.GroupStream, specs...)
	}
	e.ExpireParts[cell.Stream] = func(c *engine.Call, k *cell.Cell) bool {
		stream.Of(k).SetNextDueMs(table.Never)
		c.Noted(k, "") // Readers that wait to claim run again.
		return false
	}
}

// openToRead opens a key for reading. The stream is nil if the key is missing.
func openToRead(c *engine.Call, key []byte) (*stream.Stream, error) {
	k, err := c.Read(key, cell.Stream)
	if err != nil {
		return nil, err
	}
	return stream.Of(k), nil
}

// A target is a key that is open for changing, with its stream and one of its
// groups. Either is nil if it is missing.
type target struct {
	k *cell.Cell
	s *stream.Stream
	g *stream.Group
}

func openToWrite(c *engine.Call, key []byte) (t target, err error) {
	if t.k, err = c.Write(key, cell.Stream); err == nil {
		t.s = stream.Of(t.k)
	}
	return t, err
}

// openGroup opens the key and the group that are the first two arguments, which must exist.
func openGroup(c *engine.Call) (target, error) {
	t, err := openToWrite(c, c.Args[1])
	if t.g = t.s.Group(c.Args[2]); err == nil && t.g == nil {
		err = errNoKeyOrGroup(c.Args[1], c.Args[2])
	}
	return t, err
}

func errNoKeyOrGroup(key, group []byte) resp.Error {
	return resp.Errorf("NOGROUP No such key '%s' or consumer group '%s'", key, group)
}

func errNoGroup(key, group []byte) error {
	return resp.Errorf("NOGROUP No such consumer group '%s' for key name '%s'", group, key)
}

// parseUint reads one half of an id. Like C's strtoull, which Redis falls back
// on, it allows leading zeros, blanks and a plus sign.
func parseUint(text []byte) (n uint64, ok bool) {
	if len(text) > 0 && text[0] < '0' {
		text = bytes.TrimPrefix(bytes.TrimLeft(text, " \t\n\v\f\r"), []byte("+"))
	}
	for _, digit := range text {
		if digit -= '0'; digit > 9 || n >= math.MaxUint64/10 && (n > math.MaxUint64/10 || digit > math.MaxUint64%10) {
			return 0, false
		}
		n = n*10 + uint64(digit)
	}
	return n, len(text) > 0
}

// parseIDOr reads "ms-seq", or "ms" with the given sequence number.
func parseIDOr(arg []byte, seq uint64) (stream.ID, error) {
	const longestID = 127
	ms, okSeq := arg, true
	if dash := bytes.IndexByte(arg, '-'); dash >= 0 {
		ms = arg[:dash]
		seq, okSeq = parseUint(arg[dash+1:])
	}
	if n, ok := parseUint(ms); ok && okSeq && len(arg) <= longestID {
		return stream.ID{Ms: n, Seq: seq}, nil
	}
	return stream.ID{}, errBadID
}

func parseID(arg []byte) (stream.ID, error) { return parseIDOr(arg, 0) }

// parseIDs appends the ids in args to dst.
func parseIDs(dst []stream.ID, args [][]byte) ([]stream.ID, error) {
	for _, arg := range args {
		id, err := parseID(arg)
		if err != nil {
			return dst, err
		}
		dst = append(dst, id)
	}
	return dst, nil
}

// parseBound is parseIDOr that also takes "-" and "+".
func parseBound(arg []byte, seq uint64) (stream.ID, error) {
	switch string(arg) {
	case "-":
		return stream.ID{}, nil
	case "+":
		return stream.MaxID(), nil
	}
	return parseIDOr(arg, seq)
}

// parseFirst reads the start of a range, which a "(" excludes.
func parseFirst(arg []byte) (stream.ID, error) {
	return parseEnd(arg, 0, stream.ID.Next, "ERR invalid start ID for the interval")
}

// parseLast reads the end of a range, which a "(" excludes.
func parseLast(arg []byte) (stream.ID, error) {
	return parseEnd(arg, math.MaxUint64, stream.ID.Prev, "ERR invalid end ID for the interval")
}

func parseEnd(arg []byte, seq uint64, inward func(stream.ID) (stream.ID, bool), outside resp.Error) (stream.ID, error) {
	if len(arg) < 2 || arg[0] != '(' {
		return parseBound(arg, seq)
	}
	id, err := parseIDOr(arg[1:], seq)
	if err != nil {
		return id, err
	}
	id, ok := inward(id)
	if !ok {
		return id, outside
	}
	return id, nil
}

// maxIDBytes is the longest text of an id.
const maxIDBytes = 41

func replyID(w *resp.Writer, id stream.ID) {
	var room [maxIDBytes]byte
	w.Bulk(id.Append(room[:0]))
}

func logID(effect engine.Effect, id stream.ID) engine.Effect {
	if effect != (engine.Effect{}) {
		var room [maxIDBytes]byte
		effect.Bytes(id.Append(room[:0]))
	}
	return effect
}

// replyEntry writes an entry as an array of its id and its fields, and of so many
// further elements, which the caller writes.
func replyEntry(w *resp.Writer, e *stream.Entry, further int) {
	w.Array(2 + further)
	replyID(w, e.ID)
	w.Array(2 * e.Len())
	for e.Len() > 0 {
		name, value := e.Next()
		w.Bulk(name)
		w.Bulk(value)
	}
}
