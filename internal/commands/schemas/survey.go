package schemas

import (
	"bytes"
	"strings"

	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/commands/scanargs"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/resp"
	"github.com/trellis-store/trellis/internal/schema"
)

func covers(c *engine.Call, s *schema.Schema, k *cell.Cell) bool {
	return k.Kind() == cell.JSON && bytes.HasPrefix(k.Key(), s.Prefix) && (k.ExpireAtMs() == 0 || !c.Expired(k.ExpireAtMs()))
}

// countVersions counts the stored documents by version, 0 being any unknown one.
func countVersions(c *engine.Call, s *schema.Schema) map[int]int {
	counts := map[int]int{}
	if len(s.Versions) == 0 {
		return counts
	}
	for k := range c.Engine().Keys.All(s.DB, s.Prefix) {
		if covers(c, s, k) {
			n := s.VersionOf(c.Engine().JSON.Root(k))
			if n > len(s.Versions) {
				n = 0
			}
			counts[n]++
		}
	}
	return counts
}

func reason(err error) string { return strings.TrimPrefix(err.Error(), "INVALID ") }

func writeFailure(w *resp.Writer, key, why string) {
	w.Array(2)
	w.BulkString(key)
	w.BulkString(why)
}

func runCheck(c *engine.Call, s *schema.Schema) error {
	var o scanargs.Options
	n, err := version(c, s)
	if err == nil {
		err = o.ParseCursor(c, 3)
	}
	if err == nil {
		err = o.ParseOptions(c, 4)
	}
	if err != nil {
		return err
	}
	scanargs.Reply(c.Reply, func() (failures int, next uint64) {
		next = c.Engine().Keys.Scan(s.DB, o.Cursor, o.Count, func(k *cell.Cell) {
			if !covers(c, s, k) || !o.Matches(k.Key()) {
				return
			}
			if err := c.Views().DryRun(s, c.Engine().JSON.Root(k), n); err != nil {
				writeFailure(c.Reply, string(k.Key()), reason(err))
				failures++
			}
			c.EndJSON()
		})
		return failures, next
	})
	return nil
}

func runList(c *engine.Call) error {
	mark, n := c.Reply.Begin(), 0
	for _, s := range c.Engine().Schemas.All() {
		if s.DB == c.Client.DB {
			c.Reply.Bulk(s.Name)
			n++
		}
	}
	c.Reply.EndArray(mark, n)
	return nil
}

func runInfo(c *engine.Call, s *schema.Schema) error {
	w, counts := c.Reply, countVersions(c, s)
	text := func(name, value string) {
		w.BulkString(name)
		w.BulkString(value)
	}
	number := func(name string, value int) {
		w.BulkString(name)
		w.Int(value)
	}
	w.Map(8)
	text("name", string(s.Name))
	text("prefix", string(s.Prefix))
	text("field", s.Field)
	number("active", s.Active)
	number("retired", s.Retired)
	w.BulkString("versions")
	w.Array(len(s.Versions))
	for i, v := range s.Versions {
		w.Map(4)
		number("version", i+1)
		number("documents", counts[i+1])
		text("schema", v.Rules)
		text("steps", v.Steps)
	}
	number("unknown-version-documents", counts[0])

	state := "none"
	if s.Sweep.Running {
		state = "running"
	} else if s.Sweep.Target > 0 {
		state = "done"
	}
	w.BulkString("backfill")
	w.Map(5)
	text("state", state)
	number("version", s.Sweep.Target)
	number("converted", s.Sweep.Converted)
	number("failed", s.Sweep.Failed)
	w.BulkString("failures")
	w.Array(len(s.Sweep.Failures))
	for _, failure := range s.Sweep.Failures {
		writeFailure(w, failure[0], failure[1])
	}
	return nil
}
