package engine

import (
	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/table"
)

// An EventClass is the letter by which notify-keyspace-events selects an event.
type EventClass byte

// The classes that do not follow from a value's kind.
const (
	ClassGeneric     EventClass = 'g'
	ClassExpired     EventClass = 'x'
	ClassEvicted     EventClass = 'e'
	ClassMiss        EventClass = 'm'
	ClassNew         EventClass = 'n'
	ClassOverwritten EventClass = 'o'
	ClassTypeChanged EventClass = 'c'
)

var kindClasses = [cell.Kinds]EventClass{
	cell.None: ClassGeneric, cell.String: '$', cell.List: 'l', cell.Set: 's', cell.ZSet: 'z',
	cell.Hash: 'h', cell.Stream: 't', cell.JSON: 'd',
}

// An Event is something that happened to a key.
type Event struct {
	Class EventClass
	// Name is empty for a change that has no keyspace notification.
	Name string
	DB   int
	Key  []byte
	// Modified is false for an event that leaves readers' copies valid.
	Modified bool
}

// An Observer hears of commands and changes, on any core, while the shards
// concerned are held. It answers clients through Call.Send.
type Observer interface {
	// CommandStarting hears of EXEC only after the commands that it runs, in the order that they were sent.
	CommandStarting(c *Call)
	KeyEvent(c *Call, event Event)
	// Flushed reports that whole databases were emptied or swapped.
	Flushed(c *Call)
	// Reinterpreted reports that the keys with a prefix may read differently from now on.
	Reinterpreted(c *Call, prefix string)
}

// Changed reports a change to a key's value, under its keyspace event name such as
// "hset". If the key is gone, it reports the deletion too. This is the one place
// from which the log, WATCH, blocked clients and observers learn of changes.
func (c *Call) Changed(k *cell.Cell, event string) {
	c.ChangedIn(c.Client.DB, k, kindClasses[k.Kind()], event)
	if !k.Exists() {
		c.observe(Event{Class: ClassGeneric, Name: "del", DB: c.Client.DB, Key: k.Key()})
	}
}

// ChangedKey is Changed for what applies to any kind: "del", "expire", "rename_to".
func (c *Call) ChangedKey(k *cell.Cell, event string) {
	c.ChangedIn(c.Client.DB, k, ClassGeneric, event)
}

// ChangedIn is Changed with everything spelled out, and no deletion implied.
func (c *Call) ChangedIn(db int, k *cell.Cell, class EventClass, event string) {
	c.changed = true
	c.w.stats.Changes++
	if e := c.w.e; e.watching.Load()|e.blocked.Load()|int64(len(e.observers)) != 0 {
		c.announce(db, k, class, event)
	}
}

// Noted is Changed for bookkeeping that breaks no WATCH and leaves cached copies
// valid, such as a consumer group's. The event may be empty.
func (c *Call) Noted(k *cell.Cell, event string) {
	c.Dirty()
	c.signal(c.Client.DB, k.Key(), k.KeyHash())
	c.observe(Event{Class: kindClasses[k.Kind()], Name: event, DB: c.Client.DB, Key: k.Key()})
}

// CountAsOne makes the last two changes count as one in the statistics, as the
// halves of a move do.
func (c *Call) CountAsOne() { c.w.stats.Changes-- }

// Dirty reports a change to stored data other than a key, so that the command is logged.
func (c *Call) Dirty() {
	c.changed = true
	c.w.stats.Changes++
}

// ExpireKey gives an existing, writable key a deadline, or deletes it if that has
// passed. It reports the change and states it as an Effect.
func (c *Call) ExpireKey(k *cell.Cell, atMs int64) {
	if c.Expired(atMs) {
		k.Delete()
		c.Effect("DEL").Bytes(k.Key())
		c.ChangedKey(k, "del")
		return
	}
	k.SetExpireAtMs(atMs)
	c.Effect("PEXPIREAT").Bytes(k.Key()).Int(atMs)
	c.ChangedKey(k, "expire")
}

// PersistKey is ExpireKey for removing the deadline, and reports whether there was one.
func (c *Call) PersistKey(k *cell.Cell) bool {
	if k.ExpireAtMs() == 0 {
		return false
	}
	k.SetExpireAtMs(0)
	c.Effect("PERSIST").Bytes(k.Key())
	c.ChangedKey(k, "persist")
	return true
}

func (c *Call) announce(db int, k *cell.Cell, class EventClass, event string) {
	c.w.e.breakWatches(db, k.Key(), k.KeyHash())
	c.signal(db, k.Key(), k.KeyHash())
	created, replaced := k.TakeHistory()
	if created && replaced == cell.None {
		c.observe(Event{Class: ClassNew, Name: "new", DB: db, Key: k.Key()})
	} else if replaced != cell.None && class != kindClasses[cell.JSON] {
		c.observe(Event{Class: ClassOverwritten, Name: "overwritten", DB: db, Key: k.Key()})
		if replaced != k.Kind() {
			c.observe(Event{Class: ClassTypeChanged, Name: "type_changed", DB: db, Key: k.Key()})
		}
	}
	c.observe(Event{Class: class, Name: event, DB: db, Key: k.Key(), Modified: true})
}

func (c *Call) observe(event Event) {
	for _, o := range c.w.e.observers {
		o.KeyEvent(c, event)
	}
}

func (c *Call) missed(db int, key []byte) {
	c.w.stats.Misses++
	c.observe(Event{Class: ClassMiss, Name: "keymiss", DB: db, Key: key})
}

func (c *Call) expire(db int, k *cell.Cell) {
	c.w.stats.Expired++
	c.drop(db, k, ClassExpired, "expired")
}

// PartsExpired is Changed for n parts of a value that expired, which is no reason
// to log the running command.
func (c *Call) PartsExpired(k *cell.Cell, n int, event string) {
	changed := c.changed
	c.Changed(k, event)
	c.changed = changed
	c.w.stats.ExpiredParts += int64(n)
}

// drop deletes a key on the store's own initiative, whatever command is running.
func (c *Call) drop(db int, k *cell.Cell, class EventClass, event string) {
	c.w.keys.BeforeWrite(k)
	k.Delete()
	c.w.effect(db, "DEL").Bytes(k.Key())
	c.w.stats.Changes++
	c.announce(db, k, class, event)
}

// Flush empties the databases from first to last. The command is Exclusive.
func (c *Call) Flush(first, last int) {
	for db := first; db <= last; db++ {
		c.replacing(db, db)
		keys, _ := c.w.keys.Count(db)
		c.w.stats.Changes += int64(keys)
		c.w.keys.Flush(db)
	}
	c.replaced()
}

// SwapDBs exchanges two databases. The command is Exclusive.
func (c *Call) SwapDBs(a, b int) {
	c.replacing(a, b)
	c.replacing(b, a)
	c.w.keys.Swap(a, b)
	c.w.e.Schemas.Swap(a, b)
	c.replaced()
}

// replacing alerts those interested in a key of db that exists there or in other.
func (c *Call) replacing(db, other int) {
	var k cell.Cell
	for _, key := range c.w.e.interestingKeys(db) {
		hash := table.Hash(key)
		for _, source := range []int{db, other} {
			if c.w.keys.Store(c.w.keys.ShardOf(hash), source).Open(&k, key, hash, cell.None); k.Exists() {
				c.w.e.breakWatches(db, key, hash)
				c.signal(db, key, hash)
			}
		}
	}
}

func (c *Call) replaced() {
	c.Dirty()
	c.w.cellsOpen = c.firstCell
	for _, o := range c.w.e.observers {
		o.Flushed(c)
	}
}
