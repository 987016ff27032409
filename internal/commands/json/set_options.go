package jsoncmd

import (
	"slices"

	"github.com/trellis-store/trellis/internal/digest"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/jsonpack"
	"github.com/trellis-store/trellis/internal/jsonpath"
	"github.com/trellis-store/trellis/internal/resp"
	"github.com/trellis-store/trellis/internal/types/json"
)

// setOptions are the options of JSON.SET beyond those of its assignment.
type setOptions struct {
	comparison
	precision  json.Precision
	expireAtMs int64
	persist    bool
}

func (o *setOptions) parse(r request, a *assignment) (err error) {
	for i := 4; i < len(r.Args) && err == nil; i++ {
		word, hasValue := r.Keyword(i), i+1 < len(r.Args)
		conditional, timed := a.onlyNew || a.onlyExisting || o.given(), o.expireAtMs != 0 || o.persist
		switch form := engine.TimeFormOf(word); {
		case word == "NX" && !conditional:
			a.onlyNew = true
		case word == "XX" && !conditional:
			a.onlyExisting = true
		case word == "IFEQ" && !conditional && hasValue:
			i++
			o.value, err = r.w.Parse(r.Args[i])
		case word == "IFDEQ" && !conditional && hasValue:
			i++
			o.digest, err = r.Args[i], digest.Check(r.Args[i])
		case word == "MKPATH" && !a.makePath:
			a.makePath = true
		case word == "PERSIST" && !timed:
			o.persist = true
		case form != 0 && !timed && hasValue:
			i++
			o.expireAtMs, err = r.Deadline(i, form, 1)
		case word == "FPHA" && o.precision == 0 && hasValue:
			i++
			if o.precision = precisionNamed(r.Keyword(i)); o.precision == 0 {
				err = resp.Error("ERR invalid FPHA type")
			}
		default:
			err = resp.ErrSyntax
		}
	}
	return err
}

// runSetWithOptions is JSON.SET with more than its three arguments.
func runSetWithOptions(r request) error {
	var a assignment
	var o setOptions
	err := o.parse(r, &a)
	if err == nil {
		err = r.assignment(&a, 1)
	}
	if err == nil && o.precision != 0 {
		a.value, err = r.w.RoundArrays(a.value, o.precision)
	}
	if err != nil {
		return err
	}
	d, err := r.edit(r.Args[1], 2, !o.given())
	if err != nil {
		return err
	}
	if o.given() {
		if holds, err := r.holds(&o.comparison, d.Root(), a.path); !holds {
			r.Reply.Null()
			return err
		}
	}
	done, err := r.assignAndReply(d, &a, "json.set")
	if err != nil || !done || !o.persist && o.expireAtMs == 0 {
		return err
	}
	r.EffectAsSent()
	if k := r.Overwrite(r.Args[1]); o.persist {
		r.PersistKey(k)
	} else if k.Exists() {
		r.ExpireKey(k, o.expireAtMs)
	}
	return nil
}

// makePath stores the value of an assignment whose plain path matched nothing,
// inside as many new objects as it lacks.
func (r request) makePath(d *json.Doc, a *assignment) error {
	steps, existing := a.path.Steps, 0
	parent := d.Root()
	for ; parent.Exists(); existing++ {
		child := parent.Child(steps[existing])
		if !child.Exists() {
			break
		}
		parent = child
	}
	switch missing, limit := steps[existing:], r.Engine().JSON.Limits().Depth; {
	case slices.ContainsFunc(missing, func(step jsonpath.Step) bool { return step.Name == nil }):
		return errNoElement
	case parent.Exists() && parent.Kind() != json.Object:
		return resp.Error("ERR MKPATH does not replace a value that is not an object")
	case len(steps)+a.value.Depth() > limit && !r.Client.Primary:
		return json.DepthError{Limit: limit}
	}
	value := a.value
	for i := len(steps) - 1; i > existing || i == 0 && !parent.Exists(); i-- {
		value = r.w.NewObject(jsonpack.AppendName(nil, steps[i].Name), []json.Value{value})
	}
	if !parent.Exists() {
		return d.Replace(nil, value)
	}
	return d.AddMember(steps[:existing], steps[existing].Name, value)
}
