package strings

import (
	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/resp"
)

var setSpecs = []engine.Spec{
	{Name: "SET", Arity: -3, Flags: engine.Write | engine.DenyOOM, Run: runSet,
		Keys: []engine.KeySpec{{First: 1, Last: 1, Step: 1, Access: engine.Modify, RevealsIf: hasGet}},
		Doc: engine.Doc{Summary: "Store a string, replacing a value of any type.", Since: "1.0.0", Cost: "O(1)",
			Syntax: "key value [NX | XX | " + comparisonSyntax + "] [GET] [" + expirySyntax + " | KEEPTTL]"}},
	{Name: "SETNX", Arity: 3, Flags: write, Keys: engine.WritesKey, Run: runSetNX,
		Doc: engine.Doc{Summary: "Store a string unless the key exists.", Syntax: "key value", Since: "1.0.0", Cost: "O(1)"}},
	{Name: "SETEX", Arity: 4, Flags: engine.Write | engine.DenyOOM, Keys: engine.WritesKey, Run: runSetEx(engine.EX),
		Doc: engine.Doc{Summary: "Store a string for a number of seconds.", Syntax: "key seconds value", Since: "2.0.0", Cost: "O(1)"}},
	{Name: "PSETEX", Arity: 4, Flags: engine.Write | engine.DenyOOM, Keys: engine.WritesKey, Run: runSetEx(engine.PX),
		Doc: engine.Doc{Summary: "Store a string for a number of milliseconds.", Syntax: "key milliseconds value", Since: "2.6.0", Cost: "O(1)"}},
	{Name: "GETSET", Arity: 3, Flags: write, Keys: engine.UpdatesKey, Run: runGetSet,
		Doc: engine.Doc{Summary: "Store a string and return the one before.", Syntax: "key value", Since: "1.0.0", Cost: "O(1)"}},
}

func hasGet(args [][]byte) bool {
	for _, arg := range args[3:] {
		if engine.IsKeyword(arg, "GET") {
			return true
		}
	}
	return false
}

// store replaces a key's value and its deadline, where 0 is none.
func store(c *engine.Call, k *cell.Cell, value []byte, atMs int64) {
	copy(k.ResetExpiring(cell.String, len(value), atMs), value)
	c.Changed(k, "set")
}

// storeUntil is store with a new deadline, which it logs as an absolute time.
func storeUntil(c *engine.Call, k *cell.Cell, value []byte, atMs int64) {
	if c.Expired(atMs) {
		if k.Exists() {
			c.ExpireKey(k, atMs)
		}
		return
	}
	store(c, k, value, atMs)
	c.ChangedKey(k, "expire")
	c.Effect("SET").Bytes(k.Key(), value).String("PXAT").Int(atMs)
}

func (o *options) store(c *engine.Call, k *cell.Cell, value []byte, atMs int64) {
	switch {
	case atMs != 0:
		storeUntil(c, k, value, atMs)
	case o.keepTTL:
		store(c, k, value, k.ExpireAtMs())
	default:
		store(c, k, value, 0)
	}
}

func runSet(c *engine.Call) error {
	if len(c.Args) == 3 {
		store(c, c.Overwrite(c.Args[1]), c.Args[2], 0)
		c.Reply.OK()
		return nil
	}
	var o options
	if err := o.parse(c, 3, allowExistence|allowComparison); err != nil {
		return err
	}
	atMs, err := o.deadline(c)
	if err != nil {
		return err
	}
	k := c.Overwrite(c.Args[1])
	if o.get && k.Exists() && k.Kind() != cell.String {
		return resp.ErrWrongType
	}
	met, err := o.test.holds(k, o.operand)
	switch {
	case err != nil:
		return err
	case o.get:
		replyValue(c, k)
	case met:
		c.Reply.OK()
	default:
		c.Reply.Null()
	}
	if met {
		o.store(c, k, c.Args[2], atMs)
	}
	return nil
}

func runSetNX(c *engine.Call) error {
	k := c.Overwrite(c.Args[1])
	if c.Reply.Flag(!k.Exists()); !k.Exists() {
		store(c, k, c.Args[2], 0)
	}
	return nil
}

func runSetEx(form engine.TimeForm) func(*engine.Call) error {
	return func(c *engine.Call) error {
		atMs, err := c.Deadline(2, form, 1)
		if err != nil {
			return err
		}
		storeUntil(c, c.Overwrite(c.Args[1]), c.Args[3], atMs)
		c.Reply.OK()
		return nil
	}
}

func runGetSet(c *engine.Call) error {
	k, err := c.Write(c.Args[1], cell.String)
	if err != nil {
		return err
	}
	replyValue(c, k)
	store(c, k, c.Args[2], 0)
	return nil
}
