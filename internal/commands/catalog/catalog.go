// Package catalog is COMMAND: the command table, as clients and shells read it.
package catalog

import (
	"bytes"
	"slices"
	"strings"

	"github.com/trellis-store/trellis/internal/acl"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/glob"
	"github.com/trellis-store/trellis/internal/resp"
	"github.com/trellis-store/trellis/internal/version"
)

// Install registers the family.
func Install(e *engine.Engine) {
	spec := func(name string, arity int, run func(*engine.Call) error, syntax, since, summary string) engine.Spec {
		return engine.Spec{Name: name, Arity: arity, Flags: engine.Loading, ACL: engine.CatConnection, Run: run,
			Doc: engine.Doc{Summary: summary, Syntax: syntax, Since: since, Cost: "O(N) in the commands or arguments concerned"}}
	}
	const names, request = "[command-name [command-name ...]]", "command [arg [arg ...]]"
	e.Register(engine.GroupServer,
		spec("COMMAND", -1, runInfo, "", "2.8.13", "Give the arity, flags and key positions of every command."),
		spec("COMMAND INFO", -2, runInfo, names, "2.8.13", "Give the arity, flags and key positions of commands."),
		spec("COMMAND DOCS", -2, runDocs, names, "7.0.0", "Give the summaries and arguments of commands."),
		spec("COMMAND COUNT", 2, runCount, "", "2.8.13", "Count the commands."),
		spec("COMMAND LIST", -2, runList, "[FILTERBY <MODULE module-name | ACLCAT category | PATTERN pattern>]", "7.0.0", "List the names of commands."),
		spec("COMMAND GETKEYS", -3, runGetKeys, request, "2.8.13", "Pick the keys out of a request."),
		spec("COMMAND GETKEYSANDFLAGS", -3, runGetKeys, request, "7.0.0", "Pick the keys out of a request, with what it does to each."),
	)
}

func topLevel(e *engine.Engine) []*engine.Spec {
	return slices.DeleteFunc(slices.Clone(e.Commands()), func(s *engine.Spec) bool { return s.Container != nil })
}

// named returns the commands that the arguments name, nil for an unknown one, or else all.
func named(c *engine.Call) (specs []*engine.Spec) {
	if len(c.Args) <= 2 {
		return topLevel(c.Engine())
	}
	for _, name := range c.Args[2:] {
		specs = append(specs, c.Engine().Command(string(name)))
	}
	return specs
}

func runCount(c *engine.Call) error {
	c.Reply.Int(len(topLevel(c.Engine())))
	return nil
}

func runList(c *engine.Call) error {
	passes := func(*engine.Spec) bool { return true }
	if len(c.Args) > 2 {
		if len(c.Args) != 5 || !c.Is(2, "FILTERBY") {
			return resp.ErrSyntax
		}
		switch text := string(bytes.ToLower(c.Args[4])); c.Keyword(3) {
		case "MODULE":
			passes = func(s *engine.Spec) bool {
				return s.Group == engine.GroupJSON && strings.EqualFold(text, version.JSONModule)
			}
		case "ACLCAT":
			passes = func(s *engine.Spec) bool { return s.ACL&acl.CategoryNamed(text) != 0 }
		case "PATTERN":
			passes = func(s *engine.Spec) bool { return glob.Match(text, s.WireName()) }
		default:
			return resp.ErrSyntax
		}
	}
	mark, n := c.Reply.Begin(), 0
	for _, s := range c.Engine().Commands() {
		if passes(s) {
			c.Reply.BulkString(s.WireName())
			n++
		}
	}
	c.Reply.EndArray(mark, n)
	return nil
}

func runGetKeys(c *engine.Call) error {
	args, w := c.Args[2:], c.Reply
	spec, err := c.Engine().Lookup(args)
	switch {
	case spec == nil:
		return resp.Error("ERR Invalid command specified")
	case len(spec.Keys) == 0:
		return resp.Error("ERR The command has no key arguments")
	case err != nil:
		return resp.Error("ERR Invalid number of arguments specified for command")
	}
	mark, n := w.Begin(), 0
	spec.EachKey(args, func(key []byte, access engine.Access) {
		if n++; c.Is(1, "GETKEYS") {
			w.Bulk(key)
			return
		}
		w.Array(2)
		w.Bulk(key)
		writeStatuses(w, keyFlags(access))
	})
	if n == 0 && spec.Group != engine.GroupScripting {
		return resp.Error("ERR Invalid arguments specified for command")
	}
	w.EndArray(mark, n)
	return nil
}

func writeStatuses(w *resp.Writer, words []string) {
	w.Set(len(words))
	for _, word := range words {
		w.Status(word)
	}
}
