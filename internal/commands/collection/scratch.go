package collection

import "sync"

// A Pool lends working memory of type T to commands, so that they seldom allocate.
type Pool[T any] struct {
	pool sync.Pool
}

// Get returns a new or a used T.
func (p *Pool[T]) Get() *T {
	if used, ok := p.pool.Get().(*T); ok {
		return used
	}
	return new(T)
}

// Put takes back a T that has room for about size items, unless that is too many to keep.
func (p *Pool[T]) Put(t *T, size int) {
	if size <= 1<<15 {
		p.pool.Put(t)
	}
}

// A Keeper copies short-lived strings into blocks, with few allocations.
type Keeper struct {
	block []byte
}

// Reset ends the life of the copies made so far.
func (k *Keeper) Reset() {
	if k.block = k.block[:0]; cap(k.block) > mostBlock {
		k.block = nil
	}
}

const leastBlock, mostBlock = 256, 64 << 10

// Keep returns a lasting copy of b.
func (k *Keeper) Keep(b []byte) []byte {
	if len(b) >= cap(k.block)-len(k.block) {
		k.block = make([]byte, 0, max(len(b), leastBlock, min(2*cap(k.block), mostBlock)))
	}
	start := len(k.block)
	k.block = append(k.block, b...)
	return k.block[start:len(k.block):len(k.block)]
}
