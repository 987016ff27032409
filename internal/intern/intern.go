// Package intern gives small numbers to the names that recur across values, so
// that a million hashes with the same fields store each name once.
//
// A name earns its number by being asked for often, which ids and timestamps
// used as names do not. Numbers are never taken back, so using one needs no
// lock and no count; once they run out, values spell out the new names. They
// mean nothing outside their Table and never reach disk.
package intern

import (
	"sync"
	"sync/atomic"

	"github.com/trellis-store/trellis/internal/table"
)

const (
	// Capacity is the number of names that a Table can hold.
	Capacity = 2048

	maxNameBytes = 31
	minNameBytes = 2 // A shorter name would save nothing.
	// admitVotes is the lead over its rivals that a name needs to be admitted.
	admitVotes = 32
	voteMask   = 0xff
)

// A Table numbers names. The zero value is empty. It is safe for concurrent use.
type Table struct {
	// index holds number+1 at or after a name's hash, and is at most half full.
	index [2 * Capacity]atomic.Uint32
	// candidates hold the top of a hash and its votes. A vote lost to a race is harmless.
	candidates [Capacity]atomic.Uint32
	names      [Capacity]name

	admitting sync.Mutex
	count     atomic.Int32
}

type name struct {
	size uint8
	text [maxNameBytes]byte
}

// Name returns the name with a number that Number gave out.
func (t *Table) Name(number int) []byte {
	n := &t.names[number&(Capacity-1)]
	return n.text[:n.size&maxNameBytes]
}

// Number returns the number of text, if it has one or has now earned one.
func (t *Table) Number(text []byte) (int, bool) {
	if len(text) < minNameBytes || len(text) > maxNameBytes {
		return 0, false
	}
	hash := uint32(table.Hash(text))
	if _, number := t.find(text, hash); number >= 0 {
		return number, true
	}
	if t.count.Load() == Capacity || !t.vote(hash) {
		return 0, false
	}
	return t.admit(text, hash)
}

// find returns the place of text in the index, and its number or -1.
func (t *Table) find(text []byte, hash uint32) (place *atomic.Uint32, number int) {
	for i := hash; ; i++ {
		place = &t.index[i%uint32(len(t.index))]
		if number = int(place.Load()) - 1; number < 0 || string(t.Name(number)) == string(text) {
			return place, number
		}
	}
}

// vote counts for the name with this hash, or against the candidate in its
// place, and reports whether the name has won.
func (t *Table) vote(hash uint32) bool {
	candidate := &t.candidates[hash%Capacity]
	switch held := candidate.Load(); {
	case held&voteMask == 0:
		candidate.Store(hash&^voteMask | 1)
	case (held^hash)&^voteMask != 0:
		candidate.Store(held - 1)
	case held&voteMask < admitVotes:
		candidate.Store(held + 1)
	default:
		candidate.Store(0)
		return true
	}
	return false
}

func (t *Table) admit(text []byte, hash uint32) (int, bool) {
	t.admitting.Lock()
	defer t.admitting.Unlock()
	place, number := t.find(text, hash)
	if number < 0 {
		if number = int(t.count.Load()); number == Capacity {
			return 0, false
		}
		t.names[number].size = uint8(copy(t.names[number].text[:], text))
		t.count.Add(1)
		place.Store(uint32(number + 1))
	}
	return number, true
}
