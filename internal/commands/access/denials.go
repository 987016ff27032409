package access

import (
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/trellis-store/trellis/internal/engine"
)

type denialKind uint8

const (
	failedLogin denialKind = iota
	deniedCommand
	deniedKey
	deniedChannel
	denialKinds
)

var (
	reasonNames  = [denialKinds]string{"auth", "command", "key", "channel"}
	counterNames = [denialKinds]string{"auth", "cmd", "key", "channel"}
)

// A denial is what repeats of one entry in the log have in common.
type denial struct {
	kind                  denialKind
	context, user, object string
}

type denialEntry struct {
	denial
	id, count                int64
	createdAtMs, updatedAtMs int64
	client                   string
}

// denials is ACL LOG and its counters.
type denials struct {
	mu      sync.Mutex
	counts  [denialKinds]int64
	entries []*denialEntry // Oldest first.
	nextID  int64
}

func (d *denials) add(c *engine.Call, kind denialKind, user, object string) {
	const (
		keptBytes     = 1 << 10
		repeatsAmong  = 10
		repeatsWithin = 60_000 // Milliseconds.
	)
	clip := func(text string) string { return strings.Clone(text[:min(len(text), keptBytes)]) }
	event := denial{kind, "toplevel", clip(user), clip(object)}
	if c.Caller != nil && c.Caller.Group == engine.GroupScripting {
		event.context = "lua"
	} else if c.Client.Queued() >= 0 {
		event.context = "multi"
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.counts[kind]++
	var entry *denialEntry
	for i := len(d.entries) - 1; i >= max(len(d.entries)-repeatsAmong, 0) && entry == nil; i-- {
		if e := d.entries[i]; e.denial == event && c.NowMs()-e.updatedAtMs <= repeatsWithin {
			entry, d.entries = e, slices.Delete(d.entries, i, i+1)
		}
	}
	if entry == nil {
		entry = &denialEntry{denial: event, id: d.nextID, createdAtMs: c.NowMs()}
		d.nextID++
	}
	entry.count, entry.updatedAtMs, entry.client = entry.count+1, c.NowMs(), clip(c.Describe(c.Client))
	d.entries = append(d.entries, entry)
	d.entries = d.entries[max(len(d.entries)-c.Engine().Config.ACLLogLength.Get(), 0):]
}

func (d *denials) report(field func(name, value string)) {
	for kind, name := range counterNames {
		field("acl_access_denied_"+name, strconv.FormatInt(d.counts[kind], 10))
	}
}

func (d *denials) resetCounts() { clear(d.counts[:]) }

func (d *denials) runLog(c *engine.Call) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	w, count := c.Reply, int64(10)
	switch {
	case len(c.Args) > 3:
		return c.SubcommandError()
	case c.Is(2, "RESET"):
		d.entries = nil
		w.OK()
		return nil
	case len(c.Args) == 3:
		var err error
		if count, err = c.Int(2); err != nil {
			return err
		}
	}
	shown := d.entries[len(d.entries)-int(min(max(count, 0), int64(len(d.entries)))):]
	w.Array(len(shown))
	for _, e := range slices.Backward(shown) {
		w.Map(10)
		w.BulkString("count")
		w.Int64(e.count)
		w.BulkStrings("reason", reasonNames[e.kind], "context", e.context, "object", e.object, "username", e.user, "age-seconds")
		w.Double(float64(c.NowMs()-e.updatedAtMs) / 1000)
		w.BulkStrings("client-info", e.client, "entry-id")
		w.Int64(e.id)
		w.BulkString("timestamp-created")
		w.Int64(e.createdAtMs)
		w.BulkString("timestamp-last-updated")
		w.Int64(e.updatedAtMs)
	}
	return nil
}
