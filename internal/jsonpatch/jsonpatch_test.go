package jsonpatch

import (
	"strings"
	"testing"

	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/cell/celltest"
	"github.com/trellis-store/trellis/internal/types/json"
)

// apply returns the patch's error, having checked that undoing it restores the document.
func apply(t *testing.T, document, patch string) error {
	hooks := &cell.Hooks{}
	w, k := json.StoreFor(hooks).NewWorkspace(), celltest.New(t, cell.JSON, hooks)
	defer w.Reset()
	original, err := w.Parse([]byte(document))
	operations, patchErr := w.Parse([]byte(patch))
	if err != nil || patchErr != nil || w.Open(k).Replace(nil, original) != nil {
		t.Skip("not JSON")
	}
	d := w.Open(k)
	err = Apply(w, d, operations)
	if d.Undo(); d.Root().String() != original.String() {
		t.Fatalf("undone to %.200s", d.Root())
	}
	return err
}

func TestDoublingIsRefused(t *testing.T) {
	patch := "[" + strings.Repeat(`{"op":"copy","from":"","path":"/-"},`, 60) + `{"op":"remove","path":"/0"}]`
	if err := apply(t, `["`+strings.Repeat("x", 4000)+`"]`, patch); err == nil || !strings.Contains(err.Error(), "far more data") {
		t.Fatalf("got %v", err)
	}
}

func FuzzPatchesUndo(f *testing.F) {
	f.Add(`{"a":[1,{"b":2}],"~":3}`, `[{"op":"move","from":"/a/1/b","path":"/~0"},{"op":"add","path":"/a/-","value":{}},{"op":"copy","from":"/a","path":""}]`)
	f.Fuzz(func(t *testing.T, document, patch string) { _ = apply(t, document, patch) })
}
