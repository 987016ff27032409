package keyspace

import (
	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/mem"
	"github.com/trellis-store/trellis/internal/table"
)

// A position is a place in a pass over every store. The zero position is the start.
type position struct {
	shard, db int
	cursor    uint64
}

// Shard returns the shard that the caller must hold for the next step.
func (p *position) Shard() int { return p.shard }

// advance moves on to a cursor, 0 meaning the next store, and reports whether the
// pass has come round to the start.
func (p *position) advance(k *Keyspace, cursor uint64) (wrapped bool) {
	if p.cursor = cursor; cursor != 0 {
		return false
	}
	for p.db++; p.db < k.Databases(); p.db++ {
		if k.Store(p.shard, p.db).Table.Len() > 0 {
			return false
		}
	}
	p.db, p.shard = 0, (p.shard+1)%len(k.shards)
	return p.shard == 0
}

// An ExpirySweep finds the keys whose deadlines have come. It reads only the
// segments that the table knows to be due.
type ExpirySweep struct {
	position
	// Seen and Due count the keys that steps have looked at and found due.
	Seen, Due int

	refs []mem.Ref
	key  []byte
	cell cell.Cell
}

// Step handles one segment and reports whether the pass is complete. expire gets a
// writable Cell for each key that is due.
func (s *ExpirySweep) Step(k *Keyspace, nowMs int64, expire func(db int, c *cell.Cell)) (done bool) {
	store, c := k.Store(s.shard, s.db), &s.cell
	cursor, found := store.Table.NextDue(s.cursor, nowMs)
	if !found {
		return s.advance(k, 0)
	}
	var next uint64
	s.refs, next = store.Table.ScanSegment(s.refs[:0], cursor)
	store.Table.ClearDue(cursor)
	earliestMs := int64(table.Never)
	for _, ref := range s.refs {
		if store.Peek(c, ref); DueMs(c) <= nowMs {
			s.key = c.Claim(s.key)
			expire(s.db, c)
			if s.Due++; !c.Exists() {
				continue
			}
		}
		earliestMs = min(earliestMs, DueMs(c))
	}
	store.Table.NoteSegmentDue(cursor, earliestMs)
	s.Seen += len(s.refs)
	return s.advance(k, next)
}

// A Compaction moves data off sparse spans, so that their pages can go back to the system.
type Compaction struct {
	position
	// The keys of the last segment whose Objects have still to be compacted. They are
	// found again by name, since anything may happen to them between steps.
	objectKeys   []string
	objectCursor uint64
	nextCursor   uint64
	refs         []mem.Ref
}

// Step compacts one segment or part of one Object, and reports whether the pass is complete.
func (p *Compaction) Step(k *Keyspace) (done bool) {
	store := k.Store(p.shard, p.db)
	var c cell.Cell
	if n := len(p.objectKeys) - 1; n >= 0 {
		key := mem.ViewBytes(p.objectKeys[n])
		store.Open(&c, key, table.Hash(key), cell.None)
		if o := c.Object(); o == nil || o.Arena().Pinned() {
			p.objectCursor = 0
		} else {
			p.objectCursor = o.Compact(p.objectCursor)
		}
		if p.objectCursor == 0 {
			p.objectKeys = p.objectKeys[:n]
		}
	} else {
		if p.nextCursor = store.Table.Compact(p.cursor, nil); store.HasObjects() {
			p.refs, _ = store.Table.ScanSegment(p.refs[:0], p.cursor)
			for _, ref := range p.refs {
				if store.Peek(&c, ref); c.Object() != nil {
					p.objectKeys = append(p.objectKeys, string(c.Key()))
				}
			}
		}
	}
	return len(p.objectKeys) == 0 && p.advance(k, p.nextCursor)
}
