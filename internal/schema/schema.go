// Package schema holds the schemas of a store, and shows and changes documents at
// their versions. Package rules validates, and package evolve converts.
//
// A Registry and its Schemas change only during the engine's exclusive work. A
// Session serves one command.
package schema

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/trellis-store/trellis/internal/jsonpack"
	"github.com/trellis-store/trellis/internal/resp"
	"github.com/trellis-store/trellis/internal/schema/evolve"
	"github.com/trellis-store/trellis/internal/schema/rules"
	"github.com/trellis-store/trellis/internal/types/json"
)

const (
	maxDefinitionBytes = 256 << 10
	maxVersions        = 10_000
)

// A Schema covers the JSON keys with a prefix in one database. Its exported fields
// are what is stored of it.
type Schema struct {
	DB int
	// Name and Prefix are bytes because they need not be UTF-8.
	Name, Prefix []byte
	Field        string
	Versions     []*Version // From version 1 on.
	// Active is 0 until there is a version. Versions up to Retired are given up.
	Active, Retired int
	Sweep           Sweep

	field []byte // In canonical form.
	// firstRemoval is the first version that hides members from itself and later ones, or 0.
	firstRemoval int
}

// A Version is a JSON Schema and the steps that lead to it, both as compact text.
type Version struct {
	Rules, Steps string

	rules *rules.Rules
	steps evolve.Steps
}

// A Sweep is a background pass that brings stored documents up to a version and
// drops what only retired versions could see. A restart begins it again.
type Sweep struct {
	Target  int
	Running bool

	Progress `json:"-"`
}

// Progress is how far a Sweep has come.
type Progress struct {
	Cursor            uint64
	Converted, Failed int
	// Failures holds the first few, each a key and a reason.
	Failures [][2]string
}

// Add adds the next version, or checks that an existing one is the same. It
// reports whether anything changed.
func (s *Schema) Add(w *json.Workspace, number int, rulesText, stepsText []byte) (added bool, err error) {
	if number < 1 || number > len(s.Versions)+1 || number > maxVersions {
		return false, resp.Errorf("ERR the next version is %d, of at most %d", len(s.Versions)+1, maxVersions)
	}
	if len(rulesText)+len(stepsText) > maxDefinitionBytes {
		return false, resp.Errorf("ERR a version's schema and steps may take at most %d bytes", maxDefinitionBytes)
	}
	definition, err := w.Parse(rulesText)
	if err != nil {
		return false, fmt.Errorf("schema: %w", err)
	}
	steps, err := w.Parse(stepsText)
	if err != nil {
		return false, fmt.Errorf("steps: %w", err)
	}
	v := &Version{Rules: definition.String(), Steps: steps.String()}
	if number <= len(s.Versions) {
		if known := s.Versions[number-1]; known.Rules != v.Rules || known.Steps != v.Steps {
			return false, resp.Errorf("ERR version %d exists and cannot be changed", number)
		}
		return false, nil
	}
	if err := s.compile(w, v, number); err != nil {
		return false, err
	}
	s.Versions, s.Active = append(s.Versions, v), max(s.Active, 1)
	return true, nil
}

func (s *Schema) compile(w *json.Workspace, v *Version, number int) error {
	s.field = jsonpack.AppendEscaped([]byte{}, []byte(s.Field))
	definition, err := w.Parse([]byte(v.Rules))
	if err == nil {
		v.rules, err = rules.Compile(definition)
	}
	if err != nil {
		return fmt.Errorf("schema: %w", err)
	}
	if v.steps, err = evolve.ParseSteps(w, []byte(v.Steps), number, s.field); err != nil {
		return fmt.Errorf("steps: %w", err)
	}
	if number == 1 && len(v.steps) > 0 {
		return resp.Error("ERR version 1 has no version before it, and so no steps")
	}
	if s.firstRemoval == 0 && v.steps.Remove() {
		s.firstRemoval = number
	}
	return nil
}

// Offers returns nil if a version exists and is not retired.
func (s *Schema) Offers(version int) error {
	switch {
	case version < 1 || version > len(s.Versions):
		return fmt.Errorf("version %d is unknown", version)
	case version <= s.Retired:
		return fmt.Errorf("version %d is retired", version)
	}
	return nil
}

// VersionOf returns the version that a stored document names, known or not, or 0
// if its version member is not a positive integer.
func (s *Schema) VersionOf(root json.Value) int { return versionIn(root.Member(s.field)) }

func versionIn(member json.Value) int {
	if !member.Exists() {
		return 1
	}
	if n, isInt := member.Int64(); isInt && n >= 1 && n <= maxVersions {
		return int(n)
	}
	if !member.Kind().IsNumber() {
		return 0
	}
	if f := member.Float64(); f >= 1 && f <= maxVersions && f == float64(int(f)) {
		return int(f)
	}
	return 0
}

// IsVersionMember reports whether a location is that of the version member.
func (s *Schema) IsVersionMember(at json.Location) bool {
	return len(at) == 1 && at[0].Name != nil && bytes.Equal(at[0].Name, s.field)
}

func (s *Schema) knows(version int) bool { return version >= 1 && version <= len(s.Versions) }

// mayHide reports whether a document stored at a version can have hidden members.
func (s *Schema) mayHide(version int) bool { return s.firstRemoval != 0 && version >= s.firstRemoval }

// anyBetween reports whether a test holds for some steps on the way between two versions.
func (s *Schema) anyBetween(a, b int, test func(evolve.Steps) bool) bool {
	return slices.ContainsFunc(s.Versions[min(a, b):max(a, b)], func(v *Version) bool { return test(v.steps) })
}

// hiderOf returns the step that hid a member, or nil if no version sees it any more.
func (s *Schema) hiderOf(name []byte) *evolve.Step {
	version, i := evolve.HiddenBy(name)
	if version <= s.Retired+1 || version > len(s.Versions) || i >= len(s.Versions[version-1].steps) {
		return nil
	}
	return s.Versions[version-1].steps[i]
}

// isForgotten reports whether only retired versions could see a hidden member.
func (s *Schema) isForgotten(name []byte) bool {
	version, _ := evolve.HiddenBy(name)
	return version > 1 && version <= s.Retired+1
}

// invalid is the error for a document that the schema refuses.
func (s *Schema) invalid(version int, cause error) error {
	if cause == nil {
		return nil
	}
	return resp.Errorf("INVALID schema %.64q version %d: %v", s.Name, version, cause)
}
