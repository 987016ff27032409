package schemas

import (
	"bytes"
	"slices"

	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/schema"
)

const (
	finished = "FINISHED"

	keysPerStep  = 16
	keptFailures = 100
)

// The sweeper runs backfills. Each document is read, converted and stored with all
// other work excluded, so no concurrent write can be overwritten.
type sweeper struct{ registry *schema.Registry }

func (sw sweeper) next() *schema.Schema {
	all := sw.registry.All()
	if i := slices.IndexFunc(all, func(s *schema.Schema) bool { return s.Sweep.Running }); i >= 0 {
		return all[i]
	}
	return nil
}

// Pending implements engine.Chore.
func (sw sweeper) Pending() bool { return sw.next() != nil }

// Step implements engine.Chore.
func (sw sweeper) Step(c *engine.Call) {
	s := sw.next()
	c.Client.DB = s.DB
	var keys [][]byte
	s.Sweep.Cursor = c.Engine().Keys.Scan(s.DB, s.Sweep.Cursor, keysPerStep, func(k *cell.Cell) {
		if covers(c, s, k) {
			keys = append(keys, bytes.Clone(k.Key()))
		}
	})
	for _, key := range keys {
		if err := upgrade(c, s, key); err != nil {
			if s.Sweep.Failed++; len(s.Sweep.Failures) < keptFailures {
				s.Sweep.Failures = append(s.Sweep.Failures, [2]string{string(key), reason(err)})
			}
		}
	}
	if s.Sweep.Cursor == 0 {
		s.Sweep.Running = false
		c.Dirty()
		c.Effect("SCHEMA.BACKFILL").Bytes(s.Name).Int(int64(s.Sweep.Target)).String(finished)
		c.Engine().Logger.Info("backfill finished", "schema", string(s.Name), "converted", s.Sweep.Converted, "failed", s.Sweep.Failed)
	}
}

func upgrade(c *engine.Call, s *schema.Schema, key []byte) error {
	defer c.Done()
	defer c.EndJSON()
	k := c.Open(s.DB, key, engine.ToPeek)
	upgraded, err := c.Views().Upgrade(s, c.Engine().JSON.Root(k), s.Sweep.Target)
	if err == nil && upgraded.Exists() {
		err = c.Workspace().CheckDepth(upgraded)
	}
	if err != nil || !upgraded.Exists() {
		return err
	}
	c.Upgrade(k)
	d := c.Workspace().Open(k)
	if err := d.Replace(nil, upgraded); err != nil {
		return err
	}
	c.DocumentEffect(key, d)
	c.Changed(k, "")
	s.Sweep.Converted++
	return nil
}
