package jsoncmd

import (
	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/schema"
	"github.com/trellis-store/trellis/internal/types/json"
)

// anywhere stands for the position of a path where there is no single one.
const anywhere = 1 << 30

// read returns the document at a key as the client sees it, or none if the key is missing.
func (r request) read(key []byte) (json.Value, error) {
	root, _, err := r.readAt(key, anywhere)
	return root, err
}

// readAt is read, and returns the path at argument i too. To spare converting the
// rest of a document, it may return the path's match and a path to the root.
func (r request) readAt(key []byte, i int) (root json.Value, path json.Path, err error) {
	k, err := r.Read(key, cell.JSON)
	if err != nil || !k.Exists() {
		return root, path, err
	}
	if path, err = r.path(i); err != nil {
		return root, path, err
	}
	root = r.Engine().JSON.Root(k)
	if s := r.SchemaOf(r.Client.DB, key); s != nil {
		return r.view(s, root, path)
	}
	return root, path, nil
}

func (r request) view(s *schema.Schema, stored json.Value, path json.Path) (json.Value, json.Path, error) {
	version := r.Client.Versions.Of(s)
	if !path.IsPlain() {
		root, err := r.Views().View(s, stored, version, nil)
		return root, path, err
	}
	match, err := r.Views().View(s, stored, version, path.Steps)
	if err == nil && !match.Exists() {
		return r.w.Bool(false), path, nil // In which the path has no match either.
	}
	return match, json.Path{}, err
}

// edit opens the document at a key, which may be missing, for changes at the path
// in argument i. replaces says that a path to the root makes the old value irrelevant.
func (r request) edit(key []byte, i int, replaces bool) (*json.Doc, error) {
	k, err := r.Write(key, cell.JSON)
	if err != nil {
		return nil, err
	}
	d := r.w.Open(k)
	s := r.SchemaOf(r.Client.DB, key)
	if s == nil {
		return d, nil
	}
	var scope schema.Scope
	// The command itself reports a malformed path.
	if path, err := r.path(i); err == nil && path.IsPlain() {
		scope = schema.Scope{Path: path.Steps, Overwrites: replaces && path.IsRoot()}
	}
	return r.Views().Edit(s, d, r.Client.Versions.Of(s), scope)
}

// commit ends a write to some documents: it undoes the write if it failed with
// err or breaks a schema, and otherwise announces it. A write that can fail after
// its first change must have made the documents Record.
func (r request) commit(event string, err error, docs ...*json.Doc) error {
	if err == nil && r.Views().Editing() {
		if err = r.Views().Check(); err == nil {
			r.finish(event, docs)
			return nil
		}
	}
	for _, d := range docs {
		if err != nil {
			d.Undo()
		} else if d.Modified() {
			r.Changed(d.Cell(), event)
		}
	}
	if !r.w.Laboured() {
		r.Quick()
	}
	return err
}

// finish stores and announces a write that has passed its schemas. A replay applies
// none, so if one had a hand in the result, the log gets the documents whole.
func (r request) finish(event string, docs []*json.Doc) {
	stored, anyAmended := make([]*json.Doc, 0, 4), false
	for _, d := range docs {
		if d.Modified() {
			d, amended := r.Views().Finish(d)
			stored, anyAmended = append(stored, d), anyAmended || amended
			r.Changed(d.Cell(), event)
		}
	}
	for i := 0; anyAmended && i < len(stored); i++ {
		r.DocumentEffect(stored[i].Cell().Key(), stored[i])
	}
}
