package zset

import (
	"bytes"
	"math"
	"math/bits"
	"slices"

	"github.com/trellis-store/trellis/internal/keysort"
	"github.com/trellis-store/trellis/internal/mem"
	"github.com/trellis-store/trellis/internal/table"
)

// A Source is what set algebra reads: a *View, or a plain set dressed up as one.
type Source interface {
	Len() int
	// AppendSome appends the next few entries and returns the next cursor, which
	// is 0 at the start and at the end. The members last until the source changes.
	AppendSome(dst []Entry, cursor uint64) ([]Entry, uint64)
	// Lookup sets scores[i] to the score of entries[i].Member, or to NaN if that
	// is no member. It is given up to LookupBatch entries.
	Lookup(entries []Entry, scores []float64)
}

// LookupBatch is the most entries that a Source is asked about at once.
const LookupBatch = batchSize

// AppendSome implements Source.
func (v *View) AppendSome(dst []Entry, cursor uint64) ([]Entry, uint64) {
	to := min(int(cursor)+maxPackedMembers, v.Len())
	if dst = v.AppendRange(dst, int(cursor), to); to == v.Len() {
		return dst, 0
	}
	return dst, uint64(to)
}

// Lookup implements Source. It overlaps the cache misses of the batch.
func (v *View) Lookup(entries []Entry, scores []float64) {
	l := v.large
	if l == nil {
		for i, e := range entries {
			scores[i] = math.NaN()
			if at, _ := v.packed.find(e.Member); at != 0 {
				scores[i] = v.packed.score(at)
			}
		}
		return
	}
	var hashes [LookupBatch]uint64
	for i, e := range entries {
		hashes[i] = table.Hash(e.Member)
		l.members.PrefetchBucket(hashes[i])
	}
	var likely [LookupBatch]mem.Ref
	for i := range entries {
		likely[i] = l.members.PrefetchRecord(hashes[i])
	}
	for i, e := range entries {
		scores[i] = math.NaN()
		if likely[i] == 0 {
			continue
		}
		if member, score := l.entry(likely[i]); string(member) == string(e.Member) {
			scores[i] = score
		} else if ref, record, _ := l.members.Find(e.Member, hashes[i]); ref != 0 {
			scores[i] = loadScore(record)
		}
	}
}

// An Operand is a source with the factor for its scores.
type Operand struct {
	Source
	Weight float64
}

// An Aggregate is a way to combine the weighted scores that a member has in several operands.
type Aggregate uint8

// The aggregates. Count is Sum with every score taken as 1.
const (
	Sum Aggregate = iota
	Min
	Max
	Count
)

func (a Aggregate) weigh(score, weight float64) float64 {
	if a == Count {
		return weight
	}
	return float64(score * weight) // The conversion forbids fusing with a later sum.
}

// combine ignores a NaN in next for Min and Max, as Redis does.
func (a Aggregate) combine(total, next float64) float64 {
	switch {
	case a == Sum || a == Count:
		return zeroIfNaN(total + next)
	case a == Min && next < total, a == Max && next > total:
		return next
	}
	return total
}

// zeroIfNaN gives sums and products of infinities the value that Redis gives them.
func zeroIfNaN(f float64) float64 {
	if math.IsNaN(f) {
		return 0
	}
	return f
}

// bySize orders operands from the smallest up. That makes an intersection cheap,
// and is the order in which Redis adds scores, which decides their rounding.
func bySize(operands []Operand) {
	slices.SortStableFunc(operands, func(a, b Operand) int { return a.Len() - b.Len() })
}

// A Workspace is the memory for combining and sorting sets, kept for reuse. What
// its methods return is valid until the next of them is called.
type Workspace struct {
	entries, sorted, batch []Entry
	scores                 [LookupBatch]float64
	sorter                 keysort.Sorter

	// index finds entries by member with linear probing. A place holds the top of
	// the member's hash above its entry's position plus one, or 0 if it is free.
	index []uint64
}

// Size returns about how many entries the Workspace has room for.
func (w *Workspace) Size() int { return max(cap(w.entries), cap(w.sorted), cap(w.index)/4) }

// Sorted returns a copy of entries in the order of a set.
func (w *Workspace) Sorted(entries []Entry) []Entry {
	w.sorter.Reset(len(entries))
	for _, e := range entries {
		w.sorter.Add(keysort.FloatKey(e.Score))
	}
	w.sorted = slices.Grow(w.sorted[:0], len(entries))
	for _, item := range w.sorter.Sort(0, len(entries), func(i, j int) int { return bytes.Compare(entries[i].Member, entries[j].Member) }) {
		w.sorted = append(w.sorted, entries[item.Index])
	}
	return w.sorted
}

// eachBatch passes a source's entries to visit, which may overwrite them, until it returns false.
func (w *Workspace) eachBatch(s Source, visit func([]Entry) bool) {
	for cursor, more := uint64(0), s.Len() > 0; more; more = cursor != 0 {
		w.batch, cursor = s.AppendSome(w.batch[:0], cursor)
		for from := 0; from < len(w.batch); from += LookupBatch {
			if !visit(w.batch[from:min(from+LookupBatch, len(w.batch))]) {
				return
			}
		}
	}
}

const positionMask = 1<<40 - 1

// resetIndex empties the index and sizes it for n members.
func (w *Workspace) resetIndex(n int) {
	places := 2 << bits.Len(uint(n))
	w.index = slices.Grow(w.index[:0], places)[:places]
	clear(w.index)
}

// locate returns the entry with a member, or else nil and the free place for it.
func (w *Workspace) locate(member []byte, hash uint64) (*Entry, *uint64) {
	for i := hash; ; i++ {
		place := &w.index[i&uint64(len(w.index)-1)]
		if *place == 0 {
			return nil, place
		}
		if (*place^hash)&^positionMask == 0 {
			if e := &w.entries[*place&positionMask-1]; string(e.Member) == string(member) {
				return e, nil
			}
		}
	}
}

// merge adds an operand's members to the entries, and to the index if indexed is set.
func (w *Workspace) merge(o Operand, how Aggregate, indexed bool) {
	w.eachBatch(o.Source, func(batch []Entry) bool {
		for _, e := range batch {
			score, hash := zeroIfNaN(how.weigh(e.Score, o.Weight)), table.Hash(e.Member)
			seen, place := w.locate(e.Member, hash)
			if seen != nil {
				seen.Score = how.combine(seen.Score, score)
				continue
			}
			if w.entries = append(w.entries, Entry{e.Member, score}); indexed {
				*place = hash&^positionMask | uint64(len(w.entries))
			}
		}
		return true
	})
}

// mergeAll makes the entries those of all operands, of which the first are indexed.
func (w *Workspace) mergeAll(operands []Operand, how Aggregate, indexed int) {
	w.entries = w.entries[:0]
	w.resetIndex(0)
	for i, o := range operands {
		// The index grows with the distinct members, which may be far fewer than all.
		if need := len(w.entries) + o.Len(); i < indexed && need > len(w.index)/2 {
			w.resetIndex(need)
			for at, e := range w.entries {
				hash := table.Hash(e.Member)
				_, place := w.locate(e.Member, hash)
				*place = hash&^positionMask | uint64(at+1)
			}
		}
		w.entries = slices.Grow(w.entries, o.Len())
		w.merge(o, how, i < indexed)
	}
}

// Union returns the members of any operand, in order. It reorders operands.
func (w *Workspace) Union(operands []Operand, how Aggregate) []Entry {
	// Nothing is looked up after the largest operand, so its members need no index.
	bySize(operands)
	w.mergeAll(operands, how, len(operands)-1)
	return w.Sorted(w.entries)
}

// Intersection returns the members of every operand, in order. It reorders operands.
func (w *Workspace) Intersection(operands []Operand, how Aggregate) []Entry {
	w.entries = w.entries[:0]
	w.intersect(operands, how, func(batch []Entry) bool {
		w.entries = append(w.entries, batch...)
		return true
	})
	return w.Sorted(w.entries)
}

// CountIntersection returns how many members are in every operand, counting no
// further than limit. It reorders operands.
func (w *Workspace) CountIntersection(operands []Operand, limit int) (n int) {
	w.intersect(operands, Sum, func(batch []Entry) bool {
		n += len(batch)
		return n < limit
	})
	return min(n, limit)
}

func (w *Workspace) intersect(operands []Operand, how Aggregate, visit func([]Entry) bool) {
	bySize(operands)
	w.eachBatch(operands[0].Source, func(batch []Entry) bool {
		for i, e := range batch {
			batch[i].Score = zeroIfNaN(how.weigh(e.Score, operands[0].Weight))
		}
		for rest := operands[1:]; len(rest) > 0 && len(batch) > 0; rest = rest[1:] {
			rest[0].Lookup(batch, w.scores[:])
			kept := batch[:0]
			for i, e := range batch {
				if score := w.scores[i]; !math.IsNaN(score) {
					kept = append(kept, Entry{e.Member, how.combine(e.Score, how.weigh(score, rest[0].Weight))})
				}
			}
			batch = kept
		}
		return visit(batch)
	})
}

// Difference returns the members of the first operand that are in no other, in
// order and with their own scores. It reorders the other operands.
func (w *Workspace) Difference(operands []Operand) []Entry {
	// Many small operands are merged into the index, so that the work stays within
	// the total size of the operands however many they are.
	first, probed, small := operands[0], operands[1:], 0
	bySize(probed)
	for small < len(probed)-2 && probed[small].Len() < first.Len()/4 {
		small++
	}
	w.mergeAll(probed[:small], Sum, small)
	excluded := len(w.entries)
	w.eachBatch(first.Source, func(batch []Entry) bool {
		for _, o := range probed[small:] {
			o.Lookup(batch, w.scores[:])
			kept := batch[:0]
			for i, e := range batch {
				if math.IsNaN(w.scores[i]) {
					kept = append(kept, e)
				}
			}
			batch = kept
		}
		for _, e := range batch {
			if excluded > 0 {
				if seen, _ := w.locate(e.Member, table.Hash(e.Member)); seen != nil {
					continue
				}
			}
			w.entries = append(w.entries, e)
		}
		return true
	})
	if _, ordered := first.Source.(*View); ordered {
		return w.entries[excluded:]
	}
	return w.Sorted(w.entries[excluded:])
}
