package cell

import (
	"encoding/binary"

	"github.com/trellis-store/trellis/internal/mem"
	"github.com/trellis-store/trellis/internal/table"
)

// A Store holds the keys of one database within one shard. Its owner serialises all use.
type Store struct {
	// Table indexes the records. Callers scan and prefetch through it, and change it only through Cells.
	Table table.Table

	arena       mem.Arena
	hooks       *Hooks
	objects     []Object
	freeIndexes []uint32
	expiring    int
	epoch       byte
}

// NewStore returns an empty Store.
func NewStore(heap *mem.Heap, hooks *Hooks) *Store {
	s := new(Store)
	s.Init(heap, hooks)
	return s
}

// Init makes s, which holds no memory, an empty Store. It must not be copied afterwards.
func (s *Store) Init(heap *mem.Heap, hooks *Hooks) {
	*s = Store{arena: heap.NewArena(), hooks: hooks}
	s.Table = table.New(&s.arena, keyAt)
}

// Expiring returns how many keys have a time to live.
func (s *Store) Expiring() int { return s.expiring }

// HasObjects reports whether any value is an Object.
func (s *Store) HasObjects() bool { return len(s.objects) > 0 }

// NextEpoch makes every record count as unsaved. None may be unsaved already.
func (s *Store) NextEpoch() { s.epoch ^= epochFlag }

// Open points c at a key. If the key is missing, a write through c creates it
// with the given kind, and key must stay unchanged until then.
func (s *Store) Open(c *Cell, key []byte, hash uint64, kind Kind) {
	c.store, c.key, c.hash, c.created, c.replaced = s, key, hash, false, None
	var keyEnd int
	if c.ref, c.record, keyEnd = s.Table.Find(key, hash); c.ref == 0 {
		c.flags, c.valueAt, c.valueEnd = byte(kind), 0, 0
		return
	}
	c.decode(keyEnd)
}

// OpenAt is Open with a guess at the key's record, which must be in the table. It
// reports false, leaving c undefined, if the guess is wrong or the key is long.
func (s *Store) OpenAt(c *Cell, key []byte, hash uint64, ref mem.Ref) bool {
	record, keyEnd := s.arena.View(ref), keyAt+1+len(key)
	if len(key) >= 0x80 || int(record[keyAt]) != len(key) {
		return false
	}
	c.store, c.key, c.hash, c.created, c.replaced, c.ref, c.record = s, key, hash, false, None, ref, record
	c.decode(keyEnd)
	return string(record[keyAt+1:keyEnd]) == string(key)
}

// Peek points c at a record found by scanning, for reading only. To change it,
// call Cell.Claim first.
func (s *Store) Peek(c *Cell, ref mem.Ref) {
	c.store, c.ref, c.record, c.hash = s, ref, s.arena.View(ref), 0
	var keyEnd int
	c.key, keyEnd = s.Table.Key(c.record)
	c.decode(keyEnd)
}

// ObjectAt returns the Object of a key, or nil if it is missing or its value is packed.
// It starts from a guess at the key's record, which must be in the table.
func (s *Store) ObjectAt(key []byte, hash uint64, guess mem.Ref) Object {
	record := s.arena.View(guess)
	stored, keyEnd := s.Table.Key(record)
	// One key in about 30 shares its tag with a neighbour, and is guessed wrong every time.
	if string(stored) != string(key) {
		if _, record, keyEnd = s.Table.Find(key, hash); record == nil {
			return nil
		}
	}
	if record[0]&objectFlag == 0 {
		return nil
	}
	valueAt, _ := findValue(record, keyEnd)
	return s.objects[binary.LittleEndian.Uint32(record[valueAt:])]
}

// Free frees some of the keys and reports whether none is left. Between the first
// call and the last, the Store allows nothing else.
func (s *Store) Free() (done bool) {
	return s.Table.Free(func(record []byte) {
		c := Cell{store: s, record: record}
		_, keyEnd := s.Table.Key(record)
		c.decode(keyEnd)
		c.releaseValue()
	})
}

func (s *Store) addObject(o Object, index []byte) {
	i := uint32(len(s.objects))
	if n := len(s.freeIndexes); n > 0 {
		i, s.freeIndexes = s.freeIndexes[n-1], s.freeIndexes[:n-1]
		s.objects[i] = o
	} else {
		s.objects = append(s.objects, o)
	}
	binary.LittleEndian.PutUint32(index, i)
}

func (s *Store) takeObject(index []byte) Object {
	i := binary.LittleEndian.Uint32(index)
	o := s.objects[i]
	s.objects[i], s.freeIndexes = nil, append(s.freeIndexes, i)
	if len(s.freeIndexes) == len(s.objects) {
		s.objects, s.freeIndexes = nil, nil
	}
	return o
}
