package jsoncmd

import (
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/jsonpack"
	"github.com/trellis-store/trellis/internal/resp"
	"github.com/trellis-store/trellis/internal/types/json"
)

var scalarSpecs = []engine.Spec{
	arithmetic("JSON.NUMINCRBY", "Add to each matching number.", "json.numincrby", jsonpack.Add),
	arithmetic("JSON.NUMMULTBY", "Multiply each matching number.", "json.nummultby", jsonpack.Multiply),
	arithmetic("JSON.NUMPOWBY", "Raise each matching number to a power.", "json.numpowby", jsonpack.Power),
	command(engine.Spec{
		Name: "JSON.TOGGLE", Arity: 3, Flags: writes,
		Doc: engine.Doc{Summary: "Negate each matching boolean.", Syntax: "key path", Since: "8.0.0", Cost: costOfPath},
	}, runToggle),
	command(engine.Spec{
		Name: "JSON.STRAPPEND", Arity: -3, Flags: grows,
		Doc: engine.Doc{Summary: "Append a JSON string to each matching string.", Syntax: "key [path] value", Since: "8.0.0", Cost: costOfValue},
	}, runStrAppend),
}

func arithmetic(name, summary, event string, op jsonpack.Operator) engine.Spec {
	u := &update{event: event, target: numbers, pathAt: 2, mayFail: true}
	return command(engine.Spec{
		Name: name, Arity: -4, Flags: writes,
		Doc: engine.Doc{Summary: summary, Syntax: "key path number [LBOUND number] [UBOUND number]", Since: "8.0.0", Cost: costOfPath},
	}, func(r request) error { return runArithmetic(r, u, op) })
}

// operand returns argument i as a value of some type. As in RedisJSON, a command
// reports a bad operand only once it has found something to apply it to.
func (r request) operand(i int, t target, otherwise resp.Error) (json.Value, error) {
	v, err := r.w.Parse(r.Args[i])
	if err == nil && !t.accepts(v) {
		return v, otherwise
	}
	return v, err
}

func runArithmetic(r request, u *update, op jsonpack.Operator) error {
	var limits bounds
	if err := limits.parse(r); err != nil {
		return err
	}
	operand, operandErr := r.operand(3, numbers, "ERR bad input number")
	var room [1]outcome
	outcomes, err := r.apply(room[:0], u, func(d *json.Doc, at json.Location, v json.Value) (json.Value, error) {
		if operandErr != nil {
			return v, operandErr
		}
		result, err := r.w.Calculate(op, v, operand)
		if err == nil && len(r.Args) > 4 {
			err = limits.check(result)
		}
		if err != nil {
			return v, err
		}
		return result, d.Replace(at, result)
	})
	switch {
	case err != nil:
		return err
	case r.Reply.RESP3:
		r.Reply.Array(len(outcomes))
		for _, o := range outcomes {
			if o.accepted {
				showNumber(r, o.result)
			} else {
				r.Reply.Null()
			}
		}
	case r.isLegacy(2):
		if outcomes = lastAccepted(outcomes); len(outcomes) == 0 {
			return numbers.missed
		}
		showText(r, outcomes[0].result)
	default:
		mark := r.Reply.BeginBulk()
		r.Reply.Buf = appendResults(r.Reply.Buf, outcomes)
		r.Reply.EndBulk(mark)
	}
	return nil
}

// appendResults appends the results as a JSON array.
func appendResults(dst []byte, outcomes []outcome) []byte {
	dst = append(dst, '[')
	for i, o := range outcomes {
		if i > 0 {
			dst = append(dst, ',')
		}
		if o.accepted {
			dst = o.result.AppendJSON(dst)
		} else {
			dst = append(dst, "null"...)
		}
	}
	return append(dst, ']')
}

func runToggle(r request) error {
	show := showText
	if !r.isLegacy(2) {
		show = func(r request, v json.Value) { r.Reply.Flag(v.Bool()) }
	}
	u := update{event: "json.toggle", target: booleans, pathAt: 2}
	return r.update(&u, show, func(d *json.Doc, at json.Location, v json.Value) (json.Value, error) {
		result := r.w.Bool(!v.Bool())
		return result, d.Replace(at, result)
	})
}

func runStrAppend(r request) error {
	if err := r.atMost(4); err != nil {
		return err
	}
	valueAt := len(r.Args) - 1
	u := update{event: "json.strappend", target: strings, pathAt: 2, stored: r.Args[valueAt:], mayFail: true}
	if valueAt == u.pathAt {
		u.pathAt = len(r.Args)
	}
	suffix, suffixErr := r.operand(valueAt, strings, "WRONGTYPE wrong type of path value - expected string")
	return r.update(&u, showNumber, func(d *json.Doc, at json.Location, v json.Value) (json.Value, error) {
		if suffixErr != nil {
			return v, suffixErr
		}
		length := r.w.Int(int64(v.Len() + suffix.Len()))
		return length, d.AppendText(at, suffix)
	})
}
