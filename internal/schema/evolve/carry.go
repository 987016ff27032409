package evolve

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"

	"github.com/trellis-store/trellis/internal/jsonpath"
	"github.com/trellis-store/trellis/internal/types/json"
)

// A Carrier takes hidden members through a write that could not see them.
type Carrier struct {
	*Tree
	// StepOf returns the step that hid a member, or nil if no version sees it any more.
	StepOf func(name []byte) *Step

	// spliced holds the elements that the write took out of each array, in case it put them back.
	spliced map[*Node][]*Node
}

// Carry puts the hidden members of before, a document in full form, into after,
// which is what the changes made of its view. It fails if one that differs from its
// default is left without a place. It uses before up.
//
// Objects pair up by name. Elements pair up by following the changes, and where an
// array was replaced, by being equal. An element that was removed takes its hidden
// members with it.
func (c *Carrier) Carry(before, after *Node, changes []json.Change) error {
	for i := range changes {
		c.follow(before, &changes[i])
	}
	return c.pair(before, after, false)
}

// follow keeps the elements of before's arrays in step with a change.
func (c *Carrier) follow(n *Node, change *json.Change) {
	for _, step := range change.At {
		if n == nil || n.rewritten {
			return
		}
		n = c.child(n, step)
	}
	switch {
	case n == nil || n.rewritten:
	case change.Op == json.Replaced:
		n.rewritten = true
	case change.Op == json.Removed:
		if member := c.child(n, jsonpath.Step{Name: change.Name}); member != nil {
			member.rewritten = true
		}
	case change.Op == json.Spliced && n.is(json.Array):
		c.splice(n, change)
	}
}

func (c *Carrier) splice(array *Node, change *json.Change) {
	link := c.children(array)
	for range change.Index {
		link = &(*link).next
	}
	if c.spliced == nil {
		c.spliced = map[*Node][]*Node{}
	}
	for range change.Lost() {
		c.spliced[array], *link = append(c.spliced[array], *link), (*link).next
	}
	for range change.Count {
		newcomer := c.node(nil, c.w.Bool(false))
		newcomer.rewritten, newcomer.next, *link = true, *link, newcomer
	}
}

func (c *Carrier) holdsHidden(n *Node) bool {
	if !n.open {
		return HasHidden(n.value)
	}
	for child := n.first; child != nil; child = child.next {
		if IsHidden(child.name) || c.holdsHidden(child) {
			return true
		}
	}
	return false
}

// pair carries from one value to its successor, which is nil if it has none.
func (c *Carrier) pair(before, after *Node, rewritten bool) error {
	switch rewritten = rewritten || before.rewritten; {
	case !before.open && !HasHidden(before.value):
		return nil
	case before.is(json.Object):
		return c.pairMembers(before, after, rewritten)
	case rewritten || !after.is(json.Array):
		return c.pairEqual(c.list(before), c.list(after), true)
	}
	var newcomers []*Node
	for old, current := *c.children(before), *c.children(after); old != nil; old, current = old.next, current.next {
		if old.rewritten && !old.value.Kind().IsContainer() {
			newcomers = append(newcomers, current)
		} else if err := c.pair(old, current, false); err != nil {
			return err
		}
	}
	return c.pairEqual(c.spliced[before], newcomers, false)
}

func (c *Carrier) list(array *Node) (elements []*Node) {
	if array.is(json.Array) {
		for element := *c.children(array); element != nil; element = element.next {
			elements = append(elements, element)
		}
	}
	return elements
}

func (c *Carrier) pairMembers(before, after *Node, rewritten bool) error {
	members := map[string]*Node{}
	var place **Node // Where the next hidden member goes: after the member that it followed.
	if after.is(json.Object) {
		place = c.children(after)
		for member := *place; member != nil; member = member.next {
			members[string(member.name)] = member
		}
	}
	var next *Node // Read first, since a hidden member is linked elsewhere.
	for member := *c.children(before); member != nil; member = next {
		var err error
		switch next = member.next; {
		case !IsHidden(member.name):
			successor := members[string(member.name)]
			if err = c.pair(member, successor, rewritten); successor != nil {
				place = &successor.next
			}
		case place != nil:
			member.next, *place = *place, member
			place = &member.next
		default:
			err = c.checkOrphan(member)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkOrphan lets a hidden member go only if its step would supply it again.
func (c *Carrier) checkOrphan(member *Node) error {
	s := c.StepOf(member.name)
	switch {
	case s == nil:
		return nil
	case s.op == "move":
		return c.pair(member, nil, true)
	case s.value != nil:
		supplied, err := c.w.Parse(s.value)
		if err == nil && json.Equal(supplied, c.View(member, true)) {
			return c.pair(member, nil, true)
		}
	}
	return fmt.Errorf("the write would lose %.128s, which this version cannot see", s.path)
}

// pairEqual pairs elements whose views are equal, in order. If strict, those of
// before that are left over must have nothing to lose.
func (c *Carrier) pairEqual(before, after []*Node, strict bool) error {
	if !slices.ContainsFunc(before, c.holdsHidden) {
		return nil
	}
	waiting := map[string][]*Node{}
	for _, element := range after {
		key := string(appendIdentity(nil, element.value))
		waiting[key] = append(waiting[key], element)
	}
	for _, element := range before {
		key := string(appendIdentity(nil, c.View(element, true)))
		var successor *Node
		if len(waiting[key]) > 0 {
			successor, waiting[key] = waiting[key][0], waiting[key][1:]
		}
		if successor != nil || strict {
			if err := c.pair(element, successor, true); err != nil {
				return err
			}
		}
	}
	return nil
}

// appendIdentity appends text that is the same for equal values, as a client that
// reorders members or drops a ".0" writes them back.
func appendIdentity(dst []byte, v json.Value) []byte {
	if v.Kind() == json.Float && v.Float64() == float64(int64(v.Float64())) {
		return strconv.AppendInt(dst, int64(v.Float64()), 10)
	}
	if !v.Kind().IsContainer() {
		return v.AppendJSON(dst)
	}
	var children [][]byte
	for step, child := range v.Children {
		children = append(children, appendIdentity(append(slices.Clone(step.Name), '"'), child))
	}
	if v.Kind() == json.Object {
		slices.SortFunc(children, bytes.Compare)
	}
	return append(append(append(dst, byte(v.Kind())), bytes.Join(children, []byte(","))...), ']')
}
