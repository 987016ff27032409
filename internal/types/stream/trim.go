package stream

import "github.com/trellis-store/trellis/internal/mem"

// A RefPolicy says how removing an entry treats the groups that refer to it.
type RefPolicy uint8

// The policies of XADD, XTRIM, XDELEX and XACKDEL.
const (
	KeepRefs   RefPolicy = iota // The entry stays pending wherever it is.
	DeleteRefs                  // The entry stops being pending.
	OnlyAcked                   // The entry stays until every group has read and acknowledged it.
)

// Delete removes the entry with an id, and reports whether there was one.
func (s *Stream) Delete(id ID) bool {
	c := s.locate(id)
	if !c.Valid() {
		return false
	}
	base, _, b := s.decodeItem(c.Item())
	at := b.seek(base, id)
	if at == b.size() {
		return false
	}
	found, _, end := b.step(base, at)
	if found != id {
		return false
	}
	s.cut(c.Index(), at, end, 1)
	if s.MaxDeletedID.Less(id) {
		s.MaxDeletedID = id
	}
	return true
}

// cut removes the count entries between two offsets of block i, and reports
// whether that was the whole block.
func (s *Stream) cut(i, from, to, count int) (dropped bool) {
	_, ref, b := s.blockAt(i)
	isTail, atEnd := i == s.blocks.Len()-1, to == b.size()
	s.length -= count
	if dropped = count == b.live(); dropped {
		s.arena.Free(ref)
		s.blocks.Delete(&s.arena, i, i+1)
	} else {
		ref, b = s.edit(i, ref)
		size := from + copy(b[from:], b[to:b.size()])
		b.setHeader(b.live()-count, b.taken(), size)
		if mem.SlotSize(2*size) < len(b) {
			s.resize(i, ref, size)
		}
	}
	switch {
	case s.length == 0:
		s.topID = ID{}
	case isTail && (dropped || atEnd):
		s.topID, s.topAt = s.lastIn(s.blocks.Len() - 1)
	case isTail:
		s.topAt -= to - from
	}
	return dropped
}

// A Trim says which of the oldest entries to remove.
type Trim struct {
	// MinID is the least id to keep. It applies if ByID is set, and MaxLen otherwise.
	MinID  ID
	MaxLen int64
	ByID   bool
	// Approximate removes whole blocks only. It applies with KeepRefs, since the
	// other policies look at each entry anyway.
	Approximate bool
	// Limit, unless it is 0, ends the trim at the first block that could take it past so many entries.
	Limit int64
	Refs  RefPolicy
}

// Trim removes old entries and returns how many.
func (s *Stream) Trim(t *Trim) int {
	before := s.length
	for i := 0; i < s.blocks.Len() && (t.ByID || int64(s.length) > t.MaxLen); {
		base, _, b := s.blockAt(i)
		if t.Limit > 0 && int64(before-s.length+b.live()) > t.Limit || t.ByID && !base.Less(t.MinID) {
			break
		}
		if t.Refs == KeepRefs {
			if t.ByID && s.endsBefore(i, t.MinID) || !t.ByID && int64(s.length-b.live()) >= t.MaxLen {
				s.cut(i, 0, 0, b.live())
				continue
			}
			if t.Approximate {
				break
			}
		}
		dropped, done := s.trimBlock(i, t)
		if done {
			break
		}
		if !dropped {
			i++
		}
	}
	return before - s.length
}

// endsBefore reports whether all of block i comes before id.
func (s *Stream) endsBefore(i int, id ID) bool {
	if i+1 < s.blocks.Len() {
		if next, _, _ := s.blockAt(i + 1); !id.Less(next) {
			return true
		}
	}
	last, _ := s.lastIn(i)
	return last.Less(id)
}

// trimBlock trims block i entry by entry. It reports whether the block is gone,
// and whether the trim has reached its end.
func (s *Stream) trimBlock(i int, t *Trim) (dropped, done bool) {
	base, _, b := s.blockAt(i)
	_, from := b.names()
	at, count := from, 0 // The entries from..at are to go.
	for at < b.size() {
		id, _, end := b.step(base, at)
		if t.ByID && !id.Less(t.MinID) || !t.ByID && int64(s.length-count) <= t.MaxLen || t.Refs == OnlyAcked && s.unread(id) {
			done = true
			break
		}
		if t.Refs == OnlyAcked && s.pending(id) {
			if count > 0 {
				s.cut(i, from, at, count)
				_, _, b = s.blockAt(i)
			}
			from += end - at
			at, count = from, 0
			continue
		}
		if t.Refs == DeleteRefs {
			s.Forget(id)
		}
		at, count = end, count+1
	}
	return count > 0 && s.cut(i, from, at, count), done
}

// Referenced reports whether some group has yet to read or acknowledge id.
func (s *Stream) Referenced(id ID) bool { return s.unread(id) || s.pending(id) }

func (s *Stream) unread(id ID) bool {
	for _, g := range s.groups {
		if g.LastID.Less(id) {
			return true
		}
	}
	return false
}

func (s *Stream) pending(id ID) bool {
	for _, g := range s.groups {
		if _, ok := g.Pending(id); ok {
			return true
		}
	}
	return false
}

// Forget makes id pending in no group, and reports whether it was in any.
func (s *Stream) Forget(id ID) (found bool) {
	for _, g := range s.groups {
		found = g.Ack(id) || found
	}
	return found
}
