package engine

import (
	"github.com/trellis-store/trellis/internal/cell"
)

// A lookup is a chain of cache misses: bucket, record, and then the inside of a
// large value. Walking all of a batch's chains one link at a time overlaps those
// misses. It is only a hint: execution looks a key up again if its table has changed.

const maxPrefetchedKeys = 1024

type deepPrefetch struct {
	request *request
	object  cell.Object // Kept between stages only while nothing else can run.
	note    uint64
}

// prefetch takes the second link; parsing has taken the first.
func (w *worker) prefetch(db int) {
	hashes := w.hashes[:min(len(w.hashes), maxPrefetchedKeys)]
	objects := false
	for i := range hashes {
		h := &hashes[i]
		if shard := w.keys.ShardOf(h.hash); w.borrow(shard) {
			store := w.keys.Store(shard, db)
			h.ref, h.store, h.version = store.Table.PrefetchRecord(h.hash), store, store.Table.Version()
			objects = objects || store.HasObjects()
			w.giveBack(shard)
		}
	}
	if objects {
		w.prefetchObjects()
	}
}

func (w *worker) prefetchObjects() {
	pending := w.deep[:0]
	for i := range w.requests {
		if r := &w.requests[i]; len(r.keys) > 0 && r.spec.Prefetch != nil && r.keys[0].ref != 0 {
			pending = append(pending, deepPrefetch{request: r})
		}
	}
	w.deep = pending
	for stage := 0; len(pending) > 0; stage++ {
		n := 0
		for i := range pending {
			if w.prefetchStage(&pending[i], stage) {
				pending[n] = pending[i]
				n++
			}
		}
		pending = pending[:n]
	}
	clear(w.deep)
}

func (w *worker) prefetchStage(p *deepPrefetch, stage int) (more bool) {
	r := p.request
	h := &r.keys[0]
	shard := w.keys.ShardOf(h.hash)
	if !w.borrow(shard) {
		return false
	}
	if stage == 0 || !w.exclusive {
		if p.object = nil; h.store.Table.Version() == h.version {
			p.object = h.store.ObjectAt(h.ref)
		}
	}
	more = p.object != nil && r.spec.Prefetch(p.object, r.args, stage, &p.note)
	w.giveBack(shard)
	return more
}

// borrow takes a shard for a moment, unless it is in use.
func (w *worker) borrow(shard int) bool { return w.exclusive || w.keys.TryLock(shard) }

func (w *worker) giveBack(shard int) {
	if !w.exclusive {
		w.keys.Unlock(1 << shard)
	}
}
