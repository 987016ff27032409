package rules

import (
	"errors"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/trellis-store/trellis/internal/jsonpack"
	"github.com/trellis-store/trellis/internal/jsonpath"
	"github.com/trellis-store/trellis/internal/mem"
	"github.com/trellis-store/trellis/internal/schema/evolve"
	"github.com/trellis-store/trellis/internal/types/json"
)

const unbounded = math.MaxInt

// A check may apply this many subschemas, plus some for each byte of the document.
const (
	baseWork    = 200_000
	workPerByte = 16
)

var errTooMuchWork = errors.New("the schema needs too much work for this document")

type checker struct{ work int }

func newChecker(root json.Value) checker { return checker{baseWork + workPerByte*root.DocumentSize()} }

// Check validates a whole document.
func (r *Rules) Check(root json.Value) error {
	c := newChecker(root)
	if r.dynamic {
		return c.judge(r.root, root, nil)
	}
	return c.check(r.root, root, nil)
}

// check validates the value at a location.
func (c *checker) check(r *rule, v json.Value, at json.Location) error {
	if c.accepts(r, v) {
		return nil
	}
	return c.judge(r, v, at)
}

// judge asks the library, which cannot be stopped, if the work is within bounds.
func (c *checker) judge(r *rule, v json.Value, at json.Location) error {
	if !c.affords(r, v) {
		return errTooMuchWork
	}
	return violation(at, r.library.Validate(toGo(v)))
}

// affords charges for every subschema that could apply to v or within it.
func (c *checker) affords(r *rule, v json.Value) bool {
	if c.work--; c.work < 0 {
		return false
	}
	for _, rules := range [][]*rule{r.all, r.either, r.others} {
		if slices.ContainsFunc(rules, func(other *rule) bool { return !c.affords(other, v) }) {
			return false
		}
	}
	if len(r.properties.slots)+len(r.patterns)+len(r.prefix)+len(r.inner) == 0 && r.additional == nil && r.items == nil {
		return true
	}
	for step, child := range v.Children {
		affords := func(inner *rule) bool { return c.affords(inner, child) }
		if !r.eachFor(step, affords) || slices.ContainsFunc(r.inner, func(inner *rule) bool { return !affords(inner) }) {
			return false
		}
	}
	return true
}

// eachFor calls visit with each rule for a child until it returns false, and reports whether it never did.
func (r *rule) eachFor(step jsonpath.Step, visit func(*rule) bool) bool {
	if step.Name == nil {
		if step.Index < len(r.prefix) {
			return visit(r.prefix[step.Index])
		}
		return r.items == nil || visit(r.items)
	}
	if evolve.IsHidden(step.Name) {
		return true
	}
	property := r.properties.find(step.Name)
	described := property != nil && property.rule != nil
	if described && !visit(property.rule) {
		return false
	}
	if len(r.patterns) > 0 {
		name := unescaped(step.Name)
		for pattern, property := range r.patterns {
			if pattern.MatchString(name) {
				if described = true; !visit(property) {
					return false
				}
			}
		}
	}
	return described || r.additional == nil || visit(r.additional)
}

// accepts reports whether v is certainly valid.
func (c *checker) accepts(r *rule, v json.Value) bool {
	if c.work--; c.work < 0 {
		return false
	}
	if r.opaque {
		return c.judge(r, v, nil) == nil
	}
	if !r.acceptsItself(v) {
		// A long list of distinct elements is not worth the library's time on all around it.
		return r.entire && r.library.UniqueItems && c.judge(r, v, nil) == nil
	}
	for _, other := range r.all {
		if !c.accepts(other, v) {
			return false
		}
	}
	if len(r.either) > 0 && !slices.ContainsFunc(r.either, func(other *rule) bool { return c.accepts(other, v) }) {
		return false
	}
	return !v.Kind().IsContainer() || c.acceptsChildren(r, v)
}

func (c *checker) acceptsChildren(r *rule, v json.Value) bool {
	children, packed := v.Cursor()
	if !packed {
		for step, child := range v.Children {
			if !c.acceptsChild(r, step, child) {
				return false
			}
		}
		return r.hasRequired(v)
	}
	required := 0
	for i := 0; children.More(); i++ {
		name, child := children.Next()
		var known *property
		if name != nil {
			known = r.properties.find(name)
		}
		if known != nil && known.required {
			required++
		}
		if known != nil && known.rule != nil && len(r.patterns) == 0 {
			if !c.accepts(known.rule, child) {
				return false
			}
		} else if !c.acceptsChild(r, jsonpath.Step{Name: name, Index: i}, child) {
			return false
		}
	}
	return required == len(r.required) || v.Kind() == json.Array
}

func (c *checker) acceptsChild(r *rule, step jsonpath.Step, child json.Value) bool {
	return r.eachFor(step, func(inner *rule) bool { return c.accepts(inner, child) })
}

func (r *rule) hasRequired(v json.Value) bool {
	return v.Kind() != json.Object || !slices.ContainsFunc(r.required, func(name []byte) bool { return !v.Member(name).Exists() })
}

// acceptsItself is accepts for the keywords that have no subschemas, "required" aside.
func (r *rule) acceptsItself(v json.Value) bool {
	kind := v.Kind()
	if r.kinds>>kind&1 == 0 {
		return false
	}
	if r.values != nil && (kind.IsContainer() || !r.lists(v)) {
		return false
	}
	size := r.sizes[kind]
	sized := size.least > 0 || size.most < unbounded
	within := func(n int) bool { return n >= size.least && n <= size.most }
	switch kind {
	case json.Integer, json.Float:
		if r.multipleOf != 0 {
			if n, isInt := v.Int64(); !isInt || n%r.multipleOf != 0 {
				return false
			}
		}
		return r.withinBounds(v)
	case json.String:
		if !sized && r.library.Pattern == nil {
			return true
		}
		var scratch []byte
		text := jsonpack.Unescape(v.Text(), &scratch)
		return within(utf8.RuneCount(text)) && (r.library.Pattern == nil || r.library.Pattern.MatchString(mem.ViewString(text)))
	case json.Array:
		return (!sized || within(v.Len())) && (!r.library.UniqueItems || areDistinct(v))
	case json.Object:
		return !sized || within(visibleMembers(v))
	}
	return true
}

// areDistinct reports whether an array is a few scalars that all differ.
func areDistinct(array json.Value) bool {
	seen := make([]json.Value, 0, 16)
	elements, packed := array.Cursor()
	for elements.More() {
		_, element := elements.Next()
		if len(seen) == cap(seen) || element.Kind().IsContainer() ||
			slices.ContainsFunc(seen, func(other json.Value) bool { return json.Equal(element, other) }) {
			return false
		}
		seen = append(seen, element)
	}
	return packed
}

func (r *rule) lists(scalar json.Value) bool {
	if scalar.Kind() == json.String {
		var room [64]byte
		return r.values[string(append(append(room[:0], '"'), scalar.Text()...))]
	}
	return r.values[scalar.String()]
}

func visibleMembers(object json.Value) (n int) {
	for step := range object.Children {
		if !evolve.IsHidden(step.Name) {
			n++
		}
	}
	return n
}

// withinBounds relies on rounding keeping order: what is strictly inside a bound as a double is inside it.
func (r *rule) withinBounds(v json.Value) bool {
	if len(r.lower)+len(r.upper) == 0 {
		return true
	}
	n, integer := v.Int64()
	f := float64(n)
	if !integer {
		f = v.Float64()
	}
	reaches := func(b bound) bool { return f == b.value && b.reachable && integer }
	return !slices.ContainsFunc(r.lower, func(b bound) bool { return f <= b.value && !reaches(b) }) &&
		!slices.ContainsFunc(r.upper, func(b bound) bool { return f >= b.value && !reaches(b) })
}
