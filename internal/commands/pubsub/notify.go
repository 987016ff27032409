package pubsub

import (
	"strconv"

	"github.com/trellis-store/trellis/internal/config"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/mem"
)

// The notifier publishes keyspace events. It observes only while some are asked for.
type notifier struct {
	broker  *broker
	classes *config.EventClasses
}

func installNotifier(e *engine.Engine, b *broker) {
	n := &notifier{b, &e.Config.KeyspaceEvents}
	update := func() error {
		e.SetObserver(n, n.classes.Has('K') || n.classes.Has('E'))
		return nil
	}
	e.Config.Watch(n.classes, update)
	_ = update() // It cannot fail.
}

func (*notifier) CommandStarting(*engine.Call)       {}
func (*notifier) Reinterpreted(*engine.Call, string) {}
func (*notifier) Flushed(*engine.Call)               {}

func (n *notifier) KeyEvent(c *engine.Call, event engine.Event) {
	if event.Name == "" || !n.classes.Has(byte(event.Class)) {
		return
	}
	if name := mem.ViewBytes(event.Name); n.classes.Has('K') {
		n.publish(c, "__keyspace@", event.DB, event.Key, name)
	}
	if name := mem.ViewBytes(event.Name); n.classes.Has('E') {
		n.publish(c, "__keyevent@", event.DB, name, event.Key)
	}
}

func (n *notifier) publish(c *engine.Call, prefix string, db int, subject, message []byte) {
	var room [128]byte
	channel := strconv.AppendInt(append(room[:0], prefix...), int64(db), 10)
	n.broker.publish(c, channels, append(append(channel, "__:"...), subject...), message)
}
