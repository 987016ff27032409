package rules

import (
	stdjson "encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/trellis-store/trellis/internal/jsonpack"
	"github.com/trellis-store/trellis/internal/schema/evolve"
	"github.com/trellis-store/trellis/internal/types/json"
)

func unescaped(text []byte) string {
	var scratch []byte
	return string(jsonpack.Unescape(text, &scratch))
}

// toGo returns a value in the untyped form that the library takes.
func toGo(v json.Value) any {
	switch v.Kind() {
	case json.Null:
		return nil
	case json.Boolean:
		return v.Bool()
	case json.String:
		return unescaped(v.Text())
	case json.Array:
		elements := []any{}
		for _, child := range v.Children {
			elements = append(elements, toGo(child))
		}
		return elements
	case json.Object:
		members := map[string]any{}
		for step, child := range v.Children {
			if !evolve.IsHidden(step.Name) {
				members[unescaped(step.Name)] = toGo(child)
			}
		}
		return members
	}
	return stdjson.Number(v.String())
}

// scalarTexts returns the JSON text of those of the library's values that are scalars,
// leaving strings open at the end.
func scalarTexts(values ...any) map[string]bool {
	texts := map[string]bool{}
	for _, value := range values {
		switch v := value.(type) {
		case nil:
			texts["null"] = true
		case string:
			texts[`"`+string(jsonpack.AppendEscaped(nil, []byte(v)))] = true
		case bool, stdjson.Number:
			texts[fmt.Sprint(v)] = true
		}
	}
	return texts
}

func pointerToken(name string) string {
	return strings.ReplaceAll(strings.ReplaceAll(name, "~", "~0"), "/", "~1")
}

// violation names the place, as a JSON Pointer, and the keyword of the library's
// first complaint about the value at a location.
func violation(at json.Location, err error) error {
	complaint, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok {
		return err
	}
	for len(complaint.Causes) > 0 && !isChoice(complaint) {
		complaint = complaint.Causes[0]
	}
	var pointer strings.Builder
	for _, step := range at {
		if step.Name == nil {
			pointer.WriteString("/" + strconv.Itoa(step.Index))
		} else {
			pointer.WriteString("/" + pointerToken(unescaped(step.Name)))
		}
	}
	for _, token := range complaint.InstanceLocation {
		pointer.WriteString("/" + pointerToken(token))
	}
	keyword := append(complaint.ErrorKind.KeywordPath(), "schema")[0]
	detail := strings.TrimPrefix(complaint.ErrorKind.LocalizedString(message.NewPrinter(language.English)), keyword+": ")
	return fmt.Errorf("at %.256q: %s: %.256s", pointer.String(), keyword, detail)
}

// isChoice reports whether a complaint's causes are alternatives, none of which is to blame alone.
func isChoice(complaint *jsonschema.ValidationError) bool {
	keyword := append(complaint.ErrorKind.KeywordPath(), "")[0]
	return keyword == "anyOf" || keyword == "oneOf" || keyword == "contains" || keyword == "minContains" || keyword == "propertyNames"
}
