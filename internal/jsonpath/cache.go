package jsonpath

import (
	"hash/maphash"
	"sync/atomic"
)

const (
	cacheSets = 512
	// maxCachedLen and maxCachedTerms bound the memory of one entry.
	maxCachedLen   = 512
	maxCachedTerms = 256
)

// Cache keeps a bounded number of compiled paths. It is safe for concurrent
// use, and a hit writes nothing, so cores do not contend for it.
type Cache struct {
	seed maphash.Seed
	sets [cacheSets][2]atomic.Pointer[Path]
}

// NewCache returns an empty cache.
func NewCache() *Cache { return &Cache{seed: maphash.MakeSeed()} }

// Compile is like the function Compile, but reuses earlier results.
func (c *Cache) Compile(text []byte) (*Path, error) {
	if len(text) > maxCachedLen {
		return Compile(text)
	}
	set := &c.sets[maphash.Bytes(c.seed, text)%cacheSets]
	for i := range set {
		if path := set[i].Load(); path != nil && path.text == string(text) {
			return path, nil
		}
	}
	path, err := Compile(text)
	if err == nil && path.Terms <= maxCachedTerms {
		set[1].Store(set[0].Swap(path))
	}
	return path, err
}
