package vfs

import (
	"errors"
	"io/fs"
	"path/filepath"
)

// MkdirAll creates dir and its missing parents so that they survive a power loss.
func MkdirAll(fsys FS, dir string) error {
	dir = filepath.Clean(dir)
	parent := filepath.Dir(dir)
	err := fsys.Mkdir(dir)
	if errors.Is(err, fs.ErrNotExist) && parent != dir {
		if err = MkdirAll(fsys, parent); err == nil {
			err = fsys.Mkdir(dir)
		}
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	// An existing directory may be the unsynced work of a killed process. Its
	// parent may also be someone else's, and closed to us.
	if syncErr := fsys.SyncDir(parent); err == nil {
		return syncErr
	}
	return nil
}
