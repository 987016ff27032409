package persist_test

import (
	"flag"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/trellis-store/trellis/internal/persist/folder"
	"github.com/trellis-store/trellis/internal/persist/format"
	"github.com/trellis-store/trellis/internal/persist/snapshot"
	"github.com/trellis-store/trellis/internal/persist/wal"
	"github.com/trellis-store/trellis/internal/vfs"
	"github.com/trellis-store/trellis/internal/vfs/vfstest"
)

var newFixture = flag.String("new-fixture", "", "create this folder under testdata/folders, with its expected contents")

// TestStoredFoldersOpen holds every build to the folders that earlier ones wrote.
// Never change or regenerate one: add another when the format grows.
func TestStoredFoldersOpen(t *testing.T) {
	if *newFixture != "" {
		writeFixture(t, filepath.Join("testdata", "folders", *newFixture))
	}
	expectations, err := filepath.Glob("testdata/folders/*.want")
	if err != nil || len(expectations) == 0 {
		t.Fatalf("no stored folders: %v", err)
	}
	for _, path := range expectations {
		dir := t.TempDir()
		vfstest.Must(t, os.CopyFS(dir, os.DirFS(path[:len(path)-len(".want")])))
		vfstest.Must(t, folder.Check(vfs.OS{}, dir, false, io.Discard))
		same(t, path, recovered(t, vfs.OS{}, 2, "--dir", dir), string(vfstest.Read(t, vfs.OS{}, path)))
	}
}

// writeFixture stores every kind of value twice: in the snapshot and in the log.
func writeFixture(t *testing.T, dir string) {
	vfstest.Must(t, os.Mkdir(dir, 0o700))
	// The second run finds the schemas there, so those come only from the snapshot.
	script := string(vfstest.Read(t, vfs.OS{}, "testdata/fixture-commands.txt"))
	s := open(t, vfs.OS{}, "--dir", dir)
	t.Log(s.main.do(script + "SAVE\nSWAPDB 0 7\n" + script))
	vfstest.Write(t, vfs.OS{}, dir+".want", []byte(s.dump(nil)))
	vfstest.Must(t, s.close())
	vfstest.Must(t, os.Remove(filepath.Join(dir, "trellis.lock")))
}

// FuzzLoad changes the contents of a snapshot's chunk and of a log record, below
// their checksums. A start may fail, but only with an error.
func FuzzLoad(f *testing.F) {
	f.Add([]byte("\x02id\x00\x04\x00\x02ab"), []byte("\x00\x00\x07APPEND\x03id\x02c"))
	f.Add([]byte("\x01l\x00\x00\x01\x01\x01a"), []byte("\x00\x00\x05LPOP\x02l\x00\x02\x04DEL\x02k"))
	f.Fuzz(func(t *testing.T, entries, record []byte) {
		mem := vfs.NewMem(vfs.Faults{})
		writeFolder(t, mem, entries, record)
		if s, err := tryOpen(t, mem, 1, "--save", ""); err == nil {
			s.dump(nil)
			vfstest.Must(t, s.close())
		}
	})
}

func TestDocumentedBytesLoad(t *testing.T) {
	mem := vfs.NewMem(vfs.Faults{})
	writeFolder(t, mem, []byte{0x02, 0x69, 0x64, 0x00, 0x04, 0x00, 0x02, 0x61, 0x62}, []byte("\x00\x00\x07APPEND\x03id\x02c"))
	open(t, mem).want("GET id", `"abc"`)
}

func writeFolder(t *testing.T, mem *vfs.Mem, entries, record []byte) {
	t.Helper()
	header := format.Header{Store: 1, Number: 2}
	vfstest.Must(t, mem.Mkdir(testDir))
	_, err := snapshot.Write(mem, testDir, header, func(w *snapshot.Writer) error {
		return w.Chunk(snapshot.Label{Kind: snapshot.Keys, Count: 1}, entries)
	})
	vfstest.Must(t, err)
	segment, err := wal.CreateSegment(mem, testDir, header)
	vfstest.Must(t, err)
	log := wal.Start(segment, 0, wal.Options{Reserve: 1})
	log.Append(record)
	vfstest.Must(t, log.Close())
}
