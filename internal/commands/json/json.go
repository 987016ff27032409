// Package jsoncmd is the JSON commands, which reply as RedisJSON's do.
//
// A command with a JSONPath replies with one entry for each match, nil where the
// match has the wrong type. With a legacy path it replies with one value: a read
// reports the first match, and a write changes all and reports the last.
//
// Every command gets at its document through request.read or request.edit, and
// every write ends in request.commit; schemas apply there. A write finds all its locations before it
// changes any, and changes the deepest first, so that none is shifted by another.
package jsoncmd

import (
	"slices"
	"strconv"

	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/numconv"
	"github.com/trellis-store/trellis/internal/resp"
	"github.com/trellis-store/trellis/internal/types/json"
)

const (
	errNoKey        resp.Error = "ERR could not perform this operation on a key that doesn't exist"
	errNoPath       resp.Error = "ERR Path does not exist"
	errNotAtRoot    resp.Error = "ERR new objects must be created at the root"
	errNotPlain     resp.Error = "ERR wrong static path: only a path of single names and indexes can add a member"
	errNoElement    resp.Error = "ERR array index out of range"
	errOutOfBounds  resp.Error = "ERR index out of bounds"
	errTooMuch      resp.Error = "ERR the path's matches repeat far more data than the document holds"
	errTooManyBytes resp.Error = "ERR the value's copies at all matches would exceed proto-max-bulk-len"
)

// Install registers the family and ties the limits to their settings.
func Install(e *engine.Engine) {
	e.Register(engine.GroupJSON, slices.Concat(getSpecs, inspectSpecs, setSpecs, removeSpecs, scalarSpecs, arraySpecs, patchSpecs, pickSpecs, digestSpecs)...)
	applyLimits := func() error {
		e.JSON.SetLimits(json.Limits{Depth: int(e.Config.JSONMaxDepth.Load()), PathWork: int(e.Config.JSONPathWork.Load())})
		return nil
	}
	_ = applyLimits() // It returns an error only to suit Watch.
	e.Config.Watch(&e.Config.JSONMaxDepth, applyLimits)
	e.Config.Watch(&e.Config.JSONPathWork, applyLimits)
	e.AddInfo(engine.InfoSection{Name: "Memory", Report: func(field func(name, value string)) {
		total, _ := e.JSON.Shapes()
		field("json_shapes", strconv.Itoa(total))
	}})
}

// command completes the spec of a command whose first argument is its key, unless
// the spec says otherwise.
func command(s engine.Spec, run func(request) error) engine.Spec {
	if s.Keys == nil {
		s.Keys = engine.UpdatesKey
		if s.Flags&engine.ReadOnly != 0 {
			s.Keys = engine.ReadsKey
		}
	}
	if s.Prefetch == nil {
		s.Prefetch = prefetchAt(-1)
	}
	s.Run = func(c *engine.Call) error {
		w := c.Workspace()
		defer c.EndJSON()
		if c.Client.Primary {
			w.LiftLimits()
		}
		return run(request{c, w})
	}
	return s
}

// prefetchAt returns the hook for a command whose second argument is its path. If
// that leads to an array, the command is expected to work on the element at index.
func prefetchAt(index int) func(cell.Object, [][]byte, int, *uint64) bool {
	return func(o cell.Object, args [][]byte, stage int, note *uint64) bool {
		return len(args) > 2 && json.Prefetch(o, args[2], index, stage, note)
	}
}

// prefetchIndexed is the hook for a command whose third argument is an index.
func prefetchIndexed(o cell.Object, args [][]byte, stage int, note *uint64) bool {
	index := int64(-1)
	if len(args) > 3 {
		index, _ = numconv.ParseInt(args[3])
	}
	return prefetchAt(int(index))(o, args, stage, note)
}

const (
	reads  = engine.ReadOnly
	writes = engine.Write
	grows  = engine.Write | engine.DenyOOM
)
