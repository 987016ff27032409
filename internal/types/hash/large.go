package hash

import (
	"encoding/binary"

	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/mem"
	"github.com/trellis-store/trellis/internal/table"
)

// largeBytes is what a large hash's own struct takes on the Go heap.
const largeBytes = 144

// A large hash is a table with a record for each field.
//
//	record = nameLen:uvarint name valueLen*2+hasDeadline:uvarint value [expireAtMs:u48le]
//
// Deadlines need no index: the table knows which of its segments may be due.
type large struct {
	arena  mem.Arena
	fields table.Table
	dueMs  int64  // No field is due before this.
	sweep  uint64 // The table cursor at which expire goes on.
}

func newLarge(heap *mem.Heap, capacity int) *large {
	l := &large{arena: heap.NewArena(), dueMs: table.Never}
	l.fields = table.New(&l.arena, 0)
	l.fields.Reserve(capacity)
	l.arena.Charge(largeBytes)
	return l
}

// decodeValue reads the part of a record that follows the name.
func decodeValue(rest []byte) (value []byte, expireAtMs int64) {
	head, n := binary.Uvarint(rest)
	end := n + int(head/2)
	if head&1 != 0 {
		expireAtMs = loadDeadline(rest[end:])
	}
	return rest[n:end], expireAtMs
}

func (l *large) decode(record []byte) Field {
	name, end := l.fields.Key(record)
	value, expireAtMs := decodeValue(record[end:])
	return Field{name, value, expireAtMs}
}

func (l *large) get(name []byte) (value []byte, expireAtMs int64, ok bool) {
	ref, record, end := l.fields.Find(name, table.Hash(name))
	if ref == 0 {
		return nil, 0, false
	}
	value, expireAtMs = decodeValue(record[end:])
	return value, expireAtMs, true
}

// set is Set. The value may be a view of the field's own, so an old slot is freed last.
func (l *large) set(name, value []byte, expireAtMs int64) (added bool) {
	hash := table.Hash(name)
	old, record, end := l.fields.Find(name, hash)
	if expireAtMs == KeepDeadline {
		if expireAtMs = 0; old != 0 {
			_, expireAtMs = decodeValue(record[end:])
		}
	}
	head, size := 2*len(value), uvarintSize(2*len(value))+len(value)
	if expireAtMs != 0 {
		head, size = head+1, size+deadlineBytes
	}
	ref := old
	if need := end + size; old == 0 || need > len(record) || len(record) > mem.SlotSize(need+need/4) || l.arena.Pinned() {
		ref, record, end = l.fields.NewRecord(name, size)
	}
	record = append(binary.AppendUvarint(record[:end], uint64(head)), value...)
	if old == 0 {
		l.fields.Insert(hash, ref)
	} else if ref != old {
		l.fields.Replace(hash, old, ref)
		l.arena.Free(old)
	}
	if expireAtMs != 0 {
		appendDeadline(record, expireAtMs)
		l.fields.NoteDue(hash, expireAtMs)
		l.dueMs = min(l.dueMs, expireAtMs)
	}
	return old == 0
}

func (l *large) delete(name []byte) bool {
	hash := table.Hash(name)
	ref, _, _ := l.fields.Find(name, hash)
	if ref != 0 {
		l.fields.Remove(hash, ref)
		l.arena.Free(ref)
	}
	return ref != 0
}

// expire is Expire. It takes the segments in turn, so that none is starved.
func (l *large) expire(nowMs int64, limit int, expired func(name []byte)) {
	var room [512]mem.Ref
	for limit > 0 {
		cursor, found := l.fields.NextDue(l.sweep, nowMs)
		if !found {
			if cursor, found = l.fields.NextDue(0, nowMs); !found {
				l.dueMs = l.fields.EarliestDue()
				return
			}
		}
		l.fields.ClearDue(cursor)
		var refs []mem.Ref
		refs, l.sweep = l.fields.ScanSegment(room[:0], cursor)
		for _, ref := range refs {
			if f := l.decode(l.arena.View(ref)); f.Due(nowMs) {
				expired(f.Name)
				l.fields.Remove(table.Hash(f.Name), ref)
				l.arena.Free(ref)
			} else if f.ExpireAtMs != 0 {
				l.fields.NoteDue(table.Hash(f.Name), f.ExpireAtMs)
			}
		}
		limit -= len(refs)
	}
}

func (l *large) NextDueMs() int64 { return l.dueMs }

func (l *large) Arena() *mem.Arena { return &l.arena }

func (l *large) Freeze() cell.Object {
	twin := *l
	twin.fields = l.fields.Freeze()
	return &twin
}

func (l *large) Compact(cursor uint64) uint64 { return l.fields.Compact(cursor, nil) }

func (l *large) Free() bool {
	done := l.fields.Free(nil)
	if done {
		l.arena.Charge(-largeBytes)
	}
	return done
}
