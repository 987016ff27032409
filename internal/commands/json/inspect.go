package jsoncmd

import (
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/jsonpack"
	"github.com/trellis-store/trellis/internal/resp"
	"github.com/trellis-store/trellis/internal/types/json"
)

var inspectSpecs = []engine.Spec{
	inspector("JSON.TYPE", "Name the type of each match.", costOfPath, runType),
	inspector("JSON.STRLEN", "Give the length in bytes of each matching string.", costOfPath, runStrLen),
	inspector("JSON.ARRLEN", "Give the length of each matching array.", costOfPath, runArrLen),
	inspector("JSON.OBJLEN", "Count the members of each matching object.", costOfPath, runObjLen),
	inspector("JSON.OBJKEYS", "List the member names of each matching object.", costOfMatches, runObjKeys),
	inspector("JSON.RESP", "Read each match as nested protocol values.", costOfMatches, runResp),
	command(engine.Spec{
		Name: "JSON.DEBUG MEMORY", Arity: -3, Flags: reads, Keys: []engine.KeySpec{engine.KeyAt(2, 0)},
		Doc: engine.Doc{Summary: "Give the bytes that each match takes.", Syntax: "key [path]", Since: "8.0.0", Cost: costOfMatches},
	}, runDebugMemory),
}

func inspector(name, summary, cost string, run func(request) error) engine.Spec {
	return command(engine.Spec{
		Name: name, Arity: -2, Flags: reads,
		Doc: engine.Doc{Summary: summary, Syntax: "key [path]", Since: "8.0.0", Cost: cost},
	}, func(r request) error {
		if err := r.atMost(3); err != nil {
			return err
		}
		return run(r)
	})
}

// An inspection is a read that reports on each match of some type.
type inspection struct {
	target target
	// noKeyIsNil makes a missing key give nil with a JSONPath too, and noMatchIsNil
	// makes a legacy path without a match give nil. Otherwise both are errors.
	noKeyIsNil, noMatchIsNil bool
}

// inspect replies to a read of the key and path in the first two arguments. show
// writes the entry for a match, and returns how much work that took beyond writing.
func (r request) inspect(in inspection, show func(request, json.Value) (work int)) error {
	root, path, err := r.readAt(r.Args[1], 2)
	switch {
	case err != nil:
		return err
	case root.Exists():
		return r.showMatches(root, path, r.isLegacy(2), in, show)
	case !in.noKeyIsNil && !r.isLegacy(2):
		return errNoKey
	}
	r.Reply.Null()
	return nil
}

func (r request) showMatches(root json.Value, path json.Path, legacy bool, in inspection, show func(request, json.Value) (work int)) error {
	matches, err := r.matches(root, path, legacy)
	switch {
	case err != nil:
		return err
	case !legacy:
		r.Reply.Array(len(matches))
	case len(matches) == 0 && in.noMatchIsNil:
		r.Reply.Null()
	case len(matches) == 0:
		return errNoPath
	case !in.target.accepts(matches[0]):
		return in.target.missed
	}
	limit := r.textLimit(root)
	for _, v := range matches {
		switch {
		case len(r.Reply.Buf) > limit:
			return errTooMuch
		case in.target.accepts(v):
			limit -= show(r, v)
		default:
			r.Reply.Null()
		}
	}
	return nil
}

func runType(r request) error {
	if r.Reply.RESP3 {
		r.Reply.Array(1)
	}
	return r.inspect(inspection{target: anything, noKeyIsNil: true, noMatchIsNil: true}, func(r request, v json.Value) int {
		r.Reply.BulkString(v.Kind().String())
		return 0
	})
}

func showLen(r request, v json.Value) int {
	r.Reply.Int(v.Len())
	return 0
}

func runStrLen(r request) error { return r.inspect(inspection{target: strings}, showLen) }

func runArrLen(r request) error { return r.inspect(inspection{target: arrays}, showLen) }

func runObjLen(r request) error {
	return r.inspect(inspection{target: objects, noMatchIsNil: true}, showLen)
}

func runObjKeys(r request) error {
	return r.inspect(inspection{target: objects, noMatchIsNil: true}, func(r request, object json.Value) int {
		r.Reply.Array(object.Len())
		for step := range object.Children {
			showUnescaped(r.Reply, step.Name)
		}
		return 0
	})
}

func showUnescaped(reply *resp.Writer, text []byte) {
	var scratch []byte
	reply.Bulk(jsonpack.Unescape(text, &scratch))
}

func runResp(r request) error {
	return r.inspect(inspection{target: anything, noKeyIsNil: true}, showAsProtocol)
}

// showAsProtocol writes a container as an array that starts with its bracket.
func showAsProtocol(r request, v json.Value) int {
	switch v.Kind() {
	case json.Null:
		r.Reply.Null()
	case json.Boolean:
		r.Reply.Status(v.String())
	case json.String:
		showUnescaped(r.Reply, v.Text())
	case json.Array:
		r.Reply.Array(1 + v.Len())
		r.Reply.Status("[")
	case json.Object:
		r.Reply.Array(1 + 2*v.Len())
		r.Reply.Status("{")
	default:
		showNumber(r, v)
	}
	for step, child := range v.Children {
		if step.Name != nil {
			showUnescaped(r.Reply, step.Name)
		}
		showAsProtocol(r, child)
	}
	return 0
}

func runDebugMemory(r request) error {
	if err := r.atMost(4); err != nil {
		return err
	}
	root, path, err := r.readAt(r.Args[2], 3)
	switch {
	case err != nil:
		return err
	case root.Exists():
		return r.showMatches(root, path, r.isLegacy(3), inspection{target: anything}, func(r request, v json.Value) int {
			size := root.SizeOf(v)
			r.Reply.Int(size)
			return size
		})
	case r.isLegacy(3):
		r.Reply.Int(0)
	default:
		r.Reply.Array(0)
	}
	return nil
}
