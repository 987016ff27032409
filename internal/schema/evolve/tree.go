package evolve

import (
	"bytes"

	"github.com/trellis-store/trellis/internal/jsonpack"
	"github.com/trellis-store/trellis/internal/jsonpath"
	"github.com/trellis-store/trellis/internal/types/json"
)

const hiddenPrefix = "$hidden:"

// IsHidden reports whether a member's name marks it as hidden.
func IsHidden(name []byte) bool {
	return len(name) >= len(hiddenPrefix) && name[0] == '$' && string(name[:len(hiddenPrefix)]) == hiddenPrefix
}

// HasHidden reports whether there is a hidden member anywhere in v.
func HasHidden(v json.Value) bool { return v.HasName(hiddenPrefix) }

// A Node is a value in a Tree.
type Node struct {
	name  []byte // Nil for an element or the root.
	value json.Value
	// An open container is its children; its value only tells its kind.
	open        bool
	first, next *Node
	// rewritten marks a value that a write has replaced; see Carry.
	rewritten bool
}

// A Tree allocates the Nodes of one command.
type Tree struct {
	w     *json.Workspace
	nodes []Node
	// Stacks for the containers that are being built.
	values []json.Value
	names  []byte
}

// Reset drops all Nodes and starts a command in a workspace.
func (t *Tree) Reset(w *json.Workspace) {
	const keptNodes = 4096
	if clear(t.nodes); cap(t.nodes) > keptNodes {
		*t = Tree{}
	}
	t.w, t.nodes = w, t.nodes[:0]
}

// Root returns a Node for a document. It refers to v, which must not change meanwhile.
func (t *Tree) Root(v json.Value) *Node { return t.node(nil, v) }

func (t *Tree) node(name []byte, v json.Value) *Node {
	if len(t.nodes) == cap(t.nodes) {
		t.nodes = make([]Node, 0, max(2*cap(t.nodes), 64)) // Earlier Nodes stay where they are.
	}
	t.nodes = t.nodes[:len(t.nodes)+1]
	n := &t.nodes[len(t.nodes)-1]
	n.name, n.value = name, v
	return n
}

func (n *Node) is(kind json.Kind) bool { return n != nil && n.value.Kind() == kind }

func (n *Node) set(v json.Value) { n.value, n.open, n.first = v, false, nil }

// children returns the link to n's first child.
func (t *Tree) children(n *Node) **Node {
	if !n.open {
		t.open(n)
	}
	return &n.first
}

func (t *Tree) open(n *Node) {
	n.open = n.value.Kind().IsContainer()
	link := &n.first
	if children, packed := n.value.Cursor(); packed {
		for ; children.More(); link = &(*link).next {
			*link = t.node(children.Next())
		}
		return
	}
	for step, child := range n.value.Children {
		*link = t.node(step.Name, child)
		link = &(*link).next
	}
}

// link returns the link to an object's member, or if there is none to its end.
func (t *Tree) link(object *Node, name []byte) **Node {
	link := t.children(object)
	for *link != nil && !bytes.Equal((*link).name, name) {
		link = &(*link).next
	}
	return link
}

func (t *Tree) child(n *Node, step jsonpath.Step) *Node {
	switch {
	case step.Name != nil && n.is(json.Object):
		return *t.link(n, step.Name)
	case step.Name != nil || !n.is(json.Array):
		return nil
	case step.Index < 0:
		step.Index += n.value.Len() // Steps never change an array's length.
	}
	child := *t.children(n)
	for i := 0; i != step.Index && child != nil; i++ {
		child = child.next
	}
	return child
}

// SetMember gives an object a member, in its present place or else at the end.
// It does nothing to another kind of value.
func (t *Tree) SetMember(n *Node, name []byte, v json.Value) {
	if !n.is(json.Object) {
		return
	}
	if link := t.link(n, name); *link != nil {
		(*link).set(v)
	} else {
		*link = t.node(name, v)
	}
}

// At returns the Node that a plain path leads to in the view, or nil.
func (t *Tree) At(n *Node, steps []jsonpath.Step) *Node {
	for _, step := range steps {
		switch {
		case n == nil || IsHidden(step.Name):
			return nil
		case n.open:
			n = t.child(n, step)
		default:
			child := n.value.Child(step)
			if !child.Exists() {
				return nil
			}
			n = t.node(nil, child)
		}
	}
	return n
}

// Full returns n as a value, without the hidden members that drop selects.
// mayHide says that hidden members may also lie in parts that are not open.
func (t *Tree) Full(n *Node, mayHide bool, drop func(name []byte) bool) json.Value {
	if !n.open && (!mayHide || !HasHidden(n.value)) {
		return n.value
	}
	firstValue, firstName := len(t.values), len(t.names)
	for child := *t.children(n); child != nil; child = child.next {
		if IsHidden(child.name) && drop(child.name) {
			continue
		}
		v := child.value
		if child.open || mayHide {
			v = t.Full(child, mayHide, drop)
		}
		if t.values = append(t.values, v); child.name != nil {
			t.names = jsonpack.AppendName(t.names, child.name)
		}
	}
	values, names := t.values[firstValue:], t.names[firstName:]
	t.values, t.names = t.values[:firstValue], t.names[:firstName]
	if n.is(json.Array) {
		return t.w.NewArray(values)
	}
	return t.w.NewObject(names, values)
}

// View returns n as a value without hidden members.
func (t *Tree) View(n *Node, mayHide bool) json.Value {
	return t.Full(n, mayHide, func([]byte) bool { return true })
}
