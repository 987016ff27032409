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

// Sort orders items by key, and those with equal keys by tie, which compares two
// indexes and may be nil. Items come in the order of their indexes, and those
// that are equal keep it.
func Sort(items []Item, tie func(i, j int) int) { SortRange(items, 0, len(items), tie) }

// SortRange is Sort for a caller that will read only items[from:to].
func SortRange(items []Item, from, to int, tie func(i, j int) int) {
	if len(items) <= insertionItems {
		insertionSort(items, tie)
		return
	}
	radixSort(items, make([]Item, len(items)), from, to, tie)
}

const insertionItems = 24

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

// radixSort deals items into 256 buckets that divide the span of their keys, and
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
	shift := max(bits.Len64(high-low)-8, 0)
	var ends [256]int
	for _, item := range items {
		ends[byte((item.Key-low)>>shift)]++
	}
	start := 0
	for i, n := range ends {
		ends[i], start = start, start+n
	}
	for _, item := range items {
		next := &ends[byte((item.Key-low)>>shift)]
		spare[*next] = item
		*next++
	}
	copy(items, spare)
	start = 0
	for _, end := range ends {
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
