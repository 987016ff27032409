// Package capture streams all keys as they stood at one moment, while commands
// go on changing them. It needs no fork.
//
// A walker goes through the shards in short slices, and a command that is about
// to change a key that the walker has not reached saves it first. Either way a
// small value is encoded at once, into a batch, and a large one is frozen. One
// goroutine, which holds no lock, gives batches and frozen values to the [Sink].
//
// The walker rests while that goroutine has a few items waiting, so a capture
// needs little memory. If commands outrun the Sink by maxWaitingBytes, they wait.
package capture

import (
	"bytes"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/mem"
	"github.com/trellis-store/trellis/internal/values"
)

const (
	batchBytes = 64 << 10
	// An Object up to inlineBytes is quicker to encode than to freeze.
	inlineBytes = 32 << 10
	// An Object from hugeBytes on is written last, so that nothing queues behind it.
	hugeBytes       = 8 << 20
	maxWaitingItems = 8
	maxWaitingBytes = 16 << 20
	sliceTime       = 200 * time.Microsecond
)

// A Sink encodes and writes keys.
type Sink interface {
	// AppendKey appends the encoding of a key with its value. Its shard is held,
	// so calls for one shard never overlap.
	AppendKey(dst []byte, shard int, k *cell.Cell) []byte
	// WriteBatch writes what AppendKey gave for count keys of a database.
	WriteBatch(db, count int, keys []byte) error
	// WriteFrozen writes one key whose value is large.
	WriteFrozen(db int, key []byte, expireAtMs int64, v values.Value) error
}

// An item is a batch, or one key with a frozen value.
type item struct {
	db, count  int
	bytes      []byte // The batch, or the key.
	expireAtMs int64
	value      values.Value
	pin        *mem.Pin
}

type shardBatches struct {
	last *item
	byDB map[int]*item
	_    [112]byte // Keeps neighbours off one pair of cache lines.
}

// A Capture is one pass over the keys. An engine allows one at a time.
type Capture struct {
	e      *engine.Engine
	sink   Sink
	shards []shardBatches

	mu           sync.Mutex
	changed      sync.Cond
	waiting      []*item
	waitingBytes int
	huge         []*item
	spare        [][]byte
	written      []*mem.Pin // To be released, which needs a gate.
	walked       bool

	abandoned atomic.Bool
}

// Begin marks the moment. Call it during exclusive work, and then call Run without fail.
func Begin(e *engine.Engine, sink Sink) *Capture {
	c := &Capture{e: e, sink: sink, shards: make([]shardBatches, e.Keys.Shards())}
	c.changed.L = &c.mu
	e.Keys.BeginWalk(saver{c})
	return c
}

// Run gives all keys to the Sink's Write methods, on the calling goroutine. After
// an error, or once ctx ends, it drops the rest.
func (c *Capture) Run(ctx context.Context) error {
	var walker sync.WaitGroup
	var walkErr error
	walker.Go(func() { walkErr = c.walk() })
	var err error
	for it := c.next(); it != nil; it = c.next() {
		if err == nil {
			err = c.write(ctx, it)
		}
		if c.finish(it, err != nil); !c.backedUp() {
			c.e.Yield()
		}
	}
	walker.Wait()
	if releaseErr := c.e.WithShards(0, nil, c.releasePins); walkErr == nil {
		walkErr = releaseErr
	}
	if err != nil {
		return err
	}
	return walkErr
}

func (c *Capture) write(ctx context.Context, it *item) error {
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case it.pin != nil:
		return c.sink.WriteFrozen(it.db, it.bytes, it.expireAtMs, it.value)
	}
	return c.sink.WriteBatch(it.db, it.count, it.bytes)
}

func (c *Capture) walk() (err error) {
	for shard := 0; shard < len(c.shards) && err == nil; c.e.Yield() {
		c.mu.Lock()
		for len(c.waiting) >= maxWaitingItems {
			c.changed.Wait()
		}
		c.mu.Unlock()
		err = c.e.WithShards(1<<shard, nil, func(call *engine.Call) error {
			if c.walkSlice(shard) {
				shard++
			}
			return c.releasePins(call)
		})
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.waiting, c.walked = append(c.waiting, c.huge...), true
	c.changed.Broadcast()
	return err
}

func (c *Capture) walkSlice(shard int) (done bool) {
	for start := time.Now(); !c.e.Keys.WalkStep(shard); {
		if time.Since(start) > sliceTime || c.backedUp() {
			return false
		}
	}
	for _, batch := range c.shards[shard].byDB {
		c.enqueue(batch)
	}
	c.shards[shard] = shardBatches{}
	return true
}

// Pressed reports whether commands have outrun the Sink so far that they will soon wait.
func (c *Capture) Pressed() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.waitingBytes > maxWaitingBytes/2
}

func (c *Capture) backedUp() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.waiting) >= maxWaitingItems
}

func (c *Capture) releasePins(*engine.Call) error {
	c.mu.Lock()
	pins := c.written
	c.written = nil
	c.mu.Unlock()
	for _, pin := range pins {
		pin.Release()
	}
	return nil
}

// saver keeps Save out of Capture's exported methods.
type saver struct{ *Capture }

func (c saver) Save(shard, db int, k *cell.Cell) (full bool) {
	if c.abandoned.Load() {
		return false
	}
	if o := k.Object(); o != nil && o.Arena().Size() > inlineBytes {
		c.freeze(db, k, o)
		return true
	}
	s := &c.shards[shard]
	if s.last == nil || s.last.db != db {
		if s.last = s.byDB[db]; s.last == nil {
			if s.byDB == nil {
				s.byDB = map[int]*item{}
			}
			s.last = c.newBatch(db)
			s.byDB[db] = s.last
		}
	}
	batch := s.last
	batch.bytes = c.sink.AppendKey(batch.bytes, shard, k)
	if batch.count++; len(batch.bytes) < batchBytes {
		return false
	}
	s.last = nil
	delete(s.byDB, db)
	full = len(batch.bytes) > 2*batchBytes || batch.count < 256 // Else the step is near its end anyway.
	c.enqueue(batch)
	return full
}

func (c *Capture) freeze(db int, k *cell.Cell, o cell.Object) {
	it := &item{db: db, bytes: bytes.Clone(k.Key()), expireAtMs: k.ExpireAtMs(), pin: o.Arena().Pin()}
	it.value = values.Frozen(k.Kind(), o.Freeze())
	if o.Arena().Size() < hugeBytes {
		c.enqueue(it)
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.huge = append(c.huge, it)
}

func (c *Capture) newBatch(db int) *item {
	c.mu.Lock()
	defer c.mu.Unlock()
	batch := &item{db: db}
	if n := len(c.spare) - 1; n >= 0 {
		batch.bytes, c.spare = c.spare[n], c.spare[:n]
	}
	return batch
}

func (c *Capture) enqueue(it *item) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.waitingBytes > maxWaitingBytes {
		c.changed.Wait()
	}
	c.waiting = append(c.waiting, it)
	c.waitingBytes += len(it.bytes)
	c.changed.Broadcast()
}

// next waits for an item, and returns nil when there will be no more.
func (c *Capture) next() *item {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.waiting) == 0 {
		if c.walked {
			return nil
		}
		c.changed.Wait()
	}
	return c.waiting[0]
}

// finish takes the item from next off the queue.
func (c *Capture) finish(it *item, failed bool) {
	c.abandoned.Store(failed)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.waiting[0], c.waiting = nil, c.waiting[1:]
	c.waitingBytes -= len(it.bytes)
	if it.pin != nil {
		c.written = append(c.written, it.pin)
	} else if cap(it.bytes) <= 2*batchBytes && len(c.spare) < 2*maxWaitingItems {
		c.spare = append(c.spare, it.bytes[:0])
	}
	*it = item{}
	c.changed.Broadcast()
}
