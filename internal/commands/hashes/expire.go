package hashes

import (
	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/types/hash"
)

const conditionSyntax = "[NX | XX | GT | LT] " + fieldsSyntax

var expireSpecs = []engine.Spec{
	{Name: "HEXPIRE", Arity: -6, Flags: update, Keys: engine.WritesKey, Run: expireAs(engine.EX),
		Doc: engine.Doc{Summary: "Give fields a time to live in seconds.", Since: "7.4.0", Cost: "O(1) per field", Syntax: "key seconds " + conditionSyntax}},
	{Name: "HPEXPIRE", Arity: -6, Flags: update, Keys: engine.WritesKey, Run: expireAs(engine.PX),
		Doc: engine.Doc{Summary: "Give fields a time to live in milliseconds.", Since: "7.4.0", Cost: "O(1) per field", Syntax: "key milliseconds " + conditionSyntax}},
	{Name: "HEXPIREAT", Arity: -6, Flags: update, Keys: engine.WritesKey, Run: expireAs(engine.EXAT),
		Doc: engine.Doc{Summary: "Make fields expire at a Unix time in seconds.", Since: "7.4.0", Cost: "O(1) per field", Syntax: "key unix-time-seconds " + conditionSyntax}},
	{Name: "HPEXPIREAT", Arity: -6, Flags: update, Keys: engine.WritesKey, Run: expireAs(engine.PXAT),
		Doc: engine.Doc{Summary: "Make fields expire at a Unix time in milliseconds.", Since: "7.4.0", Cost: "O(1) per field",
			Syntax: "key unix-time-milliseconds " + conditionSyntax}},
	{Name: "HTTL", Arity: -5, Flags: read, Keys: engine.ReadsKey, Run: deadlinesAs(engine.EX),
		Doc: engine.Doc{Summary: "Give the seconds that fields have left.", Since: "7.4.0", Cost: "O(1) per field", Syntax: "key " + fieldsSyntax}},
	{Name: "HPTTL", Arity: -5, Flags: read, Keys: engine.ReadsKey, Run: deadlinesAs(engine.PX),
		Doc: engine.Doc{Summary: "Give the milliseconds that fields have left.", Since: "7.4.0", Cost: "O(1) per field", Syntax: "key " + fieldsSyntax}},
	{Name: "HEXPIRETIME", Arity: -5, Flags: read, Keys: engine.ReadsKey, Run: deadlinesAs(engine.EXAT),
		Doc: engine.Doc{Summary: "Give the Unix times in seconds at which fields expire.", Since: "7.4.0", Cost: "O(1) per field", Syntax: "key " + fieldsSyntax}},
	{Name: "HPEXPIRETIME", Arity: -5, Flags: read, Keys: engine.ReadsKey, Run: deadlinesAs(engine.PXAT),
		Doc: engine.Doc{Summary: "Give the Unix times in milliseconds at which fields expire.", Since: "7.4.0", Cost: "O(1) per field", Syntax: "key " + fieldsSyntax}},
	{Name: "HPERSIST", Arity: -5, Flags: update, Keys: engine.WritesKey, Run: runHPersist,
		Doc: engine.Doc{Summary: "Stop fields from expiring.", Since: "7.4.0", Cost: "O(1) per field", Syntax: "key " + fieldsSyntax}},
	{Name: "HGETEX", Arity: -5, Flags: update, Keys: engine.UpdatesKey, Run: runHGetEx,
		Doc: engine.Doc{Summary: "Read fields and change their time to live.", Since: "8.0.0", Cost: "O(1) per field",
			Syntax: "key [" + expirySyntax + " | PERSIST] " + fieldsSyntax}},
	{Name: "HSETEX", Arity: -6, Flags: write, Keys: engine.WritesKey, Run: runHSetEx,
		Doc: engine.Doc{Summary: "Write fields together with their time to live.", Since: "8.0.0", Cost: "O(1) per field",
			Syntax: "key [FNX | FXX] [" + expirySyntax + " | KEEPTTL] FIELDS numfields field value [field value ...]"}},
}

// The replies for one field.
const (
	noField      = -2
	noDeadline   = -1
	notMet       = 0
	fieldUpdated = 1
	fieldDeleted = 2
)

// holds reports whether a field with the old deadline, 0 for none, may get the new one.
func (test condition) holds(oldMs, newMs int64) bool {
	switch test {
	case ifWithout:
		return oldMs == 0
	case ifWith:
		return oldMs != 0
	case ifLater:
		return oldMs != 0 && newMs > oldMs
	case ifEarlier:
		return oldMs == 0 || newMs < oldMs
	default:
		return true
	}
}

// expireField gives an existing field a deadline, or deletes it if that has
// passed, and returns the reply that says which.
func expireField(c *engine.Call, k *cell.Cell, field []byte, atMs int64) int {
	if c.Expired(atMs) {
		hash.Delete(k, field)
		return fieldDeleted
	}
	hash.SetDeadline(k, field, atMs)
	return fieldUpdated
}

// reportDeadline announces and logs that expireField has dealt with the fields.
func reportDeadline(c *engine.Call, k *cell.Cell, fields [][]byte, atMs int64) {
	switch {
	case len(fields) == 0:
	case c.Expired(atMs):
		c.Effect("HDEL").Bytes(k.Key()).Bytes(fields...)
		c.Changed(k, "hdel")
	default:
		c.Effect("HPEXPIREAT").Bytes(k.Key()).Int(atMs).String("FIELDS").Int(int64(len(fields))).Bytes(fields...)
		c.Changed(k, "hexpire")
	}
}

func expireAs(form engine.TimeForm) func(*engine.Call) error {
	return func(c *engine.Call) error { return expireFields(c, form) }
}

func expireFields(c *engine.Call, form engine.TimeForm) error {
	var o options
	k, err := c.Write(c.Args[1], cell.Hash)
	if err == nil {
		err = o.parseExpire(c, form)
	}
	if err != nil {
		return err
	}
	expireNamed(c, k, o.fields, 1)
	changed := make([][]byte, 0, 8)
	c.Reply.Array(len(o.fields))
	for _, field := range o.fields {
		switch _, oldMs, ok := hash.Of(k).Get(field); {
		case !ok:
			c.Reply.Int(noField)
		case !o.condition.holds(oldMs, o.expireAtMs):
			c.Reply.Int(notMet)
		default:
			c.Reply.Int(expireField(c, k, field, o.expireAtMs))
			changed = append(changed, field)
		}
	}
	reportDeadline(c, k, changed, o.expireAtMs)
	return nil
}

func deadlinesAs(form engine.TimeForm) func(*engine.Call) error {
	return func(c *engine.Call) error { return replyDeadlines(c, form) }
}

func replyDeadlines(c *engine.Call, form engine.TimeForm) error {
	k, fields, err := openFields(c, engine.ToRead)
	if err != nil {
		return err
	}
	fromMs, unitMs := int64(0), int64(1)
	if form == engine.EX || form == engine.PX {
		fromMs = c.NowMs()
	}
	if form == engine.EX || form == engine.EXAT {
		unitMs = 1000
	}
	c.Reply.Array(len(fields))
	for _, field := range fields {
		switch _, atMs, ok := lookUp(c, k, field); {
		case !ok:
			c.Reply.Int(noField)
		case atMs == 0:
			c.Reply.Int(noDeadline)
		default:
			c.Reply.Int64((atMs - fromMs + unitMs - 1) / unitMs)
		}
	}
	return nil
}

// persistField removes a field's deadline, and returns the reply for it.
func persistField(k *cell.Cell, field []byte) int {
	switch _, atMs, ok := hash.Of(k).Get(field); {
	case !ok:
		return noField
	case atMs == 0:
		return noDeadline
	}
	hash.SetDeadline(k, field, 0)
	return fieldUpdated
}

func runHPersist(c *engine.Call) error {
	k, fields, err := openFields(c, engine.ToWrite)
	if err != nil {
		return err
	}
	c.Reply.Array(len(fields))
	changed := false
	for _, field := range fields {
		outcome := persistField(k, field)
		changed = changed || outcome == fieldUpdated
		c.Reply.Int(outcome)
	}
	if changed {
		c.Changed(k, "hpersist")
	}
	return nil
}

func runHGetEx(c *engine.Call) error {
	var o options
	k, err := c.Write(c.Args[1], cell.Hash)
	if err == nil {
		err = o.parseEx(c, 1, "PERSIST")
	}
	if err != nil {
		return err
	}
	expireNamed(c, k, o.fields, 1)
	changed, persisted := make([][]byte, 0, 8), false
	c.Reply.Array(len(o.fields))
	for _, field := range o.fields {
		switch exists := replyValue(c, k, field); {
		case exists && o.untimed:
			persisted = persistField(k, field) == fieldUpdated || persisted
		case exists && o.expireAtMs != 0:
			expireField(c, k, field, o.expireAtMs)
			changed = append(changed, field)
		}
	}
	if persisted {
		c.Changed(k, "hpersist")
	}
	reportDeadline(c, k, changed, o.expireAtMs)
	return nil
}

func runHSetEx(c *engine.Call) error {
	var o options
	if err := o.parseEx(c, 2, "KEEPTTL"); err != nil {
		return err
	}
	pairs := o.fields
	k, err := openToWrite(c, pairs, 2)
	if err != nil {
		return err
	}
	for i := 0; i < len(pairs) && o.condition != always; i += 2 {
		if _, _, exists := hash.Of(k).Get(pairs[i]); exists != (o.condition == ifWith) {
			c.Reply.Int(0)
			return nil
		}
	}
	if o.untimed {
		o.expireAtMs = hash.KeepDeadline
	}
	for i := 0; i < len(pairs); i += 2 {
		hash.Set(k, pairs[i], pairs[i+1], o.expireAtMs)
	}
	c.Changed(k, "hset")
	c.Reply.Int(1)
	switch {
	case o.expireAtMs <= 0:
	case c.Expired(o.expireAtMs):
		effect := c.Effect("HDEL").Bytes(k.Key())
		for i := 0; i < len(pairs); i += 2 {
			hash.Delete(k, pairs[i])
			effect.Bytes(pairs[i])
		}
		c.Changed(k, "hdel")
	default:
		c.Effect("HSETEX").Bytes(k.Key()).String("PXAT").Int(o.expireAtMs).String("FIELDS").Int(int64(len(pairs) / 2)).Bytes(pairs...)
		c.Changed(k, "hexpire")
	}
	return nil
}
