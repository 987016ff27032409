// Package keysort sorts things that a number orders entirely or for the most
// part. It sorts by radix, and compares only things whose numbers are equal.
package keysort

import (
	"math"
	"math/bits"
	"slices"
)

// An Item stands for the thing at Index in the caller's slice.
type Item struct {
	Key   uint64
	Index int
}

// FloatKey maps floats other than NaN to keys in the same order, and -0 to the key of 0.
func FloatKey(f float64) uint64 {
	if f == 0 {
		return 1 << 63
	}
	b := math.Float64bits(f)
	return b ^ (uint64(int64(b)>>63) | 1<<63)
}

// KeyFloat undoes FloatKey.
func KeyFloat(key uint64) float64 {
	return math.Float64frombits(key ^ (uint64(int64(^key)>>63) | 1<<63))
}

// A Sorter sorts items and keeps its memory for the next time.
type Sorter struct {
	items, spare []Item
}

// Reset forgets the items and makes room for n.
func (s *Sorter) Reset(n int) { s.items = slices.Grow(s.items[:0], n) }

// Add adds the key of the next thing.
func (s *Sorter) Add(key uint64) { s.items = append(s.items, Item{key, len(s.items)}) }

// Sort returns the items that come from..to, exclusive, in the order of their keys.
// Those with equal keys are ordered by tie, which compares two indexes and may be
// nil, and then by index.
func (s *Sorter) Sort(from, to int, tie func(i, j int) int) []Item {
	if len(s.items) <= insertionItems {
		insertionSort(s.items, tie)
	} else {
		s.spare = slices.Grow(s.spare[:0], len(s.items))[:len(s.items)]
		radixSort(s.items, s.spare, from, to, tie)
	}
	return s.items[from:to]
}

const insertionItems = 12

func insertionSort(items []Item, tie func(i, j int) int) {
	for i, item := range items {
		for ; i > 0; i-- {
			prev := items[i-1]
			if prev.Key < item.Key || prev.Key == item.Key && (tie == nil || tie(prev.Index, item.Index) <= 0) {
				break
			}
			items[i] = prev
		}
		items[i] = item
	}
}

// radixSort deals items into up to 256 buckets that divide the span of their keys, and
// sorts the buckets that overlap from..to.
func radixSort(items, spare []Item, from, to int, tie func(i, j int) int) {
	low, high := items[0].Key, items[0].Key
	for _, item := range items {
		low, high = min(low, item.Key), max(high, item.Key)
	}
	if low == high {
		if tie != nil {
			slices.SortFunc(items, func(a, b Item) int {
				if order := tie(a.Index, b.Index); order != 0 {
					return order
				}
				return a.Index - b.Index
			})
		}
		return
	}
	shift := max(bits.Len64(high-low)-min(bits.Len(uint(len(items))), 8), 0) & 63
	var ends [256]int
	used := ends[:(high-low)>>shift+1]
	for _, item := range items {
		ends[byte((item.Key-low)>>shift)]++
	}
	start := 0
	for i, n := range used {
		ends[i], start = start, start+n
	}
	for _, item := range items {
		next := &ends[byte((item.Key-low)>>shift)]
		spare[*next] = item
		*next++
	}
	copy(items, spare)
	start = 0
	for _, end := range used {
		switch bucket := items[start:end]; {
		case len(bucket) < 2 || end <= from || start >= to:
		case len(bucket) <= insertionItems:
			insertionSort(bucket, tie)
		default:
			radixSort(bucket, spare[:len(bucket)], from-start, to-start, tie)
		}
		start = end
	}
}
