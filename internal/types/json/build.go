package json

import "github.com/trellis-store/trellis/internal/jsonpack"

// NewArray returns a detached array of copies of the elements.
func (w *Workspace) NewArray(elements []Value) Value {
	start, oversize := w.openWith(elements)
	jsonpack.CloseArray(w.values, start, len(elements), oversize)
	return w.detach(start)
}

// NewObject returns a detached object of copies of the members. names lists their
// distinct names, as jsonpack.AppendName does.
func (w *Workspace) NewObject(names []byte, members []Value) Value {
	start, oversize := w.openWith(members)
	w.values, _ = w.closeObject(w.values, start, names, len(members), oversize)
	return w.detach(start)
}

func (w *Workspace) openWith(children []Value) (start int, oversize bool) {
	w.shapes.Open()
	start = len(w.values)
	w.values = jsonpack.Open(w.values)
	for _, child := range children {
		var big bool
		if child.source.arena == nil {
			w.values, big = append(w.values, jsonpack.Trim(child.packed)...), jsonpack.IsOversize(child.packed[0])
		} else {
			w.values, big = w.appendCopy(w.values, child, &rewriter{}, false)
		}
		oversize = oversize || big
	}
	return start, oversize
}

// NewString returns a detached string of canonical text.
func (w *Workspace) NewString(text []byte) Value {
	start := len(w.values)
	w.values = jsonpack.AppendString(w.values, text)
	return w.detach(start)
}

// CheckDepth returns a DepthError if a document nests more deeply than is allowed.
func (w *Workspace) CheckDepth(root Value) error {
	if limit := w.limits().Depth; root.Depth() > limit {
		return DepthError{limit}
	}
	return nil
}

// Locate is Doc.Locate for a document that is only being read.
func (w *Workspace) Locate(root Value, path Path) ([]Location, error) {
	at, v := w.keepLocation(path.Steps), root
	for i := 0; i < len(at) && v.Exists(); i++ {
		parent := v
		if v = parent.Child(at[i]); v.Exists() && at[i].Index < 0 {
			at[i].Index += parent.Len()
		}
	}
	return w.locateFrom(root, v, at, path)
}
