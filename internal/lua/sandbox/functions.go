package sandbox

import (
	"strings"

	"github.com/trellis-store/trellis/internal/lua"
	"github.com/trellis-store/trellis/internal/lua/stdlib"
	"github.com/trellis-store/trellis/internal/resp"
)

const errBadName resp.Error = "ERR Library names can only contain letters, numbers, or underscores(_) and must be at least one character long"

// Library is a loaded function library.
type Library struct {
	Name, Source string
	// Functions are in the order of their registration.
	Functions []*Function

	registered map[string]bool // The lower-case names of the functions.
}

// Function is a function that a library registered.
type Function struct {
	Name string
	// Description is nil if none was given.
	Description *string
	Flags       Flags
	callback    lua.Value
}

// Functions loads libraries and runs their functions. It keeps no list of them.
type Functions struct {
	machine
	loadGlobals *lua.Table // All that a library sees while it loads.
	loading     *Library
}

// NewFunctions returns a sandbox for functions.
func NewFunctions() *Functions {
	f := &Functions{}
	f.open()
	f.freeze()
	t, members := f.state.Main(), f.loadTimeAPI()
	members["register_function"] = lua.NewBuiltin(f.register)
	api := members.Table(t)
	forbidMissing(t, api)
	f.loadGlobals = stdlib.Members{"redis": api.Value()}.Table(t)
	forbidMissing(t, f.loadGlobals)
	f.loadGlobals.Freeze()
	return f
}

// Run runs a function that f loaded and writes its reply, or returns an error reply.
func (f *Functions) Run(fn *Function, in *Invocation) error {
	return f.run(in, fn.Name, func(t *lua.Thread, keys, args lua.Value) lua.Value {
		return t.Call(fn.callback, keys, args)
	})
}

// LibraryName returns the name that the first line of a library's source gives it.
func LibraryName(source string) (string, error) {
	name, _, err := parseLibrary(source)
	return name, err
}

func parseLibrary(source string) (name, code string, err error) {
	if source = strings.TrimPrefix(source, byteOrderMark); !strings.HasPrefix(source, "#!") {
		return "", "", resp.Error("ERR Missing library metadata")
	}
	words, code, ok := cutShebang(source)
	if !ok {
		return "", "", resp.Error("ERR Invalid library metadata")
	}
	for i, option := range words[1:] {
		key, value, found := strings.Cut(option, "=")
		if !found || !strings.EqualFold(key, "name") {
			return "", "", resp.Errorf("ERR Invalid metadata value given: %.128s", option)
		}
		if name = value; i > 0 {
			return "", "", resp.Error("ERR Invalid metadata value, name argument was given multiple times")
		}
	}
	switch engine := words[0][len("#!"):]; {
	case len(words) == 1:
		err = resp.Error("ERR Library name was not given")
	case !validName(name):
		err = errBadName
	case !strings.EqualFold(engine, "lua"):
		err = resp.Errorf("ERR Engine '%.128s' not found", engine)
	}
	return name, code, err
}

func validName(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(r rune) bool {
		return r != '_' && (r < '0' || r > '9') && (r|0x20 < 'a' || r|0x20 > 'z')
	})
}

// Load compiles a library and runs its body, which registers its functions.
func (f *Functions) Load(source string, monitor Monitor, memoryLimit int) (*Library, error) {
	name, code, err := parseLibrary(source)
	if err != nil {
		return nil, err
	}
	chunk, err := lua.Compile("user_function", code)
	if err != nil {
		return nil, resp.Errorf("ERR Error compiling function: %v", err)
	}
	library, globals := &Library{Name: name, Source: source, registered: map[string]bool{}}, f.state.Globals
	f.monitor, f.loading, f.state.Globals = monitor, library, f.loadGlobals
	defer func() { f.monitor, f.loading, f.state.Globals = nil, nil, globals }()
	f.state.Run(memoryLimit, func(t *lua.Thread) { t.Call(chunk.Function()) }, func(failure *lua.Error) {
		err = resp.Error("ERR Error registering functions: " + errorText(failure))
	})
	if err != nil {
		return nil, err
	}
	if len(library.Functions) == 0 {
		return nil, resp.Error("ERR No functions registered")
	}
	library.registered = nil
	return library, nil
}

func (f *Functions) register(t *lua.Thread, args lua.Args) lua.Value {
	if f.loading == nil {
		f.fail(t, "ERR redis.register_function can only be called on FUNCTION LOAD command")
	}
	fn, err := describeFunction(args)
	switch {
	case err != "":
		f.fail(t, err)
	case !validName(fn.Name):
		f.fail(t, errBadName)
	case f.loading.registered[strings.ToLower(fn.Name)]:
		f.fail(t, "ERR Function already exists in the library")
	}
	t.Charge(256 + len(fn.Name))
	f.loading.registered[strings.ToLower(fn.Name)] = true
	f.loading.Functions = append(f.loading.Functions, fn)
	return t.Return()
}

// describeFunction reads the arguments of redis.register_function. The error is empty if
// they are valid.
func describeFunction(args lua.Args) (*Function, resp.Error) {
	switch len(args) {
	case 1:
		if options := args[0].AsTable(); options != nil {
			return describeByOptions(options)
		}
		return nil, "ERR calling redis.register_function with a single argument is only applicable to Lua table (representing named arguments)."
	case 2:
		name, ok := args[0].ToString()
		if !ok {
			return nil, "ERR first argument to redis.register_function must be a string"
		}
		if args[1].Kind() != lua.KindFunction {
			return nil, "ERR second argument to redis.register_function must be a function"
		}
		return &Function{Name: name, callback: args[1]}, ""
	}
	return nil, "ERR wrong number of arguments to redis.register_function"
}

func describeByOptions(options *lua.Table) (*Function, resp.Error) {
	fn, named := &Function{}, false
	for key, value := range options.All {
		option, ok := key.ToString()
		if !ok {
			return nil, "ERR named argument key given to redis.register_function is not a string"
		}
		if err := fn.setOption(strings.ToLower(option), value); err != "" {
			return nil, err
		}
		named = named || strings.EqualFold(option, "function_name")
	}
	switch {
	case !named:
		return nil, "ERR redis.register_function must get a function name argument"
	case fn.callback.IsNil():
		return nil, "ERR redis.register_function must get a callback argument"
	}
	return fn, ""
}

func (fn *Function) setOption(option string, value lua.Value) resp.Error {
	text, isText := value.ToString()
	switch option {
	case "function_name":
		if fn.Name = text; !isText {
			return "ERR function_name argument given to redis.register_function must be a string"
		}
	case "description":
		if fn.Description = &text; !isText {
			return "ERR description argument given to redis.register_function must be a string"
		}
	case "callback":
		if fn.callback = value; value.Kind() != lua.KindFunction {
			return "ERR callback argument given to redis.register_function must be a function"
		}
	case "flags":
		return fn.setFlags(value.AsTable())
	default:
		return "ERR unknown argument given to redis.register_function"
	}
	return ""
}

func (fn *Function) setFlags(names *lua.Table) resp.Error {
	if names == nil {
		return "ERR flags argument to redis.register_function must be a table representing function flags"
	}
	for i := 1; !names.At(i).IsNil(); i++ {
		name, _ := names.At(i).AsString()
		flag := flagNamed(name)
		if flag == 0 {
			return "ERR unknown flag given"
		}
		fn.Flags |= flag
	}
	return ""
}
