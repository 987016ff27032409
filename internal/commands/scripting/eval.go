package scripting

import (
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/lua/sandbox"
	"github.com/trellis-store/trellis/internal/resp"
)

func (f *family) evalSpecs() []engine.Spec {
	return []engine.Spec{
		f.runner("EVAL", runsReadWrite, f.runEval, "script", "2.6.0", "Run a Lua script as one step, and cache it."),
		f.runner("EVAL_RO", runsReadOnly, f.runEval, "script", "7.0.0", "Run a Lua script that may only read."),
		f.runner("EVALSHA", runsReadWrite, f.runEvalSHA, "sha1", "2.6.0", "Run a cached script, named by its SHA-1."),
		f.runner("EVALSHA_RO", runsReadOnly, f.runEvalSHA, "sha1", "7.0.0", "Run a cached script that may only read."),
		{Name: "SCRIPT LOAD", Arity: 3, Flags: manages, Run: f.runScriptLoad,
			Doc: engine.Doc{Summary: "Cache a script until the next flush or restart, and return its SHA-1.", Syntax: "script", Since: "2.6.0", Cost: "O(N) in the source"}},
		{Name: "SCRIPT EXISTS", Arity: -3, Flags: engine.NoScript, Run: f.runScriptExists,
			Doc: engine.Doc{Summary: "Tell which scripts are cached.", Syntax: "sha1 [sha1 ...]", Since: "2.6.0", Cost: "O(1) per script"}},
		{Name: "SCRIPT FLUSH", Arity: -2, Flags: manages, Run: f.runScriptFlush,
			Doc: engine.Doc{Summary: "Empty the script cache.", Syntax: "[ASYNC | SYNC]", Since: "2.6.0", Cost: "O(1)"}},
		{Name: "SCRIPT KILL", Arity: 2, Flags: whileBusy, Run: func(c *engine.Call) error { return f.run.kill(c, &evalKind) },
			Doc: engine.Doc{Summary: "Stop the script that is keeping the store busy, unless it has written.", Since: "2.6.0", Cost: "O(1)"}},
	}
}

const errNoScript resp.Error = "NOSCRIPT No matching script. Please use EVAL."

func (f *family) runEval(c *engine.Call) error {
	keys, args, err := splitKeys(c, resp.ErrNotInteger)
	if err != nil {
		return err
	}
	script, err := f.cache.add(c.Args[1])
	if err != nil {
		return err
	}
	return f.runScript(c, script, keys, args)
}

func (f *family) runEvalSHA(c *engine.Call) error {
	keys, args, err := splitKeys(c, resp.ErrNotInteger)
	if err != nil {
		return err
	}
	script := f.cache.find(c.Args[1])
	if script == nil {
		return errNoScript
	}
	return f.runScript(c, script, keys, args)
}

func (f *family) runScript(c *engine.Call, script *cachedScript, keys, args [][]byte) error {
	f.cache.use(script)
	if f.cache.sandbox == nil {
		f.cache.sandbox = sandbox.NewScripts()
	}
	return f.run.perform(c, &evalKind, script.Flags, keys, args, func(in *sandbox.Invocation) error {
		return f.cache.sandbox.Run(script.Script, in)
	})
}

func (f *family) runScriptLoad(c *engine.Call) error {
	script, err := f.cache.add(c.Args[2])
	if err != nil {
		return err
	}
	f.cache.pin(script)
	c.Reply.Bulk(script.digest[:])
	return nil
}

func (f *family) runScriptExists(c *engine.Call) error {
	c.Reply.Array(len(c.Args) - 2)
	for _, digest := range c.Args[2:] {
		c.Reply.Flag(f.cache.find(digest) != nil)
	}
	return nil
}

func (f *family) runScriptFlush(c *engine.Call) error {
	if !hasFlushMode(c) {
		return resp.Error("ERR SCRIPT FLUSH only support SYNC|ASYNC option")
	}
	f.cache.flush()
	c.Reply.OK()
	return nil
}
