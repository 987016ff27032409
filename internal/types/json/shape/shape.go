// Package shape lets objects with the same member names share them.
//
// A shape is an immutable list of names, in jsonpack's format, known by a
// 16-bit id. Ids mean something only within one Registry and never reach disk.
//
// A list earns a shape by being seen several times in short order. Objects that
// are used as maps rarely repeat, so they keep their own names and do not fill
// the registry. When it is full, new lists stay unshared: only memory is lost.
//
// Each stored object holds a reference to its shape. A value that is not stored
// holds none, and is safe instead because its Session is open: shapes without
// references are reclaimed only at a moment when no session is.
package shape

import (
	"bytes"
	"hash/maphash"
	"math/bits"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/trellis-store/trellis/internal/jsonpack"
)

// ID identifies a shape.
type ID = uint16

const (
	maxShapes = jsonpack.NoShape
	// maxBytes bounds the names of all shapes, and maxNamesLen those of one.
	maxBytes    = 8 << 20
	maxNamesLen = 4096
	// MaxLabel is the length of the longest label.
	MaxLabel = 130
	// Padding is the spare capacity after a shape's labels. It holds zeros, and lets
	// readers take labels in blocks of a fixed size.
	Padding = 33

	// A list needs this many sightings, or the larger number if it has enough
	// digits to suggest that its names are ids.
	sightingsNeeded      = 2
	sightingsNeededByIDs = 16
	sightingSlots        = 1 << 14

	stripeCount = 32
	// minIdle is the number of unused shapes that is not worth a sweep.
	minIdle = 64
)

// Shape is a shared list of names. Its exported fields never change.
type Shape struct {
	ID    ID
	Names []byte
	// Labels holds the names as they are printed, each after its length:
	//
	//	labels = (len:u8 '"' name '"' ':')*
	Labels []byte

	// index holds, at or after a name's home, its offset in Names above its position plus one.
	index []uint32

	hash      uint64
	reclaimed bool
	_         [64]byte // Keeps changes to refs from slowing reads on other cores.
	refs      atomic.Int64
}

func newShape(id ID, names []byte, hash uint64) *Shape {
	s := &Shape{ID: id, Names: bytes.Clone(names), hash: hash}
	count := jsonpack.CountNames(names)
	s.Labels = make([]byte, 0, len(names)+3*count+Padding)
	s.index = make([]uint32, 1<<bits.Len(uint(count+count/2)))
	for position, rest := 1, names; len(rest) > 0; position++ {
		var name []byte
		name, rest = jsonpack.NextName(rest)
		s.Labels = append(append(append(s.Labels, byte(len(name)+3), '"'), name...), '"', ':')
		i := home(name)
		for s.index[i&(len(s.index)-1)] != 0 {
			i++
		}
		s.index[i&(len(s.index)-1)] = uint32((len(names)-len(rest)-len(name)-1)<<8 | position)
	}
	return s
}

// home is a cheap hash. Names that collide cost no more than a scan of the shape's few.
func home(name []byte) int {
	n := len(name)
	if n == 0 {
		return 0
	}
	return int((uint32(name[0]) | uint32(name[n>>1])<<8 | uint32(name[n-1])<<16 | uint32(n)<<24) * 0x9e3779b1 >> 24)
}

// Position returns where a name comes in the shape, or -1.
func (s *Shape) Position(name []byte) int {
	for i := home(name); ; i++ {
		entry := s.index[i&(len(s.index)-1)]
		if at := int(entry >> 8); entry == 0 || int(s.Names[at]) == len(name) && string(s.Names[at+1:at+1+len(name)]) == string(name) {
			return int(entry&0xff) - 1
		}
	}
}

// tables holds the shapes by id and by hash. Entries are only ever added. To
// grow or to remove shapes, the registry switches to new tables.
type tables struct {
	byID   []*Shape
	byHash []atomic.Pointer[Shape]
}

// Table resolves ids.
type Table struct{ current atomic.Pointer[tables] }

// Shape returns a shape that the caller knows to be in use.
func (t *Table) Shape(id ID) *Shape { return t.current.Load().byID[id] }

// Freeze returns a table in which today's shapes stay valid for ever.
func (t *Table) Freeze() *Table {
	frozen := new(Table)
	frozen.current.Store(t.current.Load())
	return frozen
}

// Registry holds the shapes of one store. It is safe for concurrent use, and
// only creating and reclaiming shapes takes a shared lock.
type Registry struct {
	Table
	seed maphash.Seed
	// sightings holds, for recent lists, 24 bits of the hash and a count.
	sightings [sightingSlots]atomic.Uint32
	// Each open session holds one stripe for reading, and a sweep holds all.
	stripes [stripeCount]struct {
		sync.RWMutex
		_ [40]byte
	}
	sessions atomic.Uint32
	count    atomic.Int64
	idle     atomic.Int64 // Shapes without references.
	bytes    atomic.Int64

	mu     sync.Mutex
	nextID int // No id below it is free.
}

// NewRegistry returns an empty registry.
func NewRegistry() *Registry {
	r := &Registry{seed: maphash.MakeSeed()}
	r.rebuild(nil, 0)
	return r
}

// Len returns the number of shapes, and how many of them are in use.
func (r *Registry) Len() (total, used int) {
	count := r.count.Load()
	return int(count), int(count - r.idle.Load())
}

// rebuild switches to tables that hold the shapes in entries and have room for
// at least size ids.
func (r *Registry) rebuild(entries []*Shape, size int) {
	size = 1 << bits.Len(uint(max(size, 16)-1))
	t := &tables{byID: make([]*Shape, size), byHash: make([]atomic.Pointer[Shape], 2*size)}
	for _, e := range entries {
		if e != nil {
			t.add(e)
		}
	}
	r.current.Store(t)
}

func (t *tables) add(s *Shape) {
	t.byID[s.ID] = s
	_, slot := t.find(s.Names, s.hash)
	slot.Store(s)
}

// find returns the shape with these names, or the free slot where it belongs.
func (t *tables) find(names []byte, hash uint64) (*Shape, *atomic.Pointer[Shape]) {
	for i := hash; ; i++ {
		slot := &t.byHash[i&uint64(len(t.byHash)-1)]
		if s := slot.Load(); s == nil || s.hash == hash && bytes.Equal(s.Names, names) {
			return s, slot
		}
	}
}

// sighted counts a list that has no shape, and reports whether it has earned one.
func (r *Registry) sighted(names []byte, hash uint64) bool {
	slot := &r.sightings[hash%sightingSlots]
	seen := slot.Load()
	if mark := uint32(hash>>32) &^ 0xff; seen&^0xff != mark {
		seen = mark
	}
	count := min(seen&0xff+1, sightingsNeededByIDs)
	slot.Store(seen&^0xff | count)
	return count == sightingsNeededByIDs || count >= sightingsNeeded && !suggestsIDs(names)
}

func suggestsIDs(names []byte) bool {
	digits := 0
	for _, c := range names {
		if c-'0' < 10 {
			digits++
		}
	}
	return digits*8 > len(names)
}

func hasLongName(names []byte) bool {
	for len(names) > 0 {
		var name []byte
		if name, names = jsonpack.NextName(names); len(name)+len(`"":`) > MaxLabel {
			return true
		}
	}
	return false
}

func (r *Registry) isFull() bool { return r.count.Load() >= maxShapes || r.bytes.Load() >= maxBytes }

func (r *Registry) create(names []byte, hash uint64) *Shape {
	r.mu.Lock()
	defer r.mu.Unlock()
	t := r.current.Load()
	if s, _ := t.find(names, hash); s != nil || r.isFull() {
		return s
	}
	for r.nextID < len(t.byID) && t.byID[r.nextID] != nil {
		r.nextID++
	}
	if r.nextID == len(t.byID) {
		r.rebuild(t.byID, r.nextID+1)
	}
	s := newShape(ID(r.nextID), names, hash)
	r.count.Add(1)
	r.idle.Add(1)
	r.bytes.Add(int64(len(names)))
	r.current.Load().add(s)
	return s
}

// Adjust adds or, with a sign of -1, removes a reference to each shape. It passes over
// jsonpack.NoShape. Outside a session, the caller must already hold one.
func (r *Registry) Adjust(ids []ID, sign int) {
	for len(ids) > 0 {
		id, n := ids[0], 1
		for n < len(ids) && ids[n] == id {
			n++
		}
		if ids = ids[n:]; id == jsonpack.NoShape {
			continue
		}
		switch delta := int64(sign * n); r.Shape(id).refs.Add(delta) {
		case 0:
			r.idle.Add(1)
		case delta:
			r.idle.Add(-1)
		}
	}
}

// Tidy reclaims the unused shapes if there are many and no session is open. It
// never waits for one.
func (r *Registry) Tidy() {
	if idle := r.idle.Load(); idle < minIdle || idle < r.count.Load()/4 {
		return
	}
	for i := range r.stripes {
		if !r.stripes[i].TryLock() {
			return
		}
		defer r.stripes[i].Unlock()
	}
	// Frozen tables may share the old entries, so those must not change.
	entries := slices.Clone(r.current.Load().byID)
	size := 0
	for id, e := range entries {
		switch {
		case e == nil:
		case e.refs.Load() > 0:
			size = id + 1
		default:
			entries[id], e.reclaimed = nil, true
			r.count.Add(-1)
			r.idle.Add(-1)
			r.bytes.Add(-int64(len(e.Names)))
		}
	}
	r.nextID = 0
	r.rebuild(entries, size)
}
