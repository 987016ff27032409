package json

import (
	"bytes"
	"slices"

	"github.com/trellis-store/trellis/internal/jsonpack"
	"github.com/trellis-store/trellis/internal/jsonpath"
)

// ChangeOp says what a Change did to the value at its location.
type ChangeOp uint8

// The kinds of change.
const (
	Replaced ChangeOp = iota // The value, or for the root also its absence, gave way to another.
	Added                    // The object gained the member Name.
	Removed                  // The object lost the member Name.
	Spliced                  // The array has Count new elements from Index on, and may have lost some.
	Extended                 // The string grew from Index bytes of escaped text.
)

// Change describes one step of a recorded write, and holds what undoes it. Its
// location is as of that step: later ones may shift or remove it.
type Change struct {
	Op           ChangeOp
	At           Location
	Name         []byte
	Index, Count int

	old     Value
	removed []Value
	before  []byte // The member that followed a removed one.
}

// ReplacedScalar reports whether the change replaced a value that was not a container.
func (c *Change) ReplacedScalar() bool {
	return c.Op == Replaced && c.old.Exists() && !c.old.Kind().IsContainer()
}

// Lost returns how many elements a splice removed.
func (c *Change) Lost() int { return len(c.removed) }

// Record makes the document keep its changes from now on, so that they can be
// examined and undone. That costs a copy of whatever they replace or remove.
func (d *Doc) Record() { d.recording = true }

// Changes returns the recorded changes, oldest first.
func (d *Doc) Changes() []Change { return d.changes }

func (d *Doc) record(c Change) {
	w := d.w
	c.At, c.Name, c.before = w.keepLocation(c.At), w.keepName(c.Name), w.keepName(c.before)
	if c.old.Exists() {
		c.old = w.Clone(c.old)
	}
	d.changes = append(d.changes, c)
}

func (d *Doc) recordSplice(at Location, array Value, index, remove, insert int) {
	c := Change{Op: Spliced, At: at, Index: index, Count: insert}
	if remove > 0 {
		array.ChildrenFrom(index, func(_ jsonpath.Step, element Value) bool {
			c.removed = append(c.removed, d.w.Clone(element))
			return len(c.removed) < remove
		})
	}
	d.record(c)
}

// nameAfter returns the name that follows another in an object, or nil.
func nameAfter(object Value, name []byte) []byte {
	if s := object.source; object.isNode() {
		members := s.node(object.packed).object
		_, place := members.Find(s.arena, name)
		return members.NameAfter(s.arena, place)
	}
	passed := false
	for step := range object.Children {
		if passed {
			return step.Name
		}
		passed = bytes.Equal(step.Name, name)
	}
	return nil
}

// Undo takes back the recorded changes, restoring even the order of members. A
// document that was deleted comes back without its time to live.
func (d *Doc) Undo() {
	w := d.w
	lifted, recording := w.lifted, d.recording
	w.lifted, d.recording = true, false
	for _, c := range slices.Backward(d.changes) {
		if err := d.undo(c); err != nil {
			panic("json: a former value was refused: " + err.Error())
		}
	}
	w.lifted, d.recording, d.changes = lifted, recording, d.changes[:0]
}

func (d *Doc) undo(c Change) error {
	switch c.Op {
	case Replaced:
		if c.old.Exists() {
			return d.Replace(c.At, c.old)
		}
		d.Delete()
	case Added:
		d.Remove(append(c.At, jsonpath.Step{Name: c.Name}))
	case Removed:
		return d.InsertMember(c.At, c.Name, c.old, c.before)
	case Spliced:
		return d.Splice(c.At, c.Index, c.Count, c.removed...)
	case Extended:
		start := len(d.w.values)
		d.w.values = jsonpack.AppendString(d.w.values, d.locate(c.At).Text()[:c.Index])
		return d.Replace(c.At, d.w.detach(start))
	}
	return nil
}
