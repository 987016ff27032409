package sorting

import (
	"bytes"

	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/types/hash"
)

// A pattern leads from an element to a value: "#" to the element itself,
// "user:*" to a string, and "user:*->name" to a field of a hash.
type pattern struct {
	self, namesKeys bool
	prefix, suffix  []byte
	field           []byte
	key             []byte // Reused for each lookup.
}

func parsePattern(text []byte) (p pattern) {
	p.self = string(text) == "#"
	p.prefix, p.suffix, p.namesKeys = bytes.Cut(text, []byte("*"))
	if suffix, field, _ := bytes.Cut(p.suffix, []byte("->")); len(field) > 0 {
		p.suffix, p.field = suffix, field
	}
	return p
}

// lookUp returns the value for an element. It is valid until the next lookup.
func (p *pattern) lookUp(c *engine.Call, element []byte) (value []byte, found bool) {
	if !p.namesKeys {
		return element, p.self
	}
	p.key = append(append(append(p.key[:0], p.prefix...), element...), p.suffix...)
	k := c.Open(c.Client.DB, p.key, engine.ToRead)
	defer c.Done()
	switch {
	case k.Kind() == cell.String && p.field == nil:
		return k.Bytes(), true
	case k.Kind() == cell.Hash && p.field != nil:
		value, expireAtMs, found := hash.Of(k).Get(p.field)
		return value, found && (expireAtMs == 0 || !c.Expired(expireAtMs))
	}
	return nil, false
}
