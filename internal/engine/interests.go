package engine

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/trellis-store/trellis/internal/keyspace"
)

type dbKey struct {
	db  int
	key string
}

// interests says who watches and who waits for one shard's keys. It has a lock of
// its own, so that a client can withdraw without the shard. Entries are added
// only with the shard held too.
type interests struct {
	mu       sync.Mutex
	watchers keyIndex[*Client]
	waiters  keyIndex[*waiter]
	// waiterShards is every shard that a waiter here needs, and needs counts the waiters for each.
	waiterShards atomic.Uint64
	needs        [keyspace.MaxShards]int32
}

// A keyIndex lists items by key, in order of arrival.
type keyIndex[T comparable] map[dbKey][]T

func (x *keyIndex[T]) add(key dbKey, item T) {
	if *x == nil {
		*x = keyIndex[T]{}
	}
	(*x)[key] = append((*x)[key], item)
}

func (x *keyIndex[T]) remove(key dbKey, item T) {
	items := (*x)[key]
	switch i := slices.Index(items, item); {
	case len(items) == 1:
		delete(*x, key)
	case i == 0:
		clear(items[:1])
		(*x)[key] = items[1:]
	default:
		(*x)[key] = slices.Delete(items, i, i+1)
	}
}

func (e *Engine) interestsIn(hash uint64) *interests { return &e.interests[e.Keys.ShardOf(hash)] }

// AwaitedKeys counts the keys that clients are blocked on, and those of them whose
// deletion would wake one.
func (e *Engine) AwaitedKeys() (keys, onAnyChange int64) {
	for i := range e.interests {
		in := &e.interests[i]
		in.mu.Lock()
		keys += int64(len(in.waiters))
		for _, queue := range in.waiters {
			if slices.ContainsFunc(queue, func(wt *waiter) bool { return wt.onAnyChange }) {
				onAnyChange++
			}
		}
		in.mu.Unlock()
	}
	return keys, onAnyChange
}

// interestingKeys returns the keys of a database that are watched or waited for.
func (e *Engine) interestingKeys(db int) (keys [][]byte) {
	collect := func(k dbKey) {
		if k.db == db {
			keys = append(keys, []byte(k.key))
		}
	}
	for i := range e.interests {
		in := &e.interests[i]
		in.mu.Lock()
		for k := range in.watchers {
			collect(k)
		}
		for k := range in.waiters {
			collect(k)
		}
		in.mu.Unlock()
	}
	return keys
}
