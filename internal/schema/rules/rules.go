// Package rules validates stored JSON against a JSON Schema.
//
// The jsonschema library compiles the schema and judges every refusal, but it needs
// a value as Go maps. So the common keywords are also checked on the packed form,
// by code that only ever says "certainly valid"; and after a change, only the part
// of the document that the change can affect is looked at.
//
// Members that a schema's version hides (see package evolve) do not count.
package rules

import (
	"errors"
	"fmt"
	"maps"
	"math/big"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/trellis-store/trellis/internal/jsonpack"
	"github.com/trellis-store/trellis/internal/types/json"
)

// maxInPlace bounds how many subschemas may apply to one value.
const maxInPlace = 10_000

// Rules are a compiled schema. They are safe for concurrent use.
type Rules struct {
	root *rule
	// dynamic is set if a $dynamicRef makes a subschema's meaning depend on the way to it.
	dynamic bool
}

// A rule is one subschema.
type rule struct {
	library *jsonschema.Schema
	// opaque is set if there are keywords that only the library checks.
	opaque bool
	// entire is set if a change anywhere in a value can alter the verdict on all of it.
	entire bool

	kinds  uint8           // The accepted json.Kinds.
	values map[string]bool // The text of enum's or const's values.
	// sizes bounds the length of strings, arrays and objects, by json.Kind.
	sizes        [json.Object + 1]struct{ least, most int }
	lower, upper []bound
	required     [][]byte
	multipleOf   int64 // 0 if there is none, or it is for the library.

	properties properties
	patterns   map[jsonschema.Regexp]*rule
	additional *rule
	prefix     []*rule
	items      *rule

	all, either []*rule
	// others are the remaining subschemas that apply to the same value, and inner
	// those that may apply to any child. They serve only to bound the library's work.
	others, inner []*rule
	inPlace       int // How many rules apply in place, counting this one; -1 while being counted.
}

type bound struct {
	value float64
	// reachable is set if an integer equal to value is certainly within the bound.
	reachable bool
}

const location = "trellis:///schema"

type refusingLoader struct{}

func (refusingLoader) Load(string) (any, error) {
	return nil, errors.New("a schema can refer only to itself")
}

// Compile compiles a schema, in draft 2020-12 unless it names another.
func Compile(schema json.Value) (*Rules, error) {
	c := compiler{library: jsonschema.NewCompiler(), rules: map[*jsonschema.Schema]*rule{}}
	c.library.DefaultDraft(jsonschema.Draft2020)
	c.library.UseLoader(refusingLoader{})
	if err := c.library.AddResource(location, toGo(schema)); err != nil {
		return nil, err
	}
	compiled, err := c.library.Compile(location)
	if invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		return nil, violation(nil, invalid.Err)
	}
	if err != nil {
		return nil, err
	}
	c.findAnchors(schema, location+"#")
	r := &Rules{root: c.compile(compiled)}
	for _, each := range c.rules {
		r.dynamic = r.dynamic || each.library.DynamicRef != nil || each.library.RecursiveRef != nil
		if err := each.countInPlace(); err != nil {
			return nil, err
		}
	}
	return r, nil
}

type compiler struct {
	library *jsonschema.Compiler
	rules   map[*jsonschema.Schema]*rule
	anchors []*jsonschema.Schema // Those that a dynamic reference could lead to.
}

func (c *compiler) findAnchors(v json.Value, at string) {
	for step, child := range v.Children {
		token := strconv.Itoa(step.Index)
		if step.Name != nil {
			token = url.PathEscape(pointerToken(unescaped(step.Name)))
		}
		if token == "$dynamicAnchor" || token == "$recursiveAnchor" {
			// What does not compile here is data that only looks like a schema.
			if anchor, err := c.library.Compile(at); err == nil {
				c.anchors = append(c.anchors, anchor)
			}
		}
		if child.Kind().IsContainer() {
			c.findAnchors(child, at+"/"+token)
		}
	}
}

func (c *compiler) compileAll(schemas ...*jsonschema.Schema) (rules []*rule) {
	for _, s := range schemas {
		if s != nil {
			rules = append(rules, c.compile(s))
		}
	}
	return rules
}

func (c *compiler) compile(s *jsonschema.Schema) *rule {
	if r, known := c.rules[s]; known || s == nil {
		return r
	}
	r := &rule{library: s}
	c.rules[s] = r
	r.compileAssertions()
	c.compileChildren(r)

	r.all, r.either = c.compileAll(append([]*jsonschema.Schema{s.Ref}, s.AllOf...)...), c.compileAll(s.AnyOf...)
	others := slices.Concat(s.OneOf, []*jsonschema.Schema{s.Not, s.If, s.Then, s.Else, s.RecursiveRef}, slices.Collect(maps.Values(s.DependentSchemas)))
	for _, dependency := range s.Dependencies {
		others = append(others, subschemas(dependency)...)
	}
	if s.DynamicRef != nil {
		others = append(others, s.DynamicRef.Ref)
	}
	for _, anchor := range c.anchors {
		dynamic := s.DynamicRef != nil && anchor.DynamicAnchor == s.DynamicRef.Anchor && anchor != s.DynamicRef.Ref
		if dynamic || s.RecursiveRef != nil && anchor.RecursiveAnchor && anchor != s.RecursiveRef {
			others = append(others, anchor)
		}
	}
	r.others = c.compileAll(others...)
	r.inner = c.compileAll(slices.Concat(subschemas(s.Items), subschemas(s.AdditionalItems),
		[]*jsonschema.Schema{s.Contains, s.PropertyNames, s.UnevaluatedItems, s.UnevaluatedProperties})...)

	r.opaque = len(r.others)+len(r.inner)+len(s.Dependencies)+len(s.DependentRequired) > 0 || s.AdditionalItems != nil ||
		s.Format != nil || s.MultipleOf != nil && r.multipleOf == 0 || s.ContentEncoding != nil || s.ContentMediaType != nil ||
		s.Enum != nil && s.Const != nil || s.Ref != nil && s.DraftVersion < 2019
	r.entire = r.opaque || s.UniqueItems || r.values != nil || len(r.either) > 0
	return r
}

// subschemas returns what the library holds for a keyword that has several forms.
func subschemas(keyword any) []*jsonschema.Schema {
	switch k := keyword.(type) {
	case *jsonschema.Schema:
		return []*jsonschema.Schema{k}
	case []*jsonschema.Schema:
		return k
	}
	return nil
}

func (c *compiler) compileChildren(r *rule) {
	s := r.library
	r.patterns = map[jsonschema.Regexp]*rule{}
	byName := map[string]*property{}
	for _, name := range slices.Concat(slices.Collect(maps.Keys(s.Properties)), s.Required) {
		byName[name] = &property{
			name: string(jsonpack.AppendEscaped(nil, []byte(name))), rule: c.compile(s.Properties[name]),
		}
	}
	for _, name := range s.Required {
		byName[name].required = true
	}
	r.properties = newProperties(slices.Collect(maps.Values(byName)))
	for pattern, property := range s.PatternProperties {
		r.patterns[pattern] = c.compile(property)
	}
	if additional := subschemas(s.AdditionalProperties); additional != nil {
		r.additional = c.compile(additional[0])
	} else if s.AdditionalProperties == false {
		r.additional = forbidden
	}
	r.prefix, r.items = c.compileAll(s.PrefixItems...), c.compile(s.Items2020)
}

// forbidden stands for "additionalProperties": false, which accepts no kind.
var forbidden = &rule{inPlace: 1}

var kindsByType = map[string]uint8{
	"null": 1 << json.Null, "boolean": 1 << json.Boolean, "integer": 1 << json.Integer, "number": 1<<json.Integer | 1<<json.Float,
	"string": 1 << json.String, "array": 1 << json.Array, "object": 1 << json.Object,
}

func (r *rule) compileAssertions() {
	s := r.library
	if s.Types != nil && !s.Types.IsEmpty() {
		for _, name := range s.Types.ToStrings() {
			r.kinds |= kindsByType[name]
		}
	} else if s.Bool == nil || *s.Bool {
		r.kinds = 0xFF
	}
	if s.Enum != nil {
		r.values = scalarTexts(s.Enum.Values...)
	} else if s.Const != nil {
		r.values = scalarTexts(*s.Const)
	}
	for kind, limits := range map[json.Kind][2]*int{
		json.String: {s.MinLength, s.MaxLength}, json.Array: {s.MinItems, s.MaxItems}, json.Object: {s.MinProperties, s.MaxProperties},
	} {
		if r.sizes[kind].most = unbounded; limits[0] != nil {
			r.sizes[kind].least = *limits[0]
		}
		if limits[1] != nil {
			r.sizes[kind].most = *limits[1]
		}
	}
	r.lower = slices.Concat(boundOf(s.Minimum, true), boundOf(s.ExclusiveMinimum, false))
	r.upper = slices.Concat(boundOf(s.Maximum, true), boundOf(s.ExclusiveMaximum, false))
	if m := s.MultipleOf; m != nil && m.IsInt() && m.Num().IsInt64() {
		r.multipleOf = m.Num().Int64()
	}
	for _, name := range s.Required {
		r.required = append(r.required, jsonpack.AppendEscaped([]byte{}, []byte(name)))
	}
}

func boundOf(limit *big.Rat, inclusive bool) []bound {
	if limit == nil {
		return nil
	}
	value, exact := limit.Float64()
	return []bound{{value, inclusive && exact && limit.IsInt() && value > -1<<53 && value < 1<<53}}
}

// countInPlace refuses references that go round without entering the value, and
// those that multiply.
func (r *rule) countInPlace() error {
	switch {
	case r.inPlace > 0:
		return nil
	case r.inPlace < 0:
		return fmt.Errorf("at %s: references form a cycle", r.place())
	}
	r.inPlace = -1
	count := 1
	for _, other := range slices.Concat(r.all, r.either, r.others) {
		if err := other.countInPlace(); err != nil {
			return err
		}
		if count += other.inPlace; count > maxInPlace {
			return fmt.Errorf("at %s: more than %d subschemas apply to one value", r.place(), maxInPlace)
		}
	}
	r.inPlace = count
	return nil
}

func (r *rule) place() string { return strings.TrimPrefix(r.library.Location, location) }
