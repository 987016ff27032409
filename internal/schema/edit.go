package schema

import (
	"bytes"
	"errors"
	"slices"

	"github.com/trellis-store/trellis/internal/jsonpath"
	"github.com/trellis-store/trellis/internal/schema/evolve"
	"github.com/trellis-store/trellis/internal/types/json"
	"github.com/trellis-store/trellis/internal/values"
)

// An edit is a write to one covered document.
//
// Usually the connection sees what is stored, and the command changes that in
// place. Otherwise the command changes a copy of its view, from which a new stored
// form is made.
type edit struct {
	schema  *Schema
	version int // The connection's.
	// storedAt is the version of the stored document; that of a missing one is 0.
	storedAt  int
	had       bool // There was a document.
	hadMember bool // It had a version member.
	stored    *json.Doc
	view      *json.Doc // What the command changes.
	draft     *values.Draft

	// replacement, once checked, is to be stored in place of the document.
	replacement json.Value
	// amended says that the stored document is no longer what the command alone made of it.
	amended bool
}

func (e *edit) close() {
	if e.draft != nil {
		e.view.Delete()
		e.draft.Discard()
	}
}

// A Scope says what of a document a command is going to touch.
type Scope struct {
	// Path leads to a value outside of which the command reads and writes nothing.
	Path []jsonpath.Step
	// Overwrites says that the command replaces or deletes the whole document, whatever it holds.
	Overwrites bool
}

// Edit returns the document on which a command at a version is to make its
// changes. They take effect through Check and Finish.
func (s *Session) Edit(sc *Schema, stored *json.Doc, version int, scope Scope) (*json.Doc, error) {
	if err := sc.Offers(version); err != nil && version != Stored {
		return nil, sc.invalid(version, err)
	}
	e := edit{schema: sc, version: version, stored: stored, view: stored, had: stored.Exists()}
	if root := stored.Root(); e.had {
		member := root.Member(sc.field)
		e.storedAt, e.hadMember = versionIn(member), member.Exists()
		if version != Stored && sc.knows(e.storedAt) && (e.storedAt != version || sc.mayHide(version) && hidesIn(root, scope.Path)) {
			if err := s.copyView(&e, scope); err != nil {
				return nil, err
			}
		}
	}
	e.view.Record()
	s.edits = append(s.edits, e)
	return e.view, nil
}

func hidesIn(root json.Value, path []jsonpath.Step) bool {
	v := root.At(path)
	return v.Exists() && evolve.HasHidden(v) || slices.ContainsFunc(path, func(step jsonpath.Step) bool { return evolve.IsHidden(step.Name) })
}

func (s *Session) copyView(e *edit, scope Scope) error {
	view, err := s.View(e.schema, e.stored.Root(), e.version, nil)
	if err != nil && !scope.Overwrites {
		return err
	}
	if err != nil {
		view = s.w.Bool(false) // It is about to be replaced.
	}
	k := e.stored.Cell()
	e.draft = values.NewDraft(k.Heap(), k.Hooks())
	e.draft.Expect(k.Kind())
	e.view = s.w.Open(&e.draft.Cell)
	if err = e.view.Replace(nil, view); err != nil {
		e.close()
	}
	e.view.Unmodify()
	return err
}

// Editing reports whether the command has called Edit.
func (s *Session) Editing() bool { return len(s.edits) > 0 }

// find returns the edit of a document from Edit, or nil for any other.
func (s *Session) find(d *json.Doc) *edit {
	if s.byDoc == nil && len(s.edits) > 1 {
		s.byDoc = map[*json.Doc]int{}
		for i := range s.edits {
			s.byDoc[s.edits[i].view] = i
		}
	}
	if i := s.byDoc[d]; i < len(s.edits) && s.edits[i].view == d {
		return &s.edits[i]
	}
	return nil
}

// Spares reports whether a location holds the version member of a covered document,
// which CLEAR must skip.
func (s *Session) Spares(d *json.Doc, at json.Location) bool {
	e := s.find(d)
	if e == nil || !e.schema.IsVersionMember(at) {
		return false
	}
	e.amended = true
	return true
}

// Outlasts reports whether a document must stay when its last member is deleted,
// so that Check can refuse the loss of its version member.
func (s *Session) Outlasts(d *json.Doc) bool {
	e := s.find(d)
	return e != nil && (e.hadMember || e.draft != nil)
}

// Check validates all edits. After an error the command undoes its changes.
func (s *Session) Check() error {
	for i := range s.edits {
		if e := &s.edits[i]; e.view.Modified() {
			if err := s.check(e); err != nil {
				return err
			}
		}
	}
	return nil
}

// Finish completes a checked write to a document, covered or not. It returns the
// stored document, and whether that differs from what the command as sent would
// make of it without a schema.
func (s *Session) Finish(d *json.Doc) (stored *json.Doc, amended bool) {
	e := s.find(d)
	switch {
	case e == nil:
		return d, false
	case !d.Modified():
	case !d.Exists():
		e.stored.Delete()
	case e.replacement.Exists():
		s.w.LiftLimits() // Check has applied them, and nothing may fail now.
		if err := e.stored.Replace(nil, e.replacement); err != nil {
			panic("schema: a checked document was refused: " + err.Error())
		}
	}
	return e.stored, e.amended || e.draft != nil || e.replacement.Exists()
}

var errVersionMember = errors.New("only a write of the whole document can change its version member")

func (s *Session) check(e *edit) error {
	sc, changes := e.schema, e.view.Changes()
	whole := slices.ContainsFunc(changes, func(c json.Change) bool { return c.Op == json.Replaced && len(c.At) == 0 })
	if !e.view.Exists() {
		return nil
	}
	root := e.view.Root()
	switch {
	case whole && e.version == Stored:
		return s.Admit(sc, root)
	case whole:
		return s.checkWhole(e, root)
	case !sc.knows(e.storedAt):
		return sc.checkNamed(e.storedAt)
	}
	version := e.version
	if version == Stored {
		version = e.storedAt
	}
	for i := range changes {
		if !bytes.Equal(rootMember(&changes[i]), sc.field) {
			continue
		}
		if member := root.Member(sc.field); versionIn(member) != version || member.Exists() != (e.hadMember || version != e.storedAt) {
			return sc.invalid(version, errVersionMember)
		}
	}
	if e.draft != nil {
		return s.rebuild(e, root, version, changes)
	}
	return s.checkInPlace(e, root, version, changes)
}

func (s *Session) checkInPlace(e *edit, root json.Value, version int, changes []json.Change) error {
	sc := e.schema
	if err := sc.Versions[version-1].rules.CheckChanges(root, changes); err != nil {
		return sc.invalid(version, err)
	}
	stepped := false
	for i := range changes {
		change := &changes[i]
		if e.version != Stored {
			if err := checkNewNames(root, change, len(changes) > 1); err != nil {
				return sc.invalid(version, err)
			}
		}
		// Putting one scalar in the place of another can trouble only a conversion.
		scalar := change.Op == json.Extended || change.ReplacedScalar() && isScalar(root.At(change.At))
		for _, v := range sc.Versions[min(sc.Retired+1, version):version] {
			stepped = stepped || v.steps.Touch(rootMember(change), scalar)
		}
	}
	if stepped {
		return s.checkRollback(sc, root, version)
	}
	return nil
}

func isScalar(v json.Value) bool { return v.Exists() && !v.Kind().IsContainer() }

// rootMember returns the name of the root's member in which a change lies.
func rootMember(change *json.Change) []byte {
	if len(change.At) > 0 {
		return change.At[0].Name
	}
	return change.Name
}

// checkNewNames refuses a change that would pass a member off as hidden. There
// were none where an edit in place may write.
func checkNewNames(root json.Value, change *json.Change, mayHaveShifted bool) error {
	v := root.At(change.At)
	switch {
	case !v.Exists() || change.Op == json.Removed || change.Op == json.Extended:
		return nil
	case change.Op == json.Added:
		return evolve.CheckMember(change.Name, v.Member(change.Name))
	case change.Op == json.Replaced || mayHaveShifted && change.Count > 0:
		return evolve.CheckNames(v)
	}
	for i := range change.Count {
		if err := evolve.CheckNames(v.Element(change.Index + i)); err != nil {
			return err
		}
	}
	return nil
}

// checkWhole takes a new document at the version that it names, or else at the connection's.
func (s *Session) checkWhole(e *edit, root json.Value) error {
	sc, version := e.schema, e.version
	if root.Member(sc.field).Exists() {
		version = sc.VersionOf(root)
		if err := sc.checkNamed(version); err != nil {
			return err
		}
	} else if root.Kind() == json.Object {
		if err := e.view.AddMember(nil, sc.field, s.w.Int(int64(version))); err != nil {
			return err
		}
		root, e.amended = e.view.Root(), true
	} else if version > 1 {
		return sc.invalid(version, errors.New("only an object can hold its version"))
	}
	if e.draft != nil || sc.knows(e.storedAt) && version != e.storedAt {
		if e.draft == nil {
			root = s.w.Clone(root)
			e.stored.Undo()
		}
		return s.rebuild(e, root, version, []json.Change{{Op: json.Replaced}})
	}
	if err := evolve.CheckNames(root); err != nil {
		return sc.invalid(version, err)
	}
	return s.checkStored(sc, root, version)
}

// rebuild makes the new stored form from a view that was written at a version.
func (s *Session) rebuild(e *edit, view json.Value, version int, changes []json.Change) error {
	sc, target := e.schema, max(version, e.storedAt)
	if err := evolve.CheckNames(view); err != nil {
		return sc.invalid(version, err)
	}
	if version != target {
		if err := sc.Versions[version-1].rules.Check(view); err != nil {
			return sc.invalid(version, err)
		}
	}
	s.walked = true
	after := s.tree.Root(view)
	if sc.mayHide(e.storedAt) || sc.anyBetween(e.storedAt, version, evolve.Steps.Hide) {
		before, err := s.convert(sc, e.stored.Root(), e.storedAt, version)
		if err != nil {
			return err
		}
		carrier := evolve.Carrier{Tree: &s.tree, StepOf: sc.hiderOf}
		if err := carrier.Carry(before, after, changes); err != nil {
			return sc.invalid(version, err)
		}
	}
	stored, err := s.store(sc, after, version, target)
	if err != nil {
		return err
	}
	if version != target {
		back, err := s.View(sc, stored, version, nil)
		if err != nil {
			return err
		}
		if !json.Equal(back, view) {
			return sc.invalid(version, errUnfaithful)
		}
	}
	e.replacement = s.w.Clone(stored)
	return s.w.CheckDepth(e.replacement)
}
