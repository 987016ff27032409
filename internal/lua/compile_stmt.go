package lua

import (
	"slices"

	"github.com/yuin/gopher-lua/ast"
)

// block compiles statements in a scope of their own.
func (c *compiler) block(nodes []ast.Stmt) stmt {
	defer c.closeScope(len(c.fn.locals))
	return c.sequence(nodes)
}

func (c *compiler) sequence(nodes []ast.Stmt) stmt {
	stmts := make([]stmt, len(nodes))
	for i, node := range nodes {
		stmts[i] = c.statement(node)
	}
	if len(stmts) == 1 {
		return stmts[0]
	}
	return func(t *Thread) flow {
		for _, s := range stmts {
			if f := s(t); f != flowNext {
				return f
			}
		}
		return flowNext
	}
}

func (c *compiler) statement(node ast.Stmt) stmt {
	if !c.descend(node) {
		return nil
	}
	defer c.ascend()
	switch node := node.(type) {
	case *ast.LocalAssignStmt:
		return c.local(node)
	case *ast.AssignStmt:
		if len(node.Lhs) == 1 && len(node.Rhs) == 1 {
			return c.assign(node.Lhs[0], c.expr(node.Rhs[0]))
		}
		return c.assignMany(node)
	case *ast.FuncDefStmt:
		return c.functionDefinition(node)
	case *ast.FuncCallStmt:
		call := c.expr(node.Expr)
		return func(t *Thread) flow {
			call(t)
			return flowNext
		}
	case *ast.DoBlockStmt:
		return c.block(node.Stmts)
	case *ast.IfStmt:
		return c.ifChain(node)
	case *ast.WhileStmt:
		return c.while(node)
	case *ast.RepeatStmt:
		return c.repeat(node)
	case *ast.NumberForStmt:
		return c.numericFor(node)
	case *ast.GenericForStmt:
		return c.genericFor(node)
	case *ast.ReturnStmt:
		return c.returning(node.Exprs)
	case *ast.BreakStmt:
		if c.fn.loops == 0 {
			c.failf(node, "no loop to break")
		}
		return func(*Thread) flow { return flowBreak }
	}
	c.failf(node, "Lua 5.1 has no goto or labels")
	return nil
}

func (c *compiler) local(node *ast.LocalAssignStmt) stmt {
	// The parser gives a last line only to "local function f", which can refer to itself.
	if node.LastLine() != 0 {
		return c.localFunction(node)
	}
	if len(node.Names) == 1 && len(node.Exprs) == 1 {
		value := c.expr(node.Exprs[0])
		return initialize(c.declare(node, node.Names[0]), value)
	}
	values, count := c.list(node.Exprs), len(node.Names)
	first, boxed := c.declareAll(node, node.Names)
	return func(t *Thread) flow {
		mark := t.top
		values(t)
		t.setCount(mark, count)
		copy(t.stack[t.base+first:], t.Pop(mark))
		boxed.apply(t)
		return flowNext
	}
}

func initialize(v *variable, value expr) stmt {
	if v.boxed() {
		return setSlot(v.slot, func(t *Thread) Value { return t.newBox(value(t)) })
	}
	return setSlot(v.slot, value)
}

func setSlot(slot int, value expr) stmt {
	return func(t *Thread) flow {
		result := value(t)
		t.stack[t.base+slot] = result
		return flowNext
	}
}

func (c *compiler) localFunction(node *ast.LocalAssignStmt) stmt {
	v := c.declare(node, node.Names[0])
	uses := v.uses
	closure := c.expr(node.Exprs[0])
	if v.uses > uses {
		v.assigned = true // A function that calls itself is made before there is a value to copy.
	}
	if !v.boxed() {
		return setSlot(v.slot, closure)
	}
	slot := v.slot
	return func(t *Thread) flow {
		shared := t.newBox(Value{})
		t.stack[t.base+slot] = shared
		*unbox(shared) = closure(t)
		return flowNext
	}
}

func (c *compiler) functionDefinition(node *ast.FuncDefStmt) stmt {
	name := node.Name
	if name.Func != nil {
		return c.assign(name.Func, c.closure(node.Func, false))
	}
	target := &ast.AttrGetExpr{Object: name.Receiver, Key: &ast.StringExpr{Value: name.Method}}
	target.SetLine(node.Line())
	return c.assign(target, c.closure(node.Func, true))
}

func (c *compiler) assign(target ast.Expr, value expr) stmt {
	if v := c.assignedVariable(target); v != nil {
		return c.assignVariable(v, value)
	}
	object, keyNode, at := c.indexing(target)
	if name, ok := keyNode.(*ast.StringExpr); ok {
		return assignField(object, &field{key: c.intern(name.Value)}, value, at)
	}
	key := c.expr(keyNode)
	return func(t *Thread) flow {
		o, k, v := object(t), key(t), value(t)
		t.setIndex(o, k, v, at)
		return flowNext
	}
}

// assignedVariable returns the local variable that target names, if it names one.
func (c *compiler) assignedVariable(target ast.Expr) *variable {
	name, ok := target.(*ast.IdentExpr)
	if !ok {
		return nil
	}
	v := c.visible[name.Value]
	if v != nil {
		v.assigned = true
	}
	return v
}

func (c *compiler) assignVariable(v *variable, value expr) stmt {
	storage := c.storage(v)
	if !v.boxed() {
		return setSlot(v.slot, value)
	}
	return func(t *Thread) flow {
		result := value(t)
		*unbox(storage(t)) = result
		return flowNext
	}
}

func assignField(object expr, name *field, value expr, at *site) stmt {
	return func(t *Thread) flow {
		o, v := object(t), value(t)
		if table := o.AsTable(); table != nil && table.meta == nil && !table.frozen {
			if place := name.find(table); place != nil {
				*place = v
			} else if !v.IsNil() {
				table.insert(t, Value{ref: name.key}, v)
			}
			return flowNext
		}
		t.setIndex(o, Value{ref: name.key}, v, at)
		return flowNext
	}
}

// assignMany evaluates the tables and keys of the targets, then the values, and then stores
// from right to left. Each store pops what it needs.
func (c *compiler) assignMany(node *ast.AssignStmt) stmt {
	var places []expr
	stores := make([]stmt, len(node.Lhs))
	for i, target := range node.Lhs {
		if v := c.assignedVariable(target); v != nil {
			stores[i] = c.assignVariable(v, func(t *Thread) Value { return t.Pop(t.top - 1)[0] })
			continue
		}
		object, key, at := c.indexing(target)
		places = append(places, object, c.expr(key))
		offset := len(places) - 2
		stores[i] = func(t *Thread) flow {
			value := t.Pop(t.top - 1)[0]
			place := t.stack[t.top-i-len(places)+offset:]
			t.setIndex(place[0], place[1], value, at)
			return flowNext
		}
	}
	slices.Reverse(stores)
	values := c.list(node.Rhs)
	return func(t *Thread) flow {
		mark := t.top
		for _, place := range places {
			t.Push(place(t))
		}
		values(t)
		t.setCount(mark, len(places)+len(stores))
		for _, store := range stores {
			store(t)
		}
		t.top = mark
		return flowNext
	}
}

func (c *compiler) ifChain(node *ast.IfStmt) stmt {
	test, then := c.condition(node.Condition), c.block(node.Then)
	if len(node.Else) == 0 {
		return func(t *Thread) flow {
			if test(t) {
				return then(t)
			}
			return flowNext
		}
	}
	otherwise := c.block(node.Else)
	return func(t *Thread) flow {
		if test(t) {
			return then(t)
		}
		return otherwise(t)
	}
}

// loopBody compiles the statements of a loop in the current scope.
func (c *compiler) loopBody(nodes []ast.Stmt) (body stmt, fuel int) {
	start := c.nodes
	c.fn.loops++
	body = c.sequence(nodes)
	c.fn.loops--
	return body, c.fuelSince(start)
}

// afterLoop returns how a loop ends when its body ended with f.
func afterLoop(f flow) flow {
	if f == flowBreak {
		return flowNext
	}
	return f
}

func (c *compiler) while(node *ast.WhileStmt) stmt {
	test, at := c.condition(node.Condition), c.site(node)
	defer c.closeScope(len(c.fn.locals))
	body, fuel := c.loopBody(node.Stmts)
	return func(t *Thread) flow {
		for test(t) {
			if f := body(t); f != flowNext {
				return afterLoop(f)
			}
			t.turn(fuel, at)
		}
		return flowNext
	}
}

func (c *compiler) repeat(node *ast.RepeatStmt) stmt {
	defer c.closeScope(len(c.fn.locals))
	body, fuel := c.loopBody(node.Stmts)
	done, at := c.condition(node.Condition), c.site(node)
	return func(t *Thread) flow {
		for {
			if f := body(t); f != flowNext || done(t) {
				return afterLoop(f)
			}
			t.turn(fuel, at)
		}
	}
}

// turn burns the fuel of one turn of the loop at a site.
func (t *Thread) turn(fuel int, at *site) {
	if t.state.fuel -= fuel; t.state.fuel < 0 {
		t.pollAt(at)
	}
}

func (t *Thread) pollAt(at *site) {
	t.frames = append(t.frames, at)
	t.poll()
	t.frames = t.frames[:len(t.frames)-1]
}

func (c *compiler) numericFor(node *ast.NumberForStmt) stmt {
	at := c.site(node)
	from, to, by := c.expr(node.Init), c.expr(node.Limit), constant(Int(1))
	if node.Step != nil {
		by = c.expr(node.Step)
	}
	defer c.closeScope(len(c.fn.locals))
	slot, boxed := c.declareAll(node, []string{node.Name})
	body, fuel := c.loopBody(node.Stmts)
	body = boxed.before(body)
	return func(t *Thread) flow {
		n, limit, step := t.forNumber(from(t), "initial value", at), t.forNumber(to(t), "limit", at), t.forNumber(by(t), "step", at)
		for ; step > 0 && n <= limit || step <= 0 && n >= limit; n += step {
			t.stack[t.base+slot] = Number(n)
			if f := body(t); f != flowNext {
				return afterLoop(f)
			}
			t.turn(fuel, at)
		}
		return flowNext
	}
}

func (t *Thread) forNumber(v Value, role string, at *site) float64 {
	n, ok := v.ToNumber()
	if !ok {
		t.fail(at, "'for' "+role+" must be a number")
	}
	return n
}

func (c *compiler) genericFor(node *ast.GenericForStmt) stmt {
	values, at, count := c.list(node.Exprs), c.site(node), len(node.Names)
	defer c.closeScope(len(c.fn.locals))
	slot, boxed := c.declareAll(node, node.Names)
	if count == 1 {
		c.declare(node, "(for value)")
	}
	body, fuel := c.loopBody(node.Stmts)
	body = boxed.before(body)
	return func(t *Thread) flow {
		mark := t.top
		values(t)
		t.setCount(mark, 3)
		start := t.Pop(mark)
		for it := newIterator(start[0], start[1], start[2]); it.advance(t, slot, count, at); {
			if f := body(t); f != flowNext {
				return afterLoop(f)
			}
			t.turn(fuel, at)
		}
		return flowNext
	}
}

func (c *compiler) returning(nodes []ast.Expr) stmt {
	if len(nodes) == 1 {
		if call, ok := nodes[0].(*ast.FuncCallExpr); ok && !call.AdjustRet {
			return c.tailCall(call)
		}
		if !isOpen(nodes[0]) {
			value := c.expr(nodes[0])
			return func(t *Thread) flow {
				t.result = value(t)
				return flowReturn
			}
		}
	}
	values := c.list(nodes)
	return func(t *Thread) flow {
		mark := t.top
		values(t)
		t.result = t.Results(mark)
		return flowReturn
	}
}

// tailCall replaces the running function with the callee. A builtin is called in the
// ordinary way, so that its errors can name the line.
func (c *compiler) tailCall(node *ast.FuncCallExpr) stmt {
	prepare, at := c.prepareCall(node)
	return func(t *Thread) flow {
		mark := t.top
		callee := prepare(t)
		if callee.IsClosure() {
			t.result, t.tailArgs = callee, mark
			return flowTailCall
		}
		t.result = t.call(callee, mark, at)
		return flowReturn
	}
}
