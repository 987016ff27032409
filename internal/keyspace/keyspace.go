// Package keyspace holds all keys: shards of databases, and the walks over them
// that scanning, expiry, eviction, compaction and snapshots need.
//
// A key's hash picks its shard, and a shard has one cell.Store for each database.
// A Mask is a set of shards, always locked in ascending order. Each method says
// what its caller must hold; "everything" means that no other goroutine is using
// the keyspace, which the engine's gates arrange.
//
// With one core there is one shard and nothing is locked here, because the
// engine's single gate already excludes all other work.
package keyspace

import (
	"bytes"
	"iter"
	"math/bits"
	"math/rand/v2"
	"sync"

	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/mem"
	"github.com/trellis-store/trellis/internal/table"
)

const (
	shardBits = 6
	// MaxShards is the most shards that a keyspace has.
	MaxShards = 1 << shardBits

	shardsPerCore = 16
	maxHeaps      = 8
)

// A Mask has a bit for each shard in a set.
type Mask uint64

// Shards yields the shards in the set, in ascending order.
func (m Mask) Shards() iter.Seq[int] {
	return func(yield func(int) bool) {
		for ; m != 0; m &= m - 1 {
			if !yield(bits.TrailingZeros64(uint64(m))) {
				return
			}
		}
	}
}

type shard struct {
	mu       sync.Mutex
	unsaved  []walkedStore
	walkCell cell.Cell
	_        [96]byte // Keeps neighbouring locks off one pair of cache lines.
}

// A Keyspace is the data of one store.
type Keyspace struct {
	// Hooks are shared by all stores. Value types set theirs before the first key exists.
	Hooks cell.Hooks

	space  *mem.Space
	shards []shard
	stores []*cell.Store // By database and then shard.
	trash  trash
	saver  Saver
}

// New returns an empty keyspace for the given number of cores and databases.
func New(cores, databases int) (*Keyspace, error) {
	space, err := mem.NewSpace(min(cores, maxHeaps), cores == 1)
	if err != nil {
		return nil, err
	}
	shards := 1
	if cores > 1 {
		shards = min(1<<bits.Len(uint(cores*shardsPerCore-1)), MaxShards)
	}
	k := &Keyspace{space: space, shards: make([]shard, shards), stores: make([]*cell.Store, databases*shards)}
	k.Hooks.Discard = func(o cell.Object) { k.trash.add(o) }
	for i := range k.stores {
		k.stores[i] = k.newStore(i % shards)
	}
	return k, nil
}

func (k *Keyspace) newStore(shard int) *cell.Store {
	return cell.NewStore(k.space.Heap(shard), &k.Hooks)
}

// Space returns the memory that holds the data.
func (k *Keyspace) Space() *mem.Space { return k.space }

// Shards returns the number of shards, a power of two.
func (k *Keyspace) Shards() int { return len(k.shards) }

// Databases returns the number of databases.
func (k *Keyspace) Databases() int { return len(k.stores) / len(k.shards) }

// ShardOf returns the shard of the key with this table.Hash.
func (k *Keyspace) ShardOf(hash uint64) int { return int(hash>>8) & (len(k.shards) - 1) }

// Store returns one database's part of a shard, which the caller holds.
func (k *Keyspace) Store(shard, db int) *cell.Store { return *k.place(shard, db) }

func (k *Keyspace) place(shard, db int) **cell.Store { return &k.stores[db*len(k.shards)+shard] }

// Lock locks a set of shards. The caller holds none.
func (k *Keyspace) Lock(m Mask) {
	for ; m != 0; m &= m - 1 {
		k.shards[bits.TrailingZeros64(uint64(m))].mu.Lock()
	}
}

// TryLock locks one shard unless it is in use.
func (k *Keyspace) TryLock(shard int) bool { return k.shards[shard].mu.TryLock() }

// Unlock unlocks a set of shards.
func (k *Keyspace) Unlock(m Mask) {
	for ; m != 0; m &= m - 1 {
		k.shards[bits.TrailingZeros64(uint64(m))].mu.Unlock()
	}
}

// Count returns how many keys a database has, and how many of them expire. The
// caller holds everything.
func (k *Keyspace) Count(db int) (keys, expiring int) {
	for i := range k.shards {
		keys += k.Store(i, db).Table.Len()
		expiring += k.Store(i, db).Expiring()
	}
	return keys, expiring
}

// AverageTTLMs estimates the time left to the keys of a database that expire, or
// returns 0 if it meets none. The caller holds everything.
func (k *Keyspace) AverageTTLMs(db int, nowMs int64) int64 {
	const wanted, mostRead = 100, 2000 // Keys come in the order of their hashes, which is as good as chance.
	if _, expiring := k.Count(db); expiring == 0 {
		return 0
	}
	read, found, sumMs := 0, 0, 0.0
	for c := range k.All(db, nil) {
		if atMs := c.ExpireAtMs(); atMs > nowMs {
			found, sumMs = found+1, sumMs+float64(atMs-nowMs)
		}
		if read++; read == mostRead || found == wanted {
			break
		}
	}
	return int64(min(sumMs/float64(max(found, 1)), 1<<62))
}

// Flush empties a database at once and leaves the freeing to FreeTrash. The
// caller holds everything.
func (k *Keyspace) Flush(db int) {
	for i := range k.shards {
		old := k.Store(i, db)
		*k.place(i, db) = k.newStore(i)
		if walked := k.shards[i].walked(old); walked != nil {
			walked.flushed = true
		} else if !old.Free() {
			k.trash.add(old)
		}
	}
}

// Swap exchanges two databases. The caller holds everything.
func (k *Keyspace) Swap(a, b int) {
	for i := range k.shards {
		*k.place(i, a), *k.place(i, b) = k.Store(i, b), k.Store(i, a)
	}
}

// Scan visits about count keys of a database from a cursor on, expired ones too,
// and returns the next cursor, 0 at the end. The caller holds everything, and
// visit only reads.
func (k *Keyspace) Scan(db int, cursor uint64, count int, visit func(*cell.Cell)) uint64 {
	shard, cursor := int(cursor%MaxShards), cursor/MaxShards
	var c cell.Cell
	var refs []mem.Ref
	for shard < len(k.shards) {
		if count <= 0 {
			return cursor*MaxShards + uint64(shard)
		}
		store := k.Store(shard, db)
		if refs, cursor = store.Table.Scan(refs[:0], cursor); cursor == 0 {
			shard++
		}
		for _, ref := range refs {
			store.Peek(&c, ref)
			visit(&c)
		}
		count -= len(refs)
	}
	return 0
}

// All yields every key of a database that starts with prefix, expired ones too, for
// reading. The caller holds everything.
func (k *Keyspace) All(db int, prefix []byte) iter.Seq[*cell.Cell] {
	return func(yield func(*cell.Cell) bool) {
		var c cell.Cell
		for i := range k.shards {
			store := k.Store(i, db)
			for ref, record := range store.Table.All() {
				if key, _ := store.Table.Key(record); !bytes.HasPrefix(key, prefix) {
					continue
				}
				if store.Peek(&c, ref); !yield(&c) {
					return
				}
			}
		}
	}
}

// Random points c at a uniformly chosen key of a database, for reading, or
// reports that there is none. The caller holds everything.
func (k *Keyspace) Random(c *cell.Cell, db int, random *rand.Rand) bool {
	keys, _ := k.Count(db)
	if keys == 0 {
		return false
	}
	for shard, n := 0, random.IntN(keys); ; shard++ {
		store := k.Store(shard, db)
		if n -= store.Table.Len(); n < 0 {
			store.Peek(c, store.Table.Random(random))
			return true
		}
	}
}

// DueMs returns when active expiry should next look at a key, or table.Never.
func DueMs(c *cell.Cell) int64 {
	dueMs := c.ExpireAtMs()
	if dueMs == 0 {
		dueMs = table.Never
	}
	if e, ok := c.Object().(cell.Expirer); ok {
		dueMs = min(dueMs, e.NextDueMs())
	}
	return dueMs
}
