package jsoncmd

import (
	"cmp"
	"slices"

	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/jsonpath"
	"github.com/trellis-store/trellis/internal/resp"
	"github.com/trellis-store/trellis/internal/types/json"
)

// request is a running JSON command.
type request struct {
	*engine.Call
	w *json.Workspace
}

// isLegacy reports whether argument i is a legacy path, as an omitted one is.
func (r request) isLegacy(i int) bool { return i >= len(r.Args) || jsonpath.IsLegacy(r.Args[i]) }

// path returns argument i as a path. An omitted one is the root.
func (r request) path(i int) (json.Path, error) {
	if i >= len(r.Args) {
		return json.Path{}, nil
	}
	return r.w.ParsePath(r.Args[i])
}

// matches returns what a path selects: with firstOnly, at most one value.
func (r request) matches(root json.Value, path json.Path, firstOnly bool) ([]json.Value, error) {
	if firstOnly {
		return r.w.SelectUpTo(root, path, 1)
	}
	return r.w.Select(root, path)
}

// locate returns the locations that the path at argument i matches.
func (r request) locate(d *json.Doc, i int) ([]json.Location, error) {
	path, err := r.path(i)
	if err != nil {
		return nil, err
	}
	return d.Locate(path)
}

// atMost refuses more than n arguments, counting the name.
func (r request) atMost(n int) error {
	if len(r.Args) > n {
		return r.Spec.ArityError()
	}
	return nil
}

// index returns argument i as an array index, or otherwise if it is omitted.
func (r request) index(i, otherwise int) (int, error) {
	if i >= len(r.Args) {
		return otherwise, nil
	}
	const beyond = 1 << 53 // Outside every array, and safe to add to a length.
	n, err := r.Int(i)
	return int(min(max(n, -beyond), beyond)), err
}

// allowance is how many bytes, or elements, a command may go through for all its
// matches in a document. Matches can overlap, so it is well above the document's size.
func allowance(root json.Value) int { return 256<<20 + 8*root.DocumentSize() }

// checkCopies refuses to let a small request store a huge amount by writing the
// same arguments to many places.
func (r request) checkCopies(places int, args [][]byte) error {
	if places < 2 || r.Client.Primary {
		return nil
	}
	size := 0
	for _, arg := range args {
		size += len(arg)
	}
	if int64(size)*int64(places) > r.Engine().Config.ProtoMaxBulkLen.Load() {
		return errTooManyBytes
	}
	return nil
}

// deepestFirst calls change with the position of each location, deeper ones first
// and otherwise in order, until it fails.
func deepestFirst(locations []json.Location, change func(i int) error) error {
	if len(locations) == 1 {
		return change(0)
	}
	order := make([]int, len(locations))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(len(locations[b]), len(locations[a])) })
	for _, i := range order {
		if err := change(i); err != nil {
			return err
		}
	}
	return nil
}

// A target is the type of value that a command works on.
type target struct {
	kinds uint8 // A set of json.Kind.
	// missed is the error for a legacy path that matches no such value.
	missed resp.Error
}

var (
	arrays   = target{1 << json.Array, errNoPath + " or not an array"}
	objects  = target{1 << json.Object, errNoPath + " or not an object"}
	strings  = target{1 << json.String, errNoPath + " or not a string"}
	booleans = target{1 << json.Boolean, errNoPath + " or not a bool"}
	numbers  = target{1<<json.Integer | 1<<json.Float, errNoPath + " or does not contains a number"}
	anything = target{0xff, errNoPath}
)

func (t target) accepts(v json.Value) bool { return t.kinds>>v.Kind()&1 != 0 }

// An update is a write that changes each match of some type, and reports on each.
type update struct {
	event  string
	target target
	// pathAt is the position of the path among the arguments.
	pathAt int
	// stored lists the arguments of which each match receives a copy.
	stored [][]byte
	// mayFail is set if a match can fail after a deeper one has succeeded.
	mayFail bool
}

// outcome is what an update did at one match.
type outcome struct {
	accepted bool
	result   json.Value // Detached, or none.
}

// apply runs an update and appends an outcome for each match. change gets each
// match of the right type with its location.
func (r request) apply(outcomes []outcome, u *update, change func(*json.Doc, json.Location, json.Value) (json.Value, error)) ([]outcome, error) {
	d, err := r.edit(r.Args[1], u.pathAt, false)
	if err != nil {
		return nil, err
	}
	if !d.Exists() {
		return nil, errNoKey
	}
	path, err := r.path(u.pathAt)
	if err != nil {
		return nil, err
	}
	if path.IsPlain() {
		if v := d.At(path.Steps); v.Exists() && u.target.accepts(v) {
			result, err := change(d, path.Steps, v)
			return append(outcomes, outcome{true, result}), r.commit(u.event, err, d)
		}
	}
	locations, err := d.Locate(path)
	if err == nil {
		err = r.checkCopies(len(locations), u.stored)
	}
	if err != nil {
		return nil, err
	}
	if u.mayFail && len(locations) > 1 {
		d.Record()
	}
	outcomes = slices.Grow(outcomes, len(locations))[:len(locations)]
	err = deepestFirst(locations, func(i int) (err error) {
		v := d.At(locations[i])
		if outcomes[i].accepted = u.target.accepts(v); outcomes[i].accepted {
			outcomes[i].result, err = change(d, locations[i], v)
		}
		return err
	})
	return outcomes, r.commit(u.event, err, d)
}

// update is apply followed by the usual reply, in which show writes each result.
func (r request) update(u *update, show func(request, json.Value), change func(*json.Doc, json.Location, json.Value) (json.Value, error)) error {
	var room [1]outcome
	outcomes, err := r.apply(room[:0], u, change)
	if err != nil {
		return err
	}
	if !r.isLegacy(u.pathAt) {
		r.Reply.Array(len(outcomes))
	} else if outcomes = lastAccepted(outcomes); len(outcomes) == 0 {
		return u.target.missed
	}
	for _, o := range outcomes {
		if o.result.Exists() {
			show(r, o.result)
		} else {
			r.Reply.Null()
		}
	}
	return nil
}

// lastAccepted narrows outcomes to the one that a legacy path reports, if any.
func lastAccepted(outcomes []outcome) []outcome {
	for i := len(outcomes) - 1; i >= 0; i-- {
		if outcomes[i].accepted {
			return outcomes[i : i+1]
		}
	}
	return nil
}

// showNumber writes a number as the protocol's integer or double. An integer too
// wide for either keeps its digits: as a big number, or on RESP2 as a string.
func showNumber(r request, v json.Value) {
	switch n, fits := v.Int64(); {
	case fits:
		r.Reply.Int64(n)
	case v.Kind() == json.Float:
		r.Reply.Double(v.Float64())
	default:
		r.Reply.BigNumber(v.AppendJSON(nil))
	}
}

// showText writes a value as a string of JSON text.
func showText(r request, v json.Value) {
	mark := r.Reply.BeginBulk()
	r.Reply.Buf = v.AppendJSON(r.Reply.Buf)
	r.Reply.EndBulk(mark)
}
