// Package jsonpath compiles the paths that address parts of a JSON document.
//
// One grammar covers RFC 9535, RedisJSON's additions to it (the =~ operator,
// comparisons between queries that select several values, more characters in
// dotted names) and legacy paths, which are the same without the leading $.
//
// A path is plain if it consists of single names and indexes. ParsePlain reads
// the usual plain paths without allocating, so they need no cache however much
// they vary. All others go through Compile, behind a Cache.
//
// Names are in the canonical escaped form of package jsonpack, and literals are
// packed values. Compiled paths are immutable. Package json evaluates them.
package jsonpath

import (
	"fmt"
	"regexp"
)

// IsLegacy reports whether text is a legacy path, whose commands reply with one
// value where a JSONPath gives an array of matches.
func IsLegacy(text []byte) bool {
	return len(text) == 0 || text[0] != '$' || len(text) > 1 && text[1] != '.' && text[1] != '[' && !isBlank(text[1])
}

// Step selects one child: the member Name, or if Name is nil the element Index,
// which counts from the end when it is negative.
type Step struct {
	Name  []byte
	Index int
}

// Path is a compiled path.
type Path struct {
	Query
	// Terms counts the operands in the path's filters: a measure of how much
	// work the path may fairly ask for on each value.
	Terms int

	text string
}

// Query is a sequence of segments, applied to the root or, inside a filter, to
// the value under test.
type Query struct {
	// Steps is the plain start of the query, and Segments all that follows.
	Steps    []Step
	Segments []Segment
	Relative bool
}

// IsPlain reports whether the query consists of single names and indexes.
func (q *Query) IsPlain() bool { return len(q.Segments) == 0 }

// Segment applies each of its selectors to a value and, if Descend is set, to
// everything inside it.
type Segment struct {
	Selectors []Selector
	Descend   bool
}

// SelectorKind tells which fields of a Selector apply.
type SelectorKind uint8

// The kinds of selector.
const (
	SelectStep SelectorKind = iota
	SelectAll
	SelectSlice
	SelectFilter
)

// Selector chooses among the children of a value.
type Selector struct {
	Kind   SelectorKind
	Step   Step
	Slice  Slice
	Filter *Expr
}

// Slice is start:end:stride. An omitted bound lies beyond every array's end.
type Slice struct{ Start, End, Stride int }

// Bounds returns the first index that the slice selects in an array of this
// length, and how many it selects, Stride apart.
func (s Slice) Bounds(length int) (first, count int) {
	clamp := func(i, lowest, highest int) int {
		if i < 0 {
			i += length
		}
		return min(max(i, lowest), highest)
	}
	switch {
	case s.Stride > 0:
		first = clamp(s.Start, 0, length)
		count = (clamp(s.End, 0, length) - first + s.Stride - 1) / s.Stride
	case s.Stride < 0:
		first = clamp(s.Start, -1, length-1)
		count = (first - clamp(s.End, -1, length-1) - s.Stride - 1) / -s.Stride
	}
	return first, max(count, 0)
}

// Op is the operation of a filter expression.
type Op uint8

// Operations that give true or false.
const (
	OpOr Op = iota
	OpAnd
	OpNot
	OpExists
	OpEqual
	OpNotEqual
	OpLess
	OpLessOrEqual
	OpGreater
	OpGreaterOrEqual
	OpMatch  // The pattern, Args[1], must match all of Args[0].
	OpSearch // The pattern must match some part.
)

// Operations that give values.
const (
	OpLiteral Op = OpSearch + 1 + iota
	OpQuery
	OpLength
	OpCount
	OpValue
)

func (op Op) isLogical() bool { return op < OpLiteral }

// Expr is a node of a filter.
type Expr struct {
	Op      Op
	Args    []*Expr
	Query   Query  // For OpQuery.
	Literal []byte // For OpLiteral.
	// Pattern is set for OpMatch and OpSearch if Args[1] is a valid literal.
	Pattern *Pattern
}

// Pattern is a compiled regular expression.
type Pattern struct {
	*regexp.Regexp
	// Size is the number of instructions, which bounds the work per byte.
	Size int
}

// SyntaxError says where and why a path was refused.
type SyntaxError struct {
	Offset int
	Reason string
}

func (e *SyntaxError) Error() string {
	return fmt.Sprintf("invalid path: %s at offset %d", e.Reason, e.Offset)
}
