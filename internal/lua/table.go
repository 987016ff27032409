package lua

import (
	"hash/maphash"
	"math/bits"
	"sort"
)

// maxScannedEntries is the most entries that a table searches without an index.
const maxScannedEntries = 8

// Table is a Lua table. The keys 1 to len(array) live in array, which may hold nils. Every
// other key has an entry, in the order of first insertion. The key len(array)+1 never has a
// live entry. Clearing a key leaves its entry behind with a nil value, so that a traversal
// can go on from it; such entries are dropped when the table next runs out of room.
type Table struct {
	array   []Value
	entries []entry
	// index maps a hash to a position in entries plus one, with linear probing. It is nil
	// while cap(entries) is at most maxScannedEntries, and otherwise at most half full.
	index      []int32
	meta       *Table
	numberKeys bool // Some entry may have a number as its key.
	frozen     bool
}

type entry struct{ key, value Value }

// Value returns the table as a value.
func (tb *Table) Value() Value { return Value{ref: tb} }

// Metatable returns the table's metatable, or nil.
func (tb *Table) Metatable() *Table { return tb.meta }

// SetMetatable replaces the table's metatable.
func (tb *Table) SetMetatable(t *Thread, meta *Table) {
	tb.checkWritable(t)
	tb.meta = meta
}

// Freeze makes the table and every table that it reaches read-only.
func (tb *Table) Freeze() {
	if tb == nil || tb.frozen {
		return
	}
	tb.frozen = true
	tb.meta.Freeze()
	for _, value := range tb.All {
		value.AsTable().Freeze()
	}
}

const msgReadOnly = "Attempt to modify a readonly table"

func (tb *Table) checkWritable(t *Thread) {
	if tb.frozen {
		t.Raise(Constant(msgReadOnly))
	}
}

// Len returns a border: an n such that key n is set, or n is 0, and key n+1 is not set.
func (tb *Table) Len() int {
	n := len(tb.array)
	if n == 0 || !tb.array[n-1].IsNil() {
		return n
	}
	return sort.Search(n-1, func(i int) bool { return tb.array[i].IsNil() })
}

// At returns the value under the integer key i.
func (tb *Table) At(i int) Value {
	if uint(i-1) < uint(len(tb.array)) {
		return tb.array[i-1]
	}
	return tb.Get(Int(i))
}

// Get returns the value under key, without calling metamethods.
func (tb *Table) Get(key Value) Value {
	if i, ok := tb.arrayIndex(key); ok {
		return tb.array[i]
	}
	if at := tb.find(key); at >= 0 {
		return tb.entries[at].value
	}
	return Value{}
}

// Field returns the value under a string key, without calling metamethods.
func (tb *Table) Field(name string) Value {
	if at := tb.findString(&str{text: name}); at >= 0 {
		return tb.entries[at].value
	}
	return Value{}
}

func (tb *Table) arrayIndex(key Value) (int, bool) {
	n, ok := key.AsNumber()
	i := int(n)
	return i - 1, ok && float64(i) == n && uint(i-1) < uint(len(tb.array))
}

// find returns the position of key's entry, or -1.
func (tb *Table) find(key Value) int {
	switch k := key.ref.(type) {
	case *str:
		return tb.findString(k)
	case numberTag:
		if !tb.numberKeys {
			return -1
		}
	}
	if tb.index == nil {
		for at := range tb.entries {
			if RawEqual(key, tb.entries[at].key) {
				return at
			}
		}
		return -1
	}
	mask := uint32(len(tb.index) - 1)
	for slot := hashOf(key); ; slot++ {
		at := int(tb.index[slot&mask]) - 1
		if at < 0 || RawEqual(key, tb.entries[at].key) {
			return at
		}
	}
}

func (tb *Table) findString(key *str) int {
	if tb.index == nil {
		for at := range tb.entries {
			if tb.entries[at].is(key) {
				return at
			}
		}
		return -1
	}
	mask := uint32(len(tb.index) - 1)
	for slot := key.hashed(); ; slot++ {
		at := int(tb.index[slot&mask]) - 1
		if at < 0 || tb.entries[at].is(key) {
			return at
		}
	}
}

func (e *entry) is(key *str) bool {
	s, ok := e.key.ref.(*str)
	return ok && (s == key || s.text == key.text)
}

func hashOf(key Value) uint32 {
	switch k := key.ref.(type) {
	case *str:
		return k.hashed()
	case numberTag:
		return uint32(maphash.Comparable(hashSeed, key.num))
	}
	return uint32(maphash.Comparable(hashSeed, key.ref))
}

// SetAt stores value under the integer key i.
func (tb *Table) SetAt(t *Thread, i int, value Value) { tb.Set(t, Int(i), value) }

// SetField stores value under a string key.
func (tb *Table) SetField(t *Thread, name string, value Value) { tb.Set(t, t.String(name), value) }

// Set stores value under key, without calling metamethods.
func (tb *Table) Set(t *Thread, key, value Value) {
	tb.checkWritable(t)
	if i, ok := tb.arrayIndex(key); ok {
		tb.array[i] = value
		return
	}
	n, isNumber := key.AsNumber()
	if isNumber && n == float64(len(tb.array)+1) {
		if !value.IsNil() {
			tb.Append(t, value)
		}
		return
	}
	if at := tb.find(key); at >= 0 {
		tb.entries[at].value = value
		return
	}
	if problem := keyProblem(key); problem != "" {
		t.Raise(Constant(problem))
	}
	if !value.IsNil() {
		tb.insert(t, key, value)
		tb.numberKeys = tb.numberKeys || isNumber
	}
}

// keyProblem says why key cannot index a table, if it cannot.
func keyProblem(key Value) string {
	switch {
	case key.IsNil():
		return "table index is nil"
	case key.num != key.num:
		return "table index is NaN"
	}
	return ""
}

// Append extends the array part of a table under construction. A nil takes up its position.
func (tb *Table) Append(t *Thread, value Value) {
	for {
		if len(tb.array) == cap(tb.array) {
			tb.array = append(t.NewValues(max(4, 2*len(tb.array)))[:0], tb.array...)
		}
		tb.array = append(tb.array, value)
		if !tb.numberKeys {
			return
		}
		at := tb.find(Int(len(tb.array) + 1))
		if at < 0 || tb.entries[at].value.IsNil() {
			return
		}
		value, tb.entries[at].value = tb.entries[at].value, Value{}
	}
}

// Shift moves the values under the keys from..to by one place, up if by is 1 and down if it
// is -1. All of those keys, and the one that they move into, must be between 1 and Len.
func (tb *Table) Shift(t *Thread, from, to, by int) {
	tb.checkWritable(t)
	t.Burn(copy(tb.array[from-1+by:], tb.array[from-1:to]) / 16)
}

func (tb *Table) insert(t *Thread, key, value Value) {
	if len(tb.entries) == cap(tb.entries) {
		live := 0
		for i := range tb.entries {
			if !tb.entries[i].value.IsNil() {
				live++
			}
		}
		tb.reserve(t, max(4, 2*live))
	}
	tb.entries = append(tb.entries, entry{key, value})
	if tb.index != nil {
		mask := uint32(len(tb.index) - 1)
		slot := hashOf(key)
		for tb.index[slot&mask] != 0 {
			slot++
		}
		tb.index[slot&mask] = int32(len(tb.entries))
	}
}

// reserve moves the live entries to new storage with room for capacity.
func (tb *Table) reserve(t *Thread, capacity int) {
	entries, old := t.newEntries(capacity)[:0], tb.entries
	var index []int32
	if capacity > maxScannedEntries {
		index = t.newIndex(1 << bits.Len(uint(2*capacity-1)))
	}
	tb.entries, tb.index = entries, index
	for i := range old {
		if e := &old[i]; !e.value.IsNil() {
			tb.insert(t, e.key, e.value)
		}
	}
}

// Step returns the first pair at or after a position of the traversal, and the position
// after it. Positions start at 0. The key is nil at the end.
func (tb *Table) Step(position int) (key, value Value, next int) {
	for ; position < len(tb.array); position++ {
		if value := tb.array[position]; !value.IsNil() {
			return Int(position + 1), value, position + 1
		}
	}
	for at := position - len(tb.array); at < len(tb.entries); at++ {
		if e := &tb.entries[at]; !e.value.IsNil() {
			return e.key, e.value, len(tb.array) + at + 1
		}
	}
	return Value{}, Value{}, position
}

// All yields every pair of the table.
func (tb *Table) All(yield func(key, value Value) bool) {
	for key, value, next := tb.Step(0); !key.IsNil() && yield(key, value); {
		key, value, next = tb.Step(next)
	}
}

// positionAfter returns the position of the traversal that follows key.
func (tb *Table) positionAfter(key Value) (int, bool) {
	if key.IsNil() {
		return 0, true
	}
	if i, ok := tb.arrayIndex(key); ok {
		return i + 1, true
	}
	at := tb.find(key)
	return len(tb.array) + at + 1, at >= 0
}

// field is a constant string key. It remembers where it last found its entry, since the
// tables that pass one place in a script are usually built alike.
type field struct {
	key  *str
	hint int
}

// find returns the place of the field's value in tb, or nil.
func (f *field) find(tb *Table) *Value {
	if f.hint >= len(tb.entries) || !tb.entries[f.hint].is(f.key) {
		at := tb.findString(f.key)
		if at < 0 {
			return nil
		}
		f.hint = at
	}
	return &tb.entries[f.hint].value
}

// Reserve adds a field and returns its place, through which the host can change it even
// after the table is frozen. The place is valid until another key is added.
func (tb *Table) Reserve(t *Thread, name string) *Value {
	tb.SetField(t, name, Bool(false))
	return (&field{key: &str{text: name}}).find(tb)
}
