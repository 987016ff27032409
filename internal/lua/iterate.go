package lua

// walk marks the standard iterators, which a for loop steps through without calling them.
type walk uint8

const (
	walksPairs walk = iota + 1
	walksArray
)

// NewNext returns Lua's next function.
func NewNext() Value { return Value{ref: &Function{builtin: next, walks: walksPairs}} }

// NewArrayNext returns the iterator that ipairs hands out.
func NewArrayNext() Value { return Value{ref: &Function{builtin: arrayNext, walks: walksArray}} }

func next(t *Thread, args Args) Value {
	table := args.Table(t, 0)
	position, ok := table.positionAfter(args.At(1))
	if !ok {
		t.Raise(Constant("invalid key to 'next'"))
	}
	key, value, after := table.Step(position)
	if key.IsNil() {
		t.Burn((len(table.array) + len(table.entries) - position) / 16)
		return key
	}
	t.Burn((after - position) / 16)
	return t.Return(key, value)
}

func arrayNext(t *Thread, args Args) Value {
	i := args.Int(t, 1) + 1
	value := args.Table(t, 0).At(i)
	if value.IsNil() {
		return t.Return()
	}
	return t.Return(Int(i), value)
}

// iterator is the state of a generic for loop.
type iterator struct {
	fn, subject, control Value
	walks                walk
	table                *Table
	position             int
}

func newIterator(fn, subject, control Value) iterator {
	it := iterator{fn: fn, subject: subject, control: control, table: subject.AsTable()}
	if f, ok := fn.ref.(*Function); ok && it.table != nil {
		n, isNumber := control.AsNumber()
		if f.walks == walksPairs && control.IsNil() || f.walks == walksArray && isNumber && n == 0 {
			it.walks = f.walks
		}
	}
	return it
}

// advance stores the next values in count slots of the frame, from slot on, and reports
// whether the loop goes on. The frame has at least two slots there.
func (it *iterator) advance(t *Thread, slot, count int, at *site) bool {
	var value Value
	switch it.walks {
	case walksPairs:
		it.control, value, it.position = it.table.Step(it.position)
	case walksArray:
		it.position++
		if it.control, value = Int(it.position), it.table.At(it.position); value.IsNil() {
			return false
		}
	default:
		mark := t.top
		t.Push(it.subject)
		t.Push(it.control)
		t.spread(t.call(it.fn, mark, at), mark)
		t.setCount(mark, count)
		copy(t.stack[t.base+slot:], t.Pop(mark))
		it.control = t.stack[t.base+slot]
		return !it.control.IsNil()
	}
	variables := t.stack[t.base+slot:]
	variables[0], variables[1] = it.control, value
	if count > 2 {
		clear(variables[2:count])
	}
	return !it.control.IsNil()
}
