package engine

import (
	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/invariants"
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
	var last *hashedKey
	for i := range hashes {
		h := &hashes[i]
		if last != nil && last.hash == h.hash {
			h.ref, h.store, h.version = last.ref, last.store, last.version
		} else if shard := w.keys.ShardOf(h.hash); w.borrow(shard) {
			store := w.keys.Store(shard, db)
			h.store, h.version, objects = store, store.Table.Version(), objects || store.HasObjects()
			h.ref, last = store.Table.PrefetchRecord(h.hash), h
			w.giveBack(shard)
		}
	}
	if objects {
		w.prefetchObjects()
	}
}

// prefetchObjects calls the commands' hooks. They see arguments that nothing has
// checked, so a fault in one only ends the prefetching.
func (w *worker) prefetchObjects() {
	var borrowed int
	defer func() {
		if clear(w.deep); invariants.Enabled {
			return
		}
		if fault := recover(); fault != nil {
			w.report("prefetching", fault)
			w.giveBack(borrowed)
		}
	}()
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
			p := &pending[i]
			if stage == 0 || !w.exclusive {
				h := &p.request.keys[0]
				if borrowed = w.keys.ShardOf(h.hash); !w.borrow(borrowed) {
					continue
				}
				if p.object = nil; h.store.Table.Version() == h.version {
					p.object = h.store.ObjectAt(p.request.args[h.arg], h.hash, h.ref)
				}
			}
			if p.object != nil && p.request.spec.Prefetch(p.object, p.request.args, stage, &p.note) {
				if n++; n <= i {
					pending[n-1] = *p
				}
			}
			w.giveBack(borrowed)
		}
		pending = pending[:n]
	}
}

// borrow takes a shard for a moment, unless it is in use.
func (w *worker) borrow(shard int) bool { return w.exclusive || w.keys.TryLock(shard) }

func (w *worker) giveBack(shard int) {
	if !w.exclusive {
		w.keys.Unlock(1 << shard)
	}
}
