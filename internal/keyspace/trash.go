package keyspace

import "sync"

// A freer is a large value or a flushed store.
type freer interface{ Free() (done bool) }

// The trash holds what is unreachable but too large to free in one step.
type trash struct {
	mu    sync.Mutex
	items []freer
	// freeing is held while an item is out of items, so that eviction waits for that
	// memory instead of finding the trash empty and taking live keys.
	freeing sync.Mutex
}

func (t *trash) add(item freer) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.items = append(t.items, item)
}

func (t *trash) take() freer {
	t.mu.Lock()
	defer t.mu.Unlock()
	n := len(t.items) - 1
	if n < 0 {
		t.items = nil
		return nil
	}
	item := t.items[n]
	t.items[n], t.items = nil, t.items[:n]
	return item
}

// FreeTrash frees a little of what was deleted, and reports whether there was
// anything. The caller holds a gate and needs no shard.
func (k *Keyspace) FreeTrash() bool {
	k.trash.freeing.Lock()
	defer k.trash.freeing.Unlock()
	item := k.trash.take()
	if item != nil && !item.Free() {
		k.trash.add(item)
	}
	return item != nil
}

// Trash returns how many values and databases wait to be freed.
func (k *Keyspace) Trash() int {
	k.trash.mu.Lock()
	defer k.trash.mu.Unlock()
	return len(k.trash.items)
}
