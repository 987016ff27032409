package keyspace

import (
	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/mem"
)

// A Saver receives each key as it stood when a walk began, exactly once: from the
// walker, or from a writer that got there first.
type Saver interface {
	// Save is called with the key's shard held, so calls for one shard never
	// overlap. It must not keep c or a view of it; for an Object it may pin the
	// arena and keep a frozen twin. If it reports that it is full, a step of the
	// walk ends early.
	Save(shard, db int, c *cell.Cell) (full bool)
}

type walkedStore struct {
	store   *cell.Store
	db      int // As of the walk's start.
	cursor  uint64
	flushed bool // No longer part of a database, so the walker disposes of it.
}

func (s *shard) walked(store *cell.Store) *walkedStore {
	for i := range s.unsaved {
		if s.unsaved[i].store == store {
			return &s.unsaved[i]
		}
	}
	return nil
}

// BeginWalk marks this moment. The caller holds everything, and must then call
// WalkStep on each shard until it is done, even if it no longer wants the keys,
// before it begins another walk.
func (k *Keyspace) BeginWalk(saver Saver) {
	k.saver = saver
	for i := range k.shards {
		s := &k.shards[i]
		if len(s.unsaved) > 0 {
			panic("keyspace: a walk is under way")
		}
		for db := range k.Databases() {
			store := k.Store(i, db)
			if store.Table.Len() > 0 {
				store.NextEpoch()
				s.unsaved = append(s.unsaved, walkedStore{store: store, db: db})
			}
		}
	}
}

// WalkStep saves up to about 500 keys of a shard, which the caller holds, and
// reports whether that shard is done.
func (k *Keyspace) WalkStep(shard int) (done bool) {
	s := &k.shards[shard]
	if len(s.unsaved) == 0 {
		return true
	}
	w := &s.unsaved[0]
	var room [segmentRecords]mem.Ref
	refs, next := w.store.Table.ScanSegment(room[:0], w.cursor)
	c := &s.walkCell
	for _, ref := range refs {
		if w.store.Peek(c, ref); c.Unsaved() {
			full := k.saver.Save(shard, w.db, c)
			if c.MarkSaved(); full {
				return false
			}
		}
	}
	if w.cursor = next; next == 0 {
		if w.flushed {
			k.trash.add(w.store)
		}
		*w, s.unsaved = walkedStore{}, s.unsaved[1:]
	}
	return len(s.unsaved) == 0
}

// segmentRecords is room enough for one step of table.ScanSegment.
const segmentRecords = 576

// BeforeWrite must precede any change to an existing key.
func (k *Keyspace) BeforeWrite(c *cell.Cell) {
	if c.Unsaved() {
		k.saveEarly(c)
	}
}

func (k *Keyspace) saveEarly(c *cell.Cell) {
	shard := k.ShardOf(c.KeyHash())
	k.saver.Save(shard, k.shards[shard].walked(c.Store()).db, c)
	c.MarkSaved()
}
