package evolve

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/trellis-store/trellis/internal/jsonpack"
	"github.com/trellis-store/trellis/internal/jsonpath"
	"github.com/trellis-store/trellis/internal/types/json"
)

const (
	maxSteps     = 1024
	maxPathSteps = 64
)

// A place is a member name within some parents. A nil parent is a wildcard.
type place struct {
	parents []*jsonpath.Step
	name    []byte
}

// A Step is one change between a version and the one before.
type Step struct {
	op, path string
	at, to   place
	value    []byte    // JSON text, or nil.
	from     json.Kind // What convert converts: json.String or json.Float, for any number.
	tag      []byte    // Goes before the names of the members that this step hides.
	hidden   []byte    // The tag and at's name.
}

// Steps lead up to a version from the one before.
type Steps []*Step

// ParseSteps reads the steps of a version. None may touch field, the member of the
// root that holds the version.
func ParseSteps(w *json.Workspace, text []byte, version int, field []byte) (Steps, error) {
	list, err := w.Parse(text)
	if err != nil {
		return nil, err
	}
	if list.Kind() != json.Array || list.Len() > maxSteps {
		return nil, fmt.Errorf("must be an array of at most %d objects", maxSteps)
	}
	var steps Steps
	for at, v := range list.Children {
		s := &Step{tag: fmt.Appendf(nil, "%s%d.%d:", hiddenPrefix, version, at.Index)}
		err := s.parse(v)
		if err == nil && (s.at.reaches(field) || s.to.name != nil && s.to.reaches(field)) {
			err = errors.New("the version member cannot be changed")
		}
		if err != nil {
			return nil, fmt.Errorf("step %d: %w", at.Index, err)
		}
		steps = append(steps, s)
	}
	return steps, nil
}

var membersByOp = map[string][]string{
	"rename": {"to"}, "move": {"to"}, "add": {"value"}, "default": {"value"}, "remove": {"value"}, "convert": {"from", "to"},
}

func stringMember(v json.Value, name string) ([]byte, error) {
	member := v.Member([]byte(name))
	if !member.Exists() || member.Kind() != json.String {
		return nil, fmt.Errorf("%q must be a string", name)
	}
	var scratch []byte
	return append([]byte{}, jsonpack.Unescape(member.Text(), &scratch)...), nil
}

func (s *Step) parse(v json.Value) error {
	op, err := stringMember(v, "op")
	if err != nil {
		return err
	}
	s.op = string(op)
	members, known := membersByOp[s.op]
	if !known {
		return fmt.Errorf(`unknown "op" %.32q`, op)
	}
	for member := range v.Children {
		if name := string(member.Name); name != "op" && name != "path" && !slices.Contains(members, name) {
			return fmt.Errorf("%s takes no %.32q", s.op, name)
		}
	}
	if s.path, err = s.at.parse(v, "path"); err != nil {
		return err
	}
	s.hidden = s.hide(s.at.name)
	switch value := v.Member([]byte("value")); {
	case members[0] != "value":
		return s.parseTarget(v)
	case value.Exists() && HasHidden(value):
		return errReserved
	case value.Exists():
		s.value = value.AppendJSON(nil)
	case s.op != "remove":
		return errors.New(`"value" is missing`)
	}
	return nil
}

var errReserved = fmt.Errorf("names that start with %q are reserved", hiddenPrefix)

// CheckNames refuses a value that has a member with a name like a hidden one's.
func CheckNames(v json.Value) error {
	if HasHidden(v) {
		return errReserved
	}
	return nil
}

// CheckMember is CheckNames for a member, which may be gone, and its name.
func CheckMember(name []byte, v json.Value) error {
	if v.Exists() && (IsHidden(name) || HasHidden(v)) {
		return errReserved
	}
	return nil
}

func (s *Step) parseTarget(v json.Value) error {
	to, err := stringMember(v, "to")
	if err != nil {
		return err
	}
	switch s.op {
	case "rename":
		if s.to = (place{s.at.parents, jsonpack.AppendEscaped([]byte{}, to)}); IsHidden(s.to.name) {
			return errReserved
		}
		if bytes.Equal(s.to.name, s.at.name) {
			return errors.New(`"to" is the name that the member has`)
		}
	case "move":
		if _, err := s.to.parse(v, "to"); err != nil {
			return err
		}
		if slices.Contains(s.at.parents, nil) || slices.Contains(s.to.parents, nil) {
			return errors.New("move takes no wildcards")
		}
	default:
		from, err := stringMember(v, "from")
		kinds := map[string]json.Kind{"number>string": json.Float, "string>number": json.String}
		var known bool
		if s.from, known = kinds[string(from)+">"+string(to)]; err != nil || !known {
			return errors.New(`"from" and "to" must be "number" and "string", either way round`)
		}
	}
	return nil
}

func (p *place) parse(v json.Value, member string) (string, error) {
	text, err := stringMember(v, member)
	if err != nil {
		return "", err
	}
	path, err := jsonpath.Compile(text)
	if err != nil {
		return "", fmt.Errorf("%q: %w", member, err)
	}
	var steps []*jsonpath.Step
	for i := range path.Steps {
		steps = append(steps, &path.Steps[i])
	}
	for _, segment := range path.Segments {
		switch selector := &segment.Selectors[0]; {
		case segment.Descend || len(segment.Selectors) > 1 || selector.Kind != jsonpath.SelectStep && selector.Kind != jsonpath.SelectAll:
			return "", fmt.Errorf("%q may have only names, indexes and wildcards", member)
		case selector.Kind == jsonpath.SelectAll:
			steps = append(steps, nil)
		default:
			steps = append(steps, &selector.Step)
		}
	}
	last := len(steps) - 1
	if last < 0 || last >= maxPathSteps || steps[last] == nil || steps[last].Name == nil {
		return "", fmt.Errorf("%q must end in a member's name, within %d steps", member, maxPathSteps)
	}
	if slices.ContainsFunc(steps, func(step *jsonpath.Step) bool { return step != nil && IsHidden(step.Name) }) {
		return "", errReserved
	}
	p.parents, p.name = steps[:last], steps[last].Name
	return string(text), nil
}

// reaches reports whether the place is, or names on its way, a member of the root.
func (p *place) reaches(name []byte) bool {
	if len(p.parents) == 0 {
		return bytes.Equal(p.name, name)
	}
	return p.parents[0] != nil && bytes.Equal(p.parents[0].Name, name)
}

// Touch reports whether the steps may read or change anything in a member of the
// root. If conversionsOnly is set, the other steps do not count.
func (steps Steps) Touch(name []byte, conversionsOnly bool) bool {
	return slices.ContainsFunc(steps, func(s *Step) bool {
		if conversionsOnly && s.op != "convert" {
			return false
		}
		return s.at.reaches(name) || s.to.name != nil && s.to.reaches(name) || len(s.at.parents) > 0 && s.at.parents[0] == nil
	})
}

// Remove reports whether the steps hide members from the version that they lead to.
func (steps Steps) Remove() bool {
	return slices.ContainsFunc(steps, func(s *Step) bool { return s.op == "remove" })
}

// Hide reports whether the steps hide members from either side.
func (steps Steps) Hide() bool {
	return slices.ContainsFunc(steps, func(s *Step) bool { return s.op == "remove" || s.op == "add" })
}

func (s *Step) hide(name []byte) []byte { return slices.Concat(s.tag, name) }

// HiddenBy returns the version and the position of the step that hid a member, or
// zeros if its tag is malformed.
func HiddenBy(name []byte) (version, step int) {
	tag, _, _ := bytes.Cut(name[len(hiddenPrefix):], []byte(":"))
	versionText, stepText, _ := bytes.Cut(tag, []byte("."))
	version, versionErr := strconv.Atoi(string(versionText))
	step, stepErr := strconv.Atoi(string(stepText))
	if versionErr != nil || stepErr != nil || version < 0 || step < 0 {
		return 0, 0
	}
	return version, step
}
