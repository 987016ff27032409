package lua

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/yuin/gopher-lua/ast"
	"github.com/yuin/gopher-lua/parse"
)

const (
	// MaxSourceBytes is the size of the largest chunk.
	MaxSourceBytes = 8 << 20
	// CompileBytesPerSourceByte is about the most memory that compiling takes.
	CompileBytesPerSourceByte = 100

	maxNesting  = 5000
	maxUpvalues = 60
	maxLocals   = 250 // C Lua's 200, and room for the slots that it hides.
	// nodesPerFuel makes a long function or loop body burn more fuel than a short one.
	nodesPerFuel = 16
)

// The compiled forms. A list pushes any number of values.
type (
	expr      func(*Thread) Value
	condition func(*Thread) bool
	list      func(*Thread)
	stmt      func(*Thread) flow
)

// flow is how a statement ended.
type flow uint8

const (
	flowNext flow = iota
	flowBreak
	flowReturn
	flowTailCall
)

// proto is a compiled function.
type proto struct {
	body     stmt
	params   int
	variadic bool
	slots    int // The size of its frame.
	weight   int
	fuel     int
}

// Chunk is compiled source.
type Chunk struct{ main Function }

// Function returns the function that runs the chunk.
func (c *Chunk) Function() Value { return Value{ref: &c.main} }

// Compile compiles source. Error messages refer to it by name.
func Compile(name, source string) (*Chunk, error) {
	if len(source) > MaxSourceBytes {
		return nil, fmt.Errorf("%s: source is longer than %d bytes", name, MaxSourceBytes)
	}
	block, err := parse.Parse(strings.NewReader(source), name)
	if err != nil {
		return nil, describeParseError(name, source, err)
	}
	main := &ast.FunctionExpr{ParList: &ast.ParList{HasVargs: true}, Stmts: block}
	c := &compiler{chunk: name, strings: map[string]*str{}, visible: map[string]*variable{}}
	p := c.pass(main)
	// How a variable is stored depends on uses that follow its declaration. The first pass
	// learns them.
	if c.err == nil && slices.ContainsFunc(c.variables, (*variable).changesCode) {
		p = c.pass(main)
	}
	if c.err != nil {
		return nil, c.err
	}
	return &Chunk{main: Function{proto: p}}, nil
}

func describeParseError(name, source string, err error) error {
	var syntax *parse.Error
	if !errors.As(err, &syntax) {
		return fmt.Errorf("%s: %w", name, err)
	}
	line, token := syntax.Pos.Line, syntax.Token
	if line == parse.EOF {
		line, token = strings.Count(source, "\n")+1, "<eof>"
	}
	return fmt.Errorf("%s:%d: %s near '%.80s'", name, line, syntax.Message, token)
}

type compiler struct {
	chunk   string
	strings map[string]*str
	err     error // The first error.

	variables []*variable          // In order of declaration.
	declared  int                  // How many of them this pass has reached.
	visible   map[string]*variable // What each name refers to; nil for a global.
	fn        *scope
	nesting   int
	nodes     int
}

// scope is a function being compiled.
type scope struct {
	parent   *scope
	proto    *proto
	locals   []*variable // Those in scope; the index is the slot.
	upvalues []*variable
	loops    int // How many enclose the current statement.
	nesting  int // The compiler's nesting at the function's start.
}

// variable is a local variable. A closure copies the value of one that never changes, and
// shares the others through a box.
type variable struct {
	name     string
	slot     int
	owner    *scope
	shadows  *variable
	uses     int
	captured bool
	assigned bool
	implicit bool // The table "arg" of a variadic function, built only if used.
}

func (v *variable) boxed() bool { return v.captured && v.assigned }

func (v *variable) changesCode() bool { return v.boxed() || v.implicit && v.uses > 0 }

func (c *compiler) pass(main *ast.FunctionExpr) *proto {
	c.declared = 0
	return c.function(main, false).proto
}

func (c *compiler) failf(node ast.PositionHolder, format string, args ...any) {
	if c.err == nil {
		c.err = errors.New(c.site(node).prefix() + fmt.Sprintf(format, args...))
	}
}

// descend enters a node of the tree and reports whether compiling may go on. If it does,
// the caller must ascend.
func (c *compiler) descend(node ast.PositionHolder) bool {
	if c.nesting == maxNesting {
		c.failf(node, "chunk has too many syntax levels")
	}
	if c.err != nil {
		return false
	}
	c.nodes++
	c.nesting++
	c.fn.proto.weight = max(c.fn.proto.weight, 2*(c.nesting-c.fn.nesting))
	return true
}

func (c *compiler) ascend() { c.nesting-- }

// fuelSince returns the fuel for running the code compiled since c.nodes was at start.
func (c *compiler) fuelSince(start int) int { return 1 + (c.nodes-start)/nodesPerFuel }

func (c *compiler) site(node ast.PositionHolder, operands ...ast.Expr) *site {
	at := &site{Position: Position{c.chunk, node.Line()}}
	for i, operand := range operands {
		at.operands[i] = c.origin(operand)
	}
	return at
}

func (c *compiler) origin(node ast.Expr) origin {
	switch node := node.(type) {
	case *ast.IdentExpr:
		switch v := c.visible[node.Value]; {
		case v == nil:
			return origin{"global", node.Value}
		case v.owner == c.fn:
			return origin{"local", node.Value}
		}
		return origin{"upvalue", node.Value}
	case *ast.AttrGetExpr:
		if key, ok := node.Key.(*ast.StringExpr); ok {
			return origin{"field", key.Value}
		}
		return origin{"field", "?"}
	}
	return origin{}
}

// intern makes equal constants of a chunk identical, which is the fastest to compare.
func (c *compiler) intern(text string) *str {
	s := c.strings[text]
	if s == nil {
		s = &str{text: text}
		c.strings[text] = s
	}
	return s
}

func (c *compiler) declare(node ast.PositionHolder, name string) *variable {
	if c.declared == len(c.variables) {
		c.variables = append(c.variables, &variable{name: name})
	}
	v, fn := c.variables[c.declared], c.fn
	c.declared++
	v.slot, v.owner, v.shadows, c.visible[name] = len(fn.locals), fn, c.visible[name], v
	fn.locals = append(fn.locals, v)
	fn.proto.slots = max(fn.proto.slots, len(fn.locals))
	if len(fn.locals) > maxLocals {
		c.failf(node, "function has more than %d local variables", maxLocals)
	}
	return v
}

// declareAll declares variables in consecutive slots. It returns the first slot, and those
// whose values must be moved into boxes once they are set.
func (c *compiler) declareAll(node ast.PositionHolder, names []string) (first int, boxed boxing) {
	first = len(c.fn.locals)
	for _, name := range names {
		if v := c.declare(node, name); v.boxed() {
			boxed = append(boxed, v.slot)
		}
	}
	return first, boxed
}

// boxing lists slots whose values move into new boxes.
type boxing []int

// before returns a statement that does the boxing and then runs body.
func (b boxing) before(body stmt) stmt {
	if len(b) == 0 {
		return body
	}
	return func(t *Thread) flow {
		b.apply(t)
		return body(t)
	}
}

func (b boxing) apply(t *Thread) {
	for _, slot := range b {
		t.stack[t.base+slot] = t.newBox(t.stack[t.base+slot])
	}
}

// closeScope ends the scope of all but the first so many locals of the current function.
func (c *compiler) closeScope(locals int) {
	for _, v := range slices.Backward(c.fn.locals[locals:]) {
		c.visible[v.name] = v.shadows
	}
	c.fn.locals = c.fn.locals[:locals]
}

// storage returns what reads the slot or upvalue of v: its box, if it has one.
func (c *compiler) storage(v *variable) expr {
	v.uses++
	if v.owner == c.fn {
		slot := v.slot
		return func(t *Thread) Value { return t.stack[t.base+slot] }
	}
	v.captured = true
	i := slices.Index(c.fn.upvalues, v)
	if i < 0 && len(c.fn.upvalues) <= maxUpvalues { // One more is enough to refuse the function.
		i = len(c.fn.upvalues)
		c.fn.upvalues = append(c.fn.upvalues, v)
	}
	return func(t *Thread) Value { return t.upvalues[i] }
}

func unbox(v Value) *Value {
	b, _ := v.ref.(*box)
	return &b.value
}

func (c *compiler) function(node *ast.FunctionExpr, isMethod bool) *scope {
	names := node.ParList.Names
	if isMethod {
		names = append([]string{"self"}, names...)
	}
	p := &proto{params: len(names), variadic: node.ParList.HasVargs, weight: minWeight}
	fn := &scope{parent: c.fn, proto: p, nesting: c.nesting}
	c.fn = fn
	start := c.nodes
	_, boxed := c.declareAll(node, names)
	var arg *variable
	if p.variadic {
		c.declare(node, "(vararg count)")
		if fn.parent != nil {
			arg = c.declare(node, "arg")
			arg.implicit = true
			if arg.boxed() {
				boxed = append(boxed, arg.slot)
			}
		}
	}
	p.body = boxed.before(c.block(node.Stmts))
	if arg != nil && arg.uses > 0 {
		p.body = withArgTable(p.params, arg.slot, p.body)
	}
	p.fuel = c.fuelSince(start)
	if len(fn.upvalues) > maxUpvalues {
		c.failf(node, "function has more than %d upvalues", maxUpvalues)
	}
	c.closeScope(0)
	c.fn, c.nodes = fn.parent, start
	return fn
}

// withArgTable gives body the table "arg", which Lua 5.1 keeps from Lua 5.0.
func withArgTable(params, slot int, body stmt) stmt {
	return func(t *Thread) flow {
		values := t.varargs(params)
		table := t.NewArray(values)
		table.SetField(t, "n", Int(len(values)))
		t.stack[t.base+slot] = table.Value()
		return body(t)
	}
}

func (c *compiler) closure(node *ast.FunctionExpr, isMethod bool) expr {
	fn := c.function(node, isMethod)
	p, sources := fn.proto, make([]expr, len(fn.upvalues))
	for i, v := range fn.upvalues {
		sources[i] = c.storage(v)
	}
	return func(t *Thread) Value {
		t.Charge(functionBytes)
		closure := t.state.arena.functions.one()
		closure.proto, closure.upvalues = p, t.NewValues(len(sources))
		for i, source := range sources {
			closure.upvalues[i] = source(t)
		}
		return Value{ref: closure}
	}
}
