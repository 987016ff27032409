package hash

import (
	"math/bits"
	"slices"

	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/table"
)

const (
	// KeepDeadline tells Set to leave a field's deadline as it is.
	KeepDeadline = -1
	// MaxDeadlineMs is the latest deadline that Redis accepts for a field.
	MaxDeadlineMs = 1<<46 - 1
)

// Set writes a field of the hash in c, creating the key if need be, and reports
// whether the field is new. expireAtMs is a deadline up to MaxDeadlineMs, 0 for
// none, or KeepDeadline. Name and value must not be views of this hash.
func Set(c *cell.Cell, name, value []byte, expireAtMs int64) (added bool) {
	added = set(c, name, value, expireAtMs)
	if expireAtMs > 0 {
		c.NoteDue(expireAtMs)
	}
	return added
}

func set(c *cell.Cell, name, value []byte, expireAtMs int64) bool {
	v := Of(c)
	if v.large != nil {
		return v.large.set(name, value, expireAtMs)
	}
	s := v.run.find(name)
	added := s.at == 0
	if added && v.Len() == maxRunPairs || !fits(len(v.run.bytes)-(s.valueEnd-s.valueAt), name, value) {
		return unpack(c, v.Len()+1).set(name, value, expireAtMs)
	}
	if expireAtMs > 0 && v.timed == nil {
		repack(c, deadlineBytes)
		return set(c, name, value, expireAtMs)
	}
	var bytes []byte
	if added {
		bytes = v.appendField(c, name, value)
		s.valueEnd, expireAtMs = len(bytes)-v.run.trailer, max(expireAtMs, 0)
	} else {
		bytes, s.valueEnd = v.replaceValue(c, s, value)
	}
	if v.timed != nil && expireAtMs != KeepDeadline {
		v.timed.setDeadline(bytes, s, expireAtMs)
	}
	return added
}

func (t *timed) setDeadline(bytes []byte, s span, expireAtMs int64) {
	appendDeadline(bytes[:s.valueEnd], expireAtMs)
	if expireAtMs != 0 {
		t.dueMs = min(t.dueMs, expireAtMs)
	}
}

// splice is cell.Cell.Splice for the run of a small hash, wherever it lives.
func (v View) splice(c *cell.Cell, at, remove, insert int) []byte {
	if v.timed != nil {
		return v.timed.splice(at, remove, insert)
	}
	return c.Splice(at, remove, insert)
}

// appendField adds a pair with an undefined trailer, and returns the run's bytes.
func (v View) appendField(c *cell.Cell, name, value []byte) []byte {
	stored, count, end := storeName(v.run.names, name), v.Len(), len(v.run.bytes)
	at := max(end, runHeader)
	bytes := v.splice(c, end, 0, at-end+pairSize(stored, value)+v.run.trailer)
	setLen(bytes, count+1)
	appendPair(bytes[:at], stored, value)
	return bytes
}

// replaceValue returns the run's bytes and the new end of the value.
func (v View) replaceValue(c *cell.Cell, s span, value []byte) (bytes []byte, valueEnd int) {
	if old := s.valueEnd - s.valueAt; old < 0x80 && len(value) < 0x80 {
		bytes = v.splice(c, s.valueAt, old, len(value))
		bytes[s.at+1] = byte(len(value))
		return bytes, s.valueAt + copy(bytes[s.valueAt:], value)
	}
	// The length may change its width, which moves the name.
	var room [maxNameBytes]byte
	name := storedName{head: v.run.bytes[s.at], text: append(room[:0], v.run.bytes[s.nameAt:s.valueAt]...)}
	if name.head >= longNumberedHead {
		name.low, name.text = name.text[0], nil
	}
	bytes = v.splice(c, s.at, s.valueEnd-s.at, pairSize(name, value))
	return bytes, len(appendPair(bytes[:s.at], name, value))
}

// SetPairs is Set, without deadlines, for alternating names and values. It
// returns how many fields are new.
func SetPairs(c *cell.Cell, pairs [][]byte) (added int) {
	if !c.Exists() {
		if added = create(c, pairs); added == 0 {
			Reserve(c, len(pairs)/2)
		}
	}
	for i := 2 * added; i < len(pairs); i += 2 {
		if Of(c).Table().PrefetchAhead(pairs, i, 2); set(c, pairs[i], pairs[i+1], 0) {
			added++
		}
	}
	return added
}

// create stores the leading pairs of a new, small hash in one allocation rather
// than one each. It returns how many it took.
func create(c *cell.Cell, pairs [][]byte) (count int) {
	if len(pairs) > 2*maxRunPairs {
		return 0
	}
	var room [1024]byte
	r := run{bytes: room[:runHeader], names: c.Names()}
	var seen [4]uint64 // A filter on the names so far, which spares most searches for a repeat.
	for ; 2*count < len(pairs); count++ {
		name, value := pairs[2*count], pairs[2*count+1]
		if !fits(len(r.bytes), name, value) || len(r.bytes)+len(name)+len(value)+3 > len(room) {
			break
		}
		bit := byte(table.Hash(name))
		if seen[bit/64]>>(bit%64)&1 != 0 && r.find(name).at != 0 {
			break
		}
		seen[bit/64] |= 1 << (bit % 64)
		r.bytes = room[:len(appendPair(r.bytes, storeName(c.Names(), name), value))]
	}
	if count > 0 {
		setLen(room[:], count)
		copy(c.Reset(cell.Hash, len(r.bytes)), r.bytes)
	}
	return count
}

// Reserve prepares a missing key for n fields, of which at least one must follow.
func Reserve(c *cell.Cell, n int) {
	if n > maxRunPairs && !c.Exists() {
		unpack(c, n)
	}
}

// SetDeadline gives an existing field a deadline up to MaxDeadlineMs, or 0 for none.
func SetDeadline(c *cell.Cell, name []byte, expireAtMs int64) {
	v := Of(c)
	if v.large != nil {
		value, _, _ := v.large.get(name)
		v.large.set(name, value, expireAtMs)
	} else {
		if v.timed == nil {
			repack(c, deadlineBytes)
			v = Of(c)
		}
		s := v.run.find(name)
		v.timed.setDeadline(v.timed.splice(s.at, 0, 0), s, expireAtMs)
	}
	if expireAtMs != 0 {
		c.NoteDue(expireAtMs)
	}
}

// Delete removes a field from the hash in c, and reports whether it was there.
// Removing the last field deletes the key.
func Delete(c *cell.Cell, name []byte) bool {
	v := Of(c)
	if v.large != nil {
		deleted := v.large.delete(name)
		// Long fields may keep a hash from packing, so try only as it halves.
		if deleted && bits.OnesCount(uint(v.Len())) <= 1 {
			shrink(c)
		}
		return deleted
	}
	s := v.run.find(name)
	if s.at == 0 {
		return false
	}
	if count := v.Len(); count > 1 {
		setLen(v.splice(c, s.at, s.valueEnd+v.run.trailer-s.at, 0), count-1)
	} else {
		c.Delete()
	}
	return true
}

// Expire removes the fields of the hash in c that are due by nowMs, and shows
// each name to expired first. In a large hash it stops once it has looked at
// about limit fields; View.NextDueMs then tells that there may be more.
func Expire(c *cell.Cell, nowMs int64, limit int, expired func(name []byte)) {
	v := Of(c)
	if v.NextDueMs() > nowMs {
		return
	}
	if v.large != nil {
		v.large.expire(nowMs, limit, expired)
		shrink(c)
		return
	}
	t := v.timed
	r := run{t.splice(0, 0, 0), t.names, deadlineBytes}
	count, end := 0, runHeader
	t.dueMs = table.Never
	for at := runHeader; at < len(r.bytes); {
		s := spanAt(r.bytes, at)
		at = s.valueEnd + deadlineBytes
		if f := r.field(s); f.Due(nowMs) {
			expired(f.Name)
			continue
		} else if f.ExpireAtMs != 0 {
			t.dueMs = min(t.dueMs, f.ExpireAtMs)
		}
		count, end = count+1, end+copy(r.bytes[end:], r.bytes[s.at:at])
	}
	setLen(t.splice(end, t.size-end, 0), count)
	if count == 0 {
		c.Delete()
	} else if t.dueMs == table.Never {
		repack(c, 0)
	}
}

// unpack turns a small hash into a large one with room for capacity fields.
func unpack(c *cell.Cell, capacity int) *large {
	l := newLarge(c.Heap(), capacity)
	for f := range Of(c).All() {
		l.set(f.Name, f.Value, f.ExpireAtMs)
	}
	c.Reset(cell.Hash, 0)
	c.SetObject(l)
	return l
}

// shrink deletes a large hash that is empty, and packs one that is small enough.
func shrink(c *cell.Cell) {
	v := Of(c)
	if v.Len() == 0 {
		c.Delete()
		return
	}
	if v.Len() > repackAt {
		return
	}
	size, longest, trailer := 0, 0, 0
	for f := range v.All() {
		if len(f.Name) > maxNameBytes {
			return
		}
		if f.ExpireAtMs != 0 {
			trailer = deadlineBytes
		}
		size, longest = size+len(f.Name)+len(f.Value), max(longest, len(f.Value))
	}
	if longest <= shortValueBytes || size <= roomyRunBytes/2 {
		repack(c, trailer)
	}
}

// repack stores the hash as a run with the given trailer: plain or timed.
func repack(c *cell.Cell, trailer int) {
	var room [512]byte
	v, dueMs := Of(c), int64(table.Never)
	bytes := slices.Grow(room[:runHeader], len(v.run.bytes)+v.Len()*trailer)
	setLen(bytes, v.Len())
	for f := range v.All() {
		if bytes = appendPair(bytes, storeName(c.Names(), f.Name), f.Value); trailer > 0 {
			bytes = appendDeadline(bytes, f.ExpireAtMs)
		}
		if f.ExpireAtMs != 0 {
			dueMs = min(dueMs, f.ExpireAtMs)
		}
	}
	if trailer == 0 {
		copy(c.Reset(cell.Hash, len(bytes)), bytes)
		return
	}
	c.Reset(cell.Hash, 0)
	c.SetObject(newTimed(c, bytes, dueMs))
}

// Rewrite is Set with KeepDeadline for a field whose old value View.Get has just
// returned. A counter usually keeps its length, which spares a second search.
func Rewrite(c *cell.Cell, name, old, value []byte) {
	if len(old) == len(value) && len(old) > 0 {
		if o := c.Object(); o == nil || !o.Arena().Pinned() {
			copy(old, value)
			return
		}
	}
	set(c, name, value, KeepDeadline)
}

// Copy makes dst, a missing key, a copy of the hash in src, which is an Object.
func Copy(dst, src *cell.Cell) {
	v := Of(src)
	dst.Expect(cell.Hash)
	if v.timed != nil {
		dst.SetObject(newTimed(dst, v.run.bytes, v.timed.dueMs))
		return
	}
	l := newLarge(dst.Heap(), 0)
	l.fields, l.dueMs = v.large.fields.Clone(&l.arena), v.large.dueMs
	dst.SetObject(l)
}
