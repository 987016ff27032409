package json

import (
	"cmp"
	"errors"
	"math"

	"github.com/trellis-store/trellis/internal/btree"
	"github.com/trellis-store/trellis/internal/jsonpack"
	"github.com/trellis-store/trellis/internal/jsonpath"
	"github.com/trellis-store/trellis/internal/mem"
)

// ErrPathWork is returned for a path that asks for far more work, or far more
// matches, than its document has parts.
var ErrPathWork = errors.New("path needs too much work for this document (json-path-work)")

const (
	// baseWork is the number of steps, and of matches, that any path may have.
	baseWork = 1 << 20
	// A path may do more work for each of its filter terms, up to this many.
	maxTermsCredited = 1024
	// How many bytes of a string, or of a number, one step compares.
	bytesPerStep       = 64
	bytesPerNumberStep = 32
)

// Path is a parsed path. It may refer to the text that it was parsed from.
type Path struct {
	// Steps is the plain start of the path. If IsPlain it is all of it, and belongs
	// to the caller, who may use it as a Location in one document.
	Steps []jsonpath.Step
	rest  *jsonpath.Path
}

// IsPlain reports whether the path consists of single names and indexes.
func (p Path) IsPlain() bool { return p.rest == nil }

// IsRoot reports whether the path selects just the root.
func (p Path) IsRoot() bool { return p.rest == nil && len(p.Steps) == 0 }

// ParsePath reads a legacy path or a JSONPath.
func (w *Workspace) ParsePath(text []byte) (Path, error) {
	start := len(w.steps)
	steps, plain := jsonpath.ParsePlain(w.steps, text)
	if w.steps = steps; plain {
		return Path{Steps: steps[start:len(steps):len(steps)]}, nil
	}
	compiled, err := w.store.paths.Compile(text)
	if err != nil {
		return Path{}, err
	}
	if compiled.IsPlain() {
		return Path{Steps: w.keepLocation(compiled.Steps)}, nil
	}
	return Path{compiled.Steps, compiled}, nil
}

// Select returns the values in root that a path matches, in RFC 9535's order.
// The slice is reused by the workspace's next selection.
func (w *Workspace) Select(root Value, path Path) ([]Value, error) {
	return w.SelectUpTo(root, path, 0)
}

// SelectUpTo is Select for no more than the wanted number of values, unless that is 0.
func (w *Workspace) SelectUpTo(root Value, path Path, wanted int) ([]Value, error) {
	e := &w.eval
	e.values = e.values[:0]
	switch v := root.At(path.Steps); {
	case !v.Exists():
	case path.IsPlain():
		e.values = append(e.values, v)
	default:
		e.tracking = false
		if err := e.run(w, root, v, path.rest, wanted); err != nil {
			return nil, err
		}
	}
	return e.values, nil
}

// Locate returns the locations that a path matches in an existing document, in
// the order of Select. They stay as they are when the document changes, but the
// slice is reused by the next call.
func (d *Doc) Locate(path Path) ([]Location, error) {
	w := d.w
	start := len(w.steps)
	w.steps = append(w.steps, path.Steps...)
	at := w.steps[start:len(w.steps):len(w.steps)]
	v := d.At(at)
	if path.IsPlain() {
		return w.locateFrom(v, v, at, path)
	}
	return w.locateFrom(d.Root(), v, at, path)
}

// locateFrom goes on from v, the value at a path's plain start.
func (w *Workspace) locateFrom(root, v Value, at Location, path Path) ([]Location, error) {
	e := &w.eval
	switch e.values, e.locations = e.values[:0], e.locations[:0]; {
	case !v.Exists():
	case path.IsPlain():
		e.locations = append(e.locations, at)
	default:
		e.tracking, e.trail = true, append(e.trail[:0], at...)
		if err := e.run(w, root, v, path.rest, 0); err != nil {
			return nil, err
		}
	}
	return e.locations, nil
}

// evaluator applies the segments of a path. Its methods return false to stop,
// whether for an error or because enough was found.
type evaluator struct {
	w    *Workspace
	root Value
	err  error
	// work is what is left of the budget, in steps, and room is what is left for
	// the steps of locations.
	work, room int

	// values is a stack: the matches so far, then those of queries in filters.
	// Evaluation stops when it reaches enough, and fails beyond tooMany.
	values          []Value
	enough, tooMany int
	surveyed        bool

	// While tracking, matches go to locations instead.
	tracking  bool
	trail     Location
	locations []Location

	numbers []byte    // Results of functions.
	text    [2][]byte // Unescaped strings.
	pattern dynamicPattern
}

// run applies the segments of path to v. If wanted is not 0, so many matches do.
func (e *evaluator) run(w *Workspace, root, v Value, path *jsonpath.Path, wanted int) error {
	size, factor := root.DocumentSize(), w.limits().PathWork
	e.w, e.root, e.err, w.laboured = w, root, nil, true
	e.work = baseWork + size*(factor+min(path.Terms, maxTermsCredited))
	e.room, e.tooMany, e.enough, e.surveyed = 4*baseWork, baseWork, cmp.Or(wanted, math.MaxInt), false
	e.apply(v, path.Segments)
	return e.err
}

// raiseLimits is called when the matches pass a limit, and reports whether to go on.
// Matches take memory, so they are bounded more tightly than work is: by twice those
// of $..*, which are counted only now that it matters.
func (e *evaluator) raiseLimits() bool {
	if !e.surveyed {
		e.surveyed = true
		values, room := survey(e.root, 1)
		scale := 2 * max(e.w.limits().PathWork/DefaultPathWork, 1)
		e.tooMany, e.room = e.tooMany+scale*values, e.room+scale*room
	}
	if e.room < 0 || len(e.values) > e.tooMany {
		e.work, e.err = -1, ErrPathWork
	}
	return e.err == nil
}

func stepRoom(step jsonpath.Step) int { return 1 + len(step.Name)/bytesPerStep }

// survey counts v and the values in it, and the room that their locations take if
// that of v takes own.
func survey(v Value, own int) (values, room int) {
	values, room = 1, own
	for step, child := range v.Children {
		n, r := survey(child, own+stepRoom(step))
		values, room = values+n, room+r
	}
	return values, room
}

func (e *evaluator) spend(steps int) bool {
	if e.work -= steps; e.work < 0 {
		e.err = ErrPathWork
		return false
	}
	return true
}

func (e *evaluator) emit(v Value) bool {
	if e.tracking {
		e.locations = append(e.locations, e.w.keepLocation(e.trail))
		e.room--
		for _, step := range e.trail {
			e.room -= stepRoom(step)
		}
	} else {
		e.values = append(e.values, v)
	}
	if (e.room < 0 || len(e.values) > e.tooMany) && !e.raiseLimits() {
		return false
	}
	return len(e.values) < e.enough
}

func (e *evaluator) apply(v Value, segments []jsonpath.Segment) bool {
	switch {
	case len(segments) == 0:
		return e.emit(v)
	case !jsonpack.MayNest(v.packed[0]):
		return true
	}
	selectors := segments[0].Selectors
	for i := range selectors {
		if !e.spend(1) || !e.choose(v, &selectors[i], segments[1:]) {
			return false
		}
	}
	return !segments[0].Descend || e.descend(v, segments)
}

// descend applies segments to each container in v.
func (e *evaluator) descend(v Value, segments []jsonpath.Segment) bool {
	if e.tracking || v.isNode() {
		for step, child := range v.Children {
			if !e.visit(step, child, segments) {
				return false
			}
		}
		return true
	}
	values, name := jsonpack.Children(v.packed), soleName(segments[0].Selectors)
	e.work -= len(values) / bytesPerStep
	for at := jsonpack.NextNested(values, 0); at < len(values); at = jsonpack.NextNested(values, at) {
		inner := values[at:]
		if name == nil || !jsonpack.IsFlat(inner[0]) {
			if at += jsonpack.Size(inner); !e.apply(v.source.resolve(inner), segments) {
				return false
			}
			continue
		}
		// The search for one name steps into containers instead of recursing.
		if at += jsonpack.HeaderSize; !e.spend(1) {
			return false
		}
		if inner[0] == jsonpack.TagShapedObject {
			position := v.source.shapes.Shape(jsonpack.ShapeOf(inner)).Position(name)
			if position >= 0 && !e.apply(v.source.resolve(inner[jsonpack.ChildOffset(inner, position):]), segments[1:]) {
				return false
			}
		}
	}
	return true
}

// soleName returns the name if that is all that the selectors ask for, and otherwise nil.
func soleName(selectors []jsonpath.Selector) []byte {
	if len(selectors) == 1 && selectors[0].Kind == jsonpath.SelectStep {
		return selectors[0].Step.Name
	}
	return nil
}

// visit applies segments to the child that a step has selected.
func (e *evaluator) visit(step jsonpath.Step, child Value, segments []jsonpath.Segment) bool {
	if !e.spend(1) {
		return false
	}
	if !e.tracking {
		return e.apply(child, segments)
	}
	e.trail = append(e.trail, step)
	more := e.apply(child, segments)
	e.trail = e.trail[:len(e.trail)-1]
	return more
}

// choose applies a selector to a container, and then the segments that follow.
func (e *evaluator) choose(v Value, s *jsonpath.Selector, then []jsonpath.Segment) bool {
	switch s.Kind {
	case jsonpath.SelectStep:
		child := v.Child(s.Step)
		if !child.Exists() {
			return true
		}
		step := s.Step
		if step.Index < 0 {
			step.Index += v.Len()
		}
		return e.visit(step, child, then)
	case jsonpath.SelectSlice:
		return v.Kind() != Array || e.slice(v, s.Slice, then)
	default:
		return e.filter(v, s.Filter, then)
	}
}

// filter visits the children that pass a test, or all if that is nil.
func (e *evaluator) filter(v Value, test *jsonpath.Expr, then []jsonpath.Segment) (more bool) {
	s := newSieve(e, v.source, test)
	if !v.isNode() {
		values, names := v.source.split(v.packed)
		for index, at := 0, 0; at < len(values); index, at = index+1, at+jsonpack.Size(values[at:]) {
			step := jsonpath.Step{Index: index}
			if len(names) > 0 {
				step.Index = 0
				step.Name, names = jsonpack.NextName(names)
			}
			if s.passes(values[at:]) && !e.visit(step, v.source.resolve(values[at:]), then) || e.err != nil {
				return false
			}
		}
		return true
	}
	n, arena := v.source.node(v.packed), v.source.arena
	if more = true; n.object != nil {
		n.object.All(arena, func(name, run []byte) bool {
			more = (!s.passes(run) || e.visit(jsonpath.Step{Name: name}, v.source.resolve(run), then)) && e.err == nil
			return more
		})
		return more
	}
	eachLeaf(arena, &n.array.items, 0, func(base int, leaf btree.Leaf, next mem.Ref) bool {
		ahead := newReadAhead(arena, leaf, next)
		for i := 0; i < leaf.Len() && more; i++ {
			ahead.at(i)
			run := leaf[leaf.Offset(i):]
			more = (!s.passes(run) || e.visit(jsonpath.Step{Index: base + i}, v.source.resolve(run), then)) && e.err == nil
		}
		return more
	})
	return more
}

func (e *evaluator) slice(array Value, s jsonpath.Slice, then []jsonpath.Segment) bool {
	index, count := s.Bounds(array.Len())
	more := true
	if s.Stride == 1 && count > 0 {
		array.ChildrenFrom(index, func(step jsonpath.Step, child Value) bool {
			more = e.visit(step, child, then)
			return more && step.Index+1 < index+count
		})
		return more
	}
	for ; more && count > 0; index, count = index+s.Stride, count-1 {
		more = e.visit(jsonpath.Step{Index: index}, array.Element(index), then)
	}
	return more
}
