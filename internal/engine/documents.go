package engine

import (
	"strings"

	"github.com/trellis-store/trellis/internal/bufpool"
	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/schema"
	"github.com/trellis-store/trellis/internal/table"
	"github.com/trellis-store/trellis/internal/types/json"
)

// Views returns the session that converts and validates documents in the Workspace.
func (c *Call) Views() *schema.Session { return c.w.views }

// EndJSON resets the Workspace and the Views, which a command that used them must do.
func (c *Call) EndJSON() {
	c.w.views.Reset()
	c.w.workspace.Reset()
}

// SchemaOf returns the schema that applies to the client's use of a key, or nil.
// None applies to a replay, because the log holds documents in stored form.
func (c *Call) SchemaOf(db int, key []byte) *schema.Schema {
	if s := c.w.e.Schemas.Covering(db, key); s != nil && !c.Client.Primary {
		return s
	}
	return nil
}

// Admit refuses to let a value of any kind take a key whose schema it breaks. The
// commands that move values whole call it first.
func (c *Call) Admit(db int, key []byte, value *cell.Cell) error {
	s := c.SchemaOf(db, key)
	if s == nil || value.Kind() != cell.JSON {
		return nil
	}
	defer c.EndJSON()
	return c.Views().Admit(s, c.w.e.JSON.Root(value))
}

// DocumentEffect states the whole of a stored document, or its absence, as an Effect.
func (c *Call) DocumentEffect(key []byte, d *json.Doc) {
	switch c.Unlogged(); {
	case !c.Logging():
	case d.Exists():
		text := d.Root().AppendJSON(bufpool.Get(0))
		c.Effect("JSON.SET").Bytes(key).String("$").Bytes(text)
		bufpool.Put(text)
	default:
		c.Effect("DEL").Bytes(key)
	}
}

// ReadsChangedUnder breaks the watches on the keys with a prefix, and empties
// clients' caches, when those keys read differently though none was written. The
// command is Exclusive.
func (c *Call) ReadsChangedUnder(prefix string) {
	for _, key := range c.w.e.interestingKeys(c.Client.DB) {
		if strings.HasPrefix(string(key), prefix) {
			c.w.e.breakWatches(c.Client.DB, key, table.Hash(key))
		}
	}
	for _, o := range c.w.e.observers {
		o.Reinterpreted(c, prefix)
	}
}
