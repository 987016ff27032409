package rules

import (
	"bytes"
	"slices"

	"github.com/trellis-store/trellis/internal/jsonpath"
	"github.com/trellis-store/trellis/internal/types/json"
)

// With more changes than this, checking the whole once is the cheaper way.
const maxChanges = 64

// CheckChanges validates a document that was valid before the changes, looking
// only at what they can affect.
func (r *Rules) CheckChanges(root json.Value, changes []json.Change) error {
	if r.dynamic || len(changes) > maxChanges {
		return r.Check(root)
	}
	c := newChecker(root)
	for i := range changes {
		change := &changes[i]
		// A later splice may have shifted what this change wrote, so all of that array is in doubt.
		for _, later := range changes[i+1:] {
			if later.Op == json.Spliced && shifts(later.At, change) {
				change = &json.Change{Op: json.Replaced, At: later.At}
			}
		}
		if err := c.follow(r.root, root, change, 0); err != nil {
			return err
		}
	}
	return nil
}

func shifts(array json.Location, change *json.Change) bool {
	if len(change.At) < len(array) || len(change.At) == len(array) && change.Count == 0 {
		return false
	}
	return slices.EqualFunc(array, change.At[:len(array)], func(a, b jsonpath.Step) bool {
		return a.Index == b.Index && bytes.Equal(a.Name, b.Name)
	})
}

// follow validates v, which lies depth steps along a change's location, as far as the change affects it.
func (c *checker) follow(r *rule, v json.Value, change *json.Change, depth int) (err error) {
	if c.work--; c.work < 0 {
		return errTooMuchWork
	}
	at, arrived := change.At[:depth], depth == len(change.At)
	if r.entire || arrived && (change.Op == json.Replaced || change.Op == json.Extended || len(r.prefix) > 0) {
		return c.check(r, v, at)
	}
	for _, other := range r.all {
		if err := c.follow(other, v, change, depth); err != nil {
			return err
		}
	}
	if !arrived {
		step := change.At[depth]
		// If the child is gone, the later change that removed it is checked in its turn.
		if child := v.Child(step); child.Exists() {
			r.eachFor(step, func(inner *rule) bool {
				if inner == forbidden {
					err = c.judge(r, v, at)
				} else {
					err = c.follow(inner, child, change, depth+1)
				}
				return err == nil
			})
		}
		return err
	}
	if !r.acceptsItself(v) || change.Op == json.Removed && !r.hasRequired(v) || !c.acceptsNew(r, v, change) {
		return c.judge(r, v, at)
	}
	return nil
}

// acceptsNew reports whether the children that a change gave to v are certainly valid.
func (c *checker) acceptsNew(r *rule, v json.Value, change *json.Change) bool {
	accepts := func(step jsonpath.Step) bool {
		child := v.Child(step)
		return !child.Exists() || c.acceptsChild(r, step, child)
	}
	if change.Op == json.Added {
		return accepts(jsonpath.Step{Name: change.Name})
	}
	for i := range change.Count {
		if !accepts(jsonpath.Step{Index: change.Index + i}) {
			return false
		}
	}
	return true
}
