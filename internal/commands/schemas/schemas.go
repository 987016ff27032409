// Package schemas is the SCHEMA commands. They change only the registry; the JSON
// commands apply it to documents.
package schemas

import (
	"bytes"
	"unicode/utf8"

	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/resp"
	"github.com/trellis-store/trellis/internal/schema"
	"github.com/trellis-store/trellis/internal/schema/evolve"
)

const (
	defines  = engine.Write | engine.Exclusive
	surveys  = engine.ReadOnly | engine.Exclusive
	allKeys  = "O(N) in the keys of the database"
	sweeping = "O(1), then " + allKeys + " in the background"
)

// Install registers the family.
func Install(e *engine.Engine) {
	spec := func(name string, arity int, flags engine.Flags, run func(*engine.Call) error, syntax, cost, summary string) engine.Spec {
		s := engine.Spec{Name: "SCHEMA." + name, Arity: arity, Flags: flags, Run: run, Doc: engine.Doc{Summary: summary, Syntax: syntax, Cost: cost}}
		// These reach all keys with a prefix, past any ACL key rule.
		if flags&engine.Write != 0 || cost == allKeys || name == "CHECK" {
			s.ACL = engine.CatDangerous
		}
		return s
	}
	e.Register(engine.GroupSchema,
		spec("CREATE", -4, defines|engine.DenyOOM, runCreate, "name PREFIX prefix [FIELD member]", "O(N) in the schemas", "Declare a schema for the JSON keys with a prefix."),
		spec("ADD", -4, defines|engine.DenyOOM, named(runAdd), "name version json-schema [STEPS steps]", "O(N) in the definition", "Add a schema's next version."),
		spec("USE", 3, engine.Fast, runUse, "<name | *> <version | ACTIVE | STORED>", "O(1)", "Choose the version that this connection reads and writes."),
		spec("ACTIVATE", 3, defines, named(runActivate), "name version", "O(1)", "Choose the version for the connections that have not chosen."),
		spec("CHECK", -4, surveys, named(runCheck), "name version cursor [COUNT count]", "O(count)", "Page through the keys that would be invalid at a version."),
		spec("BACKFILL", -3, defines, named(runBackfill), "name version", sweeping, "Convert older stored documents in the background."),
		spec("RETIRE", 3, defines, named(runRetire), "name version", sweeping, "Give up a version, older ones, and what only they could see."),
		spec("INFO", 2, surveys, named(runInfo), "name", allKeys, "Describe a schema, its documents and its backfill."),
		spec("LIST", 1, engine.ReadOnly|engine.Fast, runList, "", "O(N) in the schemas", "Name the database's schemas."),
		spec("DROP", -2, defines, named(runDrop), "name [FORCE]", allKeys, "Remove a schema and leave its documents as stored."),
	)
	e.AddState(e.Schemas)
	e.AddChore(sweeper{e.Schemas})
}

// named makes the handler of a command whose first argument names a schema.
func named(run func(*engine.Call, *schema.Schema) error) func(*engine.Call) error {
	return func(c *engine.Call) error {
		s := c.Engine().Schemas.Named(c.Client.DB, c.Args[1])
		if s == nil {
			return resp.Error("ERR no such schema")
		}
		defer c.EndJSON()
		if c.Client.Primary {
			c.Workspace().LiftLimits()
		}
		return run(c, s)
	}
}

func versionNumber(c *engine.Call) (int, error) {
	n, err := c.IntAtLeast(2, 1, resp.Error("ERR a version is a positive integer"))
	return int(min(n, 1<<30)), err
}

// version returns the second argument as a version that the schema offers.
func version(c *engine.Call, s *schema.Schema) (int, error) {
	n, err := versionNumber(c)
	if err != nil {
		return 0, err
	}
	return n, s.Offers(n)
}

// done answers a command that may have changed the registry.
func done(c *engine.Call, changed bool, err error) error {
	if changed {
		c.Dirty()
	}
	c.Reply.OK()
	return err
}

func runCreate(c *engine.Call) error {
	s := &schema.Schema{DB: c.Client.DB, Name: bytes.Clone(c.Args[1]), Prefix: bytes.Clone(c.Args[3]), Field: "schema"}
	if len(c.Args) == 6 && c.Is(4, "FIELD") {
		s.Field = string(c.Args[5])
	} else if len(c.Args) != 4 {
		return resp.ErrSyntax
	}
	switch {
	case !c.Is(2, "PREFIX"):
		return resp.ErrSyntax
	case string(s.Name) == "*":
		return resp.Error("ERR the name * stands for all schemas")
	case !utf8.ValidString(s.Field) || evolve.IsHidden([]byte(s.Field)):
		return resp.Error("ERR FIELD is not a usable member name")
	}
	created, err := c.Engine().Schemas.Create(s)
	return done(c, created, err)
}

func runAdd(c *engine.Call, s *schema.Schema) error {
	steps := []byte("[]")
	if len(c.Args) == 6 && c.Is(4, "STEPS") {
		steps = c.Args[5]
	} else if len(c.Args) != 4 {
		return resp.ErrSyntax
	}
	n, err := versionNumber(c)
	if err != nil {
		return err
	}
	added, err := s.Add(c.Workspace(), n, c.Args[3], steps)
	return done(c, added, err)
}

func runUse(c *engine.Call) error {
	if string(c.Args[1]) == "*" {
		if !c.Is(2, "STORED") && !c.Is(2, "ACTIVE") {
			return resp.Error("ERR * takes STORED or ACTIVE")
		}
		c.Client.Versions = schema.Choices{Stored: c.Is(2, "STORED")}
		return done(c, false, nil)
	}
	return named(func(c *engine.Call, s *schema.Schema) (err error) {
		n := 0
		if !c.Is(2, "ACTIVE") {
			if n, err = version(c, s); err != nil {
				return err
			}
		}
		c.Client.Versions.Use(s, n)
		return done(c, false, nil)
	})(c)
}

func runActivate(c *engine.Call, s *schema.Schema) error {
	n, err := version(c, s)
	changed := err == nil && n != s.Active
	if changed {
		s.Active = n
		c.ReadsChangedUnder(string(s.Prefix))
	}
	return done(c, changed, err)
}

func runBackfill(c *engine.Call, s *schema.Schema) error {
	// The log records the end of a sweep in a form that clients cannot send.
	if len(c.Args) == 4 && c.Is(3, finished) && c.Client.Primary {
		s.Sweep.Running = false
		return done(c, true, nil)
	}
	if len(c.Args) != 3 {
		return c.Spec.ArityError()
	}
	n, err := version(c, s)
	changed := err == nil && (!s.Sweep.Running || n != s.Sweep.Target)
	if changed {
		s.Sweep = schema.Sweep{Target: n, Running: true}
	}
	return done(c, changed, err)
}

func runRetire(c *engine.Call, s *schema.Schema) error {
	n, err := versionNumber(c)
	switch {
	case err != nil || n <= s.Retired:
		return done(c, false, err)
	case n >= s.Active:
		return resp.Errorf("ERR version %d is active; activate a later one first", s.Active)
	}
	target := n + 1
	if s.Sweep.Running {
		target = max(target, s.Sweep.Target)
	}
	s.Retired, s.Sweep = n, schema.Sweep{Target: target, Running: true}
	c.ReadsChangedUnder(string(s.Prefix))
	return done(c, true, nil)
}

func runDrop(c *engine.Call, s *schema.Schema) error {
	force := len(c.Args) == 3 && c.Is(2, "FORCE")
	if len(c.Args) > 2 && !force {
		return resp.ErrSyntax
	}
	if !force && len(countVersions(c, s)) > 1 {
		return resp.Error("ERR the stored documents are of several versions; backfill them, or add FORCE")
	}
	c.Engine().Schemas.Drop(s)
	c.ReadsChangedUnder(string(s.Prefix))
	c.Effect("SCHEMA.DROP").Bytes(s.Name).String("FORCE")
	return done(c, true, nil)
}
