package lua

// Args are the arguments of a builtin. Its methods count from 0. Those that take a thread
// raise Lua's "bad argument" error on it when the argument has the wrong type.
type Args []Value

// At returns argument i, or nil if there are too few.
func (a Args) At(i int) Value {
	if i < len(a) {
		return a[i]
	}
	return Value{}
}

// Any returns argument i, which must be present.
func (a Args) Any(t *Thread, i int) Value {
	if i >= len(a) {
		t.FailArg(i, "value expected")
	}
	return a[i]
}

// Number returns argument i as a number.
func (a Args) Number(t *Thread, i int) float64 {
	n, ok := a.At(i).ToNumber()
	if !ok {
		a.FailType(t, i, KindNumber)
	}
	return n
}

// Int returns argument i without its fraction. It saturates, so sums of two cannot overflow.
func (a Args) Int(t *Thread, i int) int {
	const bound = 1 << 53
	n := a.Number(t, i)
	if n > bound {
		return bound
	}
	return int(max(Truncate(n), -bound))
}

// OptInt is like Int, but returns fallback if the argument is nil or missing.
func (a Args) OptInt(t *Thread, i, fallback int) int {
	if a.At(i).IsNil() {
		return fallback
	}
	return a.Int(t, i)
}

// String returns argument i as a string, and burns the fuel for reading through it.
func (a Args) String(t *Thread, i int) string {
	text, ok := a.At(i).ToString()
	if !ok {
		a.FailType(t, i, KindString)
	}
	t.Burn(len(text) / bytesPerFuel)
	return text
}

// OptString is like String, but returns fallback if the argument is nil or missing.
func (a Args) OptString(t *Thread, i int, fallback string) string {
	if a.At(i).IsNil() {
		return fallback
	}
	return a.String(t, i)
}

// Table returns argument i, which must be a table.
func (a Args) Table(t *Thread, i int) *Table {
	table := a.At(i).AsTable()
	if table == nil {
		a.FailType(t, i, KindTable)
	}
	return table
}

// Function returns argument i, which must be a function.
func (a Args) Function(t *Thread, i int) Value {
	if a.At(i).Kind() != KindFunction {
		a.FailType(t, i, KindFunction)
	}
	return a[i]
}

// FailType reports that argument i is not of the wanted kind.
func (a Args) FailType(t *Thread, i int, want Kind) {
	got := "no value"
	if i < len(a) {
		got = a[i].Kind().String()
	}
	t.FailArg(i, want.String()+" expected, got "+got)
}

// FailArg reports a problem with argument i of the running builtin.
func (t *Thread) FailArg(i int, problem string) {
	callee := origin{name: "?"}
	if at := t.frames[len(t.frames)-1]; at != nil && at.operands[0].kind != "" {
		callee = at.operands[0]
	}
	if callee.kind != "method" {
		i++
	} else if i == 0 {
		t.Failf("calling '%s' on bad self (%s)", callee.name, problem)
	}
	t.Failf("bad argument #%d to '%s' (%s)", i, callee.name, problem)
}
