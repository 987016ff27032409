package json

import (
	"github.com/trellis-store/trellis/internal/bufpool"
	"github.com/trellis-store/trellis/internal/jsonpack"
	"github.com/trellis-store/trellis/internal/jsonpath"
	"github.com/trellis-store/trellis/internal/types/json/shape"
)

// Workspace holds the buffers for one command at a time. The values, paths,
// matches and Docs that come from it last until Reset, and changes to documents
// are not complete before then.
type Workspace struct {
	store    *Store
	lifted   bool
	laboured bool
	shapes   shape.Session
	origin   source          // Marks values as detached.
	values   []byte          // Detached values, and names copied from documents.
	steps    []jsonpath.Step // Plain paths and locations.
	scratch  []byte          // Runs that one change is building.
	names    []byte          // A stack of the name lists of unfinished objects.
	docs     []*Doc
	opened   int
	eval     evaluator
	repeats  repeatFinder
	parser   *parser

	// parsed is the start of the value that was parsed last, if parsedShapes lists
	// its shapes. That spares a walk when it is stored.
	parsed       *byte
	parsedShapes []shape.ID
	// guesses holds the shape last seen in each context; see parser.object.
	guesses *[256]*shape.Shape
}

// NewWorkspace returns a Workspace for a caller that keeps it between commands.
func (s *Store) NewWorkspace() *Workspace {
	return &Workspace{store: s, shapes: s.shapes.NewSession(), origin: source{shapes: &s.shapes.Table}, guesses: new([256]*shape.Shape)}
}

// Acquire returns a Workspace from a pool. The caller must call Release.
func (s *Store) Acquire() *Workspace {
	w, _ := s.workspaces.Get().(*Workspace)
	return w
}

// Release resets a Workspace from Acquire and gives it back.
func (w *Workspace) Release() {
	w.Reset()
	w.store.workspaces.Put(w)
}

// Buffers above these sizes are not kept between commands.
const (
	maxKeptBytes = 256 << 10
	maxKeptItems = 8 << 10
)

// Reset ends a command.
func (w *Workspace) Reset() {
	w.shapes.Close()
	w.lifted, w.laboured, w.opened, w.parsed = false, false, 0, nil
	w.values, w.steps = w.values[:0], w.steps[:0]
	if cap(w.values)+cap(w.scratch)+cap(w.names)+cap(w.eval.text[0])+cap(w.eval.text[1]) > maxKeptBytes ||
		cap(w.steps)+cap(w.eval.values)+cap(w.eval.locations)+len(w.docs) > maxKeptItems {
		w.shed()
	}
}

// shed lets go of all buffers.
func (w *Workspace) shed() {
	if bufpool.Put(w.values); w.parser != nil {
		w.parser.out = nil
	}
	*w = Workspace{store: w.store, shapes: w.shapes, origin: w.origin, parser: w.parser, guesses: w.guesses}
}

// reserve makes room for about n more bytes of detached values.
func (w *Workspace) reserve(n int) {
	if cap(w.values)-len(w.values) < n {
		// Earlier values stay where they are, so they need no copying.
		w.values = bufpool.Get(max(n, min(2*cap(w.values), maxKeptBytes/2)))
	}
}

// Laboured reports whether anything since Reset may have taken time in proportion
// to a large value, and not only to a plain path.
func (w *Workspace) Laboured() bool { return w.laboured || len(w.values) > maxBox }

// LiftLimits applies the highest limits until Reset. A change that is replayed
// must succeed whatever the settings have become.
func (w *Workspace) LiftLimits() { w.lifted = true }

func (w *Workspace) limits() Limits {
	if w.lifted {
		return Limits{MaxDepth, MaxPathWork}
	}
	return w.store.Limits()
}

// detach returns the value that was appended to w.values from start on.
func (w *Workspace) detach(start int) Value { return Value{w.values[start:], &w.origin} }

// Int returns a detached integer.
func (w *Workspace) Int(n int64) Value {
	start := len(w.values)
	w.values = jsonpack.AppendInt(w.values, n)
	return w.detach(start)
}

// Bool returns a detached boolean.
func (w *Workspace) Bool(b bool) Value {
	w.values = jsonpack.AppendBool(w.values, b)
	return w.detach(len(w.values) - 1)
}

// Calculate returns a op b, for two numbers.
func (w *Workspace) Calculate(op jsonpack.Operator, a, b Value) (result Value, err error) {
	start := len(w.values)
	w.values, err = op.Apply(w.values, a.packed, b.packed)
	return w.detach(start), err
}

// Clone returns a detached copy of v.
func (w *Workspace) Clone(v Value) Value {
	w.shapes.Open()
	if v.source.arena == nil || !hasLinks(v.packed) {
		start := len(w.values)
		w.values = append(w.values, jsonpack.Trim(v.packed)...)
		return w.detach(start)
	}
	return w.transform(v, &rewriter{})
}

func hasLinks(packed []byte) bool {
	if !jsonpack.MayNest(packed[0]) || packed[0] == jsonpack.TagLink {
		return packed[0] == jsonpack.TagLink
	}
	values := jsonpack.Children(packed)
	for at := jsonpack.NextNested(values, 0); at < len(values); at = jsonpack.NextNested(values, at+jsonpack.Size(values[at:])) {
		if hasLinks(values[at:]) {
			return true
		}
	}
	return false
}

// rewriter says how a copy differs from its original.
type rewriter struct {
	// dropNulls omits the null members of objects that are not inside arrays.
	dropNulls bool
	// array, if set, may append a replacement for an array's elements.
	array func(dst []byte, v Value) (_ []byte, replaced bool)
}

func (w *Workspace) transform(v Value, r *rewriter) Value {
	start := len(w.values)
	w.values, _ = w.appendCopy(w.values, v, r, r.dropNulls)
	return w.detach(start)
}

// appendCopy appends v without links, and reports whether the copy is oversize.
func (w *Workspace) appendCopy(dst []byte, v Value, r *rewriter, dropNulls bool) (_ []byte, oversize bool) {
	kind := v.Kind()
	if !kind.IsContainer() {
		return append(dst, jsonpack.Trim(v.packed)...), false
	}
	start, namesAt, count := len(dst), len(w.names), 0
	dst = jsonpack.Open(dst)
	if kind == Array && r.array != nil {
		var replaced bool
		if dst, replaced = r.array(dst, v); replaced {
			return dst, jsonpack.CloseArray(dst, start, v.Len(), false)
		}
	}
	dropNulls = dropNulls && kind == Object
	for step, child := range v.Children {
		if dropNulls && child.Kind() == Null {
			continue
		}
		if kind == Object {
			w.names = jsonpack.AppendName(w.names, step.Name)
		}
		var big bool
		dst, big = w.appendCopy(dst, child, r, dropNulls)
		oversize = oversize || big
		count++
	}
	if kind == Array {
		return dst, jsonpack.CloseArray(dst, start, count, oversize)
	}
	dst, oversize = w.closeObject(dst, start, w.names[namesAt:], count, oversize)
	w.names = w.names[:namesAt]
	return dst, oversize
}

// closeObject completes an object with distinct names, with a shape if it can
// have one. It takes no reference to the shape.
func (w *Workspace) closeObject(buf []byte, start int, names []byte, count int, oversizeChild bool) (_ []byte, oversize bool) {
	if count > 0 && !oversizeChild && jsonpack.CanShape(count, len(buf)-start) {
		found := w.shapes.Find(names)
		if found == nil {
			found = w.shapes.Offer(names)
		}
		if found != nil {
			jsonpack.CloseShaped(buf, start, found.ID)
			return buf, false
		}
	}
	return jsonpack.CloseNamed(buf, start, names, count, oversizeChild)
}

// keepName returns a copy of name that lasts until Reset. Nil stays nil.
func (w *Workspace) keepName(name []byte) []byte {
	if len(name) == 0 {
		if name == nil {
			return nil
		}
		return []byte{}
	}
	w.values = append(w.values, name...)
	return w.values[len(w.values)-len(name):]
}

// keepLocation returns a copy of at that lasts until Reset.
func (w *Workspace) keepLocation(at Location) Location {
	start := len(w.steps)
	for _, step := range at {
		w.steps = append(w.steps, jsonpath.Step{Name: w.keepName(step.Name), Index: step.Index})
	}
	return w.steps[start:len(w.steps):len(w.steps)]
}
