// Package sorting holds SORT and SORT_RO, which belong to the generic group.
package sorting

import (
	"bytes"

	"github.com/trellis-store/trellis/internal/commands/collection"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/resp"
)

// Install registers the family.
func Install(e *engine.Engine) { e.Register(engine.GroupGeneric, specs()...) }

func specs() []engine.Spec {
	const (
		categories = engine.CatList | engine.CatSet | engine.CatSortedSet | engine.CatDangerous
		syntax     = "key [BY pattern] [LIMIT offset count] [GET pattern [GET pattern ...]] [ASC | DESC] [ALPHA]"
	)
	pool := new(collection.Pool[job])
	runSort := func(c *engine.Call) error {
		j := pool.Get()
		err := j.run(c)
		pool.Put(j, cap(j.elements))
		return err
	}
	return []engine.Spec{
		{
			Name: "SORT", Arity: -2, Flags: engine.Write | engine.DenyOOM, ACL: categories, Run: runSort, ExclusiveIf: readsOtherKeys,
			Keys: []engine.KeySpec{engine.KeyAt(1, engine.Reveal), {Find: findDestination, Step: 1, Access: engine.Modify}},
			Doc:  engine.Doc{Summary: "Sort the elements of a list, set or sorted set, and read or store them.", Syntax: syntax + " [STORE destination]", Since: "1.0.0", Cost: "O(N log N)"},
		},
		{
			Name: "SORT_RO", Arity: -2, Flags: engine.ReadOnly, ACL: categories, Run: runSort, ExclusiveIf: readsOtherKeys,
			Keys: engine.ReadsKey,
			Doc:  engine.Doc{Summary: "Read the elements of a list, set or sorted set in sorted order.", Syntax: syntax, Since: "7.0.0", Cost: "O(N log N)"},
		},
	}
}

// eachOption calls visit with the index of every BY, GET and STORE that has a value.
func eachOption(args [][]byte, visit func(i int)) {
	for i := 2; i+1 < len(args); i++ {
		if engine.IsKeyword(args[i], "BY") || engine.IsKeyword(args[i], "GET") || engine.IsKeyword(args[i], "STORE") {
			visit(i)
			i++
		}
	}
}

// readsOtherKeys reports whether a pattern among the arguments of SORT leads to
// keys that the command does not name.
func readsOtherKeys(args [][]byte) (reads bool) {
	eachOption(args, func(i int) {
		reads = reads || !engine.IsKeyword(args[i], "STORE") && bytes.IndexByte(args[i+1], '*') >= 0
	})
	return reads
}

func findDestination(args [][]byte) (first, last int) {
	first = len(args)
	eachOption(args, func(i int) {
		if engine.IsKeyword(args[i], "STORE") {
			first, last = i+1, i+1
		}
	})
	return first, last
}

type options struct {
	by            *pattern
	gets          []pattern
	offset, count int64
	destinationAt int // The index of the key to store in, or 0.

	descending, alpha, unsorted bool
}

func parseOptions(c *engine.Call) (o options, err error) {
	o.count = -1
	for i := 2; i < len(c.Args) && err == nil; i++ {
		switch word, rest := c.Keyword(i), len(c.Args)-i-1; {
		case word == "ASC" || word == "DESC":
			o.descending = word == "DESC"
		case word == "ALPHA":
			o.alpha = true
		case word == "LIMIT" && rest >= 2:
			if o.offset, err = c.Int(i + 1); err == nil {
				o.count, err = c.Int(i + 2)
			}
			i += 2
		case word == "STORE" && rest >= 1 && c.Spec.Flags&engine.Write != 0:
			i++
			o.destinationAt = i
		case word == "BY" && rest >= 1:
			i++
			o.by = new(parsePattern(c.Args[i]))
			o.unsorted = o.unsorted || !o.by.namesKeys
		case word == "GET" && rest >= 1:
			i++
			o.gets = append(o.gets, parsePattern(c.Args[i]))
		default:
			err = resp.ErrSyntax
		}
	}
	return o, err
}

// window returns the part of n results that LIMIT selects.
func (o *options) window(n int) (from, to int) {
	from = int(min(max(o.offset, 0), int64(n)))
	if o.count < 0 {
		return from, n
	}
	return from, from + int(min(o.count, int64(n-from)))
}
