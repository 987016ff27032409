package keys

import (
	"math"

	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/resp"
)

func expireSpec(name string, form engine.TimeForm, unit, since, summary string) engine.Spec {
	return engine.Spec{Name: name, Arity: -3, Flags: write, Keys: engine.WritesKey,
		Run: func(c *engine.Call) error { return runExpire(c, form) },
		Doc: engine.Doc{Summary: summary, Syntax: "key " + unit + " [NX | XX | GT | LT]", Since: since, Cost: "O(1)"}}
}

func ttlSpec(name string, form engine.TimeForm, since, summary string) engine.Spec {
	return engine.Spec{Name: name, Arity: 2, Flags: read, Keys: engine.ReadsKey,
		Run: func(c *engine.Call) error { return runTTL(c, form) },
		Doc: engine.Doc{Summary: summary, Syntax: "key", Since: since, Cost: "O(1)"}}
}

var expirySpecs = []engine.Spec{
	expireSpec("EXPIRE", engine.EX, "seconds", "1.0.0", "Make a key expire after some seconds."),
	expireSpec("PEXPIRE", engine.PX, "milliseconds", "2.6.0", "Make a key expire after some milliseconds."),
	expireSpec("EXPIREAT", engine.EXAT, "unix-time-seconds", "1.2.0", "Make a key expire at a Unix time in seconds."),
	expireSpec("PEXPIREAT", engine.PXAT, "unix-time-milliseconds", "2.6.0", "Make a key expire at a Unix time in milliseconds."),
	ttlSpec("TTL", engine.EX, "1.0.0", "Give the seconds that a key has left."),
	ttlSpec("PTTL", engine.PX, "2.6.0", "Give the milliseconds that a key has left."),
	ttlSpec("EXPIRETIME", engine.EXAT, "7.0.0", "Give the Unix time at which a key expires, in seconds."),
	ttlSpec("PEXPIRETIME", engine.PXAT, "7.0.0", "Give the Unix time at which a key expires, in milliseconds."),
	{Name: "PERSIST", Arity: 2, Flags: write, Keys: engine.WritesKey, Run: runPersist,
		Doc: engine.Doc{Summary: "Stop a key from expiring.", Syntax: "key", Since: "2.2.0", Cost: "O(1)"}},
}

func runExpire(c *engine.Call, form engine.TimeForm) error {
	var nx, xx, gt, lt bool
	for i := 3; i < len(c.Args); i++ {
		switch c.Keyword(i) {
		case "NX":
			nx = true
		case "XX":
			xx = true
		case "GT":
			gt = true
		case "LT":
			lt = true
		default:
			return resp.Errorf("ERR Unsupported option %.128s", c.Args[i])
		}
	}
	if nx && (xx || gt || lt) {
		return resp.Error("ERR NX and XX, GT or LT options at the same time are not compatible")
	}
	if gt && lt {
		return resp.Error("ERR GT and LT options at the same time are not compatible")
	}
	atMs, err := c.Deadline(2, form, math.MinInt64)
	if err != nil {
		return err
	}
	k := c.Overwrite(c.Args[1])
	oldMs := k.ExpireAtMs()
	refused := !k.Exists() || oldMs == 0 && (xx || gt) || oldMs != 0 && (nx || gt && atMs <= oldMs || lt && atMs >= oldMs)
	if !refused {
		c.ExpireKey(k, atMs)
	}
	c.Reply.Flag(!refused)
	return nil
}

func runTTL(c *engine.Call, form engine.TimeForm) error {
	k := c.Inspect(c.Args[1])
	n := k.ExpireAtMs()
	switch {
	case !k.Exists():
		n = -2
	case n == 0:
		n = -1
	default:
		if form == engine.EX || form == engine.PX {
			n -= c.NowMs()
		}
		if form == engine.EX || form == engine.EXAT {
			n = n/1000 + n%1000/500
		}
	}
	c.Reply.Int64(n)
	return nil
}

func runPersist(c *engine.Call) error {
	c.Reply.Flag(c.PersistKey(c.Overwrite(c.Args[1])))
	return nil
}
