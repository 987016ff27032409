package values

import (
	"errors"

	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/rdb"
	"github.com/trellis-store/trellis/internal/types/hash"
	"github.com/trellis-store/trellis/internal/types/json"
	"github.com/trellis-store/trellis/internal/types/list"
	"github.com/trellis-store/trellis/internal/types/set"
	"github.com/trellis-store/trellis/internal/types/zset"
)

// ErrEmpty reports a list, set, sorted set or hash with nothing in it, which
// is no value. Some versions of Redis saved such keys. The decoder can go on.
var ErrEmpty = errors.New("empty collection")

// Collections are built from batches of up to this size, which spares a small
// one from being reallocated for each element.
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
	pairs   [][]byte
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
	case rdb.KindSet:
		err = l.loadSet(d, t, c)
	case rdb.KindZSet:
		err = l.loadZSet(d, t, c)
	case rdb.KindHash:
		err = l.loadHash(d, t, c)
	case rdb.KindStream:
		err = loadStream(d, t, c)
	case rdb.KindModule:
		err = loadJSON(d, t, c)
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

// hasRoom reports whether a batch of count elements can take size more bytes.
func (l *Loader) hasRoom(count, size int) bool {
	return count < batchElements && len(l.bytes)+size <= batchBytes
}

// keep copies s for the current batch.
func (l *Loader) keep(s []byte) []byte {
	l.bytes = append(l.bytes, s...)
	return l.bytes[len(l.bytes)-len(s):]
}

func loadString(d *rdb.Decoder, c *cell.Cell) error {
	s, err := d.ReadString()
	if err == nil {
		copy(c.Reset(cell.String, len(s)), s)
	}
	return err
}

func loadJSON(d *rdb.Decoder, t rdb.Type, c *cell.Cell) error {
	text, err := d.ReadJSON(t)
	if err != nil {
		return err
	}
	if err := json.StoreFor(c.Hooks()).Load(c, text); err != nil {
		return &rdb.UnsupportedError{What: "its JSON is refused: " + err.Error()}
	}
	return nil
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
			if batching = l.hasRoom(len(l.members), len(member)); batching {
				l.members = append(l.members, zset.Entry{Member: l.keep(member), Score: score})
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

func (l *Loader) loadSet(d *rdb.Decoder, t rdb.Type, c *cell.Cell) error {
	c.Expect(cell.Set)
	if l.Trusted {
		b := set.NewBuilder(c.Heap())
		defer b.Store(c)
		return d.ReadElements(t, func(member []byte) error {
			b.Add(member)
			return nil
		})
	}
	return d.ReadElements(t, func(member []byte) error {
		if !set.Add(c, member) {
			return d.Corrupt("a set repeats a member")
		}
		return nil
	})
}

func (l *Loader) loadHash(d *rdb.Decoder, t rdb.Type, c *cell.Cell) error {
	c.Expect(cell.Hash)
	l.bytes, l.pairs = l.bytes[:0], l.pairs[:0]
	repeats := false
	flush := func() {
		repeats = repeats || len(l.pairs) > 0 && hash.SetPairs(c, l.pairs) != len(l.pairs)/2
		l.bytes, l.pairs = l.bytes[:0], l.pairs[:0]
	}
	err := d.ReadFields(t, func(name, value []byte, expireAtMs int64) error {
		if expireAtMs == 0 && l.hasRoom(len(l.pairs), len(name)+len(value)) {
			l.pairs = append(l.pairs, l.keep(name), l.keep(value))
			return nil
		}
		flush()
		// Valkey allows deadlines past Redis's last, which is in the year 4199.
		repeats = repeats || !hash.Set(c, name, value, min(expireAtMs, hash.MaxDeadlineMs))
		return nil
	})
	if flush(); repeats {
		return d.Corrupt("a hash repeats a field")
	}
	return err
}
