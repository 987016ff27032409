package evolve

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/trellis-store/trellis/internal/jsonpath"
	"github.com/trellis-store/trellis/internal/types/json"
)

// Up converts a document in full form to the version that the steps lead to.
func (t *Tree) Up(root *Node, steps Steps) error {
	for _, s := range steps {
		if err := t.apply(root, s, true); err != nil {
			return err
		}
	}
	return nil
}

// Down is the inverse of Up.
func (t *Tree) Down(root *Node, steps Steps) error {
	for _, s := range slices.Backward(steps) {
		if err := t.apply(root, s, false); err != nil {
			return err
		}
	}
	return nil
}

func (t *Tree) apply(root *Node, s *Step, up bool) (err error) {
	switch {
	case s.op != "move":
		err = t.applyWithin(root, s.at.parents, s, up)
	case up:
		err = t.move(root, s, &s.at, &s.to, true)
	default:
		err = t.move(root, s, &s.to, &s.at, false)
	}
	if err != nil {
		return fmt.Errorf("%s of %.128s: %w", s.op, s.path, err)
	}
	return nil
}

// applyWithin applies a step in each visible object that parents lead to from n.
func (t *Tree) applyWithin(n *Node, parents []*jsonpath.Step, s *Step, up bool) error {
	switch {
	case n == nil || len(parents) == 0 && !n.is(json.Object):
		return nil
	case len(parents) == 0:
		return t.applyIn(n, s, up)
	case parents[0] != nil:
		return t.applyWithin(t.child(n, *parents[0]), parents[1:], s, up)
	}
	for child := *t.children(n); child != nil; child = child.next {
		if !IsHidden(child.name) {
			if err := t.applyWithin(child, parents[1:], s, up); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *Tree) applyIn(object *Node, s *Step, up bool) error {
	switch {
	case s.op == "rename" && up:
		return t.rename(object, s.at.name, s.to.name)
	case s.op == "rename":
		return t.rename(object, s.to.name, s.at.name)
	case s.op == "convert":
		return t.convert(*t.link(object, s.at.name), up == (s.from == json.Float))
	case s.op == "default" && !up:
		return nil
	case s.op == "default":
		return t.supply(object, s)
	case up == (s.op == "remove"):
		return t.rename(object, s.at.name, s.hidden)
	}
	if *t.link(object, s.at.name) != nil {
		return overwriteError(s.at.name)
	}
	if member := *t.link(object, s.hidden); member != nil {
		member.name = s.at.name
	}
	return t.supply(object, s)
}

func overwriteError(name []byte) error { return fmt.Errorf(`it would overwrite "%.128s"`, name) }

func (t *Tree) rename(object *Node, from, to []byte) error {
	member := *t.link(object, from)
	if member == nil {
		return nil
	}
	if *t.link(object, to) != nil {
		return overwriteError(to)
	}
	member.name = to
	return nil
}

// supply appends the step's value, if it has one and the member is absent.
func (t *Tree) supply(object *Node, s *Step) error {
	link := t.link(object, s.at.name)
	if *link != nil || s.value == nil {
		return nil
	}
	v, err := t.w.Parse(s.value)
	if err == nil {
		*link = t.node(s.at.name, v)
	}
	return err
}

// convert leaves alone what is neither a number nor a string, in both directions.
func (t *Tree) convert(n *Node, toString bool) error {
	switch {
	case n == nil || !n.is(json.String) && !n.value.Kind().IsNumber():
		return nil
	case toString == n.is(json.String):
		return errors.New("the value has the new type already, so could not be converted back")
	case toString:
		n.set(t.w.NewString(n.value.AppendJSON(nil)))
		return nil
	}
	number, err := t.w.Parse(n.value.Text())
	if err != nil || !number.Kind().IsNumber() || !bytes.Equal(number.AppendJSON(nil), n.value.Text()) {
		return fmt.Errorf(`"%.64s" is not exactly a number`, n.value.Text())
	}
	n.set(number)
	return nil
}

func (t *Tree) move(root *Node, s *Step, from, to *place, up bool) error {
	source := t.parent(root, s, from.parents, false)
	if !source.is(json.Object) || *t.link(source, from.name) == nil {
		t.parent(root, s, to.parents, false)
		return nil
	}
	link := t.link(source, from.name)
	member := *link
	*link, member.next = member.next, nil
	if !up {
		t.dropEmpty(root, s, from.parents, to.parents)
	}
	target := t.parent(root, s, to.parents, true)
	if !target.is(json.Object) {
		return errors.New("the new place is not in an object")
	}
	if link = t.link(target, to.name); *link != nil {
		return overwriteError(to.name)
	}
	*link, member.name = member, to.name
	return nil
}

// parent follows a move's parents. It shows those that the move has hidden, and if
// asked creates those that are missing.
func (t *Tree) parent(n *Node, s *Step, parents []*jsonpath.Step, create bool) *Node {
	for _, step := range parents {
		child := t.child(n, *step)
		if child == nil && step.Name != nil && n.is(json.Object) {
			link := t.link(n, s.hide(step.Name))
			if *link == nil && create {
				*link = t.node(nil, t.w.NewObject(nil, nil))
			}
			if child = *link; child != nil {
				child.name = step.Name
			}
		}
		n = child
	}
	return n
}

// dropEmpty removes, innermost first, the parents that a member has left empty,
// except those on its way to the new place. One with hidden members is hidden instead.
func (t *Tree) dropEmpty(n *Node, s *Step, parents, kept []*jsonpath.Step) {
	if len(parents) == 0 {
		return
	}
	step, child := parents[0], t.child(n, *parents[0])
	if len(kept) > 0 && kept[0].Index == step.Index && bytes.Equal(kept[0].Name, step.Name) {
		t.dropEmpty(child, s, parents[1:], kept[1:])
		return
	}
	t.dropEmpty(child, s, parents[1:], nil)
	for member := child.first; member != nil; member = member.next {
		if !IsHidden(member.name) {
			return
		}
	}
	switch {
	case step.Name == nil:
	case child.first == nil:
		*t.link(n, step.Name) = child.next
	default:
		child.name = s.hide(step.Name)
	}
}
