package tracking

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/mem"
	"github.com/trellis-store/trellis/internal/resp"
)

// The tracker knows who may have cached what. As in Redis, it ignores databases.
type tracker struct {
	e      *engine.Engine
	active atomic.Bool // Some client is tracking.

	mu      sync.Mutex
	clients map[int64]*engine.Client
	// readers holds sorted client IDs, which may outlive their clients.
	readers      map[string][]int64
	broadcasts   map[string]*broadcast // By prefix.
	flushPending bool
}

type broadcast struct {
	clients map[*engine.Client]struct{}
	// changed maps each key that is yet to be announced to the one client that changed it, or nil.
	changed map[string]*engine.Client
}

// start runs with the lock held.
func (t *tracker) start(cl *engine.Client, prefixes []string) {
	t.clients[cl.ID] = cl
	t.active.Store(true)
	for _, prefix := range prefixes {
		if t.broadcasts[prefix] == nil {
			t.broadcasts[prefix] = &broadcast{clients: map[*engine.Client]struct{}{}}
		}
		if _, known := t.broadcasts[prefix].clients[cl]; !known {
			t.broadcasts[prefix].clients[cl] = struct{}{}
			cl.Tracking.Prefixes = append(cl.Tracking.Prefixes, prefix)
		}
	}
}

func (t *tracker) stop(cl *engine.Client) {
	if cl.Tracking == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, prefix := range cl.Tracking.Prefixes {
		if delete(t.broadcasts[prefix].clients, cl); len(t.broadcasts[prefix].clients) == 0 {
			delete(t.broadcasts, prefix)
		}
	}
	if delete(t.clients, cl.ID); len(t.clients) == 0 {
		t.readers = map[string][]int64{}
		t.active.Store(false)
	}
	cl.Tracking = nil
}

// afterCommand remembers the keys that a tracking client has read.
func (t *tracker) afterCommand(c *engine.Call) {
	cl, options := c.Client, c.Client.Tracking
	wanted := options.Caching == options.OptIn && !options.Broadcast
	if c.Caller == nil && cl.Queued() < 0 && c.Spec.Container != c.Engine().Command("client") {
		options.Caching = false
	}
	// A script's reads are those of the commands that it runs.
	if !wanted || c.Spec.Flags&engine.ReadOnly == 0 || c.Spec.Group == engine.GroupScripting {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	c.Spec.EachKey(c.Args, func(key []byte, _ engine.Access) {
		ids := t.readers[string(key)]
		if _, known := slices.BinarySearch(ids, cl.ID); known {
			return
		}
		if len(ids) == cap(ids) {
			ids = slices.DeleteFunc(ids, func(id int64) bool { return t.clients[id] == nil })
		}
		i, _ := slices.BinarySearch(ids, cl.ID)
		t.readers[string(key)] = slices.Insert(ids, i, cl.ID)
	})
	t.enforceLimit(c)
}

func (t *tracker) overLimit() bool {
	limit := t.e.Config.TrackedKeys.Get()
	return limit > 0 && len(t.readers) > limit
}

// enforceLimit forgets a few keys if there are too many, and has their readers do so too.
func (t *tracker) enforceLimit(c *engine.Call) {
	const spareKeys = 16
	if !t.overLimit() {
		return
	}
	left := len(c.Args) + spareKeys
	for key := range t.readers {
		if left--; left < 0 || !t.overLimit() {
			return
		}
		t.invalidate(c, key, nil)
	}
}

// Pending implements engine.Chore, for when the limit has been lowered.
func (t *tracker) Pending() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.overLimit()
}

// Step implements engine.Chore.
func (t *tracker) Step(c *engine.Call) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.enforceLimit(c)
}

func (*tracker) CommandStarting(*engine.Call) {}

func (t *tracker) KeyEvent(c *engine.Call, event engine.Event) {
	if !event.Modified || !t.active.Load() {
		return
	}
	key, author := mem.ViewString(event.Key), c.Client
	if event.Class == engine.ClassExpired || event.Class == engine.ClassEvicted {
		author = nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.invalidate(c, key, author)
	for prefix, b := range t.broadcasts {
		if !strings.HasPrefix(key, prefix) {
			continue
		}
		if b.changed == nil {
			b.changed = map[string]*engine.Client{}
		}
		if earlier, again := b.changed[key]; !again {
			b.changed[string(event.Key)] = author
		} else if earlier != author {
			b.changed[string(event.Key)] = nil
		}
		if !t.flushPending {
			t.flushPending = true
			c.AtCommit(t.flushBroadcasts)
		}
	}
}

func (t *tracker) invalidate(c *engine.Call, key string, author *engine.Client) {
	for _, id := range t.readers[key] {
		if cl := t.clients[id]; cl != nil && !cl.Tracking.Broadcast && (cl != author || !cl.Tracking.NoLoop) {
			t.send(c, cl, []string{key})
		}
	}
	delete(t.readers, key)
}

func (t *tracker) flushBroadcasts(c *engine.Call) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.flushPending = false
	for _, b := range t.broadcasts {
		if b.changed == nil {
			continue
		}
		all := slices.Sorted(maps.Keys(b.changed))
		for cl := range b.clients {
			keys := all
			if cl.Tracking.NoLoop {
				keys = slices.DeleteFunc(slices.Clone(all), func(key string) bool { return b.changed[key] == cl })
			}
			if len(keys) > 0 {
				t.send(c, cl, keys)
			}
		}
		b.changed = nil
	}
}

func (t *tracker) Flushed(c *engine.Call) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, cl := range t.clients {
		t.send(c, cl, nil)
	}
	t.readers = map[string][]int64{}
}

func (t *tracker) Reinterpreted(c *engine.Call, prefix string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for key := range t.readers {
		if strings.HasPrefix(key, prefix) {
			t.invalidate(c, key, nil)
		}
	}
	// Nobody knows which keys a broadcast client holds, so it drops them all.
	for _, cl := range t.clients {
		if slices.ContainsFunc(cl.Tracking.Prefixes, func(other string) bool { return overlap(prefix, other) }) {
			t.send(c, cl, nil)
		}
	}
}

func overlap(a, b string) bool { return strings.HasPrefix(a, b) || strings.HasPrefix(b, a) }

// send tells a client, or the one that it redirects to, to drop keys; nil is all.
func (t *tracker) send(c *engine.Call, cl *engine.Client, keys []string) {
	to, redirect := cl, cl.Tracking.Redirect
	if redirect != 0 {
		to = t.e.Client(redirect)
	}
	w := resp.Writer{RESP3: true}
	switch {
	case to == nil:
		if cl.Tracking.RedirectBroken.Store(true); cl.RESP3.Load() {
			w.Push(2)
			w.BulkString("tracking-redir-broken")
			w.Int64(redirect)
			c.Send(w.Buf, cl)
		}
		return
	case to.RESP3.Load():
		w.Push(2)
		w.BulkString("invalidate")
	case redirect != 0 && to.Subscriptions.Load() > 0:
		w.RESP3 = false
		w.Array(3)
		w.BulkString("message")
		w.BulkString("__redis__:invalidate")
	default:
		return // RESP2 has no way to say it on this connection.
	}
	if keys == nil {
		w.Null()
	} else {
		w.Array(len(keys))
	}
	for _, key := range keys {
		w.BulkString(key)
	}
	c.Send(w.Buf, to)
}
