package values

import (
	"bytes"
	"math"
	"slices"

	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/rdb"
	"github.com/trellis-store/trellis/internal/types/stream"
)

func encodeStream(e *rdb.Encoder, o cell.Object) {
	s, _ := o.(*stream.Stream)
	state := rdb.StreamState{
		LastID: rdb.StreamID(s.LastID), MaxDeletedID: rdb.StreamID(s.MaxDeletedID), EntriesAdded: uint64(s.EntriesAdded),
	}
	for _, g := range s.Groups() {
		state.Groups = append(state.Groups, describeGroup(g))
	}
	var pairs [][]byte
	e.Stream(func(yield func(rdb.StreamID, [][]byte) bool) {
		for r := s.Read(stream.ID{}, stream.MaxID()); r.Advance(); {
			for pairs = pairs[:0]; r.Len() > 0; {
				name, value := r.Next()
				pairs = append(pairs, name, value)
			}
			if !yield(rdb.StreamID(r.ID), pairs) {
				return
			}
		}
	}, state)
}

func describeGroup(g *stream.Group) rdb.StreamGroup {
	out := rdb.StreamGroup{
		Name: []byte(g.Name), LastID: rdb.StreamID(g.LastID), EntriesRead: g.EntriesRead,
		Pending: make([]rdb.PendingEntry, 0, g.PendingCount()),
	}
	owners, released := map[*stream.Consumer]int{}, map[stream.ID]int{}
	for i, c := range g.Consumers() {
		owners[c] = i
		out.Consumers = append(out.Consumers, rdb.StreamConsumer{Name: []byte(c.Name), SeenAtMs: c.SeenMs, ActiveAtMs: c.ActiveMs})
	}
	for i, id := range g.Released() {
		released[id] = -1 - i
	}
	for p := range g.PendingFrom(stream.ID{}, nil) {
		consumer := owners[p.Owner]
		if p.Owner == nil {
			consumer = released[p.ID]
		}
		out.Pending = append(out.Pending, rdb.PendingEntry{
			ID: rdb.StreamID(p.ID), DeliveredAtMs: p.DeliveredMs, Deliveries: uint64(p.Deliveries), Consumer: consumer,
		})
	}
	return out
}

func loadStream(d *rdb.Decoder, t rdb.Type, c *cell.Cell) error {
	c.Expect(cell.Stream)
	s := stream.Create(c)
	state, err := d.ReadStream(t, func(id rdb.StreamID, pairs [][]byte) error {
		size := 0
		for _, b := range pairs {
			size += len(b)
		}
		if size > stream.MaxEntryBytes {
			return d.Corrupt("a stream entry of %d bytes", size)
		}
		s.Append(stream.ID(id), pairs, stream.DefaultBlockEntries)
		return nil
	})
	if err != nil {
		return err
	}
	s.LastID, s.MaxDeletedID = stream.ID(state.LastID), stream.ID(state.MaxDeletedID)
	s.EntriesAdded = int64(min(state.EntriesAdded, math.MaxInt64))
	// Groups, like consumers, are cheap to add only in the order of their names.
	slices.SortFunc(state.Groups, func(a, b rdb.StreamGroup) int { return bytes.Compare(a.Name, b.Name) })
	for _, g := range state.Groups {
		if !loadGroup(s, g) {
			return d.Corrupt("a stream repeats the name of a group or consumer")
		}
	}
	return nil
}

func loadGroup(s *stream.Stream, from rdb.StreamGroup) bool {
	g := s.AddGroup(from.Name, stream.ID(from.LastID), from.EntriesRead)
	if g == nil {
		return false
	}
	consumers := make([]*stream.Consumer, len(from.Consumers))
	order := make([]int, len(consumers))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(i, j int) int { return bytes.Compare(from.Consumers[i].Name, from.Consumers[j].Name) })
	for _, i := range order {
		consumer, created := g.EnsureConsumer(from.Consumers[i].Name, from.Consumers[i].SeenAtMs)
		if !created {
			return false
		}
		consumers[i], consumer.ActiveMs = consumer, from.Consumers[i].ActiveAtMs
	}
	// Owned entries go first, by ID, and then the others in the order of their release.
	slices.SortStableFunc(from.Pending, func(a, b rdb.PendingEntry) int { return min(b.Consumer, 0) - min(a.Consumer, 0) })
	for _, p := range from.Pending {
		pending := stream.Pending{ID: stream.ID(p.ID), Deliveries: int64(min(p.Deliveries, math.MaxInt64))}
		if p.Consumer >= 0 {
			pending.Owner, pending.DeliveredMs = consumers[p.Consumer], max(p.DeliveredAtMs, 0)
		}
		g.SetPending(pending)
	}
	return true
}
