package schema

import (
	"bytes"
	"cmp"
	stdjson "encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/trellis-store/trellis/internal/resp"
	"github.com/trellis-store/trellis/internal/types/json"
)

// A Registry is the schemas of a store.
type Registry struct {
	documents *json.Store
	all       []*Schema // By database and prefix.
}

// NewRegistry returns an empty Registry for a store's documents.
func NewRegistry(documents *json.Store) *Registry { return &Registry{documents: documents} }

// All returns the schemas of all databases.
func (r *Registry) All() []*Schema { return r.all }

// Named returns a database's schema with a name, or nil.
func (r *Registry) Named(db int, name []byte) *Schema {
	for _, s := range r.all {
		if s.DB == db && bytes.Equal(s.Name, name) {
			return s
		}
	}
	return nil
}

// Covering returns the schema, with at least one version, that covers a key, or nil.
func (r *Registry) Covering(db int, key []byte) *Schema {
	if len(r.all) == 0 {
		return nil
	}
	return r.search(db, key)
}

func (r *Registry) search(db int, key []byte) *Schema {
	// Prefixes do not overlap, so a key can have only the last that sorts before it.
	i, exact := slices.BinarySearchFunc(r.all, key, func(s *Schema, key []byte) int {
		return cmp.Or(s.DB-db, bytes.Compare(s.Prefix, key))
	})
	if !exact {
		i--
	}
	if i < 0 || r.all[i].DB != db || !bytes.HasPrefix(key, r.all[i].Prefix) || r.all[i].Active == 0 {
		return nil
	}
	return r.all[i]
}

// Create adds a schema, or checks that the one of its name is the same. It reports
// whether anything changed.
func (r *Registry) Create(s *Schema) (created bool, err error) {
	if known := r.Named(s.DB, s.Name); known != nil {
		if !bytes.Equal(known.Prefix, s.Prefix) || known.Field != s.Field {
			return false, resp.Error("ERR the schema exists with another prefix or field")
		}
		return false, nil
	}
	for _, other := range r.all {
		if other.DB == s.DB && (bytes.HasPrefix(other.Prefix, s.Prefix) || bytes.HasPrefix(s.Prefix, other.Prefix)) {
			return false, resp.Errorf("ERR the prefix overlaps that of schema %.64q", other.Name)
		}
	}
	r.all = append(r.all, s)
	r.sort()
	return true, nil
}

func (r *Registry) sort() {
	slices.SortFunc(r.all, func(a, b *Schema) int { return cmp.Or(a.DB-b.DB, bytes.Compare(a.Prefix, b.Prefix)) })
}

// Drop removes a schema.
func (r *Registry) Drop(s *Schema) {
	r.all = slices.DeleteFunc(r.all, func(other *Schema) bool { return other == s })
}

// Swap makes the schemas of two databases follow their documents.
func (r *Registry) Swap(a, b int) {
	for _, s := range r.all {
		if s.DB == a || s.DB == b {
			s.DB = a + b - s.DB
		}
	}
	r.sort()
}

// Name implements engine.State.
func (*Registry) Name() string { return "schemas" }

// AppendTo implements engine.State. The saved form is the schemas as a JSON array.
func (r *Registry) AppendTo(dst []byte) []byte {
	if len(r.all) == 0 {
		return dst
	}
	saved, err := stdjson.Marshal(r.all)
	if err != nil {
		panic("schema: plain fields failed to encode: " + err.Error())
	}
	return append(dst, saved...)
}

// Restore implements engine.State.
func (r *Registry) Restore(saved []byte) error {
	var all []*Schema
	if len(saved) > 0 {
		if err := stdjson.Unmarshal(saved, &all); err != nil {
			return fmt.Errorf("read schemas: %w", err)
		}
	}
	w := r.documents.Acquire()
	defer w.Release()
	w.LiftLimits()
	for _, s := range all {
		for i, v := range s.Versions {
			if err := s.compile(w, v, i+1); err != nil {
				return fmt.Errorf("read schema %q, version %d: %w", s.Name, i+1, err)
			}
		}
	}
	r.all = all
	return nil
}

// Choices are the versions that one connection has asked for. A copy is independent.
type Choices struct {
	// Stored shows documents as they are stored, with their hidden members.
	Stored   bool
	versions map[*Schema]int
}

// Use picks a version of a schema; 0 follows the active one.
func (c *Choices) Use(s *Schema, version int) {
	versions := map[*Schema]int{}
	maps.Copy(versions, c.versions)
	versions[s] = version
	c.Stored, c.versions = false, versions
}

// Of returns the connection's version of a schema, or Stored.
func (c *Choices) Of(s *Schema) int {
	if c.Stored {
		return Stored
	}
	return cmp.Or(c.versions[s], s.Active)
}

// Stored stands for the stored form where a version is expected.
const Stored = -1
