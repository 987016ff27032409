package jsonpath

import (
	"errors"
	"regexp"
	"regexp/syntax"
	"strconv"

	"github.com/trellis-store/trellis/internal/jsonpack"
)

// The filter grammar, from the loosest binding to the tightest. Arithmetic
// would go between comparison and operand.
//
//	expression  = conjunction ("||" conjunction)*
//	conjunction = comparison ("&&" comparison)*
//	comparison  = operand (operator operand)?
//	operand     = "!" operand | "(" expression ")" | query | literal | call

var comparisons = [...]struct {
	token string
	op    Op
}{
	{"==", OpEqual}, {"!=", OpNotEqual}, {"<=", OpLessOrEqual}, {">=", OpGreaterOrEqual},
	{"<", OpLess}, {">", OpGreater}, {"=~", OpSearch},
}

var functions = [...]struct {
	name  string
	op    Op
	arity int
	// onNodes is set if the argument must be a query.
	onNodes bool
}{
	{"length", OpLength, 1, false},
	{"count", OpCount, 1, true},
	{"value", OpValue, 1, true},
	{"match", OpMatch, 2, false},
	{"search", OpSearch, 2, false},
}

func (p *parser) expression() *Expr { return p.chain(OpOr, "||", p.conjunction) }

func (p *parser) conjunction() *Expr { return p.chain(OpAnd, "&&", p.comparison) }

func (p *parser) chain(op Op, token string, next func() *Expr) *Expr {
	first := next()
	if !p.accept(token) {
		return first
	}
	e := &Expr{Op: op, Args: []*Expr{p.logical(first)}}
	for more := true; more; more = p.accept(token) {
		e.Args = append(e.Args, p.logical(next()))
	}
	return e
}

// logical returns e as a test. A bare query asks whether it selects anything.
func (p *parser) logical(e *Expr) *Expr {
	if e.Op == OpQuery {
		return &Expr{Op: OpExists, Args: []*Expr{e}}
	}
	if !e.Op.isLogical() {
		p.fail("expected a comparison")
	}
	return e
}

func (p *parser) comparison() *Expr {
	left := p.operand()
	for _, c := range comparisons {
		if p.accept(c.token) {
			return p.operation(c.op, left, p.operand())
		}
	}
	return left
}

// operation returns op applied to args, which must give values.
func (p *parser) operation(op Op, args ...*Expr) *Expr {
	for _, arg := range args {
		if arg.Op.isLogical() {
			p.fail("a test cannot be used as a value")
		}
	}
	e := &Expr{Op: op, Args: args}
	if (op == OpMatch || op == OpSearch) && p.err == nil && args[1].Op == OpLiteral {
		// RFC 9535 makes an invalid pattern match nothing.
		var err error
		if e.Pattern, err = CompilePattern(args[1].Literal, op); e.Pattern != nil {
			p.patternSize += e.Pattern.Size
			p.terms += e.Pattern.Size / 8
		}
		if errors.Is(err, ErrPatternSize) || p.patternSize > maxPatternSize {
			p.fail(ErrPatternSize.Error())
		}
	}
	return e
}

func (p *parser) operand() *Expr {
	if p.nesting++; p.nesting > maxNesting {
		p.fail("nested more than " + strconv.Itoa(maxNesting) + " deep")
	}
	defer func() { p.nesting-- }()
	p.terms++
	e := &Expr{Op: OpLiteral}
	switch {
	case p.accept("!"):
		e.Op, e.Args = OpNot, []*Expr{p.logical(p.operand())}
	case p.accept("("):
		e = p.expression()
		p.expect(")")
	case p.peek() == '@' || p.peek() == '$':
		e.Op, e.Query.Relative = OpQuery, p.peek() == '@'
		p.at++
		p.segments(&e.Query)
	case p.peek() == '"' || p.peek() == '\'':
		e.Literal = jsonpack.AppendString(nil, p.quoted())
	case p.peek() == '-' || p.peek()-'0' < 10:
		var err error
		if e.Literal, p.at, err = jsonpack.ParseNumber(nil, p.text, p.at); err != nil {
			p.fail(err.Error())
		}
	case p.accept("true"):
		e.Literal = []byte{jsonpack.TagTrue}
	case p.accept("false"):
		e.Literal = []byte{jsonpack.TagFalse}
	case p.accept("null"):
		e.Literal = []byte{jsonpack.TagNull}
	default:
		e = p.call()
	}
	return e
}

func (p *parser) call() *Expr {
	for _, f := range functions {
		if !p.accept(f.name) {
			continue
		}
		p.expect("(")
		args := []*Expr{p.expression()}
		for len(args) < f.arity {
			p.expect(",")
			args = append(args, p.expression())
		}
		if f.onNodes && args[0].Op != OpQuery {
			p.fail(f.name + " takes a query")
		}
		p.expect(")")
		return p.operation(f.op, args...)
	}
	p.fail("expected a query, a literal or a function")
	return &Expr{Op: OpLiteral}
}

// maxPatternSize bounds the source and the instructions of a path's patterns.
const maxPatternSize = 1 << 16

// ErrPatternSize is returned for a regular expression that is too costly.
var ErrPatternSize = errors.New("regular expression too large")

var errNotString = errors.New("pattern is not a string")

// CompilePattern compiles a packed string as the pattern of OpMatch or OpSearch.
// The syntax is RE2's, which contains RFC 9485's.
func CompilePattern(packed []byte, op Op) (*Pattern, error) {
	if jsonpack.KindOf(packed) != jsonpack.String {
		return nil, errNotString
	}
	if jsonpack.Size(packed) > maxPatternSize {
		return nil, ErrPatternSize
	}
	source := string(jsonpack.Unescape(jsonpack.Text(packed), new([]byte)))
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return nil, err
	}
	size := adaptPattern(tree)
	if size > maxPatternSize {
		return nil, ErrPatternSize
	}
	if op == OpMatch {
		tree = &syntax.Regexp{Op: syntax.OpConcat, Sub: []*syntax.Regexp{{Op: syntax.OpBeginText}, tree, {Op: syntax.OpEndText}}}
	}
	compiled, err := regexp.Compile(tree.String())
	if err != nil {
		return nil, err
	}
	return &Pattern{compiled, size}, nil
}

// adaptPattern keeps the dot from matching a carriage return, as RFC 9485
// asks, and estimates the number of instructions.
func adaptPattern(tree *syntax.Regexp) (size int) {
	size = 1
	if tree.Op == syntax.OpAnyCharNotNL {
		tree.Op, tree.Rune = syntax.OpCharClass, []rune{0, '\n' - 1, '\n' + 1, '\r' - 1, '\r' + 1, '\U0010ffff'}
	}
	if tree.Op == syntax.OpLiteral {
		size = len(tree.Rune)
	}
	for _, sub := range tree.Sub {
		size += adaptPattern(sub)
	}
	if tree.Op == syntax.OpRepeat {
		size *= max(tree.Min, tree.Max, 1)
	}
	return size
}
