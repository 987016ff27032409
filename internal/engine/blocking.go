package engine

import (
	"bytes"
	"slices"
	"time"

	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/keyspace"
	"github.com/trellis-store/trellis/internal/mem"
	"github.com/trellis-store/trellis/internal/resp"
	"github.com/trellis-store/trellis/internal/table"
)

// A Wait says what a blocked command waits for.
type Wait struct {
	Keys [][]byte
	// The command is run again when one of the keys changes and holds this kind.
	Kind cell.Kind
	// OnAnyChange runs it again even if the key is gone or of another kind.
	OnAnyChange bool
	// After Timeout, unless it is 0, the reply is a null array.
	Timeout time.Duration
}

type waiter struct {
	*Suspension
	spec        *Spec
	args        [][]byte
	keys        []watchedKey
	shards      keyspace.Mask
	kind        cell.Kind
	onAnyChange bool
	blocksAgain bool
}

// Block makes a command that has nothing to return yet wait for a change; the
// handler returns its result and writes no reply. The handler is then run again,
// in order of arrival and as part of the command that made the change, with a
// copy of Args as they are now, and may Block again. It must have checked CanBlock.
func (c *Call) Block(wait Wait) error {
	if c.waiter != nil {
		c.waiter.blocksAgain = true
		return nil
	}
	e := c.w.e
	wt := &waiter{Suspension: c.Suspend(), spec: c.Spec, kind: wait.Kind, onAnyChange: wait.OnAnyChange}
	for _, arg := range c.Args {
		wt.args = append(wt.args, bytes.Clone(arg))
	}
	c.Spec.EachKey(c.Args, func(key []byte, _ Access) { wt.shards |= 1 << e.Keys.ShardOf(table.Hash(key)) })
	wt.mu.Lock()
	e.blocked.Add(1)
	for _, key := range wait.Keys {
		k := watchedKey{dbKey{c.Client.DB, string(key)}, table.Hash(key)}
		if e.interestsIn(k.hash).addWaiter(k.dbKey, wt) {
			wt.keys = append(wt.keys, k)
		}
	}
	wt.onEnd = func() {
		for _, k := range wt.keys {
			e.interestsIn(k.hash).removeWaiter(k.dbKey, wt)
		}
		e.blocked.Add(-1)
	}
	wt.mu.Unlock()
	wt.TimeOutAfter(wait.Timeout, (*resp.Writer).NullArray)
	return nil
}

// addWaiter reports false if the command named the key twice.
func (in *interests) addWaiter(key dbKey, wt *waiter) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	if queue := in.waiters[key]; len(queue) > 0 && queue[len(queue)-1] == wt {
		return false
	}
	in.waiters.add(key, wt)
	for shard := range wt.shards.Shards() {
		in.needs[shard]++
	}
	in.waiterShards.Or(uint64(wt.shards))
	return true
}

func (in *interests) removeWaiter(key dbKey, wt *waiter) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.waiters.remove(key, wt)
	for shard := range wt.shards.Shards() {
		if in.needs[shard]--; in.needs[shard] == 0 {
			in.waiterShards.And(^(1 << shard))
		}
	}
}

// signal notes that a key's waiters, if it has any, are to be tried when the command ends.
func (c *Call) signal(db int, key []byte, hash uint64) {
	w := c.w
	if w.e.blocked.Load() == 0 {
		return
	}
	in, k := w.e.interestsIn(hash), dbKey{db, mem.ViewString(key)}
	in.mu.Lock()
	awaited := len(in.waiters[k]) > 0
	in.mu.Unlock()
	if n := len(w.readyKeys); awaited && (n == 0 || w.readyKeys[n-1] != k) {
		w.readyKeys = append(w.readyKeys, dbKey{db, string(key)})
	}
}

// serveWaiters runs with the shards of every waiter concerned held; see worker.lock.
func (w *worker) serveWaiters() {
	var k cell.Cell
	for len(w.readyKeys) > 0 {
		ready := w.readyKeys[0]
		w.readyKeys = w.readyKeys[1:] // Serving a waiter may add more.
		key := mem.ViewBytes(ready.key)
		hash := table.Hash(key)
		in, store := w.e.interestsIn(hash), w.keys.Store(w.keys.ShardOf(hash), ready.db)
		in.mu.Lock()
		queue := slices.Clone(in.waiters[ready])
		in.mu.Unlock()
		store.Open(&k, key, hash, cell.None)
		for _, wt := range queue {
			if (k.Kind() == wt.kind || wt.onAnyChange) && w.retry(wt) {
				store.Open(&k, key, hash, cell.None)
			}
		}
	}
}

// retry runs a blocked command again and reports whether it ran.
func (w *worker) retry(wt *waiter) bool {
	wt.mu.Lock()
	defer wt.mu.Unlock()
	if wt.ended || wt.client.Closing() { // A dying client must not be handed an element.
		return false
	}
	reply := &w.asideReply
	*reply = resp.Writer{Buf: recycled(reply.Buf), RESP3: wt.resp3}
	c := w.push(wt.client, wt.spec, wt.args, reply)
	c.canBlock, c.waiter, wt.blocksAgain = true, wt, false
	firstLetter := len(w.outbox.letters)
	// The client's permissions may have changed while it waited.
	var err error = resp.Error("NOPERM No permissions to access a key")
	if c.Permitted(wt.spec, wt.args) {
		err = wt.spec.Run(c)
	}
	if c.changed {
		w.logAsSent(c)
	}
	w.pop(c)
	if reply.Overflowed {
		err = resp.ErrReplyTooBig
	}
	if err != nil {
		reply.Buf = reply.Buf[:0]
		w.stats.Commands[wt.spec.ID].Failed++
		w.writeError(reply, err)
	} else if wt.blocksAgain {
		return true
	}
	if wt.end(); wt.muted {
		reply.Buf = reply.Buf[:0]
	}
	w.outbox.add(reply.Buf, true, wt.client)
	reply.Buf = recycled(reply.Buf)
	// Like any reply, this one goes ahead of the messages that its command caused.
	letters := w.outbox.letters[firstLetter:]
	own := letters[len(letters)-1]
	copy(letters[1:], letters)
	letters[0] = own
	return true
}
