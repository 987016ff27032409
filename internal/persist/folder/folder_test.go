package folder

import (
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/trellis-store/trellis/internal/persist/format"
	"github.com/trellis-store/trellis/internal/persist/snapshot"
	"github.com/trellis-store/trellis/internal/persist/wal"
	"github.com/trellis-store/trellis/internal/vfs"
	"github.com/trellis-store/trellis/internal/vfs/vfstest"
)

const testDir = "data"

// words is a Loader that lists the chunks and records that it is given.
type words []string

func (w *words) LoadSnapshot(file *snapshot.File) error {
	var reader snapshot.Reader
	for {
		chunk, err := file.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		reader.Reset(chunk)
		body, err := io.ReadAll(&reader)
		if err != nil {
			return err
		}
		if chunk.Kind == snapshot.Keys {
			*w = append(*w, string(body))
		}
	}
}

func (w *words) Replay(records [][]byte, _ int64) error {
	for _, record := range records {
		*w = append(*w, string(record))
	}
	return nil
}

// sample returns a folder with "a b c" in its snapshot and "x y z" in its log.
func sample(t *testing.T) *vfs.Mem {
	t.Helper()
	mem := vfs.NewMem(vfs.Faults{})
	f, err := Open(mem, testDir)
	vfstest.Must(t, err)
	vfstest.Must(t, f.Begin(time.Now()))
	segment, header, err := f.NextSegment(false, time.Now())
	vfstest.Must(t, err)
	header.Position = 10
	_, err = f.WriteSnapshot(header, func(w *snapshot.Writer) error {
		err := w.Chunk(snapshot.Label{Kind: snapshot.Sizes}, snapshot.AppendSizes(nil, []int{3}))
		for _, key := range []string{"a", "b", "c"} {
			err = errors.Join(err, w.Chunk(snapshot.Label{Kind: snapshot.Keys, Count: 1}, []byte(key)))
		}
		return err
	})
	vfstest.Must(t, err)
	log := wal.Start(segment, header.Position, wal.Options{Reserve: 64})
	for _, record := range []string{"x", "y", "z"} {
		log.Append([]byte(record))
		log.Flush()
	}
	vfstest.Must(t, errors.Join(log.Close(), f.Prune(), f.Close()))
	return mem
}

func load(t *testing.T, fsys vfs.FS, dir string) (string, error) {
	t.Helper()
	f, err := Open(fsys, dir)
	vfstest.Must(t, err)
	defer vfs.Release(f)
	var got words
	_, err = f.Recover(&got, time.Now())
	return strings.Join(got, ""), err
}

func TestEveryFlippedBitIsRefusedAndRepaired(t *testing.T) {
	sound := []string{"abcxyz", "abcxy", "abcx", "abc", "ab", "ac", "bc"}
	for _, path := range []string{format.Snapshot.Path(testDir, 2), format.Segment.Path(testDir, 2)} {
		for off := range vfstest.Read(t, sample(t), path) {
			mem := sample(t)
			vfstest.Flip(t, mem, path, off)
			damaged := vfstest.Read(t, mem, path)
			var report strings.Builder
			checkErr := Check(mem, testDir, false, &report)
			got, err := load(t, mem, testDir)
			if err == nil && checkErr == nil && got == sound[0] && strings.Contains(report.String(), "torn tail") {
				continue // The closing frame.
			}
			if !errors.Is(err, format.ErrCorrupt) || !errors.Is(checkErr, format.ErrCorrupt) ||
				!strings.Contains(report.String(), err.Error()) || !strings.Contains(err.Error(), path) {
				t.Fatalf("%s at %d: start gives %v, check %v and\n%s", path, off, err, checkErr, &report)
			}

			vfstest.Must(t, Check(mem, testDir, true, io.Discard))
			if got, err := load(t, mem.Restart(), testDir); err != nil || !slices.Contains(sound, got) {
				t.Fatalf("%s at %d: repair left %q, error %v", path, off, got, err)
			}
			mem = mem.Restart()
			names, _ := mem.List(testDir)
			if !slices.Equal(vfstest.Read(t, mem, filepath.Join(testDir, names[0], filepath.Base(path))), damaged) {
				t.Fatalf("%s at %d: no copy was kept", path, off)
			}
		}
	}
}

func TestRepairSaysWhatItDropped(t *testing.T) {
	for _, test := range []struct {
		path string
		off  int
		want string
	}{
		{format.Segment.Path(testDir, 2), 160, "after record 11. Dropped all later writes (at least 2 records)"},
		{format.Snapshot.Path(testDir, 2), 100, "Dropped 1 keys, and all later writes (at least 3 records)"},
	} {
		mem := sample(t)
		vfstest.Flip(t, mem, test.path, test.off)
		var report strings.Builder
		if err := Check(mem, testDir, true, &report); err != nil || !strings.Contains(report.String(), test.want) {
			t.Errorf("error %v, report:\n%s", err, &report)
		}
	}
}

func TestMissingFileIsNeverAnEmptyStart(t *testing.T) {
	for path, want := range map[string]string{format.Snapshot.Path(testDir, 2): "", format.Segment.Path(testDir, 2): "abc"} {
		mem := sample(t)
		vfstest.Must(t, mem.Remove(path))
		if _, err := load(t, mem, testDir); !errors.Is(err, format.ErrCorrupt) || !strings.Contains(err.Error(), path) {
			t.Errorf("without %s: %v", path, err)
		}
		vfstest.Must(t, Check(mem, testDir, true, io.Discard))
		if got, err := load(t, mem, testDir); err != nil || got != want {
			t.Errorf("without %s, repair left %q, error %v", path, got, err)
		}
	}
}

func TestCrashDuringRepairLosesNothingMore(t *testing.T) {
	for op := 1; ; op++ {
		mem := sample(t)
		vfstest.Flip(t, mem, format.Snapshot.Path(testDir, 2), 100)
		mem.SetFaults(vfs.Faults{CrashAtOp: op, Seed: uint64(op)})
		finished := Check(mem, testDir, true, io.Discard) == nil
		mem = mem.Reboot()
		vfstest.Must(t, Check(mem, testDir, true, io.Discard))
		if got, err := load(t, mem, testDir); err != nil || got != "bc" {
			t.Fatalf("crash at %d left %q, error %v", op, got, err)
		}
		if finished {
			return
		}
	}
}

func TestTornTailIsSetAside(t *testing.T) {
	mem, path := sample(t), format.Segment.Path(testDir, 2)
	whole := vfstest.Read(t, mem, path)
	vfstest.Write(t, mem, path, append(whole, "half a frame"...))
	f, err := Open(mem, testDir)
	vfstest.Must(t, err)
	found, err := f.Recover(new(words), time.Now())
	vfstest.Must(t, err)
	if len(found.SetAside) != 1 || string(vfstest.Read(t, mem, found.SetAside[0])) != "half a frame" {
		t.Errorf("set aside %q", found.SetAside)
	}
	if !slices.Equal(vfstest.Read(t, mem, path), whole) {
		t.Error("the tail is still in the log")
	}
}

func TestSecondUserIsRefused(t *testing.T) {
	mem := sample(t)
	_, err := Open(mem, testDir)
	vfstest.Must(t, err)
	if _, err := Open(mem, testDir); !errors.Is(err, vfs.ErrLocked) {
		t.Errorf("Open: %v", err)
	}
	if err := Check(mem, testDir, false, io.Discard); !errors.Is(err, vfs.ErrLocked) {
		t.Errorf("Check: %v", err)
	}
}

func TestNewerVersionIsNotTakenForDamage(t *testing.T) {
	mem, path := sample(t), format.Snapshot.Path(testDir, 2)
	data := vfstest.Read(t, mem, path)
	data[8]++
	format.Seal(data[:format.HeaderSize])
	vfstest.Write(t, mem, path, data)
	if err := Check(mem, testDir, true, io.Discard); err == nil || !strings.Contains(err.Error(), "newer Trellis") {
		t.Errorf("Check: %v", err)
	}
}
