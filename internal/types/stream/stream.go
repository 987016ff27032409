package stream

import (
	"github.com/trellis-store/trellis/internal/btree"
	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/mem"
	"github.com/trellis-store/trellis/internal/table"
)

const (
	// DefaultBlockEntries is Redis's default for stream-node-max-entries.
	DefaultBlockEntries = 100
	// MaxEntryBytes bounds the names and values of one entry together.
	MaxEntryBytes = 1 << 30

	maxBlockEntries = 1<<16 - 1
	// cachedBlocks is how many blocks the tree can list and likely stay in the cache.
	cachedBlocks = 1024
	// streamBytes is what a Stream's own struct takes on the Go heap.
	streamBytes = 176
)

// A Stream is a stream with its groups. What its methods return or yield is
// valid until it next changes.
type Stream struct {
	// LastID is the greatest id that was ever added; no entry is greater.
	LastID ID
	// MaxDeletedID is the greatest id that Delete removed. Trimming leaves it alone.
	MaxDeletedID ID
	// EntriesAdded counts the entries that were ever added.
	EntriesAdded int64

	wakeAtMs int64
	arena    mem.Arena
	blocks   btree.Tree // Of base:ID ref.
	topID    ID         // Of the last entry, which starts at topAt in the last block.
	topAt    int
	length   int
	groups   []*Group // In the order of their names.
}

// Create makes c, a missing key, an empty stream.
func Create(c *cell.Cell) *Stream {
	s := &Stream{wakeAtMs: table.Never, arena: c.Heap().NewArena(), blocks: btree.NewOrdered(btree.SmallLeaves)}
	s.arena.Charge(streamBytes)
	c.Reset(cell.Stream, 0)
	c.SetObject(s)
	return s
}

// Of returns the stream in c, or nil for a missing key.
func Of(c *cell.Cell) *Stream {
	s, _ := c.Object().(*Stream)
	return s
}

// Len returns the number of entries.
func (s *Stream) Len() int { return s.length }

// Blocks returns the number of blocks.
func (s *Stream) Blocks() int { return s.blocks.Len() }

func (s *Stream) decodeItem(item []byte) (base ID, ref mem.Ref, b block) {
	ref = mem.LoadRef(item[idBytes:])
	return loadID(item), ref, s.arena.View(ref)
}

func (s *Stream) blockAt(i int) (base ID, ref mem.Ref, b block) {
	return s.decodeItem(s.blocks.At(&s.arena, i))
}

// relink points item i at its block, if the block has moved.
func (s *Stream) relink(i int, old, ref mem.Ref) {
	if ref != old {
		mem.StoreRef(s.blocks.Edit(&s.arena, i)[idBytes:], ref)
	}
}

// edit returns block i, whose slot is old, for writing.
func (s *Stream) edit(i int, old mem.Ref) (mem.Ref, block) {
	ref, b := s.arena.Edit(old)
	s.relink(i, old, ref)
	return ref, b
}

// resize moves block i, whose slot is old, to a slot of at least size bytes.
func (s *Stream) resize(i int, old mem.Ref, size int) block {
	ref, slot := s.arena.Alloc(size)
	b := block(s.arena.View(old))
	copy(slot, b[:b.size()])
	s.arena.Free(old)
	s.relink(i, old, ref)
	return slot
}

// Append adds an entry of alternating names and values, at least one pair and
// at most MaxEntryBytes, under an id that is greater than LastID. A block takes
// up to blockEntries entries, or if that is 0 as many as fit.
func (s *Stream) Append(id ID, fields [][]byte, blockEntries int) {
	if blockEntries <= 0 || blockEntries > maxBlockEntries {
		blockEntries = maxBlockEntries
	}
	if s.length == 0 {
		s.addBlock(id, fields, 0)
	} else if sealedSize := s.extendTail(id, fields, blockEntries); sealedSize > 0 {
		s.addBlock(id, fields, min(sealedSize, maxBlockBytes))
	}
	s.LastID, s.topID = id, id
	s.EntriesAdded++
	s.length++
}

// extendTail adds an entry to the last block and returns 0, or else seals the
// block and returns its size.
func (s *Stream) extendTail(id ID, fields pairs, blockEntries int) (sealedSize int) {
	last := s.blocks.Len() - 1
	base, ref, b := s.blockAt(last)
	names, _ := b.names()
	bodySize, flags := fields.valuesSize(), uint64(0)
	if !fields.hasNames(names) {
		bodySize, flags = bodySize+sizedSize(fields.namesSize()), hasNames
	}
	var room [maxEntryOverhead]byte
	head := appendHead(room[:0], base, id, bodySize, flags)
	size := b.size() + len(head) + bodySize
	switch {
	case b.taken() >= blockEntries || size > maxBlockBytes:
		if mem.SlotSize(b.size()) < len(b) {
			b = s.resize(last, ref, b.size())
		}
		return b.size()
	case size > len(b):
		b = s.resize(last, ref, min(size+size/3, maxBlockBytes))
	default:
		_, b = s.edit(last, ref)
	}
	s.topAt = b.size()
	entry := append(b[:s.topAt], head...)
	if flags != 0 {
		entry = fields.appendNames(entry)
	}
	fields.appendValues(entry)
	b.setHeader(b.live()+1, b.taken()+1, size)
	return 0
}

// addBlock starts a block with an entry, in a slot of at least expectedSize.
func (s *Stream) addBlock(id ID, fields pairs, expectedSize int) {
	var room [maxEntryOverhead]byte
	head := appendHead(room[:0], id, id, fields.valuesSize(), 0)
	size := blockHeader + sizedSize(fields.namesSize()) + len(head) + fields.valuesSize()
	ref, slot := s.arena.Alloc(max(size, expectedSize))
	block(slot).setHeader(1, 1, size)
	fields.appendValues(append(fields.appendNames(slot[:blockHeader]), head...))

	var item [idBytes + mem.RefSize]byte
	id.store(item[:])
	mem.StoreRef(item[idBytes:], ref)
	s.blocks.Append(&s.arena, item[:])
	s.topAt = size - len(head) - fields.valuesSize()
}

// locate returns a cursor at the last block whose base is at most id, which is
// the only one that can hold it. Before all blocks, its index is -1.
func (s *Stream) locate(id ID) btree.Cursor {
	if !id.Less(s.topID) {
		return s.blocks.Seek(&s.arena, s.blocks.Len()-1)
	}
	next, _ := id.Next() // There is one, as topID is greater.
	c := seek(&s.blocks, &s.arena, next)
	c.Prev()
	return c
}

// Prefetch is one stage of loading the block that would hold id, and reports
// whether there is another.
func (s *Stream) Prefetch(id ID, stage int) (more bool) {
	if stage == 0 && s.blocks.Len() > cachedBlocks {
		s.blocks.PrefetchKey(&s.arena, id.Ms)
		return true
	}
	if c := s.locate(id); c.Valid() {
		_, ref, b := s.decodeItem(c.Item())
		s.arena.PrefetchRange(ref, 0, min(len(b), maxBlockBytes))
	}
	return false
}

// Get loads the entry with an id into e, and reports whether there is one.
func (s *Stream) Get(id ID, e *Entry) bool {
	c := s.locate(id)
	if !c.Valid() {
		return false
	}
	base, _, b := s.decodeItem(c.Item())
	at := b.seek(base, id)
	if at == b.size() {
		return false
	}
	names, _ := b.names()
	b.load(e, base, names, at)
	return e.ID == id
}

// Has reports whether there is an entry with an id.
func (s *Stream) Has(id ID) bool { return s.Get(id, &Entry{}) }

// A Reader reads a range of entries. Groups may change meanwhile; entries may not.
//
//	for r := s.Read(first, last); r.Advance(); { use(&r.Entry) }
type Reader struct {
	Entry

	stream *Stream
	cursor btree.Cursor
	last   ID
	base   ID
	block  block // Cut to its size.
	shared []byte
	at     int
}

// Read returns a Reader of the entries from first to last, inclusive.
func (s *Stream) Read(first, last ID) Reader {
	r := Reader{stream: s, cursor: s.locate(first), last: last}
	if r.cursor.Valid() {
		r.enter()
		r.at = r.block.seek(r.base, first)
	}
	return r
}

func (r *Reader) enter() {
	r.base, _, r.block = r.stream.decodeItem(r.cursor.Item())
	r.block = r.block[:r.block.size()]
	r.shared, r.at = r.block.names()
}

// Advance loads the next entry, and reports whether there was one.
func (r *Reader) Advance() bool {
	if r.at == len(r.block) {
		if r.cursor.Next(); !r.cursor.Valid() {
			return false
		}
		r.enter()
	}
	r.at = r.block.load(&r.Entry, r.base, r.shared, r.at)
	return !r.last.Less(r.ID)
}

// ReadBackward shows visit the entries from last down to first, inclusive, until it returns false.
func (s *Stream) ReadBackward(first, last ID, visit func(Entry) bool) {
	var e Entry
	if s.length > 0 && !last.Less(s.topID) { // Often the only entry wanted, and found without a search.
		base, _, b := s.blockAt(s.blocks.Len() - 1)
		names, _ := b.names()
		if b.load(&e, base, names, s.topAt); e.ID.Less(first) || !visit(e) {
			return
		}
		last, _ = e.ID.Prev()
	}
	var room [DefaultBlockEntries]int32
	for c := s.locate(last); c.Valid(); c.Prev() {
		base, _, b := s.decodeItem(c.Item())
		names, at := b.names()
		offsets := room[:0]
		for at < b.size() {
			id, _, end := b.step(base, at)
			if last.Less(id) {
				break
			}
			offsets, at = append(offsets, int32(at)), end
		}
		for i := len(offsets) - 1; i >= 0; i-- {
			if b.load(&e, base, names, int(offsets[i])); e.ID.Less(first) || !visit(e) {
				return
			}
		}
	}
}

// FirstID returns the id of the first entry, or zero if there is none.
func (s *Stream) FirstID() ID {
	if s.length == 0 {
		return ID{}
	}
	base, _, b := s.blockAt(0)
	_, at := b.names()
	id, _, _ := b.step(base, at)
	return id
}

// TopID returns the id of the last entry, or zero if there is none.
func (s *Stream) TopID() ID { return s.topID }

// lastIn returns the id and the offset of the last entry in block i.
func (s *Stream) lastIn(i int) (id ID, at int) {
	base, _, b := s.blockAt(i)
	for _, next := b.names(); next < b.size(); {
		at = next
		id, _, next = b.step(base, at)
	}
	return id, at
}

// HasAfter reports whether any entry comes after id.
func (s *Stream) HasAfter(id ID) bool { return id.Less(s.topID) }
