package lua

import (
	"runtime"
	"runtime/metrics"
	"strings"
)

// What each kind of object is charged, in bytes.
const (
	valueBytes    = 24
	entryBytes    = 2 * valueBytes
	stringBytes   = 24
	tableBytes    = 96
	functionBytes = 48
)

const (
	textBlockBytes     = 8 << 10
	maxSharedTextBytes = 512
	maxScratchBytes    = 1 << 20
	bytesPerFuel       = 64
	smallRunBytes      = 256 << 10
)

// arena supplies the first objects of each run, and is wiped when the run ends. Most scripts
// never exhaust it and so leave the collector nothing but their text. Garbage in it keeps
// what it points to alive, so a run that grows past smallRunBytes stops drawing on it. The
// zero arena is always exhausted.
type arena struct {
	strings   pool[str]
	tables    pool[Table]
	functions pool[Function]
	boxes     pool[box]
	values    pool[Value]
	entries   pool[entry]
	indexes   pool[int32]
}

// pool hands out the spare capacity of a slice.
type pool[T any] []T

func (p *pool[T]) one() *T {
	used := len(*p)
	if used == cap(*p) {
		return new(T)
	}
	*p = (*p)[:used+1]
	return &(*p)[used]
}

func (p *pool[T]) many(n int) []T {
	used := len(*p)
	if n > cap(*p)-used {
		return make([]T, n)
	}
	*p = (*p)[:used+n]
	return (*p)[used : used+n : used+n]
}

func (p *pool[T]) wipe() {
	clear(*p)
	*p = (*p)[:0]
}

func (a *arena) wipe() {
	a.strings.wipe()
	a.tables.wipe()
	a.functions.wipe()
	a.boxes.wipe()
	a.values.wipe()
	a.entries.wipe()
	a.indexes.wipe()
}

// RecycleValues lets every later run reuse the memory of the one before. The caller promises
// that runs can store nothing in what exists now, which freezing the globals ensures.
func (s *State) RecycleValues() {
	s.recycled = arena{
		strings:   make(pool[str], 0, 1024),
		tables:    make(pool[Table], 0, 256),
		functions: make(pool[Function], 0, 128),
		boxes:     make(pool[box], 0, 128),
		values:    make(pool[Value], 0, 2048),
		entries:   make(pool[entry], 0, 1024),
		indexes:   make(pool[int32], 0, 2048),
	}
}

// NewTable returns a table with room for the given numbers of array elements and other keys.
func (t *Thread) NewTable(elements, fields int) *Table {
	t.Charge(tableBytes)
	table := t.state.arena.tables.one()
	if elements > 0 {
		table.array = t.NewValues(elements)[:0]
	}
	if fields > 0 {
		table.reserve(t, fields)
	}
	return table
}

// NewArray returns a table that holds values under the keys 1 to n.
func (t *Thread) NewArray(values []Value) *Table {
	table := t.NewTable(len(values), 0)
	table.array = append(table.array, values...)
	return table
}

// NewMap returns a table made of alternating keys and values.
func (t *Thread) NewMap(pairs []Value) *Table {
	table := t.NewTable(0, len(pairs)/2)
	for i := 0; i < len(pairs); i += 2 {
		table.Set(t, pairs[i], pairs[i+1])
	}
	return table
}

// String returns text as a value that shares its memory.
func (t *Thread) String(text string) Value {
	t.Charge(stringBytes)
	s := t.state.arena.strings.one()
	s.text = text
	return Value{ref: s}
}

// Substring returns part, which was cut from whole. A small part is copied so that it does
// not keep a large string alive.
func (t *Thread) Substring(whole, part string) Value {
	if len(whole) > textBlockBytes && len(part) < len(whole)/4 {
		t.Charge(len(part))
		part = strings.Clone(part)
	}
	return t.String(part)
}

// CloneString returns a string with a copy of text.
func (t *Thread) CloneString(text []byte) Value {
	t.Charge(len(text))
	s := t.state
	if len(text) > maxSharedTextBytes || len(s.arena.strings) == cap(s.arena.strings) {
		return t.String(string(text))
	}
	if len(text) > s.text.Cap()-s.text.Len() {
		s.text.Reset()
		s.text.Grow(textBlockBytes)
	}
	start := s.text.Len()
	s.text.Write(text)
	return t.String(s.text.String()[start:])
}

// NewValues returns n nils.
func (t *Thread) NewValues(n int) []Value {
	t.Charge(n * valueBytes)
	return t.state.arena.values.many(n)
}

func (t *Thread) newEntries(n int) []entry {
	t.Charge(n * entryBytes)
	return t.state.arena.entries.many(n)
}

func (t *Thread) newIndex(n int) []int32 {
	t.Charge(n * 4)
	return t.state.arena.indexes.many(n)
}

func (t *Thread) newBox(value Value) Value {
	t.Charge(valueBytes)
	b := t.state.arena.boxes.one()
	b.value = value
	return Value{ref: b}
}

// Buffer lends an empty buffer in which to build a string. Make room in it with
// [Thread.Grow], and give it back with [Thread.Finish] or [Thread.Release].
func (t *Thread) Buffer() []byte {
	buf := t.state.scratch
	t.state.scratch = nil
	return buf[:0]
}

// Grow returns buf with room for n more bytes, charging for what it allocates.
func (t *Thread) Grow(buf []byte, n int) []byte {
	if n <= cap(buf)-len(buf) {
		return buf
	}
	return t.regrow(buf, n)
}

func (t *Thread) regrow(buf []byte, n int) []byte {
	size := max(len(buf)+n, cap(buf)+cap(buf)/2, 256)
	t.Charge(size)
	return append(make([]byte, 0, size), buf...)
}

// AppendString appends text to buf, charging for what it allocates.
func (t *Thread) AppendString(buf []byte, text string) []byte {
	return append(t.Grow(buf, len(text)), text...)
}

// AppendText appends v to buf if it is a string or a number.
func (t *Thread) AppendText(buf []byte, v Value) ([]byte, bool) {
	if n, ok := v.AsNumber(); ok {
		return AppendNumber(t.Grow(buf, maxNumberBytes), n), true
	}
	text, ok := v.AsString()
	return t.AppendString(buf, text), ok
}

// Finish gives back a buffer and returns its contents as a string.
func (t *Thread) Finish(buf []byte) Value {
	t.Release(buf)
	return t.CloneString(buf)
}

// Release gives back a buffer.
func (t *Thread) Release(buf []byte) {
	if cap(buf) <= maxScratchBytes {
		t.state.scratch = buf
	}
}

// meter enforces the memory limit. Charges count garbage too, so they only decide when to
// measure: after each quarter of the limit. The first measurement of a run is its baseline.
// Scripts that allocate less than that quarter in all never pay for one.
type meter struct {
	limit    int
	charged  int
	due      int // The next measurement is taken when charged passes this.
	baseline int // Zero until measured.
	exceeded bool
}

func (m *meter) reset(limit int) { *m = meter{limit: limit, due: min(limit/4, smallRunBytes)} }

// Charge announces that size bytes are about to be allocated, and ends the run if that takes
// it past its memory limit.
func (t *Thread) Charge(size int) {
	s := t.state
	s.fuel -= size / bytesPerFuel
	if s.meter.charged += size; s.meter.charged > s.meter.due {
		t.measure(size)
	}
}

// Charged returns how many bytes the run has allocated, garbage included.
func (t *Thread) Charged() int { return t.state.meter.charged }

func (t *Thread) measure(size int) {
	m := &t.state.meter
	if t.state.arena = &t.state.exhausted; m.charged <= m.limit/4 {
		m.due = m.limit / 4
		return
	}
	if size > m.limit {
		t.Abort(ErrMemory)
	}
	live := liveBytes()
	if m.baseline == 0 {
		m.baseline = live
	}
	if m.exceeded = live-m.baseline+size > m.limit; m.exceeded {
		t.Abort(ErrMemory)
	}
	m.due = m.charged + m.limit/4
}

// liveBytes returns what the process keeps on Go's heap and stacks.
func liveBytes() int {
	runtime.GC()
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	metrics.Read(samples)
	return int(samples[0].Value.Uint64() + samples[1].Value.Uint64())
}
