// Package lists holds the commands of the list group.
package lists

import (
	"github.com/trellis-store/trellis/internal/engine"
)

// An end is the head or the tail of a list.
type end bool

const (
	head end = false
	tail end = true
)

// Install registers the family.
func Install(e *engine.Engine) { e.Register(engine.GroupList, specs()...) }

func specs() []engine.Spec {
	const (
		grows = engine.Write | engine.DenyOOM
		takes = engine.Reveal | engine.Modify
	)
	moveKeys := []engine.KeySpec{engine.KeyAt(1, takes), engine.KeyAt(2, engine.Modify)}
	awaitedKeys := []engine.KeySpec{engine.KeysBetween(1, -2, takes)}
	return []engine.Spec{
		{
			Name: "LPUSH", Arity: -3, Flags: grows | engine.Fast, Keys: engine.WritesKey, Run: head.runPush,
			Doc: engine.Doc{Summary: "Add elements at the head of a list.", Syntax: "key element [element ...]", Since: "1.0.0", Cost: "O(log N) per element"},
		},
		{
			Name: "RPUSH", Arity: -3, Flags: grows | engine.Fast, Keys: engine.WritesKey, Run: tail.runPush,
			Doc: engine.Doc{Summary: "Add elements at the tail of a list.", Syntax: "key element [element ...]", Since: "1.0.0", Cost: "O(log N) per element"},
		},
		{
			Name: "LPUSHX", Arity: -3, Flags: grows | engine.Fast, Keys: engine.WritesKey, Run: head.runPushX,
			Doc: engine.Doc{Summary: "Add elements at the head of a list that already exists.", Syntax: "key element [element ...]", Since: "2.2.0", Cost: "O(log N) per element"},
		},
		{
			Name: "RPUSHX", Arity: -3, Flags: grows | engine.Fast, Keys: engine.WritesKey, Run: tail.runPushX,
			Doc: engine.Doc{Summary: "Add elements at the tail of a list that already exists.", Syntax: "key element [element ...]", Since: "2.2.0", Cost: "O(log N) per element"},
		},
		{
			Name: "LPOP", Arity: -2, Flags: engine.Write | engine.Fast, Keys: engine.UpdatesKey, Run: head.runPop,
			Doc: engine.Doc{Summary: "Take elements from the head of a list.", Syntax: "key [count]", Since: "1.0.0", Cost: "O(log N + count)"},
		},
		{
			Name: "RPOP", Arity: -2, Flags: engine.Write | engine.Fast, Keys: engine.UpdatesKey, Run: tail.runPop,
			Doc: engine.Doc{Summary: "Take elements from the tail of a list.", Syntax: "key [count]", Since: "1.0.0", Cost: "O(log N + count)"},
		},
		{
			Name: "BLPOP", Arity: -3, Flags: engine.Write | engine.Blocking, Keys: awaitedKeys, Run: head.runBPop,
			Doc: engine.Doc{Summary: "Take the head of the first list that has one, waiting if need be.", Syntax: "key [key ...] timeout", Since: "2.0.0", Cost: "O(keys + log N)"},
		},
		{
			Name: "BRPOP", Arity: -3, Flags: engine.Write | engine.Blocking, Keys: awaitedKeys, Run: tail.runBPop,
			Doc: engine.Doc{Summary: "Take the tail of the first list that has one, waiting if need be.", Syntax: "key [key ...] timeout", Since: "2.0.0", Cost: "O(keys + log N)"},
		},
		{
			Name: "LMPOP", Arity: -4, Flags: engine.Write, Keys: []engine.KeySpec{engine.KeysCountedAt(1, takes)}, Run: runLMPop,
			Doc: engine.Doc{Summary: "Take elements from the first list that has any.", Syntax: "numkeys key [key ...] <LEFT | RIGHT> [COUNT count]", Since: "7.0.0", Cost: "O(keys + log N + count)"},
		},
		{
			Name: "BLMPOP", Arity: -5, Flags: engine.Write | engine.Blocking, Keys: []engine.KeySpec{engine.KeysCountedAt(2, takes)}, Run: runLMPop,
			Doc: engine.Doc{Summary: "Take elements from the first list that has any, waiting if need be.", Syntax: "timeout numkeys key [key ...] <LEFT | RIGHT> [COUNT count]", Since: "7.0.0", Cost: "O(keys + log N + count)"},
		},
		{
			Name: "LMOVE", Arity: 5, Flags: grows, Keys: moveKeys, Run: runLMove,
			Doc: engine.Doc{Summary: "Move an element from an end of one list to an end of another.", Syntax: "source destination <LEFT | RIGHT> <LEFT | RIGHT>", Since: "6.2.0", Cost: "O(log N)"},
		},
		{
			Name: "BLMOVE", Arity: 6, Flags: grows | engine.Blocking, Keys: moveKeys, Run: runLMove,
			Doc: engine.Doc{Summary: "Move an element between the ends of lists, waiting if need be.", Syntax: "source destination <LEFT | RIGHT> <LEFT | RIGHT> timeout", Since: "6.2.0", Cost: "O(log N)"},
		},
		{
			Name: "RPOPLPUSH", Arity: 3, Flags: grows, Keys: moveKeys, Run: runRPopLPush,
			Doc: engine.Doc{Summary: "Move the tail of one list to the head of another.", Syntax: "source destination", Since: "1.2.0", Cost: "O(log N)"},
		},
		{
			Name: "BRPOPLPUSH", Arity: 4, Flags: grows | engine.Blocking, Keys: moveKeys, Run: runRPopLPush,
			Doc: engine.Doc{Summary: "Move the tail of one list to the head of another, waiting if need be.", Syntax: "source destination timeout", Since: "2.2.0", Cost: "O(log N)"},
		},
		{
			Name: "LLEN", Arity: 2, Flags: engine.ReadOnly | engine.Fast, Keys: engine.ChecksKey, Run: runLLen,
			Doc: engine.Doc{Summary: "Count the elements of a list.", Syntax: "key", Since: "1.0.0", Cost: "O(1)"},
		},
		{
			Name: "LINDEX", Arity: 3, Flags: engine.ReadOnly, Keys: engine.ReadsKey, Run: runLIndex, Prefetch: prefetchIndex,
			Doc: engine.Doc{Summary: "Read the element at an index.", Syntax: "key index", Since: "1.0.0", Cost: "O(log N)"},
		},
		{
			Name: "LRANGE", Arity: 4, Flags: engine.ReadOnly, Keys: engine.ReadsKey, Run: runLRange, Prefetch: prefetchIndex,
			Doc: engine.Doc{Summary: "Read the elements between two indexes.", Syntax: "key start stop", Since: "1.0.0", Cost: "O(log N + elements read)"},
		},
		{
			Name: "LPOS", Arity: -3, Flags: engine.ReadOnly, Keys: engine.ReadsKey, Run: runLPos,
			Doc: engine.Doc{Summary: "Find the indexes at which an element occurs.", Syntax: "key element [RANK rank] [COUNT num-matches] [MAXLEN len]", Since: "6.0.6", Cost: "O(N)"},
		},
		{
			Name: "LSET", Arity: 4, Flags: grows, Keys: engine.WritesKey, Run: runLSet, Prefetch: prefetchIndex,
			Doc: engine.Doc{Summary: "Overwrite the element at an index.", Syntax: "key index element", Since: "1.0.0", Cost: "O(log N)"},
		},
		{
			Name: "LINSERT", Arity: 5, Flags: grows, Keys: engine.WritesKey, Run: runLInsert,
			Doc: engine.Doc{Summary: "Add an element next to the first occurrence of another.", Syntax: "key <BEFORE | AFTER> pivot element", Since: "2.2.0", Cost: "O(N)"},
		},
		{
			Name: "LREM", Arity: 4, Flags: engine.Write, Keys: engine.WritesKey, Run: runLRem,
			Doc: engine.Doc{Summary: "Remove occurrences of an element.", Syntax: "key count element", Since: "1.0.0", Cost: "O(N)"},
		},
		{
			Name: "LTRIM", Arity: 4, Flags: engine.Write, Keys: engine.WritesKey, Run: runLTrim,
			Doc: engine.Doc{Summary: "Keep only the elements between two indexes.", Syntax: "key start stop", Since: "1.0.0", Cost: "O(log N + elements removed)"},
		},
	}
}
