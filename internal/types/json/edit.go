package json

import (
	"errors"
	"fmt"

	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/jsonpack"
	"github.com/trellis-store/trellis/internal/jsonpath"
)

// Location leads from a document's root to one of its values.
type Location = []jsonpath.Step

// ErrTooLarge is returned for a value that the packed form cannot hold.
var ErrTooLarge = errors.New("JSON value larger than 4 GB")

// DepthError is returned for a change that would nest containers too deeply.
type DepthError struct{ Limit int }

func (e DepthError) Error() string {
	return fmt.Sprintf("JSON nested more than %d deep (json-max-depth)", e.Limit)
}

// Doc is a document that is open for changes.
//
// The locations given to its methods must exist and hold the kind of value that
// the method works on. Values may come from anywhere, the same document included.
// A method that returns an error has changed nothing.
type Doc struct {
	w      *Workspace
	cell   *cell.Cell
	source *source
	// large is set once there are nodes, and attached once the cell holds it.
	large    *large
	attached bool
	site     site

	modified  bool
	recording bool
	changes   []Change
}

// Open opens the JSON document in a cell, which may be missing. While the Doc is
// in use, the cell must not change in any other way.
func (w *Workspace) Open(c *cell.Cell) *Doc {
	if w.opened == len(w.docs) {
		w.docs = append(w.docs, &Doc{w: w})
	}
	d := w.docs[w.opened]
	w.opened++
	d.cell, d.modified, d.recording, d.changes = c, false, false, d.changes[:0]
	d.attach()
	return d
}

func (d *Doc) attach() {
	d.site.valid = false
	if o := d.cell.Object(); o != nil {
		d.large = asLarge(o)
		d.source, d.attached = &d.large.source, true
	} else {
		d.large, d.source, d.attached = nil, &d.w.store.packed, false
	}
}

// Cell returns the cell that the document was opened in.
func (d *Doc) Cell() *cell.Cell { return d.cell }

// Modified reports whether the document has been written to since it was opened.
func (d *Doc) Modified() bool { return d.modified }

// Unmodify makes the document count as just opened.
func (d *Doc) Unmodify() { d.modified = false }

// Exists reports whether there is a document.
func (d *Doc) Exists() bool { return d.cell.Exists() }

// Root returns the whole document, or none if it is missing.
func (d *Doc) Root() Value { return d.At(nil) }

// At returns the value at a location, or none. It makes negative indexes absolute.
// A change at the same location that comes next does not search again, so the
// location's steps must not be overwritten in between.
func (d *Doc) At(at Location) Value {
	if !d.Exists() || !d.find(at) {
		return Value{}
	}
	return d.source.resolve(d.site.value())
}

// admit returns v detached, if it may be stored inside depth containers.
func (w *Workspace) admit(depth int, v Value) (Value, error) {
	if v.source != &w.origin {
		if v.DocumentSize() > jsonpack.MaxSize/4 && uint64(v.Size()) > jsonpack.MaxSize/2 {
			return v, ErrTooLarge
		}
		v = w.Clone(v)
	}
	if !jsonpack.MayNest(v.packed[0]) {
		return v, nil
	}
	// Each level takes a header, and the parser has applied the limit to a root.
	limit := w.limits().Depth
	if depth > 0 && depth+jsonpack.Size(v.packed)/jsonpack.HeaderSize > limit && depth+v.Depth() > limit {
		return v, DepthError{limit}
	}
	return v, nil
}

// Replace stores v in place of the value at a location. At the root it also
// creates a missing document.
func (d *Doc) Replace(at Location, v Value) error {
	if v.source == &d.w.origin && !d.recording && len(at) > 0 && isPlainScalar(v.packed) && d.find(at) && isPlainScalar(d.site.value()) {
		// Neither value holds shapes or nodes.
		d.put(at, jsonpack.Trim(v.packed))
		d.settle()
		return nil
	}
	v, err := d.w.admit(len(at), v)
	if err != nil {
		return err
	}
	if d.recording {
		d.record(Change{Op: Replaced, At: at, old: d.At(at)})
	}
	if len(at) == 0 && d.attached && d.large.arena.Size() > 2*int64(jsonpack.Size(v.packed)) {
		// The cell can free a much larger document in the background. One of the same
		// order is freed here, so that the new one can have its memory.
		d.release([]byte{jsonpack.TagNull})
	}
	if d.Exists() {
		d.locate(at)
		d.drop(d.site.value())
		d.put(at, d.adopt(v))
	} else {
		d.setRoot(d.adopt(v))
	}
	d.settle()
	return nil
}

// Delete removes the whole document.
func (d *Doc) Delete() {
	if d.recording {
		d.record(Change{Op: Replaced, old: d.Root()})
	}
	d.cell.Delete()
	d.modified = true
	d.attach()
}

// Splice removes some elements of the array at a location, from an index on, and
// inserts values in their place.
func (d *Doc) Splice(at Location, index, remove int, values ...Value) error {
	w := d.w
	// Admitted values are gathered first, so that a refusal changes nothing.
	var inserted []byte
	for _, v := range values {
		v, err := w.admit(len(at)+1, v)
		if err != nil {
			w.scratch = w.scratch[:0]
			return err
		}
		if inserted = jsonpack.Trim(v.packed); len(values) > 1 {
			w.scratch = append(w.scratch, inserted...)
			inserted = w.scratch
		}
	}
	array := d.locate(at)
	if d.recording {
		d.recordSplice(at, array, index, remove, len(values))
	}
	for rest := inserted; len(rest) > 0; rest = rest[jsonpack.Size(rest):] {
		w.own(rest)
	}
	if array.isNode() {
		d.spliceLongArray(at, jsonpack.LinkTarget(array.packed), index, remove, inserted)
	} else {
		elements, length := jsonpack.Children(array.packed), jsonpack.ArrayLen(array.packed)
		from, to := len(elements), len(elements)
		if index < length {
			from = jsonpack.Skip(elements, index)
			to = from + jsonpack.Skip(elements[from:], remove)
		}
		d.dropAll(elements[from:to])
		start := len(w.scratch)
		w.scratch = append(jsonpack.Open(w.scratch), elements[:from]...)
		for rest := inserted; len(rest) > 0; rest = rest[jsonpack.Size(rest):] {
			w.scratch = d.appendRun(w.scratch, rest)
		}
		w.scratch = append(w.scratch, elements[to:]...)
		jsonpack.CloseArray(w.scratch, start, length-remove+len(values), false)
		d.supersede(at, w.scratch[start:])
	}
	d.settle()
	return nil
}

func (d *Doc) spliceLongArray(at Location, id uint32, index, remove int, inserted []byte) {
	array, arena := d.large.nodes[id].array, d.source.arena
	if remove > 0 {
		for cursor := array.items.Seek(arena, index); ; cursor.Next() {
			run := cursor.Item()
			array.bytes -= jsonpack.Size(run)
			if d.drop(run); cursor.Index()+1 == index+remove {
				break
			}
		}
		array.items.Delete(arena, index, index+remove)
		d.w.laboured = d.w.laboured || remove > jsonpack.MaxElements
	}
	for room := d.w.scratch[len(d.w.scratch):]; len(inserted) > 0; index++ {
		var run []byte
		run, inserted = d.nextRun(&room, inserted)
		array.insert(arena, index, run)
	}
	if remove > 0 {
		d.packIfSmall(at, id)
	}
}

// AddMember adds a member, which must be new, to the end of the object at a location.
func (d *Doc) AddMember(at Location, name []byte, v Value) error {
	return d.InsertMember(at, name, v, nil)
}

// InsertMember is AddMember for the place before an existing member. A nil
// before stands for the end. Neither name may be a view of the document.
func (d *Doc) InsertMember(at Location, name []byte, v Value, before []byte) error {
	v, err := d.w.admit(len(at)+1, v)
	if err != nil {
		return err
	}
	if d.recording {
		d.record(Change{Op: Added, At: at, Name: name})
	}
	object, run := d.locate(at), d.adopt(v)
	switch arena := d.source.arena; {
	case !object.isNode():
		d.spliceObject(at, object, before, false, name, run)
	case before == nil:
		d.source.node(object.packed).object.Append(arena, name, run)
	default:
		members := d.source.node(object.packed).object
		_, place := members.Find(arena, before)
		members.Insert(arena, place, name, run)
	}
	d.settle()
	return nil
}

// spliceObject rebuilds a packed object. At the member called target, or at the
// end if that is nil, it removes that member or else inserts one.
func (d *Doc) spliceObject(at Location, object Value, target []byte, remove bool, name, run []byte) {
	w := d.w
	values, names := d.source.split(object.packed)
	count, valueAt, nameAt := jsonpack.CountNames(names), len(values), len(names)
	if target != nil {
		position, rest := jsonpack.FindName(names, target), names
		for range position {
			_, rest = jsonpack.NextName(rest)
		}
		valueAt, nameAt = jsonpack.Skip(values, position), len(names)-len(rest)
	}
	start, namesAt := len(w.scratch), len(w.names)
	w.scratch = append(jsonpack.Open(w.scratch), values[:valueAt]...)
	w.names = append(w.names, names[:nameAt]...)
	values, names = values[valueAt:], names[nameAt:]
	if remove {
		d.drop(values)
		values = values[jsonpack.Size(values):]
		_, names = jsonpack.NextName(names)
		count--
	} else {
		w.scratch, w.names = append(w.scratch, run...), jsonpack.AppendName(w.names, name)
		count++
	}
	w.names = append(w.names, names...)
	d.dropShape(object.packed)
	w.scratch = d.closeObject(append(w.scratch, values...), start, w.names[namesAt:], count)
	w.names = w.names[:namesAt]
	d.supersede(at, w.scratch[start:])
}

// Remove deletes the value at a location from its parent. At the root it is Delete.
func (d *Doc) Remove(at Location) {
	if len(at) == 0 {
		d.Delete()
		return
	}
	parent, step := at[:len(at)-1], at[len(at)-1]
	if step.Name == nil {
		d.RemoveElements(parent, step.Index, 1)
		return
	}
	object := d.locate(parent)
	if d.recording {
		d.record(Change{Op: Removed, At: parent, Name: step.Name, old: object.Child(step), before: nameAfter(object, step.Name)})
	}
	if object.isNode() {
		id := jsonpack.LinkTarget(object.packed)
		members := d.large.nodes[id].object
		run, place := members.Find(d.source.arena, step.Name)
		d.drop(run)
		members.Remove(d.source.arena, place)
		d.packIfSmall(parent, id)
	} else {
		d.spliceObject(parent, object, step.Name, true, nil, nil)
	}
	d.settle()
}

// RemoveElements is Splice with nothing to insert.
func (d *Doc) RemoveElements(at Location, index, count int) {
	if count > 0 {
		_ = d.Splice(at, index, count) // Only inserted values can be refused.
	}
}

// AppendText adds the contents of a detached string to the string at a location.
func (d *Doc) AppendText(at Location, suffix Value) error {
	old, w := d.locate(at), d.w
	text, added := old.Text(), suffix.Text()
	if uint64(len(text)+len(added)+jsonpack.LongStringHeaderSize) > jsonpack.MaxSize {
		return ErrTooLarge
	}
	if d.recording {
		d.record(Change{Op: Extended, At: at, Index: len(text)})
	}
	if link := d.site.value(); link[0] == jsonpack.TagLink {
		// A long string grows in its box, so a series of appends takes linear time.
		box, used, length := &d.source.node(link).box, jsonpack.Size(old.packed), old.Len()
		var slot []byte
		*box, slot = d.source.arena.Splice(*box, used, used, 0, len(added))
		copy(slot[used:], added)
		jsonpack.AppendLongStringHeader(slot[:0], len(text)+len(added), length+suffix.Len())
	} else {
		w.scratch = append(append(w.scratch, text...), added...)
		start := len(w.scratch)
		w.scratch = jsonpack.AppendString(w.scratch, w.scratch)
		d.put(at, d.fit(w.scratch[start:]))
	}
	d.settle()
	return nil
}

// Clear empties the container at a location or sets the number there to 0. It
// reports whether that changed anything.
func (d *Doc) Clear(at Location) bool {
	w, start := d.w, len(d.w.values)
	switch v := d.locate(at); {
	case v.Kind().IsNumber() && jsonpack.CompareNumbers(v.packed, w.Int(0).packed) != 0:
	case v.Kind() == Array && v.Len() > 0:
		w.values = jsonpack.Open(w.values)
		jsonpack.CloseArray(w.values, start, 0, false)
	case v.Kind() == Object && v.Len() > 0:
		w.values, _ = jsonpack.CloseNamed(jsonpack.Open(w.values), start, nil, 0, false)
	default:
		return false
	}
	return d.Replace(at, w.detach(start)) == nil
}

// Merge applies a detached patch to the value at a location, as RFC 7396 says,
// except that a patch of null stores null.
func (d *Doc) Merge(at Location, patch Value) error {
	// The result nests no deeper than the patch, so no step below can fail.
	patch, err := d.w.admit(len(at), patch)
	if err != nil {
		return err
	}
	return d.merge(at, patch)
}

func (d *Doc) merge(at Location, patch Value) error {
	if patch.Kind() != Object || d.locate(at).Kind() != Object {
		return d.Replace(at, d.w.withoutNulls(patch))
	}
	w, start := d.w, len(d.w.steps)
	w.steps = append(append(w.steps, at...), jsonpath.Step{})
	member := w.steps[start:]
	for step, child := range patch.Children {
		member[len(at)], d.site.valid = step, false
		var err error
		switch exists := d.find(member); {
		case child.Kind() == Null && exists:
			d.Remove(member)
		case child.Kind() == Null:
		case exists:
			err = d.merge(member, child)
		default:
			err = d.AddMember(at, step.Name, w.withoutNulls(child))
		}
		if err != nil {
			return err
		}
	}
	if d.site.valid = false; !d.recording {
		w.steps = w.steps[:start]
	}
	return nil
}

func (w *Workspace) withoutNulls(patch Value) Value {
	if patch.Kind() != Object {
		return patch
	}
	return w.transform(patch, &rewriter{dropNulls: true})
}
