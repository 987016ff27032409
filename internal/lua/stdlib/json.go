package stdlib

import (
	"fmt"
	"math"

	"github.com/trellis-store/trellis/internal/lua"
)

const (
	// maxJSONDepth caps the depth settings, which bound recursion.
	maxJSONDepth = 10_000
	// arrayMarker is the field of a metatable that makes its table encode as an array.
	arrayMarker = "__is_cjson_array"
)

// The values of a switch. Only encodeInvalidNumbers can be switchNull.
const (
	switchOff = iota
	switchOn
	switchNull
)

type jsonSettings struct {
	encodeMaxDepth, decodeMaxDepth             int
	encodeInvalidNumbers, decodeInvalidNumbers int
	precision                                  int
	sparseAsObject, sparseRatio, sparseSafe    int
	markArrays                                 int
	keepBuffer                                 int // Only reported: buffers are always reused.
}

func defaultJSONSettings() jsonSettings {
	return jsonSettings{
		encodeMaxDepth: 1000, decodeMaxDepth: 1000, decodeInvalidNumbers: switchOn,
		precision: lua.Precision, sparseRatio: 2, sparseSafe: 10, keepBuffer: switchOn,
	}
}

// jsonModule is one instance of Lua CJSON 2.1.
type jsonModule struct {
	jsonSettings
	arrayMeta *lua.Table
}

func (j *jsonModule) library() Members {
	return Members{
		"_NAME":                      lua.Constant("cjson"),
		"_VERSION":                   lua.Constant("2.1.0"),
		"null":                       lua.Null(),
		"new":                        lua.NewBuiltin(j.newModule),
		"encode":                     lua.NewBuiltin(j.encode),
		"decode":                     lua.NewBuiltin(j.decode),
		"encode_max_depth":           configure(integer(&j.encodeMaxDepth, 1, math.MaxInt32)),
		"decode_max_depth":           configure(integer(&j.decodeMaxDepth, 1, math.MaxInt32)),
		"encode_number_precision":    configure(integer(&j.precision, 1, lua.Precision)),
		"encode_invalid_numbers":     configure(choice(&j.encodeInvalidNumbers, switchNull)),
		"decode_invalid_numbers":     configure(choice(&j.decodeInvalidNumbers, switchOn)),
		"encode_keep_buffer":         configure(choice(&j.keepBuffer, switchOn)),
		"decode_array_with_array_mt": configure(choice(&j.markArrays, switchOn)),
		"encode_sparse_array": configure(choice(&j.sparseAsObject, switchOn),
			integer(&j.sparseRatio, 0, math.MaxInt32), integer(&j.sparseSafe, 0, math.MaxInt32)),
	}
}

func (j *jsonModule) newModule(t *lua.Thread, _ lua.Args) lua.Value {
	t.Charge(2 << 10)
	return (&jsonModule{defaultJSONSettings(), j.arrayMeta}).library().Table(t).Value()
}

// setting changes itself to argument i, unless that is nil, and returns its value.
type setting func(t *lua.Thread, args lua.Args, i int) lua.Value

// configure returns a builtin that takes, and returns, one value for each setting.
func configure(settings ...setting) lua.Value {
	return lua.NewBuiltin(func(t *lua.Thread, args lua.Args) lua.Value {
		if len(args) > len(settings) {
			t.FailArg(len(settings), "found too many arguments")
		}
		mark := t.Top()
		for i, apply := range settings {
			t.Push(apply(t, args, i))
		}
		return t.Results(mark)
	})
}

func integer(value *int, least, most int) setting {
	return func(t *lua.Thread, args lua.Args, i int) lua.Value {
		n := args.OptInt(t, i, *value)
		if n < least || n > most {
			t.FailArg(0, fmt.Sprintf("expected integer between %d and %d", least, most))
		}
		*value = n
		return lua.Int(n)
	}
}

// choice is a switch whose values go up to last.
func choice(value *int, last int) setting {
	return func(t *lua.Thread, args lua.Args, i int) lua.Value {
		switch name := args.At(i).String(); {
		case args.At(i).IsNil():
		case name == "off" || name == "false":
			*value = switchOff
		case name == "on" || name == "true":
			*value = switchOn
		case name == "null" && last == switchNull:
			*value = switchNull
		default:
			t.FailArg(i, "invalid option '"+name+"'")
		}
		if *value == switchNull {
			return t.String("null")
		}
		return lua.Bool(*value == switchOn)
	}
}

func checkOneArg(t *lua.Thread, args lua.Args) {
	if len(args) != 1 {
		t.FailArg(0, "expected 1 argument")
	}
}
