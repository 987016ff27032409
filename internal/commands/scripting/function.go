package scripting

import (
	"slices"
	"strings"
	"time"

	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/glob"
	"github.com/trellis-store/trellis/internal/lua/sandbox"
	"github.com/trellis-store/trellis/internal/rdb"
	"github.com/trellis-store/trellis/internal/resp"
)

const engineName = "LUA"

func (f *family) functionSpecs() []engine.Spec {
	const (
		since   = "7.0.0"
		changes = manages | engine.Write
	)
	return []engine.Spec{
		f.runner("FCALL", runsReadWrite, f.runFCall, "function", since, "Run a library's function as one step."),
		f.runner("FCALL_RO", runsReadOnly, f.runFCall, "function", since, "Run a function that is flagged no-writes."),
		{Name: "FUNCTION LOAD", Arity: -3, Flags: changes | engine.DenyOOM, Run: f.runFunctionLoad,
			Doc: engine.Doc{Summary: "Store a library of Lua functions.", Syntax: "[REPLACE] function-code", Since: since, Cost: "O(N) in the source"}},
		{Name: "FUNCTION DELETE", Arity: 3, Flags: changes, Run: f.runFunctionDelete,
			Doc: engine.Doc{Summary: "Remove a library with its functions.", Syntax: "library-name", Since: since, Cost: "O(N) in its functions"}},
		{Name: "FUNCTION FLUSH", Arity: -2, Flags: changes, Run: f.runFunctionFlush,
			Doc: engine.Doc{Summary: "Remove all libraries.", Syntax: "[ASYNC | SYNC]", Since: since, Cost: "O(1)"}},
		{Name: "FUNCTION LIST", Arity: -2, Flags: engine.NoScript, Run: f.runFunctionList,
			Doc: engine.Doc{Summary: "Describe the libraries and their functions.", Syntax: "[LIBRARYNAME pattern] [WITHCODE]", Since: since, Cost: "O(N) in the functions"}},
		{Name: "FUNCTION DUMP", Arity: 2, Flags: engine.NoScript, Run: f.runFunctionDump,
			Doc: engine.Doc{Summary: "Return all libraries in the form that FUNCTION RESTORE takes.", Since: since, Cost: "O(N) in the sources"}},
		{Name: "FUNCTION RESTORE", Arity: -3, Flags: changes | engine.DenyOOM, Run: f.runFunctionRestore,
			Doc: engine.Doc{Summary: "Load the libraries of a dump, all or none.", Syntax: "serialized-value [FLUSH | APPEND | REPLACE]", Since: since, Cost: "O(N) in the sources"}},
		{Name: "FUNCTION STATS", Arity: 2, Flags: whileBusy, Run: f.runFunctionStats,
			Doc: engine.Doc{Summary: "Count the libraries, and show the function that is keeping the store busy.", Since: since, Cost: "O(1)"}},
		{Name: "FUNCTION KILL", Arity: 2, Flags: whileBusy, Run: func(c *engine.Call) error { return f.run.kill(c, &functionKind) },
			Doc: engine.Doc{Summary: "Stop the function that is keeping the store busy, unless it has written.", Since: since, Cost: "O(1)"}},
	}
}

func (f *family) runFCall(c *engine.Call) error {
	fn := f.libraries.find(c.Args[1])
	if fn == nil {
		return resp.Error("ERR Function not found")
	}
	keys, args, err := splitKeys(c, resp.Error("ERR Bad number of keys provided"))
	if err != nil {
		return err
	}
	return f.run.perform(c, &functionKind, fn.Flags, keys, args, func(in *sandbox.Invocation) error {
		return f.libraries.sandbox.Run(fn, in)
	})
}

func (f *family) runFunctionLoad(c *engine.Call) error {
	last, old := len(c.Args)-1, keepOld
	for i := 2; i < last; i++ {
		if old = replaceOld; !c.Is(i, "REPLACE") {
			return resp.Errorf("ERR Unknown option given: %.128s", c.Args[i])
		}
	}
	source := string(c.Args[last])
	name, err := sandbox.LibraryName(source)
	if err != nil {
		return err
	}
	if old == keepOld && f.libraries.byName[name] != nil {
		return resp.Errorf("ERR Library '%s' already exists", name)
	}
	if err := f.libraries.add([]string{source}, old, c.Client.Primary); err != nil {
		return err
	}
	c.Dirty()
	c.Reply.BulkString(name)
	return nil
}

func (f *family) runFunctionDelete(c *engine.Call) error {
	if !f.libraries.remove(string(c.Args[2])) {
		return resp.Error("ERR Library not found")
	}
	c.Dirty()
	c.Reply.OK()
	return nil
}

func (f *family) runFunctionFlush(c *engine.Call) error {
	if len(c.Args) > 3 {
		return c.SubcommandError()
	}
	if !hasFlushMode(c) {
		return resp.Error("ERR FUNCTION FLUSH only supports SYNC|ASYNC option")
	}
	f.libraries.init(c.Engine())
	c.Dirty()
	c.Reply.OK()
	return nil
}

func (f *family) runFunctionDump(c *engine.Call) error {
	format, _ := rdb.Target(c.Engine().Config.RDBTarget.String())
	payload, err := f.libraries.dump(format)
	c.Reply.Bulk(payload)
	return err
}

func (f *family) runFunctionRestore(c *engine.Call) error {
	old := keepOld
	switch {
	case len(c.Args) > 4:
		return c.SubcommandError()
	case c.Is(3, "REPLACE"):
		old = replaceOld
	case c.Is(3, "FLUSH"):
		old = flushOld
	case len(c.Args) == 4 && !c.Is(3, "APPEND"):
		return resp.Error("ERR Wrong restore policy given, value should be either FLUSH, APPEND or REPLACE.")
	}
	if err := f.libraries.restore(c.Args[2], old, c.Client.Primary); err != nil {
		return err
	}
	c.Dirty()
	c.Reply.OK()
	return nil
}

func (f *family) runFunctionList(c *engine.Call) error {
	var pattern []byte
	withCode, filtered := false, false
	for i := 2; i < len(c.Args); i++ {
		switch {
		case !withCode && c.Is(i, "WITHCODE"):
			withCode = true
		case !filtered && c.Is(i, "LIBRARYNAME"):
			if i++; i == len(c.Args) {
				return resp.Error("ERR library name argument was not given")
			}
			pattern, filtered = c.Args[i], true
		default:
			return resp.Errorf("ERR Unknown argument %.128s", c.Args[i])
		}
	}
	lowerPattern := strings.ToLower(string(pattern))
	listed := slices.DeleteFunc(f.libraries.sorted(), func(library *sandbox.Library) bool {
		return filtered && !glob.Match(lowerPattern, strings.ToLower(library.Name))
	})
	c.Reply.Array(len(listed))
	for _, library := range listed {
		writeLibrary(c.Reply, library, withCode)
	}
	return nil
}

func writeLibrary(w *resp.Writer, library *sandbox.Library, withCode bool) {
	if withCode {
		w.Map(4)
	} else {
		w.Map(3)
	}
	w.BulkStrings("library_name", library.Name, "engine", engineName, "functions")
	w.Array(len(library.Functions))
	for _, fn := range library.Functions {
		w.Map(3)
		if w.BulkStrings("name", fn.Name, "description"); fn.Description != nil {
			w.BulkString(*fn.Description)
		} else {
			w.Null()
		}
		w.BulkString("flags")
		flags := fn.Flags.Names()
		w.Set(len(flags))
		for _, flag := range flags {
			w.Status(flag)
		}
	}
	if withCode {
		w.BulkStrings("library_code", library.Source)
	}
}

func (f *family) runFunctionStats(c *engine.Call) error {
	w, running := c.Reply, f.run.call
	if running != nil && f.run.kind != &functionKind {
		return f.run.kind.busy
	}
	w.Map(2)
	if w.BulkString("running_script"); running == nil {
		w.Null()
	} else {
		w.Map(3)
		w.BulkStrings("name", f.libraries.find(running.Args[1]).Name, "command")
		w.Array(len(running.Args))
		for _, arg := range running.Args {
			w.Bulk(arg)
		}
		w.BulkString("duration_ms")
		w.Int64(time.Since(f.run.startedAt).Milliseconds())
	}
	w.BulkString("engines")
	w.Map(1)
	w.BulkString(engineName)
	w.Map(2)
	w.BulkString("libraries_count")
	w.Int(len(f.libraries.byName))
	w.BulkString("functions_count")
	w.Int(len(f.libraries.functions))
	return nil
}
