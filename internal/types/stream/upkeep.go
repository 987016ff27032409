package stream

import (
	"github.com/trellis-store/trellis/internal/btree"
	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/mem"
)

// stepSlots is how many slots one step of compacting or freeing takes on.
const stepSlots = 128

// Arena implements cell.Object.
func (s *Stream) Arena() *mem.Arena { return &s.arena }

// NextDueMs implements cell.Expirer. Nothing in a stream expires, but a blocked
// reader may be waiting for a pending entry to grow idle enough.
func (s *Stream) NextDueMs() int64 { return s.wakeAtMs }

// SetNextDueMs sets what NextDueMs returns.
func (s *Stream) SetNextDueMs(atMs int64) { s.wakeAtMs = atMs }

// Freeze implements cell.Object. The twin's groups do not support ByIdleTime.
func (s *Stream) Freeze() cell.Object {
	twin := *s
	twin.blocks, twin.groups = s.blocks.Freeze(), make([]*Group, len(s.groups))
	for i, g := range s.groups {
		twin.groups[i] = g.freeze(&twin.arena)
	}
	return &twin
}

func (g *Group) freeze(arena *mem.Arena) *Group {
	twin := *g
	twin.arena, twin.pending, twin.byIdle = arena, g.pending.Freeze(), btree.Tree{}
	twin.consumers, twin.owners = make([]*Consumer, len(g.consumers)), make([]*Consumer, len(g.owners))
	for i, c := range g.consumers {
		frozen := *c
		frozen.pending = c.pending.Freeze()
		twin.consumers[i], twin.owners[c.number-1] = &frozen, &frozen
	}
	return &twin
}

// Compact implements cell.Object. The cursor counts through the blocks and then
// through the items of every tree.
func (s *Stream) Compact(cursor uint64) uint64 {
	at, budget := int(cursor), stepSlots
	for ; at < s.blocks.Len() && budget > 0; at, budget = at+1, budget-1 {
		_, ref, _ := s.blockAt(at)
		s.relink(at, ref, s.arena.Compact(ref))
	}
	start := s.blocks.Len()
	for tree := range s.trees {
		for ; at < start+tree.Len(); budget-- {
			if budget == 0 {
				return uint64(at)
			}
			at = start + tree.Compact(&s.arena, at-start, 1)
		}
		start += tree.Len()
	}
	return 0
}

func (s *Stream) trees(yield func(*btree.Tree) bool) {
	if !yield(&s.blocks) {
		return
	}
	for _, g := range s.groups {
		for tree := range g.trees {
			if !yield(tree) {
				return
			}
		}
	}
}

// Free implements cell.Object.
func (s *Stream) Free() (done bool) {
	if n := s.blocks.Len(); n > 0 {
		keep := max(n-stepSlots, 0)
		for item := range s.blocks.Items(&s.arena, keep, n) {
			s.arena.Free(mem.LoadRef(item[idBytes:]))
		}
		s.blocks.Delete(&s.arena, keep, n)
		return false
	}
	if last := len(s.groups) - 1; last >= 0 {
		if s.groups[last].free() {
			s.groups = s.groups[:last]
		}
		return false
	}
	s.arena.Charge(-streamBytes)
	return true
}

// free frees part of the group, and reports whether all of it is gone.
func (g *Group) free() (done bool) {
	if last := len(g.consumers) - 1; last >= 0 {
		if c := g.consumers[last]; c.pending.FreeSome(g.arena, stepSlots) {
			g.consumers = g.consumers[:last]
			g.arena.Charge(-consumerBytes - len(c.Name))
		}
		return false
	}
	if done = g.pending.FreeSome(g.arena, stepSlots) && g.byIdle.FreeSome(g.arena, stepSlots); done {
		g.arena.Charge(-groupBytes - len(g.Name))
	}
	return done
}
