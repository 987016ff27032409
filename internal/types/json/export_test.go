package json

import (
	"errors"
	"fmt"

	"github.com/trellis-store/trellis/internal/jsonpack"
	"github.com/trellis-store/trellis/internal/jsonpath"
)

// Check verifies the invariants in the package comment that concern one document.
func (d *Doc) Check() error {
	if root := d.Root(); root.SizeOf(root) != root.Size() {
		return fmt.Errorf("the nodes add up to %d bytes, the values to %d", root.SizeOf(root), root.Size())
	}
	if !d.attached {
		return d.checkRun(d.cell.Bytes(), maxRun, nil)
	}
	linked := map[uint32]bool{}
	if err := d.checkRun(d.large.root, maxRun, linked); err != nil {
		return err
	}
	if want := len(d.large.nodes) - len(d.large.unused); want == 0 || len(linked) != want {
		return fmt.Errorf("%d nodes, of which %d are linked to", want, len(linked))
	}
	return nil
}

func (d *Doc) checkRun(run []byte, limit int, linked map[uint32]bool) (err error) {
	switch {
	case jsonpack.IsOversize(run[0]) || jsonpack.Size(run) > limit:
		return fmt.Errorf("run with tag %#x has %d bytes", run[0], jsonpack.Size(run))
	case !jsonpack.MayNest(run[0]):
		return nil
	case run[0] != jsonpack.TagLink:
		for rest := jsonpack.Children(run); len(rest) > 0 && err == nil; rest = rest[jsonpack.Size(rest):] {
			err = d.checkRun(rest, maxRun, linked)
		}
		return err
	case linked == nil || linked[jsonpack.LinkTarget(run)]:
		return errors.New("stray link")
	}
	linked[jsonpack.LinkTarget(run)] = true
	n := d.source.node(run)
	if n.box != 0 {
		if box := d.source.arena.View(n.box); !jsonpack.IsString(box[0]) {
			return d.checkRun(box, maxBox, linked)
		}
		return nil
	}
	count, bytes := 0, 0
	n.each(d.source.arena, 0, func(_ jsonpath.Step, run []byte) bool {
		count, bytes, err = count+1, bytes+jsonpack.Size(run), d.checkRun(run, maxRun, linked)
		if n.array != nil && !n.array.nests && jsonpack.MayNest(run[0]) {
			err = errors.New("an array of scalars holds something else")
		}
		return err == nil
	})
	if err == nil && (count == 0 || n.array != nil && n.array.bytes != bytes || n.object != nil && n.object.Len() != count) {
		return fmt.Errorf("node miscounts its %d children of %d bytes", count, bytes)
	}
	return err
}
