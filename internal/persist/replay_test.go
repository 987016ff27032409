package persist_test

import (
	"context"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"

	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/resp"
	"github.com/trellis-store/trellis/internal/vfs"
	"github.com/trellis-store/trellis/internal/vfs/vfstest"
)

// TestEveryWriteCommandReplays runs the commands of every family's transcripts.
// After each, the log must give back the same data, and so must a snapshot at the
// end of each block. A new write command fails here until a transcript has it
// change something.
func TestEveryWriteCommandReplays(t *testing.T) {
	paths, err := filepath.Glob("../commands/*/testdata/*.txt")
	vfstest.Must(t, err)
	paths = append(paths, "testdata/replay.txt")
	logged := map[string]bool{}
	for _, path := range paths {
		t.Run(strings.TrimPrefix(filepath.ToSlash(path), "../commands/"), func(t *testing.T) {
			mem := vfs.NewMem(vfs.Faults{})
			r := replayer{store: open(t, mem, "--save", ""), mem: mem, clients: map[string]*conn{}, logged: logged}
			datadriven.RunTest(t, path, r.runBlock)
		})
	}
	if t.Failed() || len(logged) == 0 {
		return
	}
	for _, spec := range open(t, vfs.NewMem(vfs.Faults{})).Engine.Commands() {
		if spec.Flags&engine.Write != 0 && !logged[spec.Name] {
			t.Errorf("no transcript has %s change anything", spec.Name)
		}
	}
}

type replayer struct {
	*store
	mem     *vfs.Mem
	clients map[string]*conn
	logged  map[string]bool
	last    string // The data when it was last compared.
	saved   string // And when it was last put through a snapshot.
}

func (r *replayer) runBlock(t *testing.T, d *datadriven.TestData) string {
	name, advance := "main", "0s"
	d.MaybeScanArgs(t, "client", &name)
	d.MaybeScanArgs(t, "advance", &advance)
	step, _ := time.ParseDuration(advance)
	r.nowMs.Add(step.Milliseconds())
	for line := range strings.Lines(d.Input) {
		if c := r.clients[name]; c == nil || c.Closing() {
			r.clients[name] = r.connect()
		}
		r.runLine(t, r.clients[name], d.Pos+": "+line, line)
	}
	if r.last != r.saved && r.Engine.Log() != nil {
		var files *vfs.Mem
		r.saved = r.dump(func() { files = r.copyFiles() })
		s := reopen(t, files, 1)
		vfstest.Must(t, s.Disk.Save(context.Background()))
		vfstest.Must(t, s.close())
		same(t, d.Pos+": from a snapshot", recovered(t, files, 2), r.saved)
	}
	return d.Expected // The family's own test checks the replies.
}

func (r *replayer) copyFiles() *vfs.Mem {
	r.Engine.FlushLog()
	return r.mem.Copy()
}

func (r *replayer) runLine(t *testing.T, c *conn, where, line string) {
	words, _ := resp.AppendWords(nil, []byte(line))
	if len(words) == 0 {
		return
	}
	spec, _ := r.Engine.Lookup(words)
	log := r.Engine.Log()
	if spec != nil && spec.Flags&(engine.Admin|engine.Write) == engine.Admin || log == nil {
		return // It might switch the log off, or take a snapshot while the files are copied.
	}
	before := log.Appended()
	c.Serve(resp.AppendRequest(nil, words...), nil)
	for _, other := range r.clients {
		other.Serve(nil, nil)
	}
	wrote := log.Appended() > before
	if wrote && spec != nil {
		r.logged[spec.Name] = true
	}
	var files *vfs.Mem
	if now := r.dump(func() { files = r.copyFiles() }); wrote || now != r.last {
		r.last = now
		same(t, where, recovered(t, files, 1), now)
	}
}
