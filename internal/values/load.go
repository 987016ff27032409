package values

import (
	"errors"

	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/rdb"
	"github.com/trellis-store/trellis/internal/types/list"
	"github.com/trellis-store/trellis/internal/types/zset"
)

// ErrEmpty reports a list, set, sorted set or hash with nothing in it, which
// is no value. Some versions of Redis saved such keys. The decoder can go on.
var ErrEmpty = errors.New("empty collection")

// A trusted collection is built from a batch of up to this size at once, and
// from there on one element at a time.
const (
	batchElements = 16 << 10
	batchBytes    = 1 << 20
)

// Loader builds values from a decoder. It keeps buffers between values, and is
// for one goroutine. The zero Loader is ready and trusts nothing.
type Loader struct {
	// Trusted says that Encode wrote the input and that a checksum guards it, so
	// that members are known to be distinct and in order.
	Trusted bool

	bytes   []byte // What the batch's elements point into.
	members []zset.Entry
}

// Load reads a body of type t into c, which must be a missing key. After an
// error it is missing still. The decoder can go on after [ErrEmpty] and
// [rdb.UnsupportedError].
func (l *Loader) Load(d *rdb.Decoder, t rdb.Type, c *cell.Cell) error {
	var err error
	switch t.Kind() {
	case rdb.KindString:
		err = loadString(d, c)
	case rdb.KindList:
		err = loadList(d, t, c)
	case rdb.KindZSet:
		err = l.loadZSet(d, t, c)
	case rdb.KindArray:
		err = d.SkipArray()
	default:
		err = d.Corrupt("unknown value type %d", t)
	}
	if err != nil {
		c.Delete()
	} else if !c.Exists() {
		err = ErrEmpty
	}
	return err
}

// keep copies s for the current batch, or reports that the batch is full.
func (l *Loader) keep(s []byte, batched int) ([]byte, bool) {
	if batched == batchElements || len(l.bytes)+len(s) > batchBytes {
		return nil, false
	}
	l.bytes = append(l.bytes, s...)
	return l.bytes[len(l.bytes)-len(s):], true
}

func loadString(d *rdb.Decoder, c *cell.Cell) error {
	s, err := d.ReadString()
	if err == nil {
		copy(c.Reset(cell.String, len(s)), s)
	}
	return err
}

func loadList(d *rdb.Decoder, t rdb.Type, c *cell.Cell) error {
	c.Expect(cell.List)
	return d.ReadElements(t, func(element []byte) error {
		list.Append(c, element)
		return nil
	})
}

func (l *Loader) loadZSet(d *rdb.Decoder, t rdb.Type, c *cell.Cell) error {
	c.Expect(cell.ZSet)
	l.bytes, l.members = l.bytes[:0], l.members[:0]
	batching := l.Trusted
	err := d.ReadMembers(t, func(member []byte, score float64) error {
		if batching {
			var kept []byte
			if kept, batching = l.keep(member, len(l.members)); batching {
				l.members = append(l.members, zset.Entry{Member: kept, Score: score})
				return nil
			}
			zset.Store(c, l.members)
		}
		if !zset.Add(c, member, score) {
			return d.Corrupt("a sorted set repeats a member")
		}
		return nil
	})
	if batching && err == nil {
		zset.Store(c, l.members)
	}
	return err
}
