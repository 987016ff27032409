package hash

import (
	"iter"
	"math/rand/v2"

	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/mem"
	"github.com/trellis-store/trellis/internal/table"
)

// A Field is a view of one field of a hash.
type Field struct {
	Name, Value []byte
	// ExpireAtMs is the Unix time at which the field expires, or 0 if it does not.
	ExpireAtMs int64
}

// Due reports whether the field has expired by nowMs.
func (f Field) Due(nowMs int64) bool { return f.ExpireAtMs != 0 && f.ExpireAtMs <= nowMs }

// A View reads a hash until the hash next changes. The zero View is empty.
type View struct {
	run   run
	timed *timed
	large *large
}

// Of returns a view of the hash in c, which may be a missing key.
func Of(c *cell.Cell) View {
	if o := c.Object(); o != nil {
		return OfObject(o)
	}
	return View{run: run{bytes: c.Bytes(), names: c.Names()}}
}

// OfObject returns a view of a hash that is an Object, or of its frozen twin.
func OfObject(o cell.Object) View {
	switch o := o.(type) {
	case *large:
		return View{large: o}
	case *timed:
		return View{timed: o, run: o.run()}
	}
	return View{}
}

// Len returns the number of fields.
func (v View) Len() int {
	if v.large != nil {
		return v.large.fields.Len()
	}
	return v.run.len()
}

// NextDueMs returns a time before which no field expires. It is table.Never
// only if none does.
func (v View) NextDueMs() int64 {
	switch {
	case v.large != nil:
		return v.large.dueMs
	case v.timed != nil:
		return v.timed.dueMs
	}
	return table.Never
}

// Table returns the index of a large hash, for prefetching, or nil.
func (v View) Table() *table.Table {
	if v.large == nil {
		return nil
	}
	return &v.large.fields
}

// Get returns a field's value and deadline, and whether the field exists.
func (v View) Get(name []byte) (value []byte, expireAtMs int64, ok bool) {
	if v.large != nil {
		return v.large.get(name)
	}
	s := v.run.find(name)
	if s.at == 0 {
		return nil, 0, false
	}
	return v.run.bytes[s.valueAt:s.valueEnd], v.run.deadline(s), true
}

// All yields every field.
func (v View) All() iter.Seq[Field] {
	return func(yield func(Field) bool) {
		if v.large != nil {
			v.large.each(yield)
			return
		}
		for at := runHeader; at < len(v.run.bytes); {
			s := spanAt(v.run.bytes, at)
			if !yield(Field{v.run.name(s), v.run.bytes[s.valueAt:s.valueEnd], v.run.deadline(s)}) {
				return
			}
			at = s.valueEnd + v.run.trailer
		}
	}
}

func (l *large) each(yield func(Field) bool) {
	for _, record := range l.fields.All() {
		if !yield(l.decode(record)) {
			return
		}
	}
}

// Scan visits about count fields from a cursor on, and returns the next cursor,
// or 0 at the end. A small hash is visited whole.
func (v View) Scan(cursor uint64, count int, visit func(Field)) uint64 {
	if v.large == nil {
		for f := range v.All() {
			visit(f)
		}
		return 0
	}
	return v.large.fields.ScanCount(cursor, count, func(record []byte) { visit(v.large.decode(record)) })
}

// Random returns a uniformly chosen field of a hash that is not empty.
func (v View) Random(random *rand.Rand) Field {
	if l := v.large; l != nil {
		return l.decode(l.arena.View(l.fields.Random(random)))
	}
	s := spanAt(v.run.bytes, runHeader)
	for range random.IntN(v.Len()) {
		s = spanAt(v.run.bytes, s.valueEnd+v.run.trailer)
	}
	return v.run.field(s)
}

// Sample visits n different fields, chosen uniformly. n is at most Len.
func (v View) Sample(n int, random *rand.Rand, visit func(Field)) {
	left := v.Len()
	if l := v.large; l != nil && n < left {
		var room [32]mem.Ref
		for _, ref := range l.fields.Sample(room[:0], n, random) {
			visit(l.decode(l.arena.View(ref)))
		}
		return
	}
	for f := range v.All() {
		if n >= left || random.IntN(left) < n {
			visit(f)
			n--
		}
		left--
	}
}

// Prefetch is one stage of loading a field of o, if that is a hash, in the manner
// of table.Table.PrefetchStage.
func Prefetch(o cell.Object, name []byte, stage int, note *uint64) (more bool) {
	switch o := o.(type) {
	case *large:
		return o.fields.PrefetchStage(name, stage, note)
	case *timed:
		if stage == 0 { // Such hashes come in numbers, so even the struct is cold.
			mem.PrefetchValue(o)
			return true
		}
		o.arena.Prefetch(o.slot)
	}
	return false
}
