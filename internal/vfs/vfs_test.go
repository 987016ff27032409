package vfs_test

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"testing"

	"github.com/trellis-store/trellis/internal/vfs"
	"github.com/trellis-store/trellis/internal/vfs/vfstest"
)

func TestRealAndMemoryAgree(t *testing.T) {
	for name, fsys := range map[string]vfs.FS{"os": vfs.OS{}, "mem": vfs.NewMem(vfs.Faults{})} {
		t.Run(name, func(t *testing.T) {
			dir := filepath.Join(t.TempDir(), "a", "b")
			vfstest.Must(t, vfs.MkdirAll(fsys, dir))
			path := filepath.Join(dir, "file")
			vfstest.Write(t, fsys, path, []byte("hello"))
			file, err := fsys.Edit(path)
			vfstest.Must(t, err)
			vfstest.Must(t, errors.Join(file.Truncate(4), file.Reserve(4, 2), file.Close()))
			vfstest.Must(t, vfs.CopyRange(fsys, path, path+"2", 1, -1))
			if got := vfstest.Read(t, fsys, path+"2"); string(got) != "ell\x00\x00" {
				t.Errorf("the copy holds %q", got)
			}
			vfstest.Must(t, fsys.Remove(path))
			if _, err := fsys.Open(path); !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("opening a removed file: %v", err)
			}
			if names, _ := fsys.List(dir); !slices.Equal(names, []string{"file2"}) {
				t.Errorf("the directory holds %q", names)
			}

			lock, err := fsys.Lock(path)
			vfstest.Must(t, err)
			if _, err := fsys.Lock(path); !errors.Is(err, vfs.ErrLocked) {
				t.Errorf("second lock: %v", err)
			}
			vfstest.Must(t, lock.Close())
			lock, err = fsys.Lock(path)
			vfstest.Must(t, err)
			vfstest.Must(t, lock.Close())
		})
	}
}

func TestRealFilesArePrivate(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no permission bits")
	}
	dir := filepath.Join(t.TempDir(), "data")
	vfstest.Must(t, vfs.MkdirAll(vfs.OS{}, dir))
	vfstest.Write(t, vfs.OS{}, filepath.Join(dir, "file"), nil)
	for _, path := range []string{dir, filepath.Join(dir, "file")} {
		info, err := os.Stat(path)
		vfstest.Must(t, err)
		if info.Mode()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
	}
}

func TestPowerLossKeepsWhatWasSyncedAndHarmsTheRest(t *testing.T) {
	safe, risky := bytes.Repeat([]byte("s"), 100), bytes.Repeat([]byte("r"), 300)
	var whole, harmed, nameLost int
	for seed := range uint64(200) {
		mem := vfs.NewMem(vfs.Faults{Seed: seed})
		vfstest.Write(t, mem, "file", safe)
		file, _ := mem.Edit("file")
		_, _ = file.WriteAt(risky, int64(len(safe)))
		_, _ = mem.Create("unsynced")
		mem = mem.Restart().Reboot()

		rest, ok := bytes.CutPrefix(vfstest.Read(t, mem, "file"), safe)
		switch {
		case !ok:
			t.Fatalf("seed %d lost synced bytes", seed)
		case bytes.Equal(rest, risky):
			whole++
		case !bytes.HasPrefix(risky, rest):
			harmed++
		}
		if _, err := mem.Open("unsynced"); err != nil {
			nameLost++
		}
	}
	if whole == 0 || harmed == 0 || nameLost == 0 {
		t.Errorf("whole %d, harmed %d, names lost %d: want some of each", whole, harmed, nameLost)
	}
}

func TestPublishIsAllOrNothing(t *testing.T) {
	want := bytes.Repeat([]byte("x"), 500)
	for seed := range 100 {
		mem := vfs.NewMem(vfs.Faults{CrashAtOp: seed%6 + 1, Seed: uint64(seed)})
		err := vfs.Publish(mem, "file", func(f vfs.File) error {
			_, err := f.WriteAt(want, 0)
			return err
		})
		mem = mem.Reboot()
		if _, missing := mem.Open("file"); missing != nil && err != nil {
			continue
		}
		if !bytes.Equal(vfstest.Read(t, mem, "file"), want) {
			t.Fatalf("seed %d left part of a file", seed)
		}
	}
}

func TestFullDiskLetsReservedSpaceBeWritten(t *testing.T) {
	file, _ := vfs.NewMem(vfs.Faults{Capacity: 10}).Create("file")
	vfstest.Must(t, file.Reserve(0, 10))
	if n, err := file.WriteAt(make([]byte, 12), 0); n != 10 || !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("wrote %d bytes, error %v", n, err)
	}
}
