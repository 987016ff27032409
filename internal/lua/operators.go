package lua

import (
	"fmt"
	"math"
)

// This file holds the general forms of the operators, with coercions and metamethods.
// Compiled code handles the common operands itself and falls back on these.

// maxMetaChain bounds a chain of __index or __newindex tables.
const maxMetaChain = 100

// Metatable returns the metatable of v, or nil.
func (t *Thread) Metatable(v Value) *Table {
	switch ref := v.ref.(type) {
	case *Table:
		return ref.meta
	case *str:
		return t.state.StringMeta
	}
	return nil
}

// Metamethod returns a field of the metatable of v, or nil.
func (t *Thread) Metamethod(v Value, event string) Value {
	if meta := t.Metatable(v); meta != nil {
		return meta.Field(event)
	}
	return Value{}
}

// Index returns object[key], with metamethods.
func (t *Thread) Index(object, key Value) Value { return t.index(object, key, nil) }

func (t *Thread) index(object, key Value, at *site) Value {
	for hops := range maxMetaChain {
		table := object.AsTable()
		if table != nil {
			if value := table.Get(key); !value.IsNil() || table.meta == nil {
				return value
			}
		}
		handler := t.indexHandler(object, "__index", hops, at)
		if handler.IsNil() {
			return Value{}
		}
		if handler.Kind() == KindFunction {
			return t.callAt(at, handler, object, key)
		}
		object = handler
	}
	t.fail(at, "loop in gettable")
	return Value{}
}

func (t *Thread) setIndex(object, key, value Value, at *site) {
	for hops := range maxMetaChain {
		var handler Value
		table := object.AsTable()
		if table != nil && table.frozen {
			t.fail(at, msgReadOnly)
		}
		if table == nil || table.meta != nil && table.Get(key).IsNil() {
			handler = t.indexHandler(object, "__newindex", hops, at)
		}
		if handler.IsNil() {
			t.rawSet(table, key, value, at)
			return
		}
		if handler.Kind() == KindFunction {
			t.callAt(at, handler, object, key, value)
			return
		}
		object = handler
	}
	t.fail(at, "loop in settable")
}

// indexHandler returns the metamethod for an indexing event. Only a table may lack one.
func (t *Thread) indexHandler(object Value, event string, hops int, at *site) Value {
	handler := t.Metamethod(object, event)
	if handler.IsNil() && object.AsTable() == nil {
		if hops > 0 {
			at = at.anonymous()
		}
		t.failType(at, 0, "index", object)
	}
	return handler
}

func (t *Thread) rawSet(table *Table, key, value Value, at *site) {
	if problem := keyProblem(key); problem != "" {
		t.fail(at, problem)
	}
	table.Set(t, key, value)
}

func (t *Thread) binaryHandler(a, b Value, event string) Value {
	if handler := t.Metamethod(a, event); !handler.IsNil() {
		return handler
	}
	return t.Metamethod(b, event)
}

// arithmetic is an operator on numbers with the name of its metamethod.
type arithmetic struct {
	event string
	apply func(a, b float64) float64
}

func modulo(a, b float64) float64 {
	// The conversion keeps the compiler from fusing the product into the subtraction.
	return a - float64(math.Floor(a/b)*b)
}

// Pow returns a to the power b. Powers of ten are exact, which math.Pow's are not.
func Pow(a, b float64) float64 {
	if a == 10 && b == math.Trunc(b) && math.Abs(b) < 32 {
		return math.Pow10(int(b))
	}
	return math.Pow(a, b)
}

func (t *Thread) arithmetic(op arithmetic, a, b Value, at *site) Value {
	x, aIsNumber := a.ToNumber()
	y, bIsNumber := b.ToNumber()
	if aIsNumber && bIsNumber {
		return Number(op.apply(x, y))
	}
	handler := t.binaryHandler(a, b, op.event)
	if handler.IsNil() {
		if aIsNumber {
			t.failType(at, 1, "perform arithmetic on", b)
		}
		t.failType(at, 0, "perform arithmetic on", a)
	}
	return t.callAt(at, handler, a, b)
}

func isText(v Value) bool {
	switch v.ref.(type) {
	case *str, numberTag:
		return true
	}
	return false
}

// concat joins and pops the values above mark. Like Lua it works from the right; sites[i]
// is the operator after value i.
func (t *Thread) concat(mark int, sites []*site) Value {
	for t.top > mark+1 {
		from := t.top
		for from > mark && isText(t.stack[from-1]) {
			from--
		}
		if t.top-from >= 2 {
			t.Push(t.join(t.Pop(from)))
			continue
		}
		at, a, b := sites[t.top-2-mark], t.stack[t.top-2], t.stack[t.top-1]
		handler := t.binaryHandler(a, b, "__concat")
		if handler.IsNil() {
			if isText(a) {
				t.failType(at, 1, "concatenate", b)
			}
			t.failType(at, 0, "concatenate", a)
		}
		t.top -= 2
		t.Push(t.callAt(at, handler, a, b))
	}
	return t.Pop(mark)[0]
}

func (t *Thread) join(parts []Value) Value {
	size := 0
	for _, part := range parts {
		text, _ := part.AsString()
		size += max(len(text), maxNumberBytes)
	}
	buf := t.Grow(t.Buffer(), size)
	for _, part := range parts {
		buf, _ = t.AppendText(buf, part)
	}
	return t.Finish(buf)
}

// sharedHandler returns the metamethod for a comparison, which both operands must have.
func (t *Thread) sharedHandler(a, b Value, event string) Value {
	if handler := t.Metamethod(a, event); a.Kind() == b.Kind() && RawEqual(handler, t.Metamethod(b, event)) {
		return handler
	}
	return Value{}
}

func (t *Thread) equal(a, b Value, at *site) bool {
	if RawEqual(a, b) {
		return true
	}
	if table := a.AsTable(); table == nil || table.meta == nil {
		return false
	}
	handler := t.sharedHandler(a, b, "__eq")
	return !handler.IsNil() && t.callAt(at, handler, a, b).Truthy()
}

// Less returns a < b, with metamethods.
func (t *Thread) Less(a, b Value) bool { return t.less(a, b, false, nil) }

func (t *Thread) less(a, b Value, orEqual bool, at *site) bool {
	if x, y, ok := numbers(a, b); ok {
		return x < y || orEqual && x == y
	}
	if x, ok := a.AsString(); ok {
		if y, ok := b.AsString(); ok {
			t.Burn(min(len(x), len(y)) / bytesPerFuel)
			return x < y || orEqual && x == y
		}
	}
	if orEqual {
		if handler := t.sharedHandler(a, b, "__le"); !handler.IsNil() {
			return t.callAt(at, handler, a, b).Truthy()
		}
	}
	handler := t.sharedHandler(a, b, "__lt")
	switch {
	case handler.IsNil() && a.Kind() == b.Kind():
		t.fail(at, fmt.Sprintf("attempt to compare two %s values", a.Kind()))
	case handler.IsNil():
		t.fail(at, fmt.Sprintf("attempt to compare %s with %s", a.Kind(), b.Kind()))
	case orEqual:
		return !t.callAt(at, handler, b, a).Truthy()
	}
	return t.callAt(at, handler, a, b).Truthy()
}

func numbers(a, b Value) (x, y float64, ok bool) {
	_, aIsNumber := a.ref.(numberTag)
	_, bIsNumber := b.ref.(numberTag)
	return a.num, b.num, aIsNumber && bIsNumber
}
