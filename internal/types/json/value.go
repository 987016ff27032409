package json

import (
	"bytes"

	"github.com/trellis-store/trellis/internal/jsonpack"
	"github.com/trellis-store/trellis/internal/jsonpath"
	"github.com/trellis-store/trellis/internal/mem"
	"github.com/trellis-store/trellis/internal/types/json/shape"
)

// Kind is the type of a value.
type Kind = jsonpack.Kind

// The kinds of value.
const (
	Null    = jsonpack.Null
	Boolean = jsonpack.Boolean
	Integer = jsonpack.Integer
	Float   = jsonpack.Float
	String  = jsonpack.String
	Array   = jsonpack.Array
	Object  = jsonpack.Object
)

// source resolves the shapes and links in a document's runs.
type source struct {
	shapes *shape.Table
	arena  *mem.Arena // Nil if there are no links.
	nodes  []node
}

// Value is a read-only view of a JSON value. The zero Value stands for none.
type Value struct {
	// packed starts with the value, which is a link only for a long array or a
	// wide object.
	packed []byte
	source *source
}

func (s *source) resolve(packed []byte) Value {
	if packed[0] == jsonpack.TagLink {
		packed = s.unbox(packed)
	}
	return Value{packed, s}
}

func (s *source) unbox(link []byte) []byte {
	if box := s.node(link).box; box != 0 {
		return s.arena.View(box)
	}
	return link
}

func (s *source) node(link []byte) *node { return &s.nodes[jsonpack.LinkTarget(link)] }

// split returns the children of a packed container and, for an object, their names.
func (s *source) split(packed []byte) (children, names []byte) {
	if packed[0] == jsonpack.TagShapedObject {
		return jsonpack.Children(packed), s.shapes.Shape(jsonpack.ShapeOf(packed)).Names
	}
	return jsonpack.Split(packed)
}

// Exists reports whether v is a value.
func (v Value) Exists() bool { return v.packed != nil }

func (v Value) isNode() bool { return v.packed[0] == jsonpack.TagLink }

// Kind returns the type of v.
func (v Value) Kind() Kind {
	switch {
	case !v.isNode():
		return jsonpack.KindOf(v.packed)
	case v.source.node(v.packed).array != nil:
		return Array
	}
	return Object
}

// Bool returns the value of a boolean.
func (v Value) Bool() bool { return v.packed[0] == jsonpack.TagTrue }

// Int64 returns v if it is an integer that fits.
func (v Value) Int64() (int64, bool) { return jsonpack.Int64(v.packed) }

// Float64 returns the double nearest to a number.
func (v Value) Float64() float64 { return jsonpack.Float64(v.packed) }

// Text returns the contents of a string, escaped. jsonpack.Unescape decodes them.
func (v Value) Text() []byte { return jsonpack.Text(v.packed) }

// Len returns the number of children in a container, or of bytes in a string.
func (v Value) Len() int {
	if v.isNode() {
		n := v.source.node(v.packed)
		if n.array != nil {
			return n.array.items.Len()
		}
		return n.object.Len()
	}
	switch jsonpack.KindOf(v.packed) {
	case Array:
		return jsonpack.ArrayLen(v.packed)
	case Object:
		_, names := v.source.split(v.packed)
		return jsonpack.CountNames(names)
	default:
		return jsonpack.StringLen(v.packed)
	}
}

// IsEmpty reports whether v is a container without children.
func (v Value) IsEmpty() bool {
	return jsonpack.MayNest(v.packed[0]) && !v.isNode() && len(jsonpack.Children(v.packed)) == 0
}

// Member returns the member with this name, or none.
func (v Value) Member(name []byte) Value {
	if name == nil {
		name = []byte{}
	}
	return v.Child(jsonpath.Step{Name: name})
}

// Element returns the element at an index, or none.
func (v Value) Element(index int) Value { return v.Child(jsonpath.Step{Index: index}) }

// Child returns the child that a step selects, or none.
func (v Value) Child(step jsonpath.Step) Value { return v.At([]jsonpath.Step{step}) }

// At returns the value that steps lead to, or none.
func (v Value) At(steps []jsonpath.Step) Value {
	packed, s := v.packed, v.source
	for i := range steps {
		if packed[0] == jsonpack.TagLink {
			if packed = s.node(packed).child(s.arena, &steps[i]); packed == nil {
				return Value{}
			}
		} else if at := s.offsetOf(packed, &steps[i]); at != 0 {
			packed = packed[at:]
		} else {
			return Value{}
		}
		if packed[0] == jsonpack.TagLink {
			packed = s.unbox(packed)
		}
	}
	return Value{packed, s}
}

// offsetOf returns where a child lies in a packed value, or 0 if there is none.
func (s *source) offsetOf(packed []byte, step *jsonpath.Step) int {
	position := -1
	switch tag := packed[0]; {
	case step.Name == nil:
		if tag == jsonpack.TagArray || tag == jsonpack.TagOversizeArray {
			position = positionOf(step.Index, jsonpack.ArrayLen(packed))
		}
	case tag == jsonpack.TagShapedObject:
		position = s.shapes.Shape(jsonpack.ShapeOf(packed)).Position(step.Name)
	case tag == jsonpack.TagNamedObject || tag == jsonpack.TagOversizeObject:
		_, names := jsonpack.Split(packed)
		position = jsonpack.FindName(names, step.Name)
	}
	return jsonpack.ChildOffset(packed, position)
}

// positionOf returns an index counted from the start. It is negative if an array
// of this length has no such element.
func positionOf(index, length int) int {
	switch {
	case index < 0:
		return index + length
	case index >= length:
		return -1
	}
	return index
}

// Children yields the children of a container in order, each with the step that
// selects it. Use it as in: for step, child := range v.Children.
func (v Value) Children(yield func(jsonpath.Step, Value) bool) { v.ChildrenFrom(0, yield) }

// ChildrenFrom is Children for an array's elements from an index on.
func (v Value) ChildrenFrom(index int, yield func(jsonpath.Step, Value) bool) {
	s := v.source
	resolved := func(step jsonpath.Step, run []byte) bool { return yield(step, s.resolve(run)) }
	if v.isNode() {
		s.node(v.packed).each(s.arena, index, resolved)
	} else if jsonpack.MayNest(v.packed[0]) {
		s.eachPacked(v.packed, index, resolved)
	}
}

// eachPacked is node.each for a packed container.
func (s *source) eachPacked(packed []byte, index int, yield func(jsonpath.Step, []byte) bool) {
	rest, names := s.split(packed)
	for rest = rest[jsonpack.Skip(rest, index):]; len(rest) > 0; index++ {
		step := jsonpath.Step{Index: index}
		if len(names) > 0 {
			step.Index = 0
			step.Name, names = jsonpack.NextName(names)
		}
		if !yield(step, rest) {
			return
		}
		rest = rest[jsonpack.Size(rest):]
	}
}

// HasName reports whether a member anywhere in v has a name that starts with prefix.
func (v Value) HasName(prefix string) bool {
	if !jsonpack.MayNest(v.packed[0]) {
		return false
	}
	starts := func(name []byte) bool { return len(name) >= len(prefix) && string(name[:len(prefix)]) == prefix }
	if v.isNode() {
		for step, child := range v.Children {
			if starts(step.Name) || child.HasName(prefix) {
				return true
			}
		}
		return false
	}
	values, names := v.source.split(v.packed)
	if bytes.IndexByte(names, prefix[0]) >= 0 {
		for len(names) > 0 {
			var name []byte
			if name, names = jsonpack.NextName(names); starts(name) {
				return true
			}
		}
	}
	for at := jsonpack.NextNested(values, 0); at < len(values); at = jsonpack.NextNested(values, at+jsonpack.Size(values[at:])) {
		if v.source.resolve(values[at:]).HasName(prefix) {
			return true
		}
	}
	return false
}

// A Cursor goes through the children of a packed container without callbacks.
type Cursor struct {
	values, names []byte
	source        *source
}

// Cursor returns a Cursor on v's children, or false if v needs Children.
func (v Value) Cursor() (Cursor, bool) {
	if v.isNode() || !jsonpack.MayNest(v.packed[0]) {
		return Cursor{}, false
	}
	values, names := v.source.split(v.packed)
	return Cursor{values, names, v.source}, true
}

// More reports whether there is another child.
func (c *Cursor) More() bool { return len(c.values) > 0 }

// Next returns the next child, and its name or nil.
func (c *Cursor) Next() (name []byte, child Value) {
	if len(c.names) > 0 {
		name, c.names = jsonpack.NextName(c.names)
	}
	child, c.values = c.source.resolve(c.values), c.values[jsonpack.Size(c.values):]
	return name, child
}

// Depth returns how deeply containers nest in v: 0 for a scalar.
func (v Value) Depth() int {
	if !jsonpack.MayNest(v.packed[0]) {
		return 0
	}
	deepest := 0
	for _, child := range v.Children {
		deepest = max(deepest, child.Depth())
	}
	return deepest + 1
}

// Size returns the packed bytes of v and of everything in it.
func (v Value) Size() int {
	if v.source.arena == nil || !jsonpack.MayNest(v.packed[0]) {
		return jsonpack.Size(v.packed)
	}
	size := jsonpack.HeaderSize
	for step, child := range v.Children {
		size += child.Size()
		if step.Name != nil && v.packed[0] != jsonpack.TagShapedObject {
			size += jsonpack.NameSize(step.Name)
		}
	}
	return size
}

// SizeOf is part.Size for a part of the document whose root is v. For the root
// itself it adds up the nodes, without looking into them.
func (v Value) SizeOf(part Value) int {
	if &part.packed[0] != &v.packed[0] {
		return part.Size()
	}
	// A container's header is as long as the link that stands for it.
	size := jsonpack.Size(v.packed)
	for _, n := range v.source.nodes {
		switch {
		case n.array != nil:
			size += n.array.bytes
		case n.object != nil:
			size += n.object.Bytes()
		case n.box != 0:
			if box := v.source.arena.View(n.box); &box[0] != &v.packed[0] {
				size += jsonpack.Size(box) - jsonpack.HeaderSize
			}
		}
	}
	return size
}

// DocumentSize returns, at no cost, about how large the document of a root is.
func (v Value) DocumentSize() int {
	if v.source.arena == nil {
		return jsonpack.Size(v.packed)
	}
	return int(v.source.arena.Size())
}

// Equal reports whether two values are equal. The order of members does not
// matter, and 1 equals 1.0.
func Equal(a, b Value) bool {
	var c comparer
	return c.equal(a, b)
}

// CompareNumbers orders two numbers by their exact values.
func CompareNumbers(a, b Value) int { return jsonpack.CompareNumbers(a.packed, b.packed) }

// Identical is Equal, except that no integer is identical to a float. It also
// returns the number of steps that it took.
func Identical(a, b Value) (identical bool, work int) {
	c := comparer{strict: true}
	identical = c.equal(a, b)
	return identical, c.work
}

type comparer struct {
	strict bool
	work   int // Steps taken.
}

func (c *comparer) equal(a, b Value) bool {
	c.work++
	kind, other := a.Kind(), b.Kind()
	switch {
	case kind != other && (c.strict || !kind.IsNumber() || !other.IsNumber()):
		return false
	case kind.IsNumber():
		c.work += (jsonpack.Size(a.packed) + jsonpack.Size(b.packed)) / bytesPerNumberStep
		return jsonpack.CompareNumbers(a.packed, b.packed) == 0
	case kind == String:
		x, y := a.Text(), b.Text()
		c.work += min(len(x), len(y)) / bytesPerStep
		return bytes.Equal(x, y)
	case !kind.IsContainer():
		return a.packed[0] == b.packed[0]
	}
	if jsonpack.IsOversize(b.packed[0]) {
		a, b = b, a // Only iteration is fast on an oversize value.
	}
	return c.equalChildren(a, b)
}

// equalChildren compares two containers of one kind.
func (c *comparer) equalChildren(a, b Value) bool {
	left := b.Len()
	if !jsonpack.IsOversize(a.packed[0]) && a.Len() != left {
		return false
	}
	// elements runs through b if it is a packed array, and members indexes it if
	// it is an oversize object.
	var elements []byte
	var members map[string]Value
	switch b.packed[0] {
	case jsonpack.TagArray, jsonpack.TagOversizeArray:
		elements = jsonpack.Children(b.packed)
	case jsonpack.TagOversizeObject:
		members = make(map[string]Value, left)
		for step, child := range b.Children {
			members[string(step.Name)] = child
		}
	}
	for step, child := range a.Children {
		var other Value
		switch {
		case len(elements) > 0:
			other, elements = b.source.resolve(elements), elements[jsonpack.Size(elements):]
		case members != nil:
			other = members[string(step.Name)]
		default:
			other = b.Child(step)
		}
		if left--; !other.Exists() || !c.equal(child, other) {
			return false
		}
	}
	return left == 0
}
