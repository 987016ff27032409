package streams

import (
	"math"

	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/types/stream"
)

// A delivery hands entries to one consumer, and logs the outcome.
type delivery struct {
	target
	c        *engine.Call
	consumer *stream.Consumer
	// atMs is the time of delivery that the entries get.
	atMs int64
	// moved says that the group's position has changed.
	moved bool
	// created says that the consumer is new.
	created bool

	// Entries in a row with the same count of deliveries share one XCLAIM in the
	// log, whose options follow when the row ends.
	effect     engine.Effect
	deliveries int64
	logging    bool
	changed    bool
}

// startDelivery finds or creates the consumer, which counts as seen. The
// delivery must be finished before anything else is logged.
func startDelivery(c *engine.Call, t target, name []byte) delivery {
	c.Unlogged()
	consumer, created := t.g.EnsureConsumer(name, c.NowMs())
	if consumer.SeenMs = c.NowMs(); created {
		c.Noted(t.k, "xgroup-createconsumer")
	}
	return delivery{target: t, c: c, consumer: consumer, atMs: c.NowMs(), created: created}
}

// oneMore counts a delivery. The highest count marks an entry as failed for good, and stays.
func oneMore(deliveries int64) int64 { return min(deliveries, math.MaxInt64-1) + 1 }

// claim is assign for an entry that makes the consumer active.
func (d *delivery) claim(id stream.ID, deliveries int64) {
	d.consumer.ActiveMs, d.changed = d.c.NowMs(), true
	d.assign(id, deliveries)
}

// assign makes an entry of the stream pending for the consumer. By itself it is
// logged, but as in Redis does not count towards a snapshot.
func (d *delivery) assign(id stream.ID, deliveries int64) {
	d.g.SetPending(stream.Pending{ID: id, Owner: d.consumer, DeliveredMs: d.atMs, Deliveries: deliveries})
	if !d.logging || deliveries != d.deliveries {
		d.endRow()
		d.effect = d.c.Effect("XCLAIM").Bytes(d.k.Key()).String(d.g.Name).String(d.consumer.Name).Int(0)
		d.deliveries, d.logging = deliveries, true
	}
	logID(d.effect, id)
}

// drop forgets a pending id whose entry is gone from the stream.
func (d *delivery) drop(id stream.ID) {
	if d.g.Ack(id) {
		d.endRow()
		logID(d.c.Effect("XACK").Bytes(d.k.Key()).String(d.g.Name), id)
		d.changed = true
	}
}

func (d *delivery) endRow() {
	if d.logging {
		d.effect.String("TIME").Int(d.atMs).String("RETRYCOUNT").Int(d.deliveries).String("FORCE").String("JUSTID")
		d.logging = false
	}
}

func (d *delivery) finish() {
	if d.created || d.logging || d.changed || d.moved {
		d.endRow()
		logConsumer(d.c, d.target, d.consumer)
	}
	if d.moved {
		logPosition(d.c, d.target)
	}
	if d.changed || d.moved {
		d.c.Dirty()
	}
}

// logConsumer logs that a consumer exists, with its times, which a replay would
// otherwise take from its own clock. Only a replay may use TIMES.
func logConsumer(c *engine.Call, t target, consumer *stream.Consumer) {
	c.Effect("XCLAIM").Bytes(t.k.Key()).String(t.g.Name).String(consumer.Name).Int(0).
		String("TIMES").Int(consumer.SeenMs).Int(consumer.ActiveMs)
}

// collectPending returns up to count of Group.PendingFrom, so that they can be changed.
func collectPending(g *stream.Group, first stream.ID, owner *stream.Consumer, count int64) []stream.Pending {
	var found []stream.Pending
	for p := range g.PendingFrom(first, owner) {
		if found = append(found, p); int64(len(found)) == count {
			break
		}
	}
	return found
}
