package pubsub

import (
	"maps"
	"slices"
	"sync"

	"github.com/trellis-store/trellis/internal/bufpool"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/glob"
	"github.com/trellis-store/trellis/internal/resp"
)

// A realm is one of the three namespaces of subscriptions, and indexes Client.Subscribed.
type realm int

const (
	channels realm = iota
	patterns
	shardChannels
	realms
)

var prefixes = [realms]string{"", "p", "s"}

// A topic is a channel or pattern with its subscribers.
type topic struct {
	clients []*engine.Client
	places  map[*engine.Client]int
}

type broker struct {
	mu       sync.RWMutex
	topics   [realms]map[string]*topic
	byClient [realms]map[*engine.Client]map[string]struct{}
}

func newBroker() *broker {
	b := &broker{}
	for r := range realms {
		b.topics[r], b.byClient[r] = map[string]*topic{}, map[*engine.Client]map[string]struct{}{}
	}
	return b
}

func (b *broker) subscribe(cl *engine.Client, r realm, name string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if _, already := b.byClient[r][cl][name]; already {
		return
	}
	if b.byClient[r][cl] == nil {
		b.byClient[r][cl] = map[string]struct{}{}
	}
	t := b.topics[r][name]
	if t == nil {
		t = &topic{places: map[*engine.Client]int{}}
		b.topics[r][name] = t
	}
	b.byClient[r][cl][name] = struct{}{}
	t.places[cl], t.clients = len(t.clients), append(t.clients, cl)
	cl.Subscribed[r]++
	cl.Subscriptions.Add(1)
}

func (b *broker) unsubscribe(cl *engine.Client, r realm, name string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if _, subscribed := b.byClient[r][cl][name]; !subscribed {
		return
	}
	if delete(b.byClient[r][cl], name); len(b.byClient[r][cl]) == 0 {
		delete(b.byClient[r], cl)
	}
	t := b.topics[r][name]
	i, last := t.places[cl], len(t.clients)-1
	t.clients[i], t.places[t.clients[last]] = t.clients[last], i
	t.clients = slices.Delete(t.clients, last, last+1)
	if delete(t.places, cl); last == 0 {
		delete(b.topics[r], name)
	}
	cl.Subscribed[r]--
	cl.Subscriptions.Add(-1)
}

func (b *broker) subscriptions(cl *engine.Client, r realm) []string {
	b.mu.RLock()
	defer b.mu.RUnlock()
	return slices.Sorted(maps.Keys(b.byClient[r][cl]))
}

func (b *broker) forget(cl *engine.Client) {
	for r := channels; r < realms && cl.Subscriptions.Load() > 0; r++ {
		for _, name := range b.subscriptions(cl, r) {
			b.unsubscribe(cl, r, name)
		}
	}
}

// publish sends a message to a channel's or shard channel's subscribers, and counts them.
func (b *broker) publish(c *engine.Call, r realm, channel, message []byte) (receivers int) {
	b.mu.RLock()
	defer b.mu.RUnlock()
	if t := b.topics[r][string(channel)]; t != nil {
		receivers += t.send(c, r, "", channel, message)
	}
	if r == channels && len(b.topics[patterns]) > 0 {
		for pattern, t := range b.topics[patterns] {
			if glob.Match(pattern, channel) {
				receivers += t.send(c, patterns, pattern, channel, message)
			}
		}
	}
	return receivers
}

func (t *topic) send(c *engine.Call, r realm, pattern string, channel, message []byte) int {
	if !slices.ContainsFunc(t.clients, func(cl *engine.Client) bool { return !cl.Killed() }) {
		return len(t.clients)
	}
	const framing = 96
	w := resp.Writer{Buf: bufpool.Get(len(pattern) + len(channel) + len(message) + framing)}
	if r == patterns {
		w.Array(4)
		w.BulkString("pmessage")
		w.BulkString(pattern)
	} else {
		w.Array(3)
		w.BulkString(prefixes[r] + "message")
	}
	w.Bulk(channel)
	w.Bulk(message)
	// The protocols differ only in the first byte, so each run of like clients shares a copy.
	for rest := t.clients; len(rest) > 0; {
		n, resp3 := 1, rest[0].RESP3.Load()
		for n < len(rest) && rest[n].RESP3.Load() == resp3 {
			n++
		}
		if w.Buf[0] = '*'; resp3 {
			w.Buf[0] = '>'
		}
		c.Send(w.Buf, rest[:n]...)
		rest = rest[n:]
	}
	bufpool.Put(w.Buf)
	return len(t.clients)
}
