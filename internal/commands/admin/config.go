package admin

import (
	"bytes"
	"slices"

	"github.com/trellis-store/trellis/internal/config"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/glob"
	"github.com/trellis-store/trellis/internal/resp"
)

const configFlags = engine.Admin | engine.NoScript | engine.Loading | engine.Exclusive

var configSpecs = []engine.Spec{
	{Name: "CONFIG GET", Arity: -3, Flags: configFlags, Run: runConfigGet,
		Doc: engine.Doc{Summary: "Read the settings whose names match patterns.", Syntax: "parameter [parameter ...]", Since: "2.0.0", Cost: "O(N) in the number of settings"}},
	{Name: "CONFIG SET", Arity: -4, Flags: configFlags, Run: runConfigSet,
		Doc: engine.Doc{Summary: "Change settings, all or none.", Syntax: "parameter value [parameter value ...]", Since: "2.0.0", Cost: "O(N) in the number of settings"}},
	{Name: "CONFIG REWRITE", Arity: 2, Flags: configFlags, Run: runConfigRewrite,
		Doc: engine.Doc{Summary: "Save the present settings and users in the configuration file.", Since: "2.8.0", Cost: "O(N) in the file's size"}},
	{Name: "CONFIG RESETSTAT", Arity: 2, Flags: configFlags, Run: runConfigResetStat,
		Doc: engine.Doc{Summary: "Zero the counters that INFO reports.", Since: "2.0.0", Cost: "O(1)"}},
}

func runConfigGet(c *engine.Call) error {
	var patterns [][]byte
	for _, arg := range c.Args[2:] {
		patterns = append(patterns, bytes.ToLower(arg))
	}
	mark, n := c.Reply.Begin(), 0
	for _, s := range c.Engine().Config.Settings() {
		if slices.ContainsFunc(patterns, func(pattern []byte) bool { return glob.Match(pattern, s.Name) }) {
			c.Reply.BulkString(s.Name)
			c.Reply.BulkString(s.Value.String())
			n++
		}
	}
	c.Reply.EndMap(mark, n)
	return nil
}

func runConfigSet(c *engine.Call) error {
	if len(c.Args)%2 != 0 {
		return resp.ErrSyntax
	}
	const failed = "ERR CONFIG SET failed (possibly related to argument '%s') - %v"
	cfg := c.Engine().Config
	var changes []config.Change
	for pair := range slices.Chunk(c.Args[2:], 2) {
		s := cfg.Lookup(string(pair[0]))
		if s == nil {
			return resp.Errorf("ERR Unknown option or number of arguments for CONFIG SET - '%.128s'", pair[0])
		}
		if slices.ContainsFunc(changes, func(earlier config.Change) bool { return earlier.Setting == s }) {
			return resp.Errorf(failed, s.Name, "duplicate parameter")
		}
		changes = append(changes, config.Change{Setting: s, Text: string(pair[1])})
	}
	if culprit, err := cfg.Update(changes); err != nil {
		return resp.Errorf(failed, culprit.Name, err)
	}
	if !c.Engine().AwaitSettings(c) {
		c.Reply.OK()
	}
	return nil
}

func runConfigRewrite(c *engine.Call) error {
	cfg := c.Engine().Config
	if cfg.File == "" {
		return resp.Error("ERR The server is running without a config file")
	}
	if err := cfg.Rewrite(); err != nil {
		return resp.Errorf("ERR Rewriting config file: %v", err)
	}
	c.Reply.OK()
	return nil
}

func runConfigResetStat(c *engine.Call) error {
	c.Engine().ResetStats()
	c.Reply.OK()
	return nil
}
