package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"path/filepath"
	"strings"

	"github.com/trellis-store/trellis/internal/migrate/upstream"
)

const manifestSuffix = ".manifest"

// redisFiles are the paths of what Redis has left in the folder, or "".
type redisFiles struct {
	rdb string
	// aof is a manifest, or the single file of Redis 6.
	aof string
	// strayRDB and strayAOF look like Redis's files, but the settings do not name them.
	strayRDB, strayAOF string
}

// findFiles looks for Redis's files. Without a folder, only absolute paths count.
func (m *Migrator) findFiles() (found redisFiles, err error) {
	cfg := m.e.Config
	dir := cfg.Dir.String()
	resolve := func(name string) string {
		switch {
		case filepath.IsAbs(name):
			return name
		case dir == "" || name == "":
			return ""
		}
		return filepath.Join(dir, name)
	}
	existing := func(path string) string {
		if path == "" {
			return ""
		}
		file, openErr := m.disk.FS().Open(path)
		if errors.Is(openErr, fs.ErrNotExist) {
			return ""
		} else if openErr == nil {
			openErr = file.Close()
		}
		err = errors.Join(err, openErr)
		return path
	}
	found.rdb = existing(resolve(cfg.DBFilename.String()))
	name := cfg.AppendFilename.String()
	if found.aof = existing(resolve(filepath.Join(cfg.AppendDirname.String(), name+manifestSuffix))); found.aof == "" {
		found.aof = existing(resolve(name))
	}
	if dir != "" {
		m.findStrays(&found, dir, true)
	}
	return found, err
}

func (m *Migrator) findStrays(found *redisFiles, dir string, descend bool) {
	names, _ := m.disk.FS().List(dir) // It may well be a file, or missing.
	for _, name := range names {
		switch path := filepath.Join(dir, name); {
		case strings.HasSuffix(name, ".aof"), strings.HasSuffix(name, ".aof"+manifestSuffix), strings.HasSuffix(name, ".base.rdb"):
			found.strayAOF = path
		case descend && strings.HasSuffix(name, ".rdb"):
			found.strayRDB = path
		case descend:
			m.findStrays(found, path, false)
		}
	}
}

// choose returns the file to import, or "" for none.
func (f redisFiles) choose(from string) (string, error) {
	switch {
	case from == "rdb" && f.rdb == "":
		return "", errors.New("import-from is rdb, but there is no such file: check dir and dbfilename")
	case from == "rdb":
		return f.rdb, nil
	case f.aof == "" && f.strayAOF != "":
		return "", fmt.Errorf("%s looks like one of Redis's append-only files, but the settings name no such file or manifest: "+
			"set appenddirname and appendfilename as Redis had them, or import-from to rdb or none to leave it out", f.strayAOF)
	case from == "aof" && f.aof == "":
		return "", errors.New("import-from is aof, but there is no such file: check dir, appenddirname and appendfilename")
	case from == "auto" && f.aof != "" && f.rdb != "":
		return "", fmt.Errorf("found both %s and %s, and either may be out of date: "+
			"start with --import-from aof if Redis ran with appendonly yes, and with --import-from rdb if not", f.aof, f.rdb)
	case f.aof != "":
		return f.aof, nil
	}
	return f.rdb, nil
}

// importFiles fills a store that has no data yet from Redis's files, and changes none of them.
func (m *Migrator) importFiles(ctx context.Context) (loaded bool, err error) {
	m.seeded.Store(true)
	from := m.e.Config.ImportFrom.String()
	if from == "none" {
		return false, nil
	}
	found, err := m.findFiles()
	if err != nil {
		return false, fmt.Errorf("cannot look for Redis's files: %w", err)
	}
	path, err := found.choose(from)
	if path == "" {
		if err == nil && found.strayRDB != "" {
			m.e.Logger.Warn("not importing a file that dbfilename does not name", "file", found.strayRDB)
		}
		return false, err
	}

	m.e.Logger.Info("importing", "file", path)
	s := m.newSink(ctx, path)
	defer s.close()
	if path != found.rdb {
		return true, m.importAppendOnly(s, path)
	}
	s.dropExpired = true
	return true, m.readFile(path, func(r io.Reader) error {
		_, err := s.Load(r, false)
		return err
	})
}

func (m *Migrator) importAppendOnly(s *sink, path string) error {
	names := []string{filepath.Base(path)}
	if strings.HasSuffix(path, manifestSuffix) {
		if err := m.readFile(path, func(r io.Reader) error {
			manifest, err := io.ReadAll(r)
			if err == nil {
				names, err = upstream.ParseManifest(manifest)
			}
			return err
		}); err != nil {
			return err
		}
	}
	for i, name := range names {
		file := filepath.Join(filepath.Dir(path), name)
		err := m.readFile(file, func(r io.Reader) error { return upstream.ReplayFile(r, i == 0, s) })
		if errors.Is(err, upstream.ErrTornTail) && i == len(names)-1 {
			m.e.Logger.Warn("left out the unfinished last write, as Redis would", "cause", err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (m *Migrator) readFile(path string, read func(io.Reader) error) error {
	file, err := m.disk.FS().Open(path)
	if err == nil {
		err = errors.Join(read(io.NewSectionReader(file, 0, math.MaxInt64)), file.Close())
	}
	if err != nil {
		return fmt.Errorf("cannot import %s: %w", path, err)
	}
	return nil
}

// noteUnusedFiles says so if Trellis's own data has taken precedence over Redis's files.
func (m *Migrator) noteUnusedFiles() {
	if m.seeded.Load() || m.e.Config.ImportFrom.String() == "none" {
		return
	}
	found, _ := m.findFiles() // What cannot be read is not needed either.
	if path := cmp.Or(found.aof, found.strayAOF, found.rdb); path != "" {
		m.e.Logger.Info("not importing Redis's files, because the folder holds Trellis data", "file", path)
	}
}
