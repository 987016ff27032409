package engine

import (
	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/keyspace"
)

// A lookup is a chain of cache misses: bucket, record, and then the inside of a
// large value. Walking all of a batch's chains one link at a time overlaps those
// misses. It is only a hint: execution looks each key up again.

const maxPrefetchedKeys = 1024

type deepPrefetch struct {
	request *request
	object  cell.Object // Kept between stages only while nothing else can run.
	note    uint64
}

func (w *worker) prefetch(db int) {
	hashes := w.hashes[:min(len(w.hashes), maxPrefetchedKeys)]
	for i := range hashes {
		if store := w.borrow(hashes[i].hash, db); store != nil {
			store.Table.PrefetchBucket(hashes[i].hash)
			w.giveBack(hashes[i].hash)
		}
	}
	objects := false
	for i := range hashes {
		if store := w.borrow(hashes[i].hash, db); store != nil {
			store.Table.PrefetchRecord(hashes[i].hash)
			objects = objects || store.HasObjects()
			w.giveBack(hashes[i].hash)
		}
	}
	if objects {
		w.prefetchObjects(db)
	}
}

func (w *worker) prefetchObjects(db int) {
	pending := w.deep[:0]
	for i := range w.requests {
		if r := &w.requests[i]; len(r.keys) > 0 && r.spec.Prefetch != nil {
			pending = append(pending, deepPrefetch{request: r})
		}
	}
	w.deep = pending
	for stage := 0; len(pending) > 0; stage++ {
		n := 0
		for i := range pending {
			if w.prefetchStage(&pending[i], db, stage) {
				pending[n] = pending[i]
				n++
			}
		}
		pending = pending[:n]
	}
	clear(w.deep)
}

func (w *worker) prefetchStage(p *deepPrefetch, db, stage int) (more bool) {
	r := p.request
	hash := r.keys[0].hash
	if stage == 0 || !w.exclusive {
		store := w.borrow(hash, db)
		if store == nil {
			return false
		}
		defer w.giveBack(hash)
		ref := store.Table.PrefetchRecord(hash)
		if ref == 0 {
			return false
		}
		p.object = store.ObjectAt(ref)
	}
	return p.object != nil && r.spec.Prefetch(p.object, r.args, stage, &p.note)
}

// borrow returns the store for a hash, or nil if its shard is in use.
func (w *worker) borrow(hash uint64, db int) *cell.Store {
	shard := w.keys.ShardOf(hash)
	if !w.exclusive && !w.keys.TryLock(shard) {
		return nil
	}
	return w.keys.Store(shard, db)
}

func (w *worker) giveBack(hash uint64) {
	if !w.exclusive {
		w.keys.Unlock(keyspace.Mask(1) << w.keys.ShardOf(hash))
	}
}
