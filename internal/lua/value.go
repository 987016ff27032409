package lua

import (
	"fmt"
	"hash/maphash"
)

// Kind is the type of a Lua value.
type Kind uint8

// The kinds of value. The only userdata is [Null].
const (
	KindNil Kind = iota
	KindBoolean
	KindNumber
	KindString
	KindTable
	KindFunction
	KindThread
	KindUserdata
)

// String returns the name that Lua's type function gives.
func (k Kind) String() string {
	return [...]string{"nil", "boolean", "number", "string", "table", "function", "thread", "userdata"}[k]
}

// Value is a Lua value. The zero Value is nil. Making one never allocates: ref is a pointer
// or a tag of size zero.
type Value struct {
	num float64
	ref any
}

type (
	numberTag struct{}
	trueTag   struct{}
	falseTag  struct{}
	nullTag   struct{}
	// listTag marks a result that stands for the stack from index num to the top.
	listTag struct{}
)

// box holds a local variable that a closure shares with its maker.
type box struct{ value Value }

// str is a Lua string. Strings are not interned.
type str struct {
	text string
	hash uint32 // Zero until needed.
}

var hashSeed = maphash.MakeSeed()

func (s *str) hashed() uint32 {
	if s.hash == 0 {
		s.hash = uint32(maphash.String(hashSeed, s.text)) | 1<<31
	}
	return s.hash
}

// Number returns n as a value.
func Number(n float64) Value { return Value{n, numberTag{}} }

// Int returns n as a value.
func Int(n int) Value { return Value{float64(n), numberTag{}} }

// Bool returns b as a value.
func Bool(b bool) Value {
	if b {
		return Value{ref: trueTag{}}
	}
	return Value{ref: falseTag{}}
}

// Null returns the userdata that stands for JSON's null.
func Null() Value { return Value{ref: nullTag{}} }

// Constant returns a string that may outlive a run. Builtins use [Thread.String] instead.
func Constant(text string) Value { return Value{ref: &str{text: text}} }

// Kind returns the type of v.
func (v Value) Kind() Kind {
	switch v.ref.(type) {
	case numberTag:
		return KindNumber
	case *str:
		return KindString
	case *Table:
		return KindTable
	case trueTag, falseTag:
		return KindBoolean
	case *Function:
		return KindFunction
	case *Thread:
		return KindThread
	case nullTag:
		return KindUserdata
	}
	return KindNil
}

// IsNil reports whether v is nil.
func (v Value) IsNil() bool { return v.ref == nil }

// Truthy reports whether v is neither nil nor false.
func (v Value) Truthy() bool {
	_, isFalse := v.ref.(falseTag)
	return v.ref != nil && !isFalse
}

// AsNumber returns v if it is a number.
func (v Value) AsNumber() (float64, bool) {
	_, ok := v.ref.(numberTag)
	return v.num, ok
}

// AsString returns v if it is a string.
func (v Value) AsString() (string, bool) {
	if s, ok := v.ref.(*str); ok {
		return s.text, true
	}
	return "", false
}

// AsTable returns v if it is a table, and otherwise nil.
func (v Value) AsTable() *Table {
	table, _ := v.ref.(*Table)
	return table
}

// AsThread returns v if it is a coroutine, and otherwise nil.
func (v Value) AsThread() *Thread {
	thread, _ := v.ref.(*Thread)
	return thread
}

// ToNumber returns v if it is a number or a string that spells one.
func (v Value) ToNumber() (float64, bool) {
	if s, ok := v.ref.(*str); ok {
		return ParseNumber(s.text)
	}
	return v.AsNumber()
}

// ToString returns the text of a string or a number.
func (v Value) ToString() (string, bool) {
	if n, ok := v.AsNumber(); ok {
		var digits [maxNumberBytes]byte
		return string(AppendNumber(digits[:0], n)), true
	}
	return v.AsString()
}

// String returns what Lua's tostring gives for a value without a metatable.
func (v Value) String() string {
	switch kind := v.Kind(); kind {
	case KindNil:
		return "nil"
	case KindBoolean:
		if v.Truthy() {
			return "true"
		}
		return "false"
	case KindNumber, KindString:
		text, _ := v.ToString()
		return text
	case KindUserdata:
		return "userdata: (nil)"
	default:
		return fmt.Sprintf("%s: %p", kind, v.ref)
	}
}

// RawEqual compares two values without calling metamethods.
func RawEqual(a, b Value) bool {
	switch x := a.ref.(type) {
	case *str:
		y, ok := b.ref.(*str)
		return ok && (x == y || x.text == y.text)
	case numberTag:
		n, ok := b.AsNumber()
		return ok && a.num == n
	}
	return a.ref == b.ref
}

// Builtin is a function written in Go. It returns one value directly, and any other number
// through [Thread.Return] or [Thread.Results]. It must not keep args.
type Builtin func(t *Thread, args Args) Value

// Function is a builtin or a Lua closure.
type Function struct {
	builtin  Builtin
	proto    *proto
	upvalues []Value // A box where the variable can change, else its value.
	walks    walk
}

// NewBuiltin returns fn as a value.
func NewBuiltin(fn Builtin) Value { return Value{ref: &Function{builtin: fn}} }

// IsClosure reports whether v is a function written in Lua.
func (v Value) IsClosure() bool {
	fn, ok := v.ref.(*Function)
	return ok && fn.proto != nil
}
