package lua

import "github.com/yuin/gopher-lua/ast"

func constant(v Value) expr { return func(*Thread) Value { return v } }

func (c *compiler) expr(node ast.Expr) expr {
	if !c.descend(node) {
		return nil
	}
	defer c.ascend()
	switch node := node.(type) {
	case *ast.NilExpr:
		return constant(Value{})
	case *ast.TrueExpr:
		return constant(Bool(true))
	case *ast.FalseExpr:
		return constant(Bool(false))
	case *ast.NumberExpr:
		n, ok := ParseNumber(node.Value)
		if !ok {
			c.failf(node, "malformed number near '%s'", node.Value)
		}
		return constant(Number(n))
	case *ast.StringExpr:
		return constant(Value{ref: c.intern(node.Value)})
	case *ast.Comma3Expr:
		params := c.variadicParams(node)
		return func(t *Thread) Value { return Args(t.varargs(params)).At(0) }
	case *ast.IdentExpr:
		return c.name(node)
	case *ast.AttrGetExpr:
		return c.index(node)
	case *ast.FuncCallExpr:
		prepare, at := c.prepareCall(node)
		return func(t *Thread) Value {
			mark := t.top
			return t.first(t.call(prepare(t), mark, at), mark)
		}
	case *ast.FunctionExpr:
		return c.closure(node, false)
	case *ast.TableExpr:
		return c.table(node)
	}
	return c.operator(node)
}

func (c *compiler) variadicParams(node ast.Expr) int {
	if !c.fn.proto.variadic {
		c.failf(node, "cannot use '...' outside a vararg function")
	}
	return c.fn.proto.params
}

func (c *compiler) name(node *ast.IdentExpr) expr {
	v := c.visible[node.Value]
	if v == nil {
		name, at := &field{key: c.intern(node.Value)}, c.site(node)
		return func(t *Thread) Value { return name.get(t, t.state.Globals.Value(), at) }
	}
	storage := c.storage(v)
	if v.boxed() {
		return func(t *Thread) Value { return *unbox(storage(t)) }
	}
	return storage
}

// indexing takes apart an expression that indexes a table, or that names a global.
func (c *compiler) indexing(node ast.Expr) (object expr, key ast.Expr, at *site) {
	if index, ok := node.(*ast.AttrGetExpr); ok {
		return c.expr(index.Object), index.Key, c.site(node, index.Object)
	}
	global, _ := node.(*ast.IdentExpr)
	return func(t *Thread) Value { return t.state.Globals.Value() }, &ast.StringExpr{Value: global.Value}, c.site(node)
}

func (c *compiler) index(node *ast.AttrGetExpr) expr {
	object, keyNode, at := c.indexing(node)
	if text, ok := keyNode.(*ast.StringExpr); ok {
		name := &field{key: c.intern(text.Value)}
		return func(t *Thread) Value { return name.get(t, object(t), at) }
	}
	key := c.expr(keyNode)
	return func(t *Thread) Value {
		o, k := object(t), key(t)
		if table := o.AsTable(); table != nil && table.meta == nil {
			if i, ok := table.arrayIndex(k); ok {
				return table.array[i]
			}
		}
		return t.index(o, k, at)
	}
}

func (f *field) get(t *Thread, object Value, at *site) Value {
	if table := object.AsTable(); table != nil {
		if place := f.find(table); place != nil && !place.IsNil() {
			return *place
		}
		if table.meta == nil {
			return Value{}
		}
	}
	return t.index(object, Value{ref: f.key}, at)
}

// isOpen reports whether an expression gives all of its values when it ends a list.
func isOpen(node ast.Expr) bool {
	switch node := node.(type) {
	case *ast.FuncCallExpr:
		return !node.AdjustRet
	case *ast.Comma3Expr:
		return !node.AdjustRet
	}
	return false
}

// open compiles an expression for which isOpen holds.
func (c *compiler) open(node ast.Expr) list {
	if !c.descend(node) {
		return nil
	}
	defer c.ascend()
	if call, ok := node.(*ast.FuncCallExpr); ok {
		prepare, at := c.prepareCall(call)
		return func(t *Thread) {
			mark := t.top
			t.spread(t.call(prepare(t), mark, at), mark)
		}
	}
	params := c.variadicParams(node)
	return func(t *Thread) { t.pushAll(t.varargs(params)) }
}

func (c *compiler) list(nodes []ast.Expr) list {
	var last ast.Expr
	if n := len(nodes); n > 0 && isOpen(nodes[n-1]) {
		nodes, last = nodes[:n-1], nodes[n-1]
	}
	values := make([]expr, len(nodes))
	for i, node := range nodes {
		values[i] = c.expr(node)
	}
	var rest list
	if last != nil {
		rest = c.open(last)
	}
	return func(t *Thread) {
		for _, value := range values {
			t.Push(value(t))
		}
		if rest != nil {
			rest(t)
		}
	}
}

// prepareCall returns what pushes the arguments of a call and gives the function to call.
func (c *compiler) prepareCall(node *ast.FuncCallExpr) (prepare expr, at *site) {
	if node.Func != nil {
		callee, args := c.expr(node.Func), c.list(node.Args)
		return func(t *Thread) Value {
			fn := callee(t)
			args(t)
			return fn
		}, c.site(node, node.Func)
	}
	receiver, args := c.expr(node.Receiver), c.list(node.Args)
	method, receiverAt := &field{key: c.intern(node.Method)}, c.site(node, node.Receiver)
	at = c.site(node)
	at.operands[0] = origin{"method", node.Method}
	return func(t *Thread) Value {
		self := receiver(t)
		fn := method.get(t, self, receiverAt)
		t.Push(self)
		args(t)
		return fn
	}, at
}

// table compiles a constructor. Positional values wait on the stack and are stored last, so
// they win over an explicit key for the same position, as in Lua.
func (c *compiler) table(node *ast.TableExpr) expr {
	type item struct {
		key, value expr // The key is nil for a positional value.
	}
	var (
		items []item
		rest  list
		keyed int
	)
	for i, f := range node.Fields {
		switch {
		case f.Key != nil:
			items = append(items, item{c.expr(f.Key), c.expr(f.Value)})
			keyed++
		case i == len(node.Fields)-1 && isOpen(f.Value):
			rest = c.open(f.Value)
		default:
			items = append(items, item{value: c.expr(f.Value)})
		}
	}
	at := c.site(node)
	return func(t *Thread) Value {
		table, mark := t.NewTable(0, keyed), t.top
		for _, item := range items {
			if item.key == nil {
				t.Push(item.value(t))
			} else {
				t.rawSet(table, item.key(t), item.value(t), at)
			}
		}
		if rest != nil {
			rest(t)
		}
		table.setElements(t, t.Pop(mark))
		return table.Value()
	}
}

// setElements stores values under the keys 1 to n of a table under construction.
func (tb *Table) setElements(t *Thread, values []Value) {
	if len(tb.array) > 0 || tb.numberKeys {
		for i, value := range values {
			tb.SetAt(t, i+1, value)
		}
	} else if len(values) > 0 {
		tb.array = t.NewValues(len(values))
		copy(tb.array, values)
	}
}
