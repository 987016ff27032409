package stdlib

import "github.com/trellis-store/trellis/internal/lua"

func coroutineLibrary() Members {
	return Members{
		"create":  lua.NewBuiltin(func(t *lua.Thread, args lua.Args) lua.Value { return newCoroutine(t, args).Value() }),
		"resume":  lua.NewBuiltin(resume),
		"running": lua.NewBuiltin(running),
		"status":  lua.NewBuiltin(coroutineStatus),
		"wrap":    lua.NewBuiltin(wrap),
		"yield":   lua.NewBuiltin(func(t *lua.Thread, args lua.Args) lua.Value { return t.Yield(args) }),
	}
}

func newCoroutine(t *lua.Thread, args lua.Args) *lua.Thread {
	if !args.At(0).IsClosure() {
		t.FailArg(0, "Lua function expected")
	}
	return t.NewCoroutine(args[0])
}

func coroutineArg(t *lua.Thread, args lua.Args) *lua.Thread {
	co := args.At(0).AsThread()
	if co == nil {
		t.FailArg(0, "coroutine expected")
	}
	return co
}

func resume(t *lua.Thread, args lua.Args) lua.Value {
	co, mark := coroutineArg(t, args), t.Top()
	t.Push(lua.Bool(true))
	if err := t.Resume(co, args[1:]); err != nil {
		return t.Return(lua.Bool(false), err.Value)
	}
	return t.Results(mark)
}

func running(t *lua.Thread, _ lua.Args) lua.Value {
	if t == t.State().Main() {
		return lua.Value{}
	}
	return t.Value()
}

func coroutineStatus(t *lua.Thread, args lua.Args) lua.Value {
	return t.String(string(coroutineArg(t, args).Status()))
}

func wrap(t *lua.Thread, args lua.Args) lua.Value {
	co := newCoroutine(t, args)
	return lua.NewBuiltin(func(t *lua.Thread, args lua.Args) lua.Value {
		mark := t.Top()
		if err := t.Resume(co, args); err != nil {
			if text, ok := err.Value.ToString(); ok {
				t.Raise(withPosition(t, 1, text))
			}
			t.Raise(err.Value)
		}
		return t.Results(mark)
	})
}
