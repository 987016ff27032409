package jsoncmd

import (
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/types/json"
)

var setSpecs = []engine.Spec{
	command(engine.Spec{
		Name: "JSON.SET", Arity: -4, Flags: grows, Keys: []engine.KeySpec{{First: 1, Last: 1, Step: 1, Access: engine.Modify, RevealsIf: compares}},
		Doc: engine.Doc{
			Summary: "Store a document, replace each match, or add a member.", Since: "8.0.0", Cost: costOfValue,
			Syntax: "key path value [NX | XX | IFEQ json | IFDEQ digest] [MKPATH] " +
				"[EX seconds | PX milliseconds | EXAT unix-time-seconds | PXAT unix-time-milliseconds | PERSIST] [FPHA <FP16 | BF16 | FP32 | FP64>]",
		},
	}, runSet),
	command(engine.Spec{
		Name: "JSON.MSET", Arity: -4, Flags: grows, Keys: []engine.KeySpec{{First: 1, Last: -1, Step: 3, Access: engine.Modify}},
		Doc: engine.Doc{
			Summary: "Do several JSON.SETs in order, all or none.", Since: "8.0.0", Cost: "That of JSON.SET for each triple",
			Syntax: "key path value [key path value ...]",
		},
	}, runMSet),
	command(engine.Spec{
		Name: "JSON.MERGE", Arity: 4, Flags: grows, Keys: engine.WritesKey,
		Doc: engine.Doc{
			Summary: "Apply an RFC 7396 merge patch to each match.", Since: "8.0.0", Cost: costOfValue,
			Syntax: "key path value",
		},
	}, runMerge),
}

// An assignment is a value for a path.
type assignment struct {
	path  json.Path
	value json.Value
	// valueAt is the position of the value among the arguments.
	valueAt int
	// onlyNew is NX and onlyExisting is XX.
	onlyNew, onlyExisting bool
	// merge makes the value a patch for what exists.
	merge bool
	// makePath is MKPATH.
	makePath bool
}

// assignment reads the path and the value that follow the key at argument i.
func (r request) assignment(a *assignment, i int) (err error) {
	a.valueAt = i + 2
	if a.value, err = r.w.Parse(r.Args[a.valueAt]); err == nil {
		a.path, err = r.path(i + 1)
	}
	return err
}

// assign writes to every match, or else adds what the path names. It reports
// whether it did either, and after an error has changed nothing.
func (r request) assign(d *json.Doc, a *assignment) (done bool, err error) {
	if !d.Exists() {
		switch {
		case a.onlyExisting:
			return false, nil
		case a.makePath && a.path.IsPlain() && !a.path.IsRoot():
			return true, r.makePath(d, a)
		case !a.path.IsRoot():
			return false, errNotAtRoot
		}
		return true, d.Replace(nil, a.value)
	}
	if a.path.IsPlain() {
		switch exists := d.At(a.path.Steps).Exists(); {
		case exists && !a.onlyNew:
			return true, a.write(d, a.path.Steps)
		case !exists && !a.onlyExisting && a.makePath:
			return true, r.makePath(d, a)
		case !exists && !a.onlyExisting:
			return addMember(d, a)
		}
		return false, nil
	}
	if a.onlyNew {
		return false, errNotPlain
	}
	locations, err := d.Locate(a.path)
	switch {
	case err != nil || len(locations) == 0 && a.onlyExisting:
		return false, err
	case len(locations) == 0:
		return false, errNotPlain
	}
	if err := r.checkCopies(len(locations), r.Args[a.valueAt:a.valueAt+1]); err != nil {
		return false, err
	}
	// Only depth can make a change fail, and then the first one does.
	return true, deepestFirst(locations, func(i int) error { return a.write(d, locations[i]) })
}

func (a *assignment) write(d *json.Doc, at json.Location) error {
	if a.merge {
		return d.Merge(at, a.value)
	}
	return d.Replace(at, a.value)
}

// addMember stores the value of an assignment whose plain path matched nothing.
func addMember(d *json.Doc, a *assignment) (done bool, err error) {
	last := len(a.path.Steps) - 1
	parent, name := a.path.Steps[:last], a.path.Steps[last].Name
	if name == nil {
		return false, errNoElement
	}
	if v := d.At(parent); !v.Exists() || v.Kind() != json.Object {
		return false, nil
	}
	return true, d.AddMember(parent, name, a.value)
}

func runSet(r request) error {
	if len(r.Args) > 4 {
		return runSetWithOptions(r)
	}
	return r.runAssignment(&assignment{}, "json.set")
}

func precisionNamed(word string) json.Precision {
	switch word {
	case "FP16":
		return json.FP16
	case "BF16":
		return json.BF16
	case "FP32":
		return json.FP32
	case "FP64":
		return json.FP64
	}
	return 0
}

func runMerge(r request) error { return r.runAssignment(&assignment{merge: true}, "json.merge") }

func (r request) runAssignment(a *assignment, event string) error {
	if err := r.assignment(a, 1); err != nil {
		return err
	}
	d, err := r.edit(r.Args[1], 2, !a.merge)
	if err == nil {
		_, err = r.assignAndReply(d, a, event)
	}
	return err
}

func (r request) assignAndReply(d *json.Doc, a *assignment, event string) (done bool, err error) {
	if done, err = r.assign(d, a); done {
		r.Reply.OK()
	} else {
		r.Reply.Null()
	}
	return done, r.commit(event, err, d)
}

func runMSet(r request) error {
	const tripleLen = 3
	if len(r.Args)%tripleLen != 1 {
		return r.Spec.ArityError()
	}
	type triple struct {
		assignment
		doc *json.Doc
	}
	triples, docs := make([]triple, 0, 4), make([]*json.Doc, 0, 4)
	var keys argumentSet
	lastFallible := 0 // Setting a root cannot fail.
	for i := 1; i < len(r.Args); i += tripleLen {
		var t triple
		if err := r.assignment(&t.assignment, i); err != nil {
			return err
		}
		number, repeated := keys.add(r.Args, i)
		if !repeated {
			d, err := r.edit(r.Args[i], anywhere, t.path.IsRoot())
			if err != nil {
				return err
			}
			docs = append(docs, d)
		}
		if t.doc = docs[number]; !t.path.IsRoot() {
			lastFallible = len(triples)
		}
		triples = append(triples, t)
	}
	var err error
	for i := 0; i < len(triples) && err == nil; i++ {
		t := &triples[i]
		if i < lastFallible {
			t.doc.Record()
		}
		var done bool
		if done, err = r.assign(t.doc, &t.assignment); err == nil && !done {
			err = objects.missed
		}
	}
	r.Reply.OK()
	return r.commit("json.mset", err, docs...)
}
