package json

import (
	"bytes"
	"math/bits"
	"slices"

	"github.com/trellis-store/trellis/internal/jsonpack"
	"github.com/trellis-store/trellis/internal/table"
)

// repeatFinder finds out whether a list of names holds one twice.
type repeatFinder struct {
	// slots is a hash set of offsets into the list, each plus one.
	slots []uint32
}

func (f *repeatFinder) any(names []byte, count int) bool {
	if count < 2 {
		return false
	}
	size := 2 << bits.Len(uint(count))
	slots := slices.Grow(f.slots[:0], size)[:size]
	if clear(slots); size <= maxKeptItems {
		f.slots = slots
	}
	for rest := names; len(rest) > 0; {
		offset := len(names) - len(rest)
		var name []byte
		name, rest = jsonpack.NextName(rest)
		i := int(table.Hash(name) & uint64(size-1))
		for ; slots[i] != 0; i = (i + 1) & (size - 1) {
			if other, _ := jsonpack.NextName(names[slots[i]-1:]); bytes.Equal(name, other) {
				return true
			}
		}
		slots[i] = uint32(offset + 1)
	}
	return false
}

// dropRepeats rewrites the values from out[start] on, and their names, so that
// each name comes once: in its first place, with its last value.
func dropRepeats(out []byte, start int, names []byte) (_, distinct []byte, count int) {
	var values [][]byte
	places := map[string]int{}
	for rest := slices.Clone(out[start:]); len(rest) > 0; rest = rest[jsonpack.Size(rest):] {
		var name []byte
		name, names = jsonpack.NextName(names)
		if place, repeated := places[string(name)]; repeated {
			values[place] = rest
			continue
		}
		places[string(name)] = len(values)
		values, distinct = append(values, rest), jsonpack.AppendName(distinct, name)
	}
	out = out[:start]
	for _, value := range values {
		out = append(out, jsonpack.Trim(value)...)
	}
	return out, distinct, len(values)
}
