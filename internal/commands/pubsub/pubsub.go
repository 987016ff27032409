// Package pubsub is channels, patterns, shard channels and keyspace notifications.
package pubsub

import (
	"strconv"

	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/glob"
)

const (
	anyState = engine.PubSub | engine.Loading
	joining  = anyState | engine.NoScript | engine.Subscribed
	// Leaving waits for messages that are on their way, which must not follow its reply.
	leaving = joining | engine.Exclusive
	// All subscribers of a channel get its messages in one order.
	sending = anyState | engine.Fast | engine.Sequenced
)

// Install registers the family.
func Install(e *engine.Engine) {
	b := newBroker()
	spec := func(name string, arity int, flags engine.Flags, run func(*engine.Call, realm) error, r realm, syntax, since, summary string) engine.Spec {
		return engine.Spec{Name: name, Arity: arity, Flags: flags, Run: func(c *engine.Call) error { return run(c, r) },
			Doc: engine.Doc{Summary: summary, Syntax: syntax, Since: since, Cost: "O(N) in the channels and subscribers concerned"}}
	}
	e.Register(engine.GroupPubSub,
		spec("SUBSCRIBE", -2, joining, b.runSubscribe, channels, "channel [channel ...]", "2.0.0", "Receive the messages of channels."),
		spec("PSUBSCRIBE", -2, joining, b.runSubscribe, patterns, "pattern [pattern ...]", "2.0.0", "Receive the messages of all channels that match patterns."),
		spec("SSUBSCRIBE", -2, joining, b.runSubscribe, shardChannels, "shardchannel [shardchannel ...]", "7.0.0", "Receive the messages of shard channels."),
		spec("UNSUBSCRIBE", -1, leaving, b.runUnsubscribe, channels, "[channel [channel ...]]", "2.0.0", "Leave some or all channels."),
		spec("PUNSUBSCRIBE", -1, leaving, b.runUnsubscribe, patterns, "[pattern [pattern ...]]", "2.0.0", "Leave some or all patterns."),
		spec("SUNSUBSCRIBE", -1, leaving, b.runUnsubscribe, shardChannels, "[shardchannel [shardchannel ...]]", "7.0.0", "Leave some or all shard channels."),
		spec("PUBLISH", 3, sending, b.runPublish, channels, "channel message", "2.0.0", "Send a message to a channel's subscribers."),
		spec("SPUBLISH", 3, sending, b.runPublish, shardChannels, "shardchannel message", "7.0.0", "Send a message to a shard channel's subscribers."),
		spec("PUBSUB CHANNELS", -2, anyState, b.runChannels, channels, "[pattern]", "2.8.0", "List the channels that have subscribers."),
		spec("PUBSUB SHARDCHANNELS", -2, anyState, b.runChannels, shardChannels, "[pattern]", "7.0.0", "List the shard channels that have subscribers."),
		spec("PUBSUB NUMSUB", -2, anyState, b.runNumSub, channels, "[channel [channel ...]]", "2.8.0", "Count the subscribers of channels."),
		spec("PUBSUB SHARDNUMSUB", -2, anyState, b.runNumSub, shardChannels, "[shardchannel [shardchannel ...]]", "7.0.0", "Count the subscribers of shard channels."),
		spec("PUBSUB NUMPAT", 2, anyState, b.runNumPat, patterns, "", "2.8.0", "Count the patterns that have subscribers."),
	)
	e.OnReset(b.forget)
	e.SubscriptionsOf = func(cl *engine.Client) (names, patternNames []string) {
		return append(b.subscriptions(cl, channels), b.subscriptions(cl, shardChannels)...), b.subscriptions(cl, patterns)
	}
	e.AddInfo(engine.InfoSection{Name: "Stats", Report: func(field func(name, value string)) {
		for r, name := range [realms]string{"pubsub_channels", "pubsub_patterns", "pubsubshard_channels"} {
			field(name, strconv.Itoa(len(b.topics[r])))
		}
	}})
	installNotifier(e, b)
}

// confirm answers for one channel or pattern; with none, name is nil.
func confirm(c *engine.Call, r realm, action string, name *string) {
	c.Reply.Push(3)
	c.Reply.BulkString(prefixes[r] + action)
	if name == nil {
		c.Reply.Null()
	} else {
		c.Reply.BulkString(*name)
	}
	if counts := &c.Client.Subscribed; r == shardChannels {
		c.Reply.Int(counts[shardChannels])
	} else {
		c.Reply.Int(counts[channels] + counts[patterns])
	}
	c.Unmute()
}

func (b *broker) runSubscribe(c *engine.Call, r realm) error {
	for _, arg := range c.Args[1:] {
		name := string(arg)
		b.subscribe(c.Client, r, name)
		confirm(c, r, "subscribe", &name)
	}
	return nil
}

func (b *broker) runUnsubscribe(c *engine.Call, r realm) error {
	var names []string
	for _, arg := range c.Args[1:] {
		names = append(names, string(arg))
	}
	if names == nil {
		names = b.subscriptions(c.Client, r)
	}
	if len(names) == 0 {
		confirm(c, r, "unsubscribe", nil)
	}
	for _, name := range names {
		b.unsubscribe(c.Client, r, name)
		confirm(c, r, "unsubscribe", &name)
	}
	return nil
}

func (b *broker) runPublish(c *engine.Call, r realm) error {
	c.Reply.Int(b.publish(c, r, c.Args[1], c.Args[2]))
	return nil
}

func (b *broker) runChannels(c *engine.Call, r realm) error {
	if len(c.Args) > 3 {
		return c.SubcommandError()
	}
	b.mu.RLock()
	defer b.mu.RUnlock()
	mark, n := c.Reply.Begin(), 0
	for name := range b.topics[r] {
		if len(c.Args) == 2 || glob.Match(c.Args[2], name) {
			c.Reply.BulkString(name)
			n++
		}
	}
	c.Reply.EndArray(mark, n)
	return nil
}

func (b *broker) runNumSub(c *engine.Call, r realm) error {
	b.mu.RLock()
	defer b.mu.RUnlock()
	c.Reply.Array(2 * len(c.Args[2:]))
	for _, name := range c.Args[2:] {
		n := 0
		if t := b.topics[r][string(name)]; t != nil {
			n = len(t.clients)
		}
		c.Reply.Bulk(name)
		c.Reply.Int(n)
	}
	return nil
}

func (b *broker) runNumPat(c *engine.Call, r realm) error {
	b.mu.RLock()
	defer b.mu.RUnlock()
	c.Reply.Int(len(b.topics[r]))
	return nil
}
