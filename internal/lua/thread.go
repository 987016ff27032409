package lua

const (
	// A call adds its function's weight to the depth of its thread: the number of closures
	// that can nest while its body runs, and at least minWeight. So ordinary functions
	// recurse 20,000 deep, as in C Lua.
	minWeight = 20
	maxDepth  = 20_000 * minWeight
	// stackBytesPerDepth is about what one unit of depth takes on the Go stack.
	stackBytesPerDepth = 64

	// MaxResults is the most values that a builtin returns at once.
	MaxResults = 8000
)

// Thread is a stack of calls. The running Lua function's locals start at stack[base], and
// stack[top:] is free. The stack moves when it grows, so an index into it is evaluated only
// after whatever might call.
type Thread struct {
	state     *State
	stack     []Value
	base, top int
	upvalues  []Value // Those of the running Lua function.
	frames    []*site // Where each active call was made.

	depth, chargedDepth int

	// result is what a return statement hands to its function. For a tail call it is the
	// callee, whose arguments start at tailArgs.
	result   Value
	tailArgs int

	coroutine
}

// State returns the state to which the thread belongs.
func (t *Thread) State() *State { return t.state }

// Top returns the height of the stack, as a mark for [Thread.Results] and [Thread.Pop].
func (t *Thread) Top() int { return t.top }

// Push adds v to the stack.
func (t *Thread) Push(v Value) {
	if t.top == len(t.stack) {
		t.growStack(t.top + 1)
	}
	t.stack[t.top] = v
	t.top++
}

// Pop removes the values above mark and returns them. They are valid until the next push.
func (t *Thread) Pop(mark int) []Value {
	values := t.stack[mark:t.top]
	t.top = mark
	return values
}

// Results returns what makes a builtin return the values above mark.
func (t *Thread) Results(mark int) Value { return Value{float64(mark), listTag{}} }

// Return returns what makes a builtin return values.
func (t *Thread) Return(values ...Value) Value {
	mark := t.top
	t.pushAll(values)
	return t.Results(mark)
}

func (t *Thread) pushAll(values []Value) {
	if t.top+len(values) > len(t.stack) {
		t.growStack(t.top + len(values))
	}
	t.top += copy(t.stack[t.top:], values)
}

func (t *Thread) growStack(size int) {
	size = max(size, 2*len(t.stack))
	t.Charge(size * valueBytes)
	stack := make([]Value, size)
	copy(stack, t.stack)
	t.stack = stack
}

// setCount pads with nils or cuts what lies above mark, so that count values remain.
func (t *Thread) setCount(mark, count int) {
	for t.top < mark+count {
		t.Push(Value{})
	}
	t.top = mark + count
}

// first reduces the result of a call to one value and drops the stack to mark.
func (t *Thread) first(result Value, mark int) Value {
	if _, isList := result.ref.(listTag); isList {
		if from := int(result.num); from < t.top {
			result = t.stack[from]
		} else {
			result = Value{}
		}
	}
	t.top = mark
	return result
}

// spread leaves every value of the result of a call on the stack, starting at mark.
func (t *Thread) spread(result Value, mark int) {
	if _, isList := result.ref.(listTag); isList {
		t.top = mark + copy(t.stack[mark:], t.stack[int(result.num):t.top])
		return
	}
	t.top = mark
	t.Push(result)
}

// Call calls fn and returns its first result.
func (t *Thread) Call(fn Value, args ...Value) Value { return t.callAt(nil, fn, args...) }

func (t *Thread) callAt(at *site, fn Value, args ...Value) Value {
	mark := t.top
	t.pushAll(args)
	return t.first(t.call(fn, mark, at), mark)
}

// CallPushed calls fn with the values above mark, and returns its first result.
func (t *Thread) CallPushed(fn Value, mark int) Value { return t.first(t.call(fn, mark, nil), mark) }

// TryCall calls fn and pushes all of its results, or returns the error that it raised.
func (t *Thread) TryCall(fn Value, args ...Value) *Error {
	err := t.protect(func(t *Thread) {
		mark := t.top
		t.pushAll(args)
		t.spread(t.call(fn, mark, nil), mark)
	})
	if err != nil && err.Fatal != nil {
		panic(err)
	}
	return err
}

// protect runs body and, if it raises an error, unwinds the thread and returns that.
func (t *Thread) protect(body func(*Thread)) (err *Error) {
	base, top, upvalues, frames, depth := t.base, t.top, t.upvalues, len(t.frames), t.depth
	defer func() {
		if thrown := recover(); thrown != nil {
			var ok bool
			if err, ok = thrown.(*Error); !ok {
				panic(thrown)
			}
			t.base, t.top, t.upvalues, t.frames, t.depth = base, top, upvalues, t.frames[:frames], depth
		}
	}()
	body(t)
	return nil
}

// call calls callee with the arguments stack[args:top]. The caller passes the result to
// first or spread, which also restore the top.
func (t *Thread) call(callee Value, args int, at *site) Value {
	fn, ok := callee.ref.(*Function)
	if !ok {
		fn = t.callHandler(callee, args, at)
	}
	t.frames = append(t.frames, at)
	depth := t.depth
	var result Value
	if fn.builtin != nil {
		t.descend(depth + minWeight)
		result = fn.builtin(t, t.stack[args:t.top:t.top])
	} else {
		base, upvalues := t.base, t.upvalues
		result = t.execute(fn, args, depth)
		t.base, t.upvalues = base, upvalues
	}
	t.depth = depth
	t.frames = t.frames[:len(t.frames)-1]
	return result
}

// callHandler returns the __call metamethod of callee, and makes callee its first argument.
func (t *Thread) callHandler(callee Value, args int, at *site) *Function {
	handler, ok := t.Metamethod(callee, "__call").ref.(*Function)
	if !ok {
		t.failType(at, 0, "call", callee)
	}
	t.Push(Value{})
	copy(t.stack[args+1:t.top], t.stack[args:])
	t.stack[args] = callee
	return handler
}

func (t *Thread) descend(depth int) {
	if t.depth = depth; depth > t.chargedDepth {
		t.deepen()
	}
}

func (t *Thread) deepen() {
	if t.depth > maxDepth {
		t.Failf("stack overflow")
	}
	charged := min(2*t.depth, maxDepth)
	t.Charge((charged - t.chargedDepth) * stackBytesPerDepth)
	t.chargedDepth = charged
}

// execute runs a closure, and then each closure that it calls in tail position.
func (t *Thread) execute(fn *Function, args, depth int) Value {
	for {
		p := fn.proto
		t.descend(depth + p.weight)
		t.Burn(p.fuel)
		t.enter(p, args)
		t.upvalues = fn.upvalues
		switch p.body(t) {
		case flowReturn:
			return t.result
		case flowTailCall:
			fn, _ = t.result.ref.(*Function)
			t.top = args + copy(t.stack[args:], t.stack[t.tailArgs:t.top])
		default:
			return t.Results(t.top)
		}
	}
}

// enter lays out a frame over the arguments stack[args:top].
//
// A function with "..." leaves its arguments where they are and copies the named ones to a
// frame above them. The slot after its parameters counts the others, which end at its base.
func (t *Thread) enter(p *proto, args int) {
	count, base := t.top-args, args
	if p.variadic {
		base = t.top
	}
	if base+p.slots > len(t.stack) {
		t.growStack(base + p.slots)
	}
	if p.variadic {
		copy(t.stack[base:base+p.params], t.stack[args:base])
		t.stack[base+p.params] = Int(max(0, count-p.params))
	}
	for i := count; i < p.params; i++ {
		t.stack[base+i] = Value{}
	}
	t.base, t.top = base, base+p.slots
}

// varargs returns the values of "..." in a function with so many parameters.
func (t *Thread) varargs(params int) []Value {
	return t.stack[t.base-int(t.stack[t.base+params].num) : t.base]
}
