package engine

import (
	"math/rand/v2"

	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/keyspace"
	"github.com/trellis-store/trellis/internal/resp"
	"github.com/trellis-store/trellis/internal/table"
	"github.com/trellis-store/trellis/internal/types/json"
)

// largeValueBytes is the size from which a command is worth timing by itself.
const largeValueBytes = 8 << 10

// A Call is one running command. It, its arguments and its Cells are valid until
// the handler returns.
type Call struct {
	// Args starts with the command's name.
	Args   [][]byte
	Reply  *resp.Writer
	Client *Client
	Spec   *Spec
	// Caller is the transaction or script that runs this command, or nil.
	Caller *Spec

	w         *worker
	hashes    []hashedKey // Of the keys not yet opened, in argument order.
	firstCell int
	canBlock  bool
	changed   bool
	stated    bool // The handler gave its own effects.
	waiter    *waiter
}

// Engine returns the engine that runs the command.
func (c *Call) Engine() *Engine { return c.w.e }

// NowMs returns the Unix time, which stands still during a command, transaction or script.
func (c *Call) NowMs() int64 { return c.w.nowMs }

// Expired reports whether a deadline has come. In a replay none has, because the
// log holds each expiry as a deletion; so compare with this, not with NowMs.
func (c *Call) Expired(atMs int64) bool { return atMs <= c.w.nowMs && !c.Client.Primary }

// MayExpire reports whether what has Expired may be deleted. A follower only hides it.
func (c *Call) MayExpire() bool { return c.w.e.mode&(following|loading|paused) == 0 }

// Random returns the source of chance.
func (c *Call) Random() *rand.Rand { return c.w.random }

// Workspace returns the buffers for work on JSON. The handler must Reset them before
// it returns or runs another command.
func (c *Call) Workspace() *json.Workspace { return c.w.workspace }

// Quick says that a command with one key did little work although that key is large,
// which spares it the cost of being timed by itself.
func (c *Call) Quick() { c.w.mayBeSlow = c.Spec.oneKey == 0 || c.Caller != nil && !c.Caller.isExec() }

// Intent says why a key is opened.
type Intent uint8

// The intents.
const (
	// ToRead counts a hit or miss, and counts as use of the key.
	ToRead Intent = iota
	// ToWrite allows changes, and counts as use of the key.
	ToWrite
	// ToInspect counts a hit or miss but leaves the access stamp alone, as TTL does.
	ToInspect
	// ToPeek leaves no trace.
	ToPeek
)

// Read opens a key for reading. A missing key gives an empty Cell. Unless kind is
// cell.None, a value of another kind is ErrWrongType.
func (c *Call) Read(key []byte, kind cell.Kind) (*cell.Cell, error) {
	return ofKind(c.Open(c.Client.DB, key, ToRead), kind)
}

// Write opens a key for changing. A missing key is created, with the given kind,
// by the first write to its Cell; a collection that ends up empty is the
// handler's to Delete.
func (c *Call) Write(key []byte, kind cell.Kind) (*cell.Cell, error) {
	return ofKind(c.Open(c.Client.DB, key, ToWrite), kind)
}

// Overwrite opens a key of any kind for changing.
func (c *Call) Overwrite(key []byte) *cell.Cell { return c.Open(c.Client.DB, key, ToWrite) }

// Inspect opens a key of any kind for reading what is known about it.
func (c *Call) Inspect(key []byte) *cell.Cell { return c.Open(c.Client.DB, key, ToInspect) }

func ofKind(k *cell.Cell, kind cell.Kind) (*cell.Cell, error) {
	if k.Kind() != kind && kind != cell.None {
		if k.Exists() {
			return nil, resp.ErrWrongType
		}
		k.Expect(kind)
	}
	return k, nil
}

// Open opens a key in any database, first deleting it if it has expired. The key
// must be declared, or the command Exclusive.
//
// Opening the key that was opened last gives the same Cell, so a source and a
// destination may be one key. With more keys, finish reading before writing.
func (c *Call) Open(db int, key []byte, intent Intent) *cell.Cell {
	w := c.w
	known := &w.unknownKey
	if len(c.hashes) > 0 && sameBytes(c.Args[c.hashes[0].arg], key) {
		known = &c.hashes[0]
		c.hashes = c.hashes[1:]
	} else {
		known.hash = table.Hash(key)
	}
	hash := known.hash
	shard := w.keys.ShardOf(hash)
	if w.held>>(shard&63)&1 == 0 {
		panic("engine: a command opened a key that it did not declare")
	}
	store := w.keys.Store(shard, db)
	k := c.openedLast(store, key, hash)
	if k == nil {
		k = w.newCell()
		if known.ref == 0 || known.store != store || known.version != store.Table.Version() || !store.OpenAt(k, key, hash, known.ref) {
			store.Open(k, key, hash, cell.None)
		}
	}
	if atMs := k.ExpireAtMs(); !k.Exists() || atMs != 0 && c.Expired(atMs) {
		c.openMissing(db, k, intent)
		return k
	}
	if k.Large(largeValueBytes) {
		w.mayBeSlow = true
	}
	switch intent {
	case ToWrite:
		k.FirstAccess = w.firstStamp
		w.keys.BeforeWrite(k)
	case ToRead:
		w.stats.Hits++
	case ToInspect:
		w.stats.Hits++
		return k
	case ToPeek:
		return k
	}
	if (k.Access() != w.firstStamp || w.e.policy.Ranking == keyspace.ByFrequency) && !c.Client.NoTouch {
		w.touch(k, intent)
	}
	return k
}

func (c *Call) openedLast(store *cell.Store, key []byte, hash uint64) *cell.Cell {
	if w := c.w; w.cellsOpen > c.firstCell {
		if k := w.cells[w.cellsOpen-1]; k.KeyHash() == hash && k.Store() == store && string(k.Key()) == string(key) {
			return k
		}
	}
	return nil
}

// openMissing finishes Open for a key that is missing or has expired.
func (c *Call) openMissing(db int, k *cell.Cell, intent Intent) {
	switch {
	case !k.Exists():
	case c.MayExpire():
		c.expire(db, k)
	default:
		c.w.nowhere.Open(k, k.Key(), k.KeyHash(), cell.None)
	}
	if k.FirstAccess = c.w.firstStamp; intent == ToRead || intent == ToInspect {
		c.missed(db, k.Key())
	}
}

func sameBytes(a, b []byte) bool { return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0]) }

func (w *worker) newCell() *cell.Cell {
	if w.cellsOpen == len(w.cells) {
		w.cells = append(w.cells, &cell.Cell{})
	}
	w.cellsOpen++
	return w.cells[w.cellsOpen-1]
}

// Done lets the Cell that was opened last be reused. A command calls it when it
// goes through many keys one at a time.
func (c *Call) Done() { c.w.cellsOpen = max(c.w.cellsOpen-1, c.firstCell) }

// Upgrade makes a Cell that was opened for reading writable, as a read needs when
// it removes expired parts or refreshes a cached figure.
func (c *Call) Upgrade(k *cell.Cell) { c.w.keys.BeforeWrite(k) }

// Touch counts as use of an existing key, whatever the client's settings.
func (c *Call) Touch(k *cell.Cell) { c.w.touch(k, ToRead) }

func (w *worker) touch(k *cell.Cell, intent Intent) {
	switch policy := &w.e.policy; {
	case policy.Ranking == keyspace.ByFrequency:
		k.SetAccess(policy.CountUse(k.Access(), w.nowMs, w.random))
	case policy.Ranking != keyspace.ByLastChange || intent == ToWrite:
		k.SetAccess(w.firstStamp)
	}
}

// Policy returns the eviction policy, which gives access stamps their meaning.
func (c *Call) Policy() *keyspace.Policy { return &c.w.e.policy }
