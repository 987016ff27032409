package streams

import (
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/resp"
	"github.com/trellis-store/trellis/internal/types/stream"
)

var deleteSpecs = []engine.Spec{
	{Name: "XDEL", Arity: -3, Flags: update, Keys: engine.WritesKey, Run: runXDel,
		Doc: engine.Doc{Summary: "Remove entries.", Since: "5.0.0", Cost: "O(log N) per id", Syntax: "key id [id ...]"}},
	{Name: "XDELEX", Arity: -5, Flags: update, Keys: engine.WritesKey, Run: runXDelEx,
		Doc: engine.Doc{Summary: "Remove entries, with a say in what groups still refer to.", Since: "8.2.0", Cost: "O(log N) per id and group",
			Syntax: "key " + refsSyntax + " " + idsSyntax}},
	{Name: "XACKDEL", Arity: -6, Flags: update, Keys: engine.WritesKey, Run: runXAckDel,
		Doc: engine.Doc{Summary: "Acknowledge entries for a group and remove them.", Since: "8.2.0", Cost: "O(log N) per id and group", Syntax: "key group " + refsSyntax + " " + idsSyntax}},
}

// The replies of XDELEX and XACKDEL for one id.
const (
	notFound        = -1
	deleted         = 1
	stillReferenced = 2
)

func runXDel(c *engine.Call) error {
	t, err := openToWrite(c, c.Args[1])
	if t.s == nil {
		c.Reply.Int(0)
		return err
	}
	ids, err := parseIDs(make([]stream.ID, 0, 8), c.Args[2:])
	if err != nil {
		return err
	}
	before := t.s.Len()
	for _, id := range ids {
		t.s.Delete(id)
	}
	if t.s.Len() < before {
		c.Changed(t.k, "xdel")
	}
	c.Reply.Int(before - t.s.Len())
	return nil
}

// parseDeletion reads a policy and a list of ids, in any order, from argument i on.
func parseDeletion(c *engine.Call, i int) (policy stream.RefPolicy, ids [][]byte, err error) {
	for hasPolicy := false; i < len(c.Args); i++ {
		if named, ok := refPolicyOf(c.Keyword(i)); ok && !hasPolicy {
			policy, hasPolicy = named, true
			continue
		}
		if !c.Is(i, "IDS") {
			return 0, nil, resp.ErrSyntax
		}
		n, err := c.IntAtLeast(i+1, 1, resp.Error("ERR Number of IDs must be a positive integer"))
		if err != nil {
			return 0, nil, err
		}
		if n > int64(len(c.Args)-i-2) {
			return 0, nil, resp.Error("ERR The `numids` parameter must match the number of arguments")
		}
		ids, i = c.Args[i+2:][:n], i+1+int(n)
	}
	if ids == nil {
		err = resp.Error("ERR IDS option is required")
	}
	return policy, ids, err
}

func runXDelEx(c *engine.Call) error  { return deleteEntries(c, false) }
func runXAckDel(c *engine.Call) error { return deleteEntries(c, true) }

func deleteEntries(c *engine.Call, acknowledge bool) error {
	t, err := openToWrite(c, c.Args[1])
	if err != nil {
		return err
	}
	optionsAt := 2
	if acknowledge {
		t.g, optionsAt = t.s.Group(c.Args[2]), 3
	}
	policy, args, err := parseDeletion(c, optionsAt)
	if err != nil {
		return err
	}
	c.Reply.Array(len(args))
	if t.s == nil || acknowledge && t.g == nil {
		for range args {
			c.Reply.Int(notFound)
		}
		return nil
	}
	ids, err := parseIDs(make([]stream.ID, 0, 8), args)
	if err != nil {
		return err
	}
	before := t.s.Len()
	for _, id := range ids {
		c.Reply.Int(t.deleteEntry(c, id, policy))
	}
	if t.s.Len() < before {
		c.Changed(t.k, "xdel")
	}
	return nil
}

// deleteEntry acknowledges an id for the group, if there is one, deletes its
// entry as far as the policy allows, and returns the reply for it.
func (t target) deleteEntry(c *engine.Call, id stream.ID, policy stream.RefPolicy) int {
	if t.g != nil {
		if !t.g.Ack(id) {
			return notFound
		}
		c.Dirty()
	}
	if policy == stream.OnlyAcked && t.s.Referenced(id) {
		return stillReferenced
	}
	if policy == stream.DeleteRefs && t.s.Forget(id) {
		c.Dirty()
	}
	if t.s.Delete(id) || t.g != nil {
		return deleted
	}
	return notFound
}
