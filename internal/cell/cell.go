package cell

import (
	"encoding/binary"

	"github.com/trellis-store/trellis/internal/intern"
	"github.com/trellis-store/trellis/internal/mem"
	"github.com/trellis-store/trellis/internal/table"
)

const (
	kindMask    = 0x07
	objectFlag  = 0x08
	expiresFlag = 0x10
	epochFlag   = 0x20

	keyAt          = 4
	expiryBytes    = 8
	indexBytes     = 4
	smallSlotBytes = 256

	// MaxAccess is the largest access stamp.
	MaxAccess = 1<<24 - 1
)

// A Cell is a cursor on one key. It stays valid while other keys change, but not
// after its own key is changed through another Cell. Views of the value last
// until the next write through the Cell.
type Cell struct {
	// FirstAccess is the access stamp that the key gets if this Cell creates it.
	FirstAccess uint32

	flags             byte
	created           bool
	replaced          Kind
	store             *Store
	key               []byte
	hash              uint64
	ref               mem.Ref
	record            []byte
	keyEnd            int
	valueAt, valueEnd int
}

func (c *Cell) decode(keyEnd int) {
	c.flags, c.keyEnd = c.record[0], keyEnd
	c.valueAt, c.valueEnd = findValue(c.record, keyEnd)
}

func findValue(record []byte, keyEnd int) (at, end int) {
	at = keyEnd + int(record[0]&expiresFlag)/(expiresFlag/expiryBytes)
	if len(record) <= smallSlotBytes {
		return at + 1, at + 1 + int(record[at])
	}
	return at + 4, at + 4 + int(binary.LittleEndian.Uint32(record[at:at+4]))
}

// Claim makes a Cell from Store.Peek writable. It copies the key into buffer,
// which it returns for reuse, so that the key outlives the record.
func (c *Cell) Claim(buffer []byte) []byte {
	c.key = append(buffer[:0], c.key...)
	c.hash, c.created, c.replaced = table.Hash(c.key), false, None
	return c.key
}

// Exists reports whether the key exists.
func (c *Cell) Exists() bool { return c.ref != 0 }

// TakeHistory reports whether this Cell has created the key since it was last asked,
// and the kind of the value that it has replaced, if any.
func (c *Cell) TakeHistory() (created bool, replaced Kind) {
	created, replaced = c.created, c.replaced
	c.created, c.replaced = false, None
	return created, replaced
}

// Kind returns the value's kind, or for a missing key the kind that it was opened as.
func (c *Cell) Kind() Kind { return Kind(c.flags & kindMask) }

// Key returns the key.
func (c *Cell) Key() []byte { return c.key }

// KeyHash returns table.Hash of the key.
func (c *Cell) KeyHash() uint64 { return c.hash }

// Store returns the Store that the key belongs in.
func (c *Cell) Store() *Store { return c.store }

// Heap returns the heap from which an Object for this key should allocate.
func (c *Cell) Heap() *mem.Heap { return c.store.arena.Heap() }

// Names returns the numbered names that packed values may use. They hold in every Store with the same Hooks.
func (c *Cell) Names() *intern.Table { return &c.store.hooks.names }

// Hooks returns the Hooks of the key's Store.
func (c *Cell) Hooks() *Hooks { return c.store.hooks }

// Bytes returns the packed value, which a writer may change in place. It is empty
// for a missing key and meaningless for an Object.
func (c *Cell) Bytes() []byte { return c.record[c.valueAt:c.valueEnd:c.valueEnd] }

// PrefetchValue starts loading a packed value that is about to be scanned.
func (c *Cell) PrefetchValue() {
	const loadedBytes = 384 // What the lookup has asked for already.
	if c.valueEnd > loadedBytes {
		c.store.arena.PrefetchRange(c.ref, loadedBytes, c.valueEnd-loadedBytes)
	}
}

// Object returns the value if it is an Object, and otherwise nil.
func (c *Cell) Object() Object {
	if c.flags&objectFlag == 0 {
		return nil
	}
	return c.store.objects[binary.LittleEndian.Uint32(c.record[c.valueAt:])]
}

// Large reports whether the value is an Object or its record is longer than n bytes.
func (c *Cell) Large(n int) bool { return c.flags&objectFlag != 0 || len(c.record) > n }

// Size returns the bytes that the key and its value take.
func (c *Cell) Size() int64 {
	if o := c.Object(); o != nil {
		return int64(len(c.record)) + o.Arena().Size()
	}
	return int64(len(c.record))
}

// Splice replaces remove bytes of the packed value, from offset at, with insert
// undefined bytes for the caller to fill. It returns the whole new value.
func (c *Cell) Splice(at, remove, insert int) []byte {
	if remove != insert || c.ref == 0 {
		c.reshape(c.flags, at, remove, insert)
	}
	return c.Bytes()
}

// Reset releases the value and replaces it with n undefined packed bytes of the
// given kind, which it returns for the caller to fill. The time to live stays.
func (c *Cell) Reset(kind Kind, n int) []byte {
	return c.ResetExpiring(kind, n, c.ExpireAtMs())
}

// ResetExpiring is Reset and SetExpireAtMs in one step.
func (c *Cell) ResetExpiring(kind Kind, n int, atMs int64) []byte {
	if c.ref != 0 {
		c.replaced = c.Kind()
	}
	c.releaseValue()
	c.reshape(expiring(c.flags&epochFlag|byte(kind), atMs), 0, c.valueEnd-c.valueAt, n)
	c.storeExpiry(atMs)
	return c.Bytes()
}

// SetObject turns a packed value into an Object of the same kind. It releases
// nothing: the Object takes over whatever the bytes referred to.
func (c *Cell) SetObject(o Object) {
	if c.flags&objectFlag != 0 {
		panic("cell: value is an object already")
	}
	c.reshape(c.flags|objectFlag, 0, c.valueEnd-c.valueAt, indexBytes)
	c.store.addObject(o, c.Bytes())
	if e, ok := o.(Expirer); ok {
		c.NoteDue(e.NextDueMs())
	}
}

// MoveTo gives the value and time to live to another key, which may be in another
// Store, and deletes this one. It releases the value that dst had.
func (c *Cell) MoveTo(dst *Cell) {
	if c.flags&objectFlag != 0 {
		dst.ResetExpiring(c.Kind(), 0, c.ExpireAtMs())
		dst.SetObject(c.store.takeObject(c.Bytes()))
	} else {
		copy(dst.ResetExpiring(c.Kind(), len(c.Bytes()), c.ExpireAtMs()), c.Bytes())
	}
	dst.SetAccess(c.Access())
	c.remove()
}

// Delete removes the key, if it exists. A later write creates it anew.
func (c *Cell) Delete() {
	if c.ref != 0 {
		c.releaseValue()
		c.remove()
	}
}

func (c *Cell) remove() {
	if c.flags&expiresFlag != 0 {
		c.store.expiring--
	}
	c.store.Table.Remove(c.hash, c.ref)
	c.store.arena.Free(c.ref)
	c.ref, c.record, c.flags, c.valueAt, c.valueEnd = 0, nil, c.flags&kindMask, 0, 0
}

// Expect sets the kind with which a missing key would be created.
func (c *Cell) Expect(kind Kind) {
	if c.ref == 0 {
		c.flags = byte(kind)
	}
}

func (c *Cell) releaseValue() {
	if c.flags&objectFlag != 0 {
		c.store.hooks.discard(c.store.takeObject(c.Bytes()))
	} else if release := c.store.hooks.Release[c.Kind()]; release != nil && c.valueEnd > c.valueAt {
		release(c.Bytes())
	}
}

// ExpireAtMs returns the Unix time at which the key expires, or 0 if it does not.
func (c *Cell) ExpireAtMs() int64 {
	if c.flags&expiresFlag == 0 {
		return 0
	}
	return int64(binary.LittleEndian.Uint64(c.record[c.keyEnd:]))
}

// SetExpireAtMs sets when an existing key expires; 0 means never.
func (c *Cell) SetExpireAtMs(atMs int64) {
	if flags := expiring(c.flags, atMs); flags != c.flags {
		c.reshape(flags, c.valueEnd-c.valueAt, 0, 0)
	}
	c.storeExpiry(atMs)
}

func expiring(flags byte, atMs int64) byte {
	if atMs == 0 {
		return flags &^ expiresFlag
	}
	return flags | expiresFlag
}

func (c *Cell) storeExpiry(atMs int64) {
	if atMs != 0 {
		binary.LittleEndian.PutUint64(c.record[c.keyEnd:], uint64(atMs))
		c.NoteDue(atMs)
	}
}

// NoteDue asks active expiry to look at this existing key by the given time.
func (c *Cell) NoteDue(atMs int64) { c.store.Table.NoteDue(c.hash, atMs) }

// Access returns the stamp that eviction ranks an existing key by.
func (c *Cell) Access() uint32 { return binary.LittleEndian.Uint32(c.record) >> 8 }

// SetAccess sets the access stamp of an existing key.
func (c *Cell) SetAccess(stamp uint32) {
	binary.LittleEndian.PutUint32(c.record, stamp<<8|uint32(c.flags))
}

// Unsaved reports whether an existing key dates from before the Store's epoch.
func (c *Cell) Unsaved() bool { return c.flags&epochFlag != c.store.epoch }

// MarkSaved moves an existing key into the Store's epoch.
func (c *Cell) MarkSaved() {
	c.flags = c.flags&^epochFlag | c.store.epoch
	c.record[0] = c.flags
}

// reshape gives the record new flags and splices its value, in place if the slot
// fits and is not much too large.
func (c *Cell) reshape(flags byte, at, remove, insert int) {
	value := c.Bytes()
	size := len(value) - remove + insert
	need := c.valueAt + size
	if c.ref == 0 || (flags^c.flags)&expiresFlag != 0 || need > len(c.record) ||
		need+need/4+8 < len(c.record) && mem.SlotSize(need+need/4) < len(c.record) {
		c.relocate(flags, at, remove, insert)
		return
	}
	if tail := value[at+remove:]; len(tail) > 0 {
		copy(c.record[c.valueAt+at+insert:], tail)
	}
	c.flags, c.record[0] = flags, flags
	c.setValueLen(size)
}

func (c *Cell) relocate(flags byte, at, remove, insert int) {
	s, old, value := c.store, *c, c.Bytes()
	size := len(value) - remove + insert
	expiry := int(flags&expiresFlag) / expiresFlag * expiryBytes
	lengthBytes, slack := 1, 0
	if s.Table.KeyEnd(len(c.key))+expiry+lengthBytes+size > smallSlotBytes {
		lengthBytes = 4
	}
	// Size classes leave smaller values room enough for growth to be amortised.
	if insert > remove && len(value)-remove > 128<<10 {
		slack = size / 5
	}
	c.ref, c.record, c.keyEnd = s.Table.NewRecord(c.key, expiry+lengthBytes+size+slack)
	c.flags, c.valueAt = flags, c.keyEnd+expiry+lengthBytes
	c.setValueLen(size)
	s.expiring += (int(flags&expiresFlag) - int(old.flags&expiresFlag)) / expiresFlag
	if old.ref == 0 {
		c.flags, c.created = c.flags|s.epoch, true
		c.SetAccess(c.FirstAccess)
		s.Table.Insert(c.hash, c.ref)
		return
	}
	c.SetAccess(old.Access())
	if flags&old.flags&expiresFlag != 0 {
		copy(c.record[c.keyEnd:], old.record[old.keyEnd:][:expiryBytes])
	}
	copy(c.record[c.valueAt:], value[:at])
	copy(c.record[c.valueAt+at+insert:], value[at+remove:])
	s.Table.Replace(c.hash, old.ref, c.ref)
	s.arena.Free(old.ref)
}

func (c *Cell) setValueLen(n int) {
	c.valueEnd = c.valueAt + n
	if len(c.record) <= smallSlotBytes {
		c.record[c.valueAt-1] = byte(n)
	} else {
		binary.LittleEndian.PutUint32(c.record[c.valueAt-4:], uint32(n))
	}
}
