package engine

import (
	"slices"
	"sync/atomic"

	"github.com/trellis-store/trellis/internal/keyspace"
	"github.com/trellis-store/trellis/internal/mem"
	"github.com/trellis-store/trellis/internal/resp"
	"github.com/trellis-store/trellis/internal/table"
)

type transaction struct {
	open    bool
	spoiled bool // A command was refused while queueing.
	// What EXEC must hold and pass on behalf of the queued commands and watched keys.
	flags  Flags
	shards keyspace.Mask

	queue []queued
	// The queue's commands point into blocks, of which these are the newest.
	args  [][]byte
	keys  []hashedKey
	bytes []byte
	// argBytes is the length of all arguments, and sizeBytes adds what it takes to keep them.
	argBytes, sizeBytes int

	watched []watchedKey
	broken  atomic.Bool
}

type queued struct {
	spec *Spec
	args [][]byte
	keys []hashedKey
}

type watchedKey struct {
	dbKey
	hash uint64
}

func (s *Spec) isExec() bool { return s.Name == "EXEC" }

// Queued returns the number of commands in the client's transaction, or -1 outside one.
func (cl *Client) Queued() int {
	if !cl.tx.open {
		return -1
	}
	return len(cl.tx.queue)
}

// AnyQueued reports whether a command in the client's transaction passes a test.
func (cl *Client) AnyQueued(test func(spec *Spec, args [][]byte) bool) bool {
	return slices.ContainsFunc(cl.tx.queue, func(q queued) bool { return test(q.spec, q.args) })
}

// Watched returns how many keys the client watches, and whether one has changed.
func (cl *Client) Watched() (keys int, broken bool) { return len(cl.tx.watched), cl.tx.broken.Load() }

// Begin opens a transaction.
func (c *Call) Begin() { c.Client.tx.open = true }

// Discard drops the transaction and the watches.
func (c *Call) Discard() { c.Client.endTransaction() }

func (w *worker) enqueue(c *Call, flags Flags, shards keyspace.Mask) {
	if flags&NoMulti != 0 {
		w.refuse(c, resp.Error("ERR Command not allowed inside a transaction"))
		return
	}
	tx := &c.Client.tx
	tx.flags |= flags & (Write | ReadOnly | MayWrite | DenyOOM | Exclusive)
	tx.shards |= shards
	argBytes, before := totalBytes(c.Args), tx.sizeBytes
	q := queued{c.Spec, carve(&tx.args, len(c.Args)), carve(&tx.keys, len(c.hashes))}
	room := carve(&tx.bytes, argBytes)
	for i, arg := range c.Args {
		n := copy(room, arg)
		q.args[i], room = room[:n:n], room[n:]
	}
	copy(q.keys, c.hashes)
	tx.queue = append(tx.queue, q)
	tx.argBytes += argBytes
	tx.sizeBytes += argBytes + queuedBytes + len(q.args)*sliceBytes + len(q.keys)*hashedKeyBytes
	if tx.sizeBytes > keptQueueBytes {
		c.Client.Buffer(int64(tx.sizeBytes - max(before, keptQueueBytes)))
	}
	c.Reply.Queued()
}

const (
	// keptQueueBytes is the size of queue that a client keeps for its next transaction.
	keptQueueBytes = 8 << 10

	queuedBytes, sliceBytes, hashedKeyBytes = 56, 24, 40
)

func totalBytes(args [][]byte) (n int) {
	for _, arg := range args {
		n += len(arg)
	}
	return n
}

// carve takes n items from the end of a block, or of a new one. Growing the block
// instead would keep each of its copies alive, through the items taken earlier.
func carve[T any](block *[]T, n int) []T {
	const mostSharedItems = 16 << 10
	if cap(*block)-len(*block) < n {
		*block = make([]T, 0, max(n, min(2*cap(*block), mostSharedItems)))
	}
	start := len(*block)
	*block = (*block)[:start+n]
	return (*block)[start : start+n : start+n]
}

func (cl *Client) endTransaction() {
	cl.Unwatch()
	tx := &cl.tx
	if tx.sizeBytes > keptQueueBytes {
		cl.Buffer(-int64(tx.sizeBytes - keptQueueBytes))
		tx.queue, tx.args, tx.keys, tx.bytes = nil, nil, nil, nil
	}
	tx.argBytes, tx.sizeBytes = 0, 0
	tx.queue, tx.args, tx.keys, tx.bytes = tx.queue[:0], tx.args[:0], tx.keys[:0], tx.bytes[:0]
	tx.open, tx.spoiled, tx.flags, tx.shards = false, false, 0, 0
}

// Exec runs the open transaction. Dispatch has locked what it needs.
func (c *Call) Exec() error {
	cl, tx := c.Client, &c.Client.tx
	defer cl.endTransaction()
	defer func() {
		for _, o := range c.w.e.observers {
			o.CommandStarting(c)
		}
	}()
	if tx.spoiled {
		return resp.Error("EXECABORT Transaction discarded because of previous errors.")
	}
	for _, k := range tx.watched {
		c.Open(k.db, mem.ViewBytes(k.key), ToPeek) // Expiring is a change too.
		c.Done()
	}
	if tx.broken.Load() {
		c.Reply.NullArray()
		return nil
	}
	c.w.inflated = c.w.inflated || tx.sizeBytes > turnBytes
	c.Reply.Array(len(tx.queue))
	const quickCommands = 8
	mayBeSlow := len(tx.queue) > quickCommands
	for i := range tx.queue {
		q := &tx.queue[i]
		c.w.mayBeSlow = q.spec.oneKey == 0
		if err := c.run(q.spec, q.args, q.keys, c.Reply); err != nil {
			c.ReplyError(err)
		}
		mayBeSlow = mayBeSlow || c.w.mayBeSlow
	}
	c.w.mayBeSlow = mayBeSlow
	return nil
}

// Watch makes the client's next transaction fail if the key changes first.
func (c *Call) Watch(key []byte) {
	cl, e, hash := c.Client, c.w.e, table.Hash(key)
	c.Open(cl.DB, key, ToPeek) // A key that has already expired must not count as changing later.
	c.Done()
	in, k := e.interestsIn(hash), dbKey{cl.DB, string(key)}
	in.mu.Lock()
	defer in.mu.Unlock()
	if !slices.Contains(in.watchers[k], cl) {
		in.watchers.add(k, cl)
		cl.tx.watched = append(cl.tx.watched, watchedKey{k, hash})
		cl.tx.shards |= 1 << e.Keys.ShardOf(hash)
		e.watching.Add(1)
	}
}

// Unwatch forgets the client's watched keys.
func (cl *Client) Unwatch() {
	tx := &cl.tx
	if len(tx.watched) == 0 {
		return
	}
	for _, k := range tx.watched {
		in := cl.e.interestsIn(k.hash)
		in.mu.Lock()
		in.watchers.remove(k.dbKey, cl)
		in.mu.Unlock()
	}
	cl.e.watching.Add(-int64(len(tx.watched)))
	tx.watched, tx.shards = nil, 0
	tx.broken.Store(false)
}

func (e *Engine) breakWatches(db int, key []byte, hash uint64) {
	if e.watching.Load() == 0 {
		return
	}
	in := e.interestsIn(hash)
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, cl := range in.watchers[dbKey{db, mem.ViewString(key)}] {
		cl.tx.broken.Store(true)
	}
}
