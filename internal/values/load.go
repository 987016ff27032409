package values

import (
	"errors"
	"iter"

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
	// that members are distinct and in order.
	Trusted bool

	bytes   []byte // What the batch's elements point into.
	members []zset.Entry
	strings [][]byte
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
		err = l.loadList(d, t, c)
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

func (l *Loader) full() bool {
	return len(l.strings)+len(l.members) >= batchElements || len(l.bytes) >= batchBytes
}

func (l *Loader) endBatch() {
	if cap(l.bytes) > 4*batchBytes { // One huge element is no reason to keep its room.
		l.bytes = nil
		clear(l.strings[:cap(l.strings)])
		clear(l.members[:cap(l.members)])
	}
	l.bytes, l.strings, l.members = l.bytes[:0], l.strings[:0], l.members[:0]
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
	const windowBytes = 4 << 20
	store := json.StoreFor(c.Hooks())
	read, err := d.ReadLargeJSON(t, func(pieces iter.Seq[[]byte]) error { return store.LoadPieces(c, pieces, windowBytes) })
	if read {
		return err
	}
	text, err := d.ReadJSON(t)
	if err != nil {
		return err
	}
	if err := store.Load(c, text); err != nil {
		return &rdb.UnsupportedError{What: "its JSON is refused: " + err.Error()}
	}
	return nil
}

func (l *Loader) loadList(d *rdb.Decoder, t rdb.Type, c *cell.Cell) error {
	c.Expect(cell.List)
	flush := func() {
		list.AppendAll(c, l.strings)
		l.endBatch()
	}
	defer flush()
	return d.ReadElements(t, func(element []byte) error {
		if l.strings = append(l.strings, l.keep(element)); l.full() {
			flush()
		}
		return nil
	})
}

func (l *Loader) loadZSet(d *rdb.Decoder, t rdb.Type, c *cell.Cell) error {
	c.Expect(cell.ZSet)
	if !l.Trusted {
		return d.ReadMembers(t, func(member []byte, score float64) error {
			if !zset.Add(c, member, score) {
				return d.Corrupt("a sorted set repeats a member")
			}
			return nil
		})
	}
	defer l.endBatch()
	err := d.ReadMembers(t, func(member []byte, score float64) error {
		if l.members = append(l.members, zset.Entry{Member: l.keep(member), Score: score}); l.full() {
			zset.Extend(c, l.members, d.SizeHint())
			l.endBatch()
		}
		return nil
	})
	if c.Exists() {
		zset.Extend(c, l.members, 0)
	} else {
		zset.Store(c, l.members)
	}
	return err
}

func (l *Loader) loadSet(d *rdb.Decoder, t rdb.Type, c *cell.Cell) error {
	c.Expect(cell.Set)
	var small *set.Builder
	err := d.ReadElements(t, func(member []byte) error {
		if l.Trusted && small == nil && !c.Exists() {
			if set.Reserve(c, d.SizeHint()); !c.Exists() {
				small = set.NewBuilder(c.Heap())
			}
		}
		if small != nil {
			small.Add(member)
		} else if !set.Add(c, member) {
			return d.Corrupt("a set repeats a member")
		}
		return nil
	})
	if small != nil {
		small.Store(c)
	}
	return err
}

func (l *Loader) loadHash(d *rdb.Decoder, t rdb.Type, c *cell.Cell) error {
	c.Expect(cell.Hash)
	repeats := false
	flush := func() {
		if l.Trusted {
			hash.Reserve(c, d.SizeHint())
		}
		repeats = repeats || len(l.strings) > 0 && hash.SetPairs(c, l.strings) != len(l.strings)/2
		l.endBatch()
	}
	err := d.ReadFields(t, func(name, value []byte, expireAtMs int64) error {
		if expireAtMs == 0 {
			if l.strings = append(l.strings, l.keep(name), l.keep(value)); l.full() {
				flush()
			}
			return nil
		}
		flush()
		// Valkey allows deadlines past Redis's last, which is in the year 4199.
		repeats = repeats || !hash.Set(c, name, value, min(expireAtMs, hash.MaxDeadlineMs))
		return nil
	})
	if err != nil {
		l.endBatch()
		return err
	}
	if flush(); repeats {
		return d.Corrupt("a hash repeats a field")
	}
	return nil
}
