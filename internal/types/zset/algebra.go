package zset

import (
	"iter"
	"math"
	"slices"

	"github.com/trellis-store/trellis/internal/mem"
	"github.com/trellis-store/trellis/internal/table"
)

// A Source is what set algebra reads: a View, or a plain set dressed up as one.
type Source interface {
	Len() int
	// All yields members that stay valid until the source changes.
	All() iter.Seq2[[]byte, float64]
	// Lookup sets scores[i] to the score of entries[i].Member, or to NaN if that
	// is no member. It is given up to LookupBatch entries.
	Lookup(entries []Entry, scores []float64)
}

// LookupBatch is the most entries that a Source is asked about at once.
const LookupBatch = batchSize

// Lookup implements Source. It overlaps the cache misses of the batch.
func (v View) Lookup(entries []Entry, scores []float64) {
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
	for i := range entries {
		l.members.PrefetchRecord(hashes[i])
	}
	for i, e := range entries {
		scores[i] = math.NaN()
		if ref, record, _ := l.members.Find(e.Member, hashes[i]); ref != 0 {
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

// Union returns the members of any operand, in order. It reorders operands.
func Union(operands []Operand, how Aggregate) []Entry {
	bySize(operands)
	largest := operands[len(operands)-1]
	// Nothing is looked up after the largest operand, so its members need no index.
	size := 0
	if len(operands) > 1 {
		size = operands[len(operands)-2].Len()
	}
	entries, index := make([]Entry, 0, size+largest.Len()), make(map[string]int, size)
	for i, o := range operands {
		for member, score := range o.All() {
			score = zeroIfNaN(how.weigh(score, o.Weight))
			if at, seen := index[string(member)]; seen {
				entries[at].Score = how.combine(entries[at].Score, score)
				continue
			}
			if i < len(operands)-1 {
				index[mem.ViewString(member)] = len(entries)
			}
			entries = append(entries, Entry{member, score})
		}
	}
	return Sorted(entries)
}

// Intersection returns the members of every operand, in order. It reorders operands.
func Intersection(operands []Operand, how Aggregate) []Entry {
	var entries []Entry
	for batch := range intersect(operands, how) {
		entries = append(entries, batch...)
	}
	return Sorted(entries)
}

// CountIntersection returns how many members are in every operand, counting no
// further than limit. It reorders operands.
func CountIntersection(operands []Operand, limit int) (n int) {
	for batch := range intersect(operands, Sum) {
		if n += len(batch); n >= limit {
			return limit
		}
	}
	return n
}

func intersect(operands []Operand, how Aggregate) iter.Seq[[]Entry] {
	return func(yield func([]Entry) bool) {
		bySize(operands)
		var scores [LookupBatch]float64
		for batch := range batches(operands[0]) {
			for i, e := range batch {
				batch[i].Score = zeroIfNaN(how.weigh(e.Score, operands[0].Weight))
			}
			for rest := operands[1:]; len(rest) > 0 && len(batch) > 0; rest = rest[1:] {
				rest[0].Lookup(batch, scores[:])
				kept := batch[:0]
				for i, e := range batch {
					if !math.IsNaN(scores[i]) {
						kept = append(kept, Entry{e.Member, how.combine(e.Score, how.weigh(scores[i], rest[0].Weight))})
					}
				}
				batch = kept
			}
			if !yield(batch) {
				return
			}
		}
	}
}

// Difference returns the members of the first operand that are in no other, in
// order and with their own scores.
func Difference(operands []Operand) []Entry {
	// Small operands are pooled, so that the work stays within the total size of
	// the operands however many they are.
	first, pooled := operands[0], map[string]struct{}{}
	var probed []Operand
	for _, o := range operands[1:] {
		if o.Len() >= first.Len()/4 || len(probed) < 2 {
			probed = append(probed, o)
			continue
		}
		for member := range o.All() {
			pooled[mem.ViewString(member)] = struct{}{}
		}
	}
	var entries []Entry
	var scores [LookupBatch]float64
	for batch := range batches(first) {
		for _, o := range probed {
			o.Lookup(batch, scores[:])
			kept := batch[:0]
			for i, e := range batch {
				if math.IsNaN(scores[i]) {
					kept = append(kept, e)
				}
			}
			batch = kept
		}
		for _, e := range batch {
			if _, excluded := pooled[string(e.Member)]; !excluded {
				entries = append(entries, e)
			}
		}
	}
	if _, ordered := first.Source.(View); ordered {
		return entries
	}
	return Sorted(entries)
}

// batches yields a source's entries in a buffer that the caller may overwrite.
func batches(s Source) iter.Seq[[]Entry] {
	return func(yield func([]Entry) bool) {
		batch := make([]Entry, 0, min(s.Len(), LookupBatch))
		for member, score := range s.All() {
			if batch = append(batch, Entry{member, score}); len(batch) == LookupBatch {
				if !yield(batch) {
					return
				}
				batch = batch[:0]
			}
		}
		yield(batch)
	}
}
