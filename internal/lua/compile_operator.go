package lua

import "github.com/yuin/gopher-lua/ast"

func (c *compiler) operator(node ast.Expr) expr {
	switch node := node.(type) {
	case *ast.ArithmeticOpExpr:
		return compileArithmetic(node.Operator, c.expr(node.Lhs), c.expr(node.Rhs), c.site(node, node.Lhs, node.Rhs))
	case *ast.StringConcatOpExpr:
		return c.concat(node)
	case *ast.LogicalOpExpr:
		left, right, stopAt := c.expr(node.Lhs), c.expr(node.Rhs), node.Operator == "or"
		return func(t *Thread) Value {
			if v := left(t); v.Truthy() == stopAt {
				return v
			}
			return right(t)
		}
	case *ast.UnaryMinusOpExpr:
		return compileNegation(c.expr(node.Expr), c.site(node, node.Expr))
	case *ast.UnaryLenOpExpr:
		return compileLength(c.expr(node.Expr), c.site(node, node.Expr))
	}
	test := c.condition(node) // What remains is "not" or a comparison.
	return func(t *Thread) Value { return Bool(test(t)) }
}

// compileArithmetic spells out the operators that counters use, since a call through
// arithmetic.apply would cost more than the operation.
func compileArithmetic(operator string, left, right expr, at *site) expr {
	var op arithmetic
	switch operator {
	case "+":
		op = arithmetic{"__add", func(a, b float64) float64 { return a + b }}
		return func(t *Thread) Value {
			a, b := left(t), right(t)
			if x, y, ok := numbers(a, b); ok {
				return Number(x + y)
			}
			return t.arithmetic(op, a, b, at)
		}
	case "-":
		op = arithmetic{"__sub", func(a, b float64) float64 { return a - b }}
		return func(t *Thread) Value {
			a, b := left(t), right(t)
			if x, y, ok := numbers(a, b); ok {
				return Number(x - y)
			}
			return t.arithmetic(op, a, b, at)
		}
	case "*":
		op = arithmetic{"__mul", func(a, b float64) float64 { return a * b }}
	case "/":
		op = arithmetic{"__div", func(a, b float64) float64 { return a / b }}
	case "%":
		op = arithmetic{"__mod", modulo}
	default:
		op = arithmetic{"__pow", Pow}
	}
	return func(t *Thread) Value {
		a, b := left(t), right(t)
		if x, y, ok := numbers(a, b); ok {
			return Number(op.apply(x, y))
		}
		return t.arithmetic(op, a, b, at)
	}
}

func compileNegation(operand expr, at *site) expr {
	op := arithmetic{"__unm", func(a, _ float64) float64 { return -a }}
	return func(t *Thread) Value {
		v := operand(t)
		return t.arithmetic(op, v, v, at)
	}
}

func compileLength(operand expr, at *site) expr {
	return func(t *Thread) Value {
		v := operand(t)
		if table := v.AsTable(); table != nil {
			return Int(table.Len())
		}
		text, ok := v.AsString()
		if !ok {
			t.failType(at, 0, "get length of", v)
		}
		return Int(len(text))
	}
}

// concat compiles a whole chain a .. b .. c, which builds one string.
func (c *compiler) concat(node *ast.StringConcatOpExpr) expr {
	var (
		parts []expr
		sites []*site
		last  ast.Expr
	)
	for more := true; more; node, more = last.(*ast.StringConcatOpExpr) {
		parts, sites = append(parts, c.expr(node.Lhs)), append(sites, c.site(node, node.Lhs, node.Rhs))
		last = node.Rhs
	}
	parts = append(parts, c.expr(last))
	return func(t *Thread) Value {
		mark := t.top
		for _, part := range parts {
			t.Push(part(t))
		}
		return t.concat(mark, sites)
	}
}

// condition compiles an expression of which only the truth matters.
func (c *compiler) condition(node ast.Expr) condition {
	if !c.descend(node) {
		return nil
	}
	defer c.ascend()
	switch node := node.(type) {
	case *ast.RelationalOpExpr:
		return compileComparison(node.Operator, c.expr(node.Lhs), c.expr(node.Rhs), c.site(node))
	case *ast.UnaryNotOpExpr:
		test := c.condition(node.Expr)
		return func(t *Thread) bool { return !test(t) }
	case *ast.LogicalOpExpr:
		left, right := c.condition(node.Lhs), c.condition(node.Rhs)
		if node.Operator == "or" {
			return func(t *Thread) bool { return left(t) || right(t) }
		}
		return func(t *Thread) bool { return left(t) && right(t) }
	}
	value := c.expr(node)
	return func(t *Thread) bool { return value(t).Truthy() }
}

func compileComparison(operator string, left, right expr, at *site) condition {
	if operator == "==" || operator == "~=" {
		want := operator == "=="
		return func(t *Thread) bool { return t.equal(left(t), right(t), at) == want }
	}
	swapped, orEqual := operator[0] == '>', len(operator) == 2
	return func(t *Thread) bool {
		a, b := left(t), right(t)
		if swapped {
			a, b = b, a
		}
		if x, y, ok := numbers(a, b); ok {
			return x < y || orEqual && x == y
		}
		return t.less(a, b, orEqual, at)
	}
}
