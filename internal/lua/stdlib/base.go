package stdlib

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/trellis-store/trellis/internal/lua"
)

func baseLibrary() Members {
	next := lua.NewNext()
	return Members{
		"_VERSION":       lua.Constant("Lua 5.1"),
		"assert":         lua.NewBuiltin(assert),
		"collectgarbage": lua.NewBuiltin(collectGarbage),
		"error":          lua.NewBuiltin(raise),
		"gcinfo":         lua.NewBuiltin(func(t *lua.Thread, _ lua.Args) lua.Value { return lua.Int(t.Charged() >> 10) }),
		"getmetatable":   lua.NewBuiltin(getMetatable),
		"ipairs":         iteration(lua.NewArrayNext(), lua.Int(0)),
		"load":           lua.NewBuiltin(load),
		"loadstring":     lua.NewBuiltin(loadString),
		"next":           next,
		"pairs":          iteration(next, lua.Value{}),
		"pcall":          lua.NewBuiltin(pcall),
		"rawequal":       lua.NewBuiltin(rawEqual),
		"rawget":         lua.NewBuiltin(rawGet),
		"rawset":         lua.NewBuiltin(rawSet),
		"select":         lua.NewBuiltin(selectArgs),
		"setmetatable":   lua.NewBuiltin(setMetatable),
		"tonumber":       lua.NewBuiltin(toNumber),
		"tostring":       lua.NewBuiltin(toString),
		"type":           lua.NewBuiltin(typeName),
		"unpack":         lua.NewBuiltin(unpack),
		"xpcall":         lua.NewBuiltin(xpcall),
	}
}

func iteration(iterator, start lua.Value) lua.Value {
	return lua.NewBuiltin(func(t *lua.Thread, args lua.Args) lua.Value {
		return t.Return(iterator, args.Table(t, 0).Value(), start)
	})
}

func assert(t *lua.Thread, args lua.Args) lua.Value {
	if !args.Any(t, 0).Truthy() {
		t.Raise(withPosition(t, 1, args.OptString(t, 1, "assertion failed!")))
	}
	return t.Return(args...)
}

func raise(t *lua.Thread, args lua.Args) lua.Value {
	value, level := args.At(0), args.OptInt(t, 1, 1)
	if text, ok := value.ToString(); ok && level > 0 {
		value = withPosition(t, level, text)
	}
	t.Raise(value)
	return value
}

func withPosition(t *lua.Thread, level int, message string) lua.Value {
	return t.Finish(t.AppendString(t.AppendString(t.Buffer(), t.Where(level)), message))
}

// collectGarbage leaves the timing of collections to Go.
func collectGarbage(t *lua.Thread, args lua.Args) lua.Value {
	switch option := args.OptString(t, 0, "collect"); option {
	case "count":
		return lua.Number(float64(t.Charged()) / 1024)
	case "step":
		return lua.Bool(true)
	case "collect", "stop", "restart", "setpause", "setstepmul":
	default:
		t.FailArg(0, "invalid option '"+option+"'")
	}
	return lua.Int(0)
}

func getMetatable(t *lua.Thread, args lua.Args) lua.Value {
	meta := t.Metatable(args.Any(t, 0))
	if meta == nil {
		return lua.Value{}
	}
	if shown := meta.Field("__metatable"); !shown.IsNil() {
		return shown
	}
	return meta.Value()
}

func setMetatable(t *lua.Thread, args lua.Args) lua.Value {
	table, meta := args.Table(t, 0), args.At(1).AsTable()
	if len(args) < 2 || meta == nil && !args[1].IsNil() {
		t.FailArg(1, "nil or table expected")
	}
	if !t.Metamethod(args[0], "__metatable").IsNil() {
		t.Failf("cannot change a protected metatable")
	}
	table.SetMetatable(t, meta)
	return args[0]
}

func loadString(t *lua.Thread, args lua.Args) lua.Value {
	source := args.String(t, 0)
	return compile(t, args.OptString(t, 1, source), source)
}

func load(t *lua.Thread, args lua.Args) lua.Value {
	reader, name := args.Function(t, 0), args.OptString(t, 1, "=(load)")
	var source []byte
	for len(source) <= lua.MaxSourceBytes {
		mark := t.Top()
		if err := t.TryCall(reader); err != nil {
			return t.Return(lua.Value{}, err.Value)
		}
		piece := lua.Args(t.Pop(mark)).At(0)
		text, ok := piece.ToString()
		if !ok && !piece.IsNil() {
			return t.Return(lua.Value{}, t.String("reader function must return a string"))
		}
		if text == "" {
			break
		}
		source = t.AppendString(source, text)
	}
	return compile(t, name, string(source))
}

func compile(t *lua.Thread, name, source string) lua.Value {
	t.Charge(min(len(source), lua.MaxSourceBytes/8) * lua.CompileBytesPerSourceByte)
	chunk, err := lua.Compile(chunkName(name), source)
	if err != nil {
		return t.Return(lua.Value{}, t.String(err.Error()))
	}
	return chunk.Function()
}

// chunkName returns how Lua shows the name of a chunk in messages.
func chunkName(name string) string {
	const maxShown = 43
	if strings.HasPrefix(name, "=") || strings.HasPrefix(name, "@") {
		return name[1:min(len(name), 60)]
	}
	shown, _, _ := strings.Cut(name[:min(len(name), maxShown)], "\n")
	if len(shown) < len(name) {
		shown += "..."
	}
	return `[string "` + shown + `"]`
}

// pcall gives the text of an error table that redis.call raised, as Redis's does.
func pcall(t *lua.Thread, args lua.Args) lua.Value {
	fn, mark := args.Any(t, 0), t.Top()
	t.Push(lua.Bool(true))
	err := t.TryCall(fn, args[1:]...)
	if err == nil {
		return t.Results(mark)
	}
	if table := err.Value.AsTable(); table != nil && table.Field("err").Kind() == lua.KindString {
		return t.Return(lua.Bool(false), table.Field("err"))
	}
	return t.Return(lua.Bool(false), err.Value)
}

// xpcall calls the handler after unwinding. Without the debug library no script can tell.
func xpcall(t *lua.Thread, args lua.Args) lua.Value {
	handler, mark := args.Any(t, 1), t.Top()
	t.Push(lua.Bool(true))
	err := t.TryCall(args[0])
	if err == nil {
		return t.Results(mark)
	}
	t.Pop(mark)
	if t.TryCall(handler, err.Value) != nil {
		return t.Return(lua.Bool(false), t.String("error in error handling"))
	}
	return t.Return(lua.Bool(false), lua.Args(t.Pop(mark)).At(0))
}

func rawEqual(t *lua.Thread, args lua.Args) lua.Value {
	return lua.Bool(lua.RawEqual(args.Any(t, 0), args.Any(t, 1)))
}

func rawGet(t *lua.Thread, args lua.Args) lua.Value { return args.Table(t, 0).Get(args.Any(t, 1)) }

func rawSet(t *lua.Thread, args lua.Args) lua.Value {
	args.Table(t, 0).Set(t, args.Any(t, 1), args.Any(t, 2))
	return args[0]
}

func selectArgs(t *lua.Thread, args lua.Args) lua.Value {
	if text, _ := args.At(0).AsString(); strings.HasPrefix(text, "#") {
		return lua.Int(len(args) - 1)
	}
	i := args.Int(t, 0)
	if i < 0 {
		i += len(args)
	}
	if i < 1 {
		t.FailArg(0, "index out of range")
	}
	return t.Results(t.Top() - max(0, len(args)-i))
}

func toNumber(t *lua.Thread, args lua.Args) lua.Value {
	base := args.OptInt(t, 1, 10)
	if base == 10 {
		text, _ := args.At(0).AsString()
		t.Burn(len(text) / 16)
		if n, ok := args.Any(t, 0).ToNumber(); ok {
			return lua.Number(n)
		}
		return lua.Value{}
	}
	text := strings.Trim(args.String(t, 0), lua.Whitespace)
	if base < 2 || base > 36 {
		t.FailArg(1, "base out of range")
	}
	// The rest follows C's strtoul, which wraps a negative number around.
	text, negative := strings.CutPrefix(text, "-")
	if !negative {
		text = strings.TrimPrefix(text, "+")
	}
	if base == 16 && len(text) > 2 && strings.EqualFold(text[:2], "0x") {
		text = text[2:]
	}
	n, err := strconv.ParseUint(text, base, 64)
	switch {
	case errors.Is(err, strconv.ErrRange):
		n = math.MaxUint64
	case err != nil:
		return lua.Value{}
	case negative:
		n = -n
	}
	return lua.Number(float64(n))
}

func toString(t *lua.Thread, args lua.Args) lua.Value {
	value := args.Any(t, 0)
	switch value.Kind() {
	case lua.KindString:
		return value
	case lua.KindNumber:
		buf, _ := t.AppendText(t.Buffer(), value)
		return t.Finish(buf)
	default:
		if handler := t.Metamethod(value, "__tostring"); !handler.IsNil() {
			return t.Call(handler, value)
		}
		return t.String(value.String())
	}
}

func typeName(t *lua.Thread, args lua.Args) lua.Value {
	return t.String(args.Any(t, 0).Kind().String())
}

func unpack(t *lua.Thread, args lua.Args) lua.Value {
	table, mark := args.Table(t, 0), t.Top()
	from, to := args.OptInt(t, 1, 1), args.OptInt(t, 2, table.Len())
	if to-from >= lua.MaxResults {
		t.Failf("too many results to unpack")
	}
	for i := from; i <= to; i++ {
		t.Push(table.At(i))
	}
	t.Burn((t.Top() - mark) / 4)
	return t.Results(mark)
}
