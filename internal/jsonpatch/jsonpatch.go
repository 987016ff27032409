// Package jsonpatch applies RFC 6902 patches to stored documents, at a cost that
// follows the patch.
package jsonpatch

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/trellis-store/trellis/internal/jsonpath"
	"github.com/trellis-store/trellis/internal/numconv"
	"github.com/trellis-store/trellis/internal/types/json"
)

// ErrTestFailed marks the failure of a "test" operation.
var ErrTestFailed = errors.New("the test failed")

var errNoTarget = errors.New("the path does not exist")

// A patch may copy and move this much, plus a multiple of its own and the document's
// size. Repeated copying of a value into itself would otherwise double it each time.
const (
	baseAllowanceBytes = 8 << 20
	allowancePerByte   = 8
)

type patcher struct {
	w              *json.Workspace
	d              *json.Doc
	allowanceBytes int
}

// Apply applies a detached patch to an existing document. After an error the
// caller undoes the changes, which Apply has made the document record.
func Apply(w *json.Workspace, d *json.Doc, patch json.Value) error {
	if patch.Kind() != json.Array {
		return errors.New("a patch is an array of operations")
	}
	d.Record()
	p := patcher{w, d, baseAllowanceBytes + allowancePerByte*(patch.DocumentSize()+d.Root().DocumentSize())}
	for step, operation := range patch.Children {
		if err := p.apply(operation); err != nil {
			return fmt.Errorf("patch operation %d: %w", step.Index, err)
		}
	}
	return nil
}

func text(operation json.Value, name string) ([]byte, error) {
	v := operation.Member([]byte(name))
	if !v.Exists() || v.Kind() != json.String {
		return nil, fmt.Errorf("%q must be a string", name)
	}
	return v.Text(), nil
}

func pointer(operation json.Value, name string) ([]byte, error) {
	p, err := text(operation, name)
	if err == nil && (len(p) > 0 && p[0] != '/' || bytes.Count(p, []byte("~")) != bytes.Count(p, []byte("~0"))+bytes.Count(p, []byte("~1"))) {
		err = fmt.Errorf("%q is not a JSON Pointer", name)
	}
	return p, err
}

func (p *patcher) apply(operation json.Value) error {
	op, err := text(operation, "op")
	if err != nil {
		return err
	}
	path, err := pointer(operation, "path")
	if err != nil {
		return err
	}
	switch string(op) {
	case "add", "replace", "test":
		value := operation.Member([]byte("value"))
		if !value.Exists() {
			return errors.New(`"value" is missing`)
		}
		err = p.applyValue(string(op), path, value)
	case "remove":
		err = p.remove(path)
	case "copy", "move":
		var from []byte
		if from, err = pointer(operation, "from"); err != nil {
			return err
		}
		err = p.transfer(from, path, string(op) == "move")
	default:
		return fmt.Errorf(`unknown "op" "%.32s"`, op)
	}
	if err != nil {
		return fmt.Errorf(`%s at "%.128s": %w`, op, path, err)
	}
	return nil
}

func (p *patcher) applyValue(op string, path []byte, value json.Value) error {
	if op == "add" {
		return p.add(path, value)
	}
	switch at, _, current := p.resolve(path); {
	case op == "test" && (!current.Exists() || !json.Equal(current, value)):
		return ErrTestFailed
	case op == "test":
		return nil
	case !current.Exists():
		return errNoTarget
	default:
		return p.d.Replace(at, value)
	}
}

// resolve follows a pointer. The parent is none unless the last token could name
// one of its children or, in an array, its end.
func (p *patcher) resolve(path []byte) (at json.Location, parent, v json.Value) {
	if v = p.d.Root(); len(path) == 0 {
		return nil, parent, v
	}
	for token := range bytes.SplitSeq(path[1:], []byte("/")) {
		if parent = v; !parent.Exists() || !parent.Kind().IsContainer() {
			return nil, json.Value{}, json.Value{}
		}
		var step jsonpath.Step
		switch index, isIndex := numconv.ParseInt(token); {
		case parent.Kind() == json.Object:
			if step.Name = token; bytes.IndexByte(token, '~') >= 0 {
				step.Name = bytes.ReplaceAll(bytes.ReplaceAll(token, []byte("~1"), []byte("/")), []byte("~0"), []byte("~"))
			}
		case string(token) == "-":
			step.Index = parent.Len()
		case isIndex && index >= 0 && index <= int64(parent.Len()):
			step.Index = int(index)
		default:
			return nil, json.Value{}, json.Value{}
		}
		at, v = append(at, step), parent.Child(step)
	}
	return at, parent, v
}

func (p *patcher) add(path []byte, value json.Value) error {
	at, parent, current := p.resolve(path)
	switch last := len(at) - 1; {
	case parent.Exists() && parent.Kind() == json.Array:
		return p.d.Splice(at[:last], at[last].Index, 0, value)
	case current.Exists():
		return p.d.Replace(at, value)
	case parent.Exists():
		return p.d.AddMember(at[:last], at[last].Name, value)
	}
	return errNoTarget
}

func (p *patcher) remove(path []byte) error {
	at, _, current := p.resolve(path)
	switch {
	case !current.Exists():
		return errNoTarget
	case len(at) == 0:
		return errors.New("a patch cannot remove the whole document")
	}
	p.d.Remove(at)
	return nil
}

func (p *patcher) transfer(from, to []byte, move bool) error {
	_, _, value := p.resolve(from)
	switch {
	case !value.Exists():
		return errors.New(`"from" does not exist`)
	case move && bytes.Equal(from, to):
		return nil
	case move && bytes.HasPrefix(to, append(slices.Clip(from), '/')):
		return errors.New("a value cannot move into itself")
	}
	if p.allowanceBytes -= value.Size(); p.allowanceBytes < 0 {
		return errors.New("the patch copies far more data than it and the document hold")
	}
	if value = p.w.Clone(value); move {
		if err := p.remove(from); err != nil {
			return err
		}
	}
	return p.add(to, value)
}
