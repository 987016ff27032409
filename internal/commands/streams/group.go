package streams

import (
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/resp"
	"github.com/trellis-store/trellis/internal/types/stream"
)

var groupKeys = []engine.KeySpec{engine.KeyAt(2, engine.Modify)}

var groupSpecs = []engine.Spec{
	{Name: "XGROUP CREATE", Arity: -5, Flags: engine.Write | engine.DenyOOM, Keys: groupKeys, Run: runXGroupCreate,
		Doc: engine.Doc{Summary: "Add a consumer group that starts after an id.", Since: "5.0.0", Cost: "O(1)",
			Syntax: "key group <id | $> [MKSTREAM] [ENTRIESREAD entries-read]"}},
	{Name: "XGROUP SETID", Arity: -5, Flags: engine.Write, Keys: groupKeys, Run: runXGroupSetID,
		Doc: engine.Doc{Summary: "Move a group to another place in its stream.", Since: "5.0.0", Cost: "O(1)", Syntax: "key group <id | $> [ENTRIESREAD entries-read]"}},
	{Name: "XGROUP DESTROY", Arity: 4, Flags: engine.Write, Keys: groupKeys, Run: runXGroupDestroy,
		Doc: engine.Doc{Summary: "Remove a group with its consumers and pending entries.", Since: "5.0.0", Cost: "O(N) in its pending entries", Syntax: "key group"}},
	{Name: "XGROUP CREATECONSUMER", Arity: 5, Flags: engine.Write | engine.DenyOOM, Keys: groupKeys, Run: runXGroupCreateConsumer,
		Doc: engine.Doc{Summary: "Add a consumer ahead of its first read.", Since: "6.2.0", Cost: "O(1)", Syntax: "key group consumer"}},
	{Name: "XGROUP DELCONSUMER", Arity: 5, Flags: engine.Write, Keys: groupKeys, Run: runXGroupDelConsumer,
		Doc: engine.Doc{Summary: "Remove a consumer with its pending entries.", Since: "5.0.0", Cost: "O(N) in its pending entries", Syntax: "key group consumer"}},
}

const errNoStream resp.Error = "ERR The XGROUP subcommand requires the key to exist. " +
	"Note that for CREATE you may want to use the MKSTREAM option to create an empty stream automatically."

// openForXGroup opens the stream and the group of an XGROUP command, which must exist.
func openForXGroup(c *engine.Call) (target, error) {
	t, err := openToWrite(c, c.Args[2])
	switch t.g = t.s.Group(c.Args[3]); {
	case err != nil:
	case t.s == nil:
		err = errNoStream
	case t.g == nil:
		err = errNoGroup(c.Args[2], c.Args[3])
	}
	return t, err
}

// positionOptions are the options of XGROUP CREATE and SETID.
type positionOptions struct {
	entriesRead int64
	makeStream  bool
}

func (o *positionOptions) parse(c *engine.Call, creating bool) (err error) {
	o.entriesRead = stream.UnknownCount
	for i := 5; i < len(c.Args) && err == nil; i++ {
		switch {
		case creating && c.Is(i, "MKSTREAM"):
			o.makeStream = true
		case c.Is(i, "ENTRIESREAD") && i+1 < len(c.Args):
			i++
			if o.entriesRead, err = c.Int(i); o.entriesRead < stream.UnknownCount {
				err = resp.Error("ERR value for ENTRIESREAD must be positive or -1")
			}
		default:
			err = c.SubcommandError()
		}
	}
	return err
}

func runXGroupCreate(c *engine.Call) error {
	var o positionOptions
	if err := o.parse(c, true); err != nil {
		return err
	}
	t, err := openToWrite(c, c.Args[2])
	var id stream.ID
	switch {
	case err != nil:
	case t.s == nil && !o.makeStream:
		err = errNoStream
	case len(c.Args) > 8:
		err = c.SubcommandError()
	case string(c.Args[4]) != "$":
		id, err = parseID(c.Args[4])
	case t.s != nil:
		id = t.s.LastID
	}
	if err != nil {
		return err
	}
	report := c.Noted
	if t.s == nil {
		t.s, report = stream.Create(t.k), c.Changed
	}
	if t.s.AddGroup(c.Args[3], id, min(o.entriesRead, t.s.EntriesAdded)) == nil {
		return resp.Error("BUSYGROUP Consumer Group name already exists")
	}
	report(t.k, "xgroup-create")
	c.Reply.OK()
	return nil
}

func runXGroupSetID(c *engine.Call) error {
	var o positionOptions
	if err := o.parse(c, false); err != nil {
		return err
	}
	t, err := openForXGroup(c)
	var id stream.ID
	switch {
	case err != nil:
	case len(c.Args) > 7:
		err = c.SubcommandError()
	case string(c.Args[4]) == "$":
		id = t.s.LastID
	default:
		id, err = parseBound(c.Args[4], 0)
	}
	if err != nil {
		return err
	}
	// The log also uses this command for a count that XSETID has left too high.
	if t.g.LastID, t.g.EntriesRead = id, o.entriesRead; !c.Client.Primary {
		t.g.EntriesRead = min(o.entriesRead, t.s.EntriesAdded)
	}
	logPosition(c, t)
	c.Noted(t.k, "xgroup-setid")
	c.Reply.OK()
	return nil
}

// logPosition states where the group now stands.
func logPosition(c *engine.Call, t target) {
	effect := c.Effect("XGROUP").String("SETID").Bytes(t.k.Key()).String(t.g.Name)
	logID(effect, t.g.LastID).String("ENTRIESREAD").Int(t.g.EntriesRead)
}

func runXGroupDestroy(c *engine.Call) error {
	t, err := openForXGroup(c)
	if t.s == nil {
		return err
	}
	if t.s.DeleteGroup(c.Args[3]) {
		c.Noted(t.k, "xgroup-destroy")
	}
	c.Reply.Flag(t.g != nil)
	return nil
}

func runXGroupCreateConsumer(c *engine.Call) error {
	t, err := openForXGroup(c)
	if err != nil {
		return err
	}
	consumer, created := t.g.EnsureConsumer(c.Args[4], c.NowMs())
	if created {
		logConsumer(c, t, consumer)
		c.Noted(t.k, "xgroup-createconsumer")
	}
	c.Reply.Flag(created)
	return nil
}

func runXGroupDelConsumer(c *engine.Call) error {
	t, err := openForXGroup(c)
	if err != nil {
		return err
	}
	before := t.g.PendingCount()
	if consumer := t.g.Consumer(c.Args[4]); consumer != nil {
		t.g.DeleteConsumer(consumer)
		c.Noted(t.k, "xgroup-delconsumer")
	}
	c.Reply.Int(before - t.g.PendingCount())
	return nil
}
