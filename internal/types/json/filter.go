package json

import (
	"bytes"
	"errors"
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
	if isSimple(left) && isSimple(right) {
		return e.holds(x, e.simple(left, current), e.simple(right, current))
	}
	start, numbers := len(e.values), len(e.numbers)
	e.push(left, current)
	middle := len(e.values)
	e.push(right, current)
	holds := e.holdsForAny(x, e.values[start:middle], e.values[middle:])
	e.values, e.numbers = e.values[:start], e.numbers[:numbers]
	return holds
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

func isSimple(x *jsonpath.Expr) bool {
	return x.Op == jsonpath.OpLiteral || x.Op == jsonpath.OpQuery && x.Query.IsPlain()
}

// simple returns the value of a literal or a plain query, or none.
func (e *evaluator) simple(x *jsonpath.Expr, current Value) Value {
	if x.Op == jsonpath.OpLiteral {
		return Value{x.Literal, &e.w.origin}
	}
	return e.start(&x.Query, current)
}

// start returns the value that the plain start of a query leads to, or none.
func (e *evaluator) start(q *jsonpath.Query, current Value) Value {
	if e.work -= len(q.Steps); q.Relative {
		return current.At(q.Steps)
	}
	return e.root.At(q.Steps)
}

// query pushes a query's matches, but no more than wanted unless that is 0.
func (e *evaluator) query(q *jsonpath.Query, current Value, wanted int) {
	v := e.start(q, current)
	if !v.Exists() {
		return
	}
	tracking, enough := e.tracking, e.enough
	if e.tracking, e.enough = false, e.tooMany+1; wanted != 0 {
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
		e.values = append(e.values, e.simple(x, current))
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

// holds applies a comparison or a pattern to two values, either of which may be none.
func (e *evaluator) holds(x *jsonpath.Expr, a, b Value) bool {
	switch x.Op {
	case jsonpath.OpEqual:
		return e.equal(a, b)
	case jsonpath.OpNotEqual:
		return !e.equal(a, b)
	case jsonpath.OpMatch, jsonpath.OpSearch:
		return e.matches(x, a, b)
	case jsonpath.OpGreater, jsonpath.OpGreaterOrEqual:
		a, b = b, a
	default:
	}
	orEqual := x.Op == jsonpath.OpLessOrEqual || x.Op == jsonpath.OpGreaterOrEqual
	var order int
	switch {
	case !a.Exists() || !b.Exists():
		return orEqual && e.equal(a, b)
	case jsonpack.IsNumber(a.packed[0]) && jsonpack.IsNumber(b.packed[0]):
		e.work -= (jsonpack.Size(a.packed) + jsonpack.Size(b.packed)) / bytesPerNumberStep
		order = jsonpack.CompareNumbers(a.packed, b.packed)
	case jsonpack.IsString(a.packed[0]) && jsonpack.IsString(b.packed[0]):
		order = bytes.Compare(e.unescape(a, 0), e.unescape(b, 1))
	default:
		return orEqual && e.equal(a, b)
	}
	return order < 0 || order == 0 && orEqual
}

func (e *evaluator) equal(a, b Value) bool {
	if !a.Exists() || !b.Exists() {
		return a.Exists() == b.Exists()
	}
	var c comparer
	equal := c.equal(a, b)
	e.work -= c.work
	return equal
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
