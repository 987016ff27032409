// Package scripting is EVAL, SCRIPT, FCALL and FUNCTION.
//
// A script is an exclusive command, so it may touch any key, and the commands that it runs
// join one log record. Scripts are cached in memory only. Libraries are stored with the data.
package scripting

import (
	"strconv"

	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/lua/sandbox"
	"github.com/trellis-store/trellis/internal/resp"
)

// family is one store's scripting state. It changes only during exclusive work.
type family struct {
	cache     scriptCache
	libraries libraries
	run       run
}

// Install registers the family.
func Install(e *engine.Engine) {
	f := &family{}
	f.cache.flush()
	f.libraries.init(e)
	e.Register(engine.GroupScripting, f.evalSpecs()...)
	e.Register(engine.GroupScripting, f.functionSpecs()...)
	e.AddState(&f.libraries)
	e.AddInfo(engine.InfoSection{Name: "Memory", Report: f.reportMemory})
	e.AddInfo(engine.InfoSection{Name: "Stats", Report: func(field func(name, value string)) {
		field("evicted_scripts", strconv.Itoa(f.cache.evicted))
	}})
}

func (f *family) reportMemory(field func(name, value string)) {
	libraryBytes := 0
	for _, library := range f.libraries.byName {
		libraryBytes += len(library.Source)
	}
	field("number_of_cached_scripts", strconv.Itoa(len(f.cache.scripts)))
	field("number_of_functions", strconv.Itoa(len(f.libraries.functions)))
	field("number_of_libraries", strconv.Itoa(len(f.libraries.byName)))
	field("used_memory_scripts_eval", strconv.Itoa(f.cache.sourceBytes))
	field("used_memory_functions", strconv.Itoa(libraryBytes))
	field("used_memory_scripts", strconv.Itoa(f.cache.sourceBytes+libraryBytes))
}

// The flags of the commands that manage scripts, and of those that run them.
const (
	manages       = engine.NoScript | engine.Exclusive
	runsReadWrite = manages | engine.MayWrite
	runsReadOnly  = manages | engine.ReadOnly
	// whileBusy commands hold one gate, which keeps out all that changes the family.
	whileBusy = engine.NoScript | engine.AllowBusy
)

// runner declares a command that runs a script or function, named by its first argument.
func (f *family) runner(name string, flags engine.Flags, run func(*engine.Call) error, subject, since, summary string) engine.Spec {
	access := engine.Reveal
	if flags&engine.MayWrite != 0 {
		access |= engine.Modify
	}
	return engine.Spec{
		Name: name, Arity: -3, Flags: flags, Keys: []engine.KeySpec{engine.KeysCountedAt(2, access)}, Run: run,
		OnlyReadsIf: func(args [][]byte) bool { return f.declaredFlags(subject, args[1])&sandbox.NoWrites != 0 },
		Doc: engine.Doc{
			Summary: summary, Syntax: subject + " numkeys [key [key ...]] [arg [arg ...]]", Since: since, Cost: "That of the Lua code",
		},
	}
}

// declaredFlags returns the flags of what a runner's first argument names.
func (f *family) declaredFlags(subject string, arg []byte) sandbox.Flags {
	switch subject {
	case "script":
		return sandbox.DeclaredFlags(string(arg))
	case "sha1":
		if script := f.cache.find(arg); script != nil {
			return script.Flags
		}
	case "function":
		if fn := f.libraries.find(arg); fn != nil {
			return fn.Flags
		}
	}
	return sandbox.Undeclared
}

// splitKeys returns the keys and the other arguments of a command declared by runner.
func splitKeys(c *engine.Call, notANumber error) (keys, args [][]byte, err error) {
	rest := c.Args[3:]
	switch n, err := c.Int(2); {
	case err != nil:
		return nil, nil, notANumber
	case n > int64(len(rest)):
		return nil, nil, resp.ErrMissingKeys
	case n < 0:
		return nil, nil, resp.Error("ERR Number of keys can't be negative")
	default:
		return rest[:n], rest[n:], nil
	}
}

// hasFlushMode reports whether a FLUSH subcommand has valid options. Either mode leaves the
// freeing to Go's collector.
func hasFlushMode(c *engine.Call) bool {
	return len(c.Args) == 2 || len(c.Args) == 3 && (c.Is(2, "SYNC") || c.Is(2, "ASYNC"))
}
