package schema

import (
	"errors"
	"fmt"

	"github.com/trellis-store/trellis/internal/jsonpath"
	"github.com/trellis-store/trellis/internal/schema/evolve"
	"github.com/trellis-store/trellis/internal/types/json"
)

// A Session converts and validates for one command at a time, in that command's
// workspace. Its errors are INVALID replies.
type Session struct {
	w      *json.Workspace
	tree   evolve.Tree
	edits  []edit
	byDoc  map[*json.Doc]int // Indexes edits, if there are many.
	walked bool              // The tree is in use.
}

// NewSession returns a Session that works in w.
func NewSession(w *json.Workspace) *Session {
	s := &Session{w: w}
	s.tree.Reset(w)
	return s
}

// Reset ends a command, before its workspace is reset.
func (s *Session) Reset() {
	if s.walked || len(s.edits) > 0 {
		s.reset()
	}
}

func (s *Session) reset() {
	for i := range s.edits {
		s.edits[i].close()
	}
	clear(s.edits)
	s.tree.Reset(s.w)
	s.edits, s.byDoc, s.walked = s.edits[:0], nil, false
}

// convert returns a document in full form at another version.
func (s *Session) convert(sc *Schema, full json.Value, from, to int) (*evolve.Node, error) {
	s.walked = true
	n := s.tree.Root(full)
	return n, s.convertNode(sc, n, from, to)
}

func (s *Session) convertNode(sc *Schema, n *evolve.Node, from, to int) (err error) {
	if from != to {
		s.tree.SetMember(n, sc.field, s.w.Int(int64(to)))
	}
	for ; from < to && err == nil; from++ {
		err = s.tree.Up(n, sc.Versions[from].steps)
	}
	for ; from > to && err == nil; from-- {
		err = s.tree.Down(n, sc.Versions[from-1].steps)
	}
	if err != nil {
		return sc.invalid(to, fmt.Errorf("cannot convert the document: %w", err))
	}
	return nil
}

// View returns the part of a stored document that a plain path leads to at a
// version, or none. A document of an unknown version is shown as it is.
func (s *Session) View(sc *Schema, stored json.Value, version int, path []jsonpath.Step) (json.Value, error) {
	if version == Stored {
		return stored.At(path), nil
	}
	if err := sc.Offers(version); err != nil {
		return json.Value{}, sc.invalid(version, err)
	}
	from := sc.VersionOf(stored)
	if !sc.knows(from) || from == version && !sc.mayHide(from) {
		return stored.At(path), nil
	}
	n, err := s.convert(sc, stored, from, version)
	if err != nil {
		return json.Value{}, err
	}
	if n = s.tree.At(n, path); n == nil {
		return json.Value{}, nil
	}
	return s.tree.View(n, sc.mayHide(from)), nil
}

// Admit validates a document in stored form that is about to get a covered key.
func (s *Session) Admit(sc *Schema, stored json.Value) error {
	version := sc.VersionOf(stored)
	if err := sc.checkNamed(version); err != nil {
		return err
	}
	if !sc.mayHide(version) {
		if err := evolve.CheckNames(stored); err != nil {
			return sc.invalid(version, err)
		}
	}
	return s.checkStored(sc, stored, version)
}

func (s *Schema) checkNamed(version int) error {
	if version == 0 {
		return s.invalid(s.Active, fmt.Errorf("the member %q must be a version number", s.Field))
	}
	return s.invalid(version, s.Offers(version))
}

// checkStored validates a document in full form at its version, and checks that
// every older version could still read it.
func (s *Session) checkStored(sc *Schema, full json.Value, version int) error {
	if err := sc.Versions[version-1].rules.Check(full); err != nil {
		return sc.invalid(version, err)
	}
	return s.checkRollback(sc, full, version)
}

func (s *Session) checkRollback(sc *Schema, full json.Value, version int) (err error) {
	if oldest := sc.Retired + 1; oldest < version {
		_, err = s.convert(sc, full, version, oldest)
	}
	return err
}

// store returns the stored form, at a version, of a node at another, if it is valid there.
func (s *Session) store(sc *Schema, n *evolve.Node, from, to int) (json.Value, error) {
	if err := s.convertNode(sc, n, from, to); err != nil {
		return json.Value{}, err
	}
	stored := s.tree.Full(n, sc.Retired > 0, sc.isForgotten)
	if sc.VersionOf(stored) != to {
		return stored, sc.invalid(to, errors.New("only an object can hold its version"))
	}
	return stored, s.checkStored(sc, stored, to)
}

// Upgrade returns what a Sweep to a version would store in place of a document, or
// none if that is the document itself.
func (s *Session) Upgrade(sc *Schema, stored json.Value, target int) (upgraded json.Value, err error) {
	s.walked = true
	from := sc.VersionOf(stored)
	switch {
	case !sc.knows(from):
		return upgraded, sc.checkNamed(from)
	case from < target:
		upgraded, err = s.store(sc, s.tree.Root(stored), from, target)
	case sc.Retired > 0 && sc.mayHide(from):
		if upgraded = s.tree.Full(s.tree.Root(stored), true, sc.isForgotten); json.Equal(upgraded, stored) {
			upgraded = json.Value{}
		}
		return upgraded, nil
	default:
		return upgraded, nil
	}
	if err != nil || from <= sc.Retired {
		return upgraded, err
	}
	// Defaults may appear at the old version, but nothing that it had may go.
	n, err := s.convert(sc, upgraded, target, from)
	if err == nil && !keeps(s.tree.View(n, true), s.tree.View(s.tree.Root(stored), true)) {
		err = sc.invalid(from, errUnfaithful)
	}
	return upgraded, err
}

var errUnfaithful = errors.New("the document would not read back the same")

// keeps reports whether after is before with, at most, more members.
func keeps(after, before json.Value) bool {
	if !after.Exists() || !before.Kind().IsContainer() || after.Kind() != before.Kind() {
		return after.Exists() && json.Equal(after, before)
	}
	if json.Equal(after, before) {
		return true
	}
	// Walking both in step avoids searching a long array for each element.
	var elements []json.Value
	members := map[string]json.Value{}
	for step, child := range after.Children {
		if step.Name == nil {
			elements = append(elements, child)
		} else {
			members[string(step.Name)] = child
		}
	}
	for step, child := range before.Children {
		successor := members[string(step.Name)]
		if step.Name == nil && step.Index < len(elements) {
			successor = elements[step.Index]
		}
		if !keeps(successor, child) {
			return false
		}
	}
	return true
}

// DryRun returns why a stored document would be invalid at a version, or nil.
func (s *Session) DryRun(sc *Schema, stored json.Value, version int) error {
	if from := sc.VersionOf(stored); from < version || !sc.knows(from) {
		_, err := s.Upgrade(sc, stored, version)
		return err
	}
	view, err := s.View(sc, stored, version, nil)
	if err != nil {
		return err
	}
	return sc.invalid(version, sc.Versions[version-1].rules.Check(view))
}
