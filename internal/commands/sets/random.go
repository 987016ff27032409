package sets

import (
	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/resp"
	"github.com/trellis-store/trellis/internal/types/set"
)

var randomSpecs = []engine.Spec{
	{Name: "SPOP", Arity: -2, Flags: update, Keys: engine.UpdatesKey, Run: runSPop,
		Doc: engine.Doc{Summary: "Remove members at random and give them.", Since: "1.0.0", Cost: "O(N) in the reply", Syntax: "key [count]"}},
	{Name: "SRANDMEMBER", Arity: -2, Flags: engine.ReadOnly, Keys: engine.ReadsKey, Run: runSRandMember,
		Doc: engine.Doc{Summary: "Pick members at random; a negative count allows repeats.", Since: "1.0.0", Cost: "O(N) in the reply", Syntax: "key [count]"}},
}

func runSPop(c *engine.Call) (err error) {
	count, counted := int64(1), len(c.Args) == 3
	if len(c.Args) > 3 {
		return resp.ErrSyntax
	}
	if counted {
		if count, err = c.IntAtLeast(2, 0, resp.ErrNotPositive); err != nil {
			return err
		}
	}
	k, err := c.Write(c.Args[1], cell.Set)
	if err != nil {
		return err
	}
	size := int64(set.Of(k).Len())
	switch count = min(count, size); {
	case count == 0 && counted:
		c.Reply.Set(0)
		return nil
	case count == 0:
		c.Reply.Null()
		return nil
	case counted && count == size:
		replyMembers(c, set.Of(k))
		k.Delete()
		c.Effect("DEL").Bytes(k.Key())
	case counted:
		c.Reply.Set(int(count))
		fallthrough
	default:
		effect, member := c.Effect("SREM").Bytes(k.Key()), make([]byte, 0, 64)
		for range count {
			member = set.Of(k).AppendRandom(member[:0], c.Random())
			set.Remove(k, member)
			effect.Bytes(member)
			c.Reply.Bulk(member)
		}
	}
	c.Changed(k, "spop")
	return nil
}

func runSRandMember(c *engine.Call) (err error) {
	count, counted := int64(-1), len(c.Args) == 3
	if len(c.Args) > 3 {
		return resp.ErrSyntax
	}
	if counted {
		if count, err = c.SampleCount(2, 1); err != nil {
			return err
		}
	}
	v, err := view(c, c.Args[1])
	switch {
	case err != nil:
		return err
	case v.Len() == 0 && !counted:
		c.Reply.Null()
		return nil
	case v.Len() == 0 || count >= 0:
		n := int(min(max(count, 0), int64(v.Len())))
		c.Reply.Array(n)
		v.Sample(n, c.Random(), c.Reply.Bulk)
		return nil
	case counted:
		if err := engine.CheckRepeats(-count); err != nil {
			return err
		}
		c.Reply.Array(int(-count))
	}
	for member := make([]byte, 0, 64); count < 0 && !c.Reply.Overflowed; count++ {
		member = v.AppendRandom(member[:0], c.Random())
		c.Reply.Bulk(member)
	}
	return nil
}
