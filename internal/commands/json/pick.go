package jsoncmd

import (
	"bytes"
	"slices"

	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/jsonpath"
	"github.com/trellis-store/trellis/internal/resp"
	"github.com/trellis-store/trellis/internal/types/json"
)

var pickSpecs = []engine.Spec{
	command(engine.Spec{
		Name: "JSON.PICK", Arity: -3, Flags: reads,
		Doc: engine.Doc{Summary: "Read a document reduced to the matches.", Syntax: "key path [path ...]", Cost: costOfMatches},
	}, runPick),
}

func runPick(r request) error {
	root, err := r.read(r.Args[1])
	if !root.Exists() {
		r.Reply.Null()
		return err
	}
	picked := make([]json.Location, 0, 8)
	for i, allowed := 2, allowance(root)/64; i < len(r.Args); i++ {
		path, err := r.path(i)
		if err != nil {
			return err
		}
		locations, err := r.w.Locate(root, path)
		if err != nil {
			return err
		}
		if picked = append(picked, locations...); len(picked) > allowed {
			return errTooMuch
		}
	}
	mark, p := r.Reply.BeginBulk(), json.Printer{Limit: resp.MaxReplyBytes}
	switch {
	case len(picked) > 0:
		r.Reply.Buf = appendPicked(r.Reply.Buf, &p, root, outermost(picked), 0)
	case root.Kind().IsContainer():
		r.Reply.Buf = append(r.Reply.Buf, brackets(root)...)
	default:
		r.Reply.Buf = append(r.Reply.Buf, "null"...)
	}
	if p.Err() != nil {
		return resp.ErrReplyTooBig
	}
	r.Reply.EndBulk(mark)
	return nil
}

func brackets(container json.Value) string {
	if container.Kind() == json.Array {
		return "[]"
	}
	return "{}"
}

// appendPicked appends what sorted locations keep of v, to which they all lead in depth steps.
func appendPicked(dst []byte, p *json.Printer, v json.Value, picked []json.Location, depth int) []byte {
	if len(picked[0]) == depth {
		return p.Value(dst, v)
	}
	appendChild := func(from []json.Location) (rest []json.Location) {
		step, n := from[0][depth], 1
		for n < len(from) && compareSteps(from[n][depth], step) == 0 {
			n++
		}
		dst = appendPicked(p.Next(dst, step.Name), p, v.Child(step), from[:n], depth+1)
		return from[n:]
	}
	dst = p.Open(dst, brackets(v)[0])
	if v.Kind() == json.Array || bytes.Equal(picked[0][depth].Name, picked[len(picked)-1][depth].Name) {
		for len(picked) > 0 {
			picked = appendChild(picked)
		}
		return p.Close(dst, brackets(v)[1])
	}
	// Several members go in the object's order, which only walking it tells.
	for step := range v.Children {
		if i, found := slices.BinarySearchFunc(picked, step, func(at json.Location, step jsonpath.Step) int {
			return compareSteps(at[depth], step)
		}); found {
			appendChild(picked[i:])
		}
	}
	return p.Close(dst, '}')
}
