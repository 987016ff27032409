package jsoncmd

import (
	"errors"

	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/jsonpatch"
	"github.com/trellis-store/trellis/internal/resp"
)

var patchSpecs = []engine.Spec{
	command(engine.Spec{
		Name: "JSON.PATCH", Arity: 3, Flags: grows,
		Doc: engine.Doc{Summary: "Apply an RFC 6902 patch, all or nothing.", Syntax: "key patch", Cost: "O(N) in the patch and what it moves or removes"},
	}, runPatch),
}

func runPatch(r request) error {
	patch, err := r.w.Parse(r.Args[2])
	if err != nil {
		return err
	}
	d, err := r.edit(r.Args[1], anywhere, false)
	if err != nil {
		return err
	}
	if !d.Exists() {
		return errNoKey
	}
	if err = jsonpatch.Apply(r.w, d, patch); errors.Is(err, jsonpatch.ErrTestFailed) {
		err = resp.Errorf("PATCHTEST %v", err)
	}
	r.Reply.OK()
	return r.commit("json.patch", err, d)
}
