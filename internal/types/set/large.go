package set

import (
	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/mem"
	"github.com/trellis-store/trellis/internal/table"
)

// largeBytes is what a large set's own struct takes on the Go heap.
const largeBytes = 128

// A large set is a table of records that hold nothing but a member.
type large struct {
	arena   mem.Arena
	members table.Table
}

func newLarge(heap *mem.Heap, capacity int) *large {
	l := &large{arena: heap.NewArena()}
	l.members = table.New(&l.arena, 0)
	l.members.Reserve(capacity)
	l.arena.Charge(largeBytes)
	return l
}

func (l *large) has(member []byte, hash uint64) bool {
	ref, _, _ := l.members.Find(member, hash)
	return ref != 0
}

func (l *large) add(member []byte) bool {
	hash := table.Hash(member)
	if l.has(member, hash) {
		return false
	}
	ref, _, _ := l.members.NewRecord(member, 0)
	l.members.Insert(hash, ref)
	return true
}

func (l *large) remove(member []byte) bool {
	hash := table.Hash(member)
	ref, _, _ := l.members.Find(member, hash)
	if ref != 0 {
		l.members.Remove(hash, ref)
		l.arena.Free(ref)
	}
	return ref != 0
}

func (l *large) member(ref mem.Ref) []byte {
	member, _ := l.members.Key(l.arena.View(ref))
	return member
}

func (l *large) Arena() *mem.Arena { return &l.arena }

func (l *large) Freeze() cell.Object { return &large{members: l.members.Freeze(), arena: l.arena} }

func (l *large) Compact(cursor uint64) uint64 { return l.members.Compact(cursor, nil) }

func (l *large) Free() bool {
	done := l.members.Free(nil)
	if done {
		l.arena.Charge(-largeBytes)
	}
	return done
}

func (l *large) freeAll() {
	for done := false; !done; {
		done = l.Free()
	}
}
