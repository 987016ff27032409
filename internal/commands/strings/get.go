package strings

import (
	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/digest"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/resp"
)

var getSpecs = []engine.Spec{
	{Name: "GET", Arity: 2, Flags: read, Keys: engine.ReadsKey, Run: runGet,
		Doc: engine.Doc{Summary: "Read a string.", Syntax: "key", Since: "1.0.0", Cost: "O(1)"}},
	{Name: "GETDEL", Arity: 2, Flags: engine.Write | engine.Fast, Keys: engine.UpdatesKey, Run: runGetDel,
		Doc: engine.Doc{Summary: "Read a string and delete it.", Syntax: "key", Since: "6.2.0", Cost: "O(1)"}},
	{Name: "GETEX", Arity: -2, Flags: engine.Write | engine.Fast, Keys: engine.UpdatesKey, Run: runGetEx,
		Doc: engine.Doc{Summary: "Read a string and change its time to live.", Syntax: "key [" + expirySyntax + " | PERSIST]", Since: "6.2.0", Cost: "O(1)"}},
	{Name: "STRLEN", Arity: 2, Flags: read, Keys: engine.ChecksKey, Run: runStrLen,
		Doc: engine.Doc{Summary: "Count a string's bytes.", Syntax: "key", Since: "2.2.0", Cost: "O(1)"}},
	{Name: "DIGEST", Arity: 2, Flags: read, Keys: engine.ReadsKey, Run: runDigest,
		Doc: engine.Doc{Summary: "Hash a string, for IFDEQ and IFDNE.", Syntax: "key", Since: "8.4.0", Cost: "O(N) in the length"}},
	{Name: "DELEX", Arity: -2, Flags: engine.Write | engine.Fast, Keys: engine.WritesKey, Run: runDelEx,
		Doc: engine.Doc{Summary: "Delete a key if its value meets a condition.", Syntax: "key [" + comparisonSyntax + "]", Since: "8.4.0", Cost: "O(N) in the length"}},
}

func replyValue(c *engine.Call, k *cell.Cell) {
	if k.Exists() {
		c.Reply.Bulk(k.Bytes())
	} else {
		c.Reply.Null()
	}
}

func runGet(c *engine.Call) error {
	k, err := c.Read(c.Args[1], cell.String)
	if err == nil {
		replyValue(c, k)
	}
	return err
}

func runGetDel(c *engine.Call) error {
	k, err := c.Read(c.Args[1], cell.String)
	if err != nil {
		return err
	}
	if replyValue(c, k); k.Exists() {
		c.Upgrade(k)
		k.Delete()
		c.ChangedKey(k, "del")
	}
	return nil
}

func runGetEx(c *engine.Call) error {
	var o options
	if err := o.parse(c, 2, allowPersist); err != nil {
		return err
	}
	k, err := c.Read(c.Args[1], cell.String)
	if err != nil {
		return err
	}
	if replyValue(c, k); !k.Exists() {
		return nil
	}
	atMs, err := o.deadline(c)
	if err != nil {
		return err
	}
	if c.Upgrade(k); atMs != 0 {
		c.ExpireKey(k, atMs)
	} else if o.persist {
		c.PersistKey(k)
	}
	return nil
}

func runStrLen(c *engine.Call) error {
	k, err := c.Read(c.Args[1], cell.String)
	if err == nil {
		c.Reply.Int(len(k.Bytes()))
	}
	return err
}

func runDigest(c *engine.Call) error {
	k, err := c.Read(c.Args[1], cell.String)
	if err != nil {
		return err
	}
	if sum := digest.Of(k.Bytes()); k.Exists() {
		c.Reply.Bulk(sum[:])
	} else {
		c.Reply.Null()
	}
	return nil
}

func runDelEx(c *engine.Call) error {
	if len(c.Args) != 2 && len(c.Args) != 4 {
		return c.Spec.ArityError()
	}
	k := c.Overwrite(c.Args[1])
	met := k.Exists()
	if met && len(c.Args) == 4 {
		if k.Kind() != cell.String {
			return resp.Error("ERR Key should be of string type if conditions are specified")
		}
		test := comparisonOf(c.Keyword(2))
		if test == always {
			return resp.Error("ERR Invalid condition. Use IFEQ, IFNE, IFDEQ, or IFDNE")
		}
		var err error
		if met, err = test.holds(k, c.Args[3]); err != nil {
			return err
		}
	}
	if met {
		k.Delete()
		c.ChangedKey(k, "del")
	}
	c.Reply.Flag(met)
	return nil
}
