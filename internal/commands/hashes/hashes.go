// Package hashes is the commands on hashes.
//
// A field whose deadline has come is removed when a command opens its hash, and
// in the background. A large hash is not searched for such fields on the way in,
// and a follower may not remove any, so commands also skip those that they meet.
package hashes

import (
	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/types/hash"
)

const (
	read   = engine.ReadOnly | engine.Fast
	update = engine.Write | engine.Fast
	write  = update | engine.DenyOOM
)

// Install registers the family.
func Install(e *engine.Engine) {
	for _, specs := range [][]engine.Spec{readSpecs, writeSpecs, expireSpecs} {
		e.Register(engine.GroupHash, specs...)
	}
	e.ExpireParts[cell.Hash] = func(c *engine.Call, k *cell.Cell) bool {
		// A step that removes few of the fields that it looks at can wait for the next.
		return expireSome(c, k, expiryStep) >= expiryStep/32
	}
}

// expiryStep is how many fields of a large hash one step of expiry looks at.
const expiryStep = 4096

// prefetchField is the prefetch hook of commands whose second argument is a field.
func prefetchField(o cell.Object, args [][]byte, stage int, note *uint64) bool {
	return hash.Prefetch(o, args[2], stage, note)
}

// openToRead opens the command's key, and removes what has expired of the given fields.
func openToRead(c *engine.Call, fields [][]byte) (*cell.Cell, error) {
	k, err := c.Read(c.Args[1], cell.Hash)
	if err == nil && k.Object() != nil {
		expireNamed(c, k, fields, 1)
	}
	return k, err
}

// openToWrite is openToRead for changing the hash. The fields are step apart.
func openToWrite(c *engine.Call, fields [][]byte, step int) (*cell.Cell, error) {
	k, err := c.Write(c.Args[1], cell.Hash)
	if err == nil && k.Object() != nil {
		expireNamed(c, k, fields, step)
	}
	return k, err
}

// expireNamed removes those of the fields, which are step apart, that have
// expired. From a small hash it removes all that have.
func expireNamed(c *engine.Call, k *cell.Cell, fields [][]byte, step int) {
	v := hash.Of(k)
	if !c.Expired(v.NextDueMs()) || !c.MayExpire() {
		return
	}
	if v.Table() == nil {
		expireSome(c, k, expiryStep)
		return
	}
	log := removals{c: c, k: k}
	for i := 0; i < len(fields); i += step {
		if _, atMs, _ := hash.Of(k).Get(fields[i]); expired(c, atMs) {
			c.Upgrade(k)
			hash.Delete(k, fields[i])
			log.add(fields[i])
		}
	}
	log.finish()
}

// expireSome removes expired fields, looking at about limit, and returns how many.
func expireSome(c *engine.Call, k *cell.Cell, limit int) int {
	if !c.Expired(hash.Of(k).NextDueMs()) || !c.MayExpire() {
		return 0
	}
	c.Upgrade(k)
	log := removals{c: c, k: k}
	hash.Expire(k, c.NowMs(), limit, log.add)
	log.finish()
	return log.count
}

// removals logs and announces the fields that expire in one go.
type removals struct {
	c      *engine.Call
	k      *cell.Cell
	effect engine.Effect
	count  int
}

func (r *removals) add(field []byte) {
	if r.count++; r.count == 1 {
		r.effect = r.c.SideEffect("HDEL").Bytes(r.k.Key())
	}
	r.effect.Bytes(field)
}

func (r *removals) finish() {
	if r.count > 0 {
		r.c.PartsExpired(r.k, r.count, "hexpired")
	}
}

// expired reports whether a field's deadline, 0 for none, has come.
func expired(c *engine.Call, atMs int64) bool { return atMs != 0 && c.Expired(atMs) }

// lookUp is View.Get for a field that has not expired.
func lookUp(c *engine.Call, k *cell.Cell, field []byte) (value []byte, expireAtMs int64, ok bool) {
	value, expireAtMs, ok = hash.Of(k).Get(field)
	if expired(c, expireAtMs) {
		return nil, 0, false
	}
	return value, expireAtMs, ok
}

// replyValue writes a field's value or a null, and reports whether it exists.
func replyValue(c *engine.Call, k *cell.Cell, field []byte) bool {
	value, _, ok := lookUp(c, k, field)
	if ok {
		c.Reply.Bulk(value)
	} else {
		c.Reply.Null()
	}
	return ok
}
