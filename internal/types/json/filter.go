package json

import (
	"bytes"
	"errors"
	"math"
	"unicode/utf8"

	"github.com/trellis-store/trellis/internal/jsonpack"
	"github.com/trellis-store/trellis/internal/jsonpath"
)

// test reports whether a filter holds for the value under test. After an error
// the answer does not matter.
func (e *evaluator) test(x *jsonpath.Expr, current Value) bool {
	if !e.spend(1) {
		return false
	}
	switch x.Op {
	case jsonpath.OpOr, jsonpath.OpAnd:
		decisive := x.Op == jsonpath.OpOr
		for _, arg := range x.Args {
			if e.test(arg, current) == decisive {
				return decisive
			}
		}
		return !decisive
	case jsonpath.OpNot:
		return !e.test(x.Args[0], current)
	case jsonpath.OpExists:
		return e.count(&x.Args[0].Query, current, 1) > 0
	default:
	}
	left, right := x.Args[0], x.Args[1]
	if left.Op == jsonpath.OpQuery && left.Query.IsPlain() && right.Op == jsonpath.OpLiteral {
		return e.holds(x, e.start(&left.Query, current), e.literal(right))
	}
	start, numbers := len(e.values), len(e.numbers)
	e.push(left, current)
	middle := len(e.values)
	e.push(right, current)
	holds := e.holdsForAny(x, e.values[start:middle], e.values[middle:])
	e.values, e.numbers = e.values[:start], e.numbers[:numbers]
	return holds
}

// A sieve applies one filter to one child after another. Most filters compare a member
// with a literal, in objects of one shape, and for those it finds the member's position once.
type sieve struct {
	e      *evaluator
	source *source
	test   *jsonpath.Expr // Nil lets all pass.
	name   []byte
	// number is the literal, if the test orders numbers.
	number          []byte
	shape, position int
}

func newSieve(e *evaluator, source *source, test *jsonpath.Expr) sieve {
	s := sieve{e: e, source: source, test: test, name: comparedMember(test), shape: -1}
	if s.name != nil && acceptedOrders(test.Op) != 0 && jsonpack.IsBinaryNumber(test.Args[1].Literal[0]) {
		s.number = test.Args[1].Literal
	}
	return s
}

func (s *sieve) passes(run []byte) bool {
	e := s.e
	if s.name == nil || run[0] != jsonpack.TagShapedObject {
		return s.test == nil || e.test(s.test, s.source.resolve(run))
	}
	if id := jsonpack.ShapeOf(run); int(id) != s.shape {
		s.shape, s.position = int(id), s.source.shapes.Shape(id).Position(s.name)
	}
	if !e.spend(2) {
		return false
	}
	var member Value
	if s.position >= 0 {
		packed := run[jsonpack.ChildOffset(run, s.position):]
		if s.number != nil && jsonpack.IsBinaryNumber(packed[0]) {
			return acceptedOrders(s.test.Op)&orderOf(jsonpack.CompareNumbers(packed, s.number)) != 0
		}
		member = s.source.resolve(packed)
	}
	return e.holds(s.test, member, e.literal(s.test.Args[1]))
}

// comparedMember returns the name if x has the form @.name == literal, with any
// comparison or pattern, and otherwise nil.
func comparedMember(x *jsonpath.Expr) []byte {
	if x == nil || len(x.Args) != 2 || x.Args[0].Op != jsonpath.OpQuery || x.Args[1].Op != jsonpath.OpLiteral {
		return nil
	}
	if q := &x.Args[0].Query; q.Relative && q.IsPlain() && len(q.Steps) == 1 {
		return q.Steps[0].Name
	}
	return nil
}

// holdsForAny follows RedisJSON where a side selects several values.
func (e *evaluator) holdsForAny(x *jsonpath.Expr, left, right []Value) bool {
	for _, a := range left {
		for _, b := range right {
			if !e.spend(1) {
				return false
			}
			if e.holds(x, a, b) {
				return true
			}
		}
	}
	return false
}

func (e *evaluator) literal(x *jsonpath.Expr) Value { return Value{x.Literal, &e.w.origin} }

// start returns the value that the plain start of a query leads to, or none.
func (e *evaluator) start(q *jsonpath.Query, v Value) Value {
	if e.work -= len(q.Steps); !q.Relative {
		v = e.root
	}
	return v.At(q.Steps)
}

// query pushes a query's matches, but no more than wanted unless that is 0.
func (e *evaluator) query(q *jsonpath.Query, current Value, wanted int) {
	v := e.start(q, current)
	if !v.Exists() {
		return
	}
	tracking, enough := e.tracking, e.enough
	if e.tracking, e.enough = false, math.MaxInt; wanted != 0 {
		e.enough = len(e.values) + wanted
	}
	e.apply(v, q.Segments)
	e.tracking, e.enough = tracking, enough
}

func (e *evaluator) count(q *jsonpath.Query, current Value, wanted int) int {
	start := len(e.values)
	e.query(q, current, wanted)
	count := len(e.values) - start
	e.values = e.values[:start]
	return count
}

// push pushes the values of an operand. If it has none, it pushes the zero Value.
func (e *evaluator) push(x *jsonpath.Expr, current Value) {
	start := len(e.values)
	switch x.Op {
	case jsonpath.OpLiteral:
		e.values = append(e.values, e.literal(x))
	case jsonpath.OpCount:
		count := e.count(&x.Args[0].Query, current, 0)
		e.values = append(e.values, e.integer(count))
	case jsonpath.OpValue:
		if e.query(&x.Args[0].Query, current, 2); len(e.values) > start+1 {
			e.values = e.values[:start]
		}
	case jsonpath.OpLength:
		e.push(x.Args[0], current)
		for i := start; i < len(e.values) && e.spend(1); i++ {
			e.values[i] = e.length(e.values[i])
		}
	default:
		e.query(&x.Query, current, 0)
	}
	if len(e.values) == start {
		e.values = append(e.values, Value{})
	}
}

func (e *evaluator) integer(n int) Value {
	start := len(e.numbers)
	e.numbers = jsonpack.AppendInt(e.numbers, int64(n))
	return Value{e.numbers[start:], &e.w.origin}
}

// length is RFC 9535's function, which counts a string's characters.
func (e *evaluator) length(v Value) Value {
	switch {
	case !v.Exists():
	case v.Kind().IsContainer():
		return e.integer(v.Len())
	case v.Kind() == String:
		return e.integer(utf8.RuneCount(e.unescape(v, 0)))
	}
	return Value{}
}

func (e *evaluator) unescape(v Value, buffer int) []byte {
	e.work -= len(v.Text()) / bytesPerStep
	return jsonpack.Unescape(v.Text(), &e.text[buffer])
}

// How two values can stand to each other.
const less, same, greater, unordered = 1, 2, 4, 8

func orderOf(comparison int) uint8 { return less << (uint(1+comparison) & 3) }

var comparisons = [256]uint8{
	jsonpath.OpEqual: same, jsonpath.OpNotEqual: less | greater | unordered,
	jsonpath.OpLess: less, jsonpath.OpLessOrEqual: less | same,
	jsonpath.OpGreater: greater, jsonpath.OpGreaterOrEqual: greater | same,
}

// acceptedOrders returns the orders that satisfy an operator, or 0 if it is no comparison.
func acceptedOrders(op jsonpath.Op) uint8 { return comparisons[op] }

// holds applies a comparison or a pattern to two values, either of which may be none.
func (e *evaluator) holds(x *jsonpath.Expr, a, b Value) bool {
	accepted := acceptedOrders(x.Op)
	if accepted == 0 {
		return e.matches(x, a, b)
	}
	order := uint8(unordered)
	switch {
	case !a.Exists() || !b.Exists():
		if a.Exists() == b.Exists() {
			order = same
		}
	case jsonpack.IsNumber(a.packed[0]) && jsonpack.IsNumber(b.packed[0]):
		e.work -= (jsonpack.Size(a.packed) + jsonpack.Size(b.packed)) / bytesPerNumberStep
		order = orderOf(jsonpack.CompareNumbers(a.packed, b.packed))
	case x.Op != jsonpath.OpEqual && x.Op != jsonpath.OpNotEqual && jsonpack.IsString(a.packed[0]) && jsonpack.IsString(b.packed[0]):
		order = orderOf(bytes.Compare(e.unescape(a, 0), e.unescape(b, 1)))
	default:
		var c comparer
		if c.equal(a, b) {
			order = same
		}
		e.work -= c.work
	}
	return accepted&order != 0
}

func (e *evaluator) matches(x *jsonpath.Expr, subject, source Value) bool {
	if !subject.Exists() || !source.Exists() || subject.Kind() != String || source.Kind() != String {
		return false
	}
	pattern := x.Pattern
	if x.Args[1].Op != jsonpath.OpLiteral {
		pattern = e.compile(source, x.Op)
	}
	if pattern == nil {
		return false
	}
	// Matching takes at most one move for each instruction and byte.
	const movesPerStep = 8
	text := e.unescape(subject, 0)
	return e.spend(len(text)*pattern.Size/movesPerStep) && pattern.Match(text)
}

// dynamicPattern is the last pattern that was taken from a document.
type dynamicPattern struct {
	source   string
	op       jsonpath.Op
	compiled *jsonpath.Pattern
}

func (e *evaluator) compile(source Value, op jsonpath.Op) *jsonpath.Pattern {
	const stepsPerInstruction = 16
	p, text := &e.pattern, source.Text()
	if e.work -= len(text) / bytesPerStep; p.op == op && p.source == string(text) {
		return p.compiled
	}
	compiled, err := jsonpath.CompilePattern(source.packed, op)
	if errors.Is(err, jsonpath.ErrPatternSize) {
		e.work, e.err = -1, ErrPathWork
		return nil
	}
	if e.work -= len(text); compiled != nil {
		e.work -= compiled.Size * stepsPerInstruction
	}
	*p = dynamicPattern{string(text), op, compiled}
	return compiled
}
