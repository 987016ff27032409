package catalog

import (
	"slices"

	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/resp"
)

var flagNames = []struct {
	flag engine.Flags
	name string
}{
	{engine.Write, "write"}, {engine.ReadOnly, "readonly"}, {engine.DenyOOM, "denyoom"}, {engine.Admin, "admin"},
	{engine.PubSub, "pubsub"}, {engine.NoScript, "noscript"}, {engine.Blocking, "blocking"}, {engine.Loading, "loading"},
	{engine.Fast, "fast"}, {engine.NoAuth, "no_auth"}, {engine.NoMulti, "no_multi"}, {engine.AllowBusy, "allow_busy"},
}

func keyFlags(access engine.Access) []string {
	return [...][]string{
		0: {"RO"}, engine.Reveal: {"RO", "access"}, engine.Modify: {"RW", "update"}, engine.Reveal | engine.Modify: {"RW", "access", "update"},
	}[access]
}

// moves reports whether the place of the keys depends on the other arguments.
func moves(k engine.KeySpec) bool { return k.Find != nil || k.Counted }

// keyRange is the one run of keys that clients from before key specifications understand.
func keyRange(keys []engine.KeySpec) (first, last, step int) {
	for _, k := range keys {
		switch {
		case moves(k):
		case first == 0:
			first, last, step = k.First, k.Last, max(k.Step, 1)
		case k.First == last+1:
			last = k.Last
		}
	}
	return first, last, step
}

func runInfo(c *engine.Call) error {
	specs := named(c)
	c.Reply.Array(len(specs))
	for _, s := range specs {
		if s == nil {
			c.Reply.Null()
		} else {
			writeInfo(c.Reply, s)
		}
	}
	return nil
}

func writeInfo(w *resp.Writer, s *engine.Spec) {
	var flags, categories []string
	for _, f := range flagNames {
		if s.Flags&f.flag != 0 {
			flags = append(flags, f.name)
		}
	}
	if slices.ContainsFunc(s.Keys, moves) {
		flags = append(flags, "movablekeys")
	}
	for _, name := range s.ACL.Names() {
		categories = append(categories, "@"+name)
	}
	first, last, step := keyRange(s.Keys)
	w.Array(10)
	w.BulkString(s.WireName())
	w.Int(s.Arity)
	writeStatuses(w, flags)
	w.Int(first)
	w.Int(last)
	w.Int(step)
	writeStatuses(w, categories)
	w.Set(0) // Tips, which are for cluster clients.
	w.Set(len(s.Keys))
	for _, k := range s.Keys {
		writeKeySpec(w, k)
	}
	w.Set(len(s.Subcommands))
	for _, sub := range s.Subcommands {
		writeInfo(w, sub)
	}
}

func writeKeySpec(w *resp.Writer, k engine.KeySpec) {
	flags := keyFlags(k.Access)
	if k.RevealsIf != nil || k.ModifiesIf != nil {
		flags = append(keyFlags(engine.Reveal|engine.Modify), "variable_flags")
	}
	search := func(name, kind string, fields []string, values ...int) {
		w.BulkString(name)
		w.Map(2)
		w.BulkStrings("type", kind, "spec")
		w.Map(len(fields))
		for i, field := range fields {
			w.BulkString(field)
			w.Int(values[i])
		}
	}
	w.Map(3)
	w.BulkString("flags")
	writeStatuses(w, flags)
	switch {
	case k.Find != nil:
		search("begin_search", "unknown", nil)
		search("find_keys", "unknown", nil)
	case k.Counted:
		search("begin_search", "index", []string{"index"}, k.First-1)
		search("find_keys", "keynum", []string{"keynumidx", "firstkey", "keystep"}, 0, 1, k.Step)
	default:
		last := k.Last
		if last > 0 {
			last -= k.First
		}
		search("begin_search", "index", []string{"index"}, k.First)
		search("find_keys", "range", []string{"lastkey", "keystep", "limit"}, last, max(k.Step, 1), 0)
	}
}
