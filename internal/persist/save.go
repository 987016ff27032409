package persist

import (
	"context"
	"errors"
	"time"

	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/persist/folder"
	"github.com/trellis-store/trellis/internal/persist/snapshot"
	"github.com/trellis-store/trellis/internal/persist/wal"
)

// Save takes a snapshot and waits for it. The caller holds no gate.
func (m *Manager) Save(ctx context.Context) error {
	return m.do(ctx, func(ctx context.Context) error { return m.save(ctx, m.cfg.AppendOnly.Load()) })
}

// save takes a snapshot and records the outcome. If the log is off and logAfter
// is set, the log starts at the snapshot's moment. The caller holds the job.
func (m *Manager) save(ctx context.Context, logAfter bool) error {
	start := time.Now()
	m.update(func(s *status) { s.savingSince = start })
	failedBefore := m.currentStatus().saveErr != nil
	done, err := m.saveToFolder(ctx, logAfter)
	guard := func(on bool) {
		_ = m.e.Exclusively(nil, func(*engine.Call) error { // A closed engine takes no writes.
			m.e.SetGuard(saveGuard{m}, on)
			return nil
		})
	}
	if err == nil && failedBefore {
		guard(false)
	}
	m.update(func(s *status) {
		s.savingSince, s.saveTook, s.saveErr = time.Time{}, time.Since(start), err
		if err == nil {
			s.saves++
			s.savedAt, s.savedChanges, s.snapshotBytes = m.now(), done.changes, done.size
			s.logBase = -done.logSize
		}
	})
	m.retry.note(err)
	if err != nil {
		if ctx.Err() == nil {
			guard(true)
			m.e.Logger.Error("cannot save a snapshot", "error", err)
		}
		return err
	}
	m.anchored.Store(true)
	m.e.LogAdvanced()
	m.e.Logger.Info("saved a snapshot", "bytes", done.size, "took", time.Since(start).Round(time.Millisecond))
	if err := m.folder.Prune(); err != nil {
		m.e.Logger.Warn("cannot delete files that the snapshot replaces", "error", err)
	}
	return nil
}

// saved describes a snapshot, and the store at its moment.
type saved struct {
	size, changes int64
	logSize       int64 // What the attached log had written.
}

func (m *Manager) saveToFolder(ctx context.Context, logAfter bool) (done saved, err error) {
	if err := m.needFolder(); err != nil {
		return done, err
	}
	log := m.log.Load()
	done.size, err = m.saveTo(ctx, m.folder, log != nil, func(segment *wal.Segment) (position uint64, err error) {
		done.changes = m.e.Changes()
		switch {
		case log != nil:
			if position, err = log.Cut(segment); err != nil {
				return 0, errors.Join(err, segment.Close())
			}
			done.logSize = log.Size()
			return position, nil
		case logAfter:
			m.attachLog(segment, false)
			return m.position, nil
		}
		return m.position, segment.Close()
	})
	return done, err
}

// saveTo writes a snapshot, and the segment that goes with it, to a folder. mark
// is called at the snapshot's moment, takes over the segment, and returns the
// position that the segment goes on from.
func (m *Manager) saveTo(ctx context.Context, f *folder.Folder, linked bool, mark func(*wal.Segment) (uint64, error)) (int64, error) {
	if err := f.Begin(m.now()); err != nil {
		return 0, err
	}
	segment, header, err := f.NextSegment(linked, m.now())
	if err != nil {
		return 0, err
	}
	var im image
	err = m.e.Exclusively(nil, func(*engine.Call) (err error) {
		if header.Position, err = mark(segment); err == nil {
			im.begin(m.e)
		}
		return err
	})
	if err != nil {
		return 0, err
	}
	defer im.abandon()
	f.Advance()
	return f.WriteSnapshot(header, func(out *snapshot.Writer) error { return im.write(ctx, out) })
}

// SetAside saves the store, as it is now, to a new folder inside the data folder,
// on which a server can be started. It returns that folder, or "" if the store is
// empty or a pure cache. The caller holds no gate.
func (m *Manager) SetAside(ctx context.Context) (dir string, err error) {
	err = m.do(ctx, func(ctx context.Context) error {
		if m.folder == nil && !m.keepsData() || m.isEmpty() {
			return nil
		}
		if err := m.needFolder(); err != nil {
			return err
		}
		if dir, err = m.folder.NewSubfolder("set-aside", m.now()); err != nil {
			return err
		}
		aside, err := folder.Open(m.opts.FS, dir)
		if err != nil {
			return err
		}
		_, err = m.saveTo(ctx, aside, false, func(segment *wal.Segment) (uint64, error) { return 0, segment.Close() })
		if err == nil {
			err = aside.Prune()
		}
		return errors.Join(err, aside.Close())
	})
	return dir, err
}

func (m *Manager) isEmpty() bool {
	held := 0
	err := m.e.Exclusively(nil, func(*engine.Call) error {
		for db := range m.e.Keys.Databases() {
			keys, _ := m.e.Keys.Count(db)
			held += keys
		}
		for _, state := range m.e.States() {
			held += len(state.AppendTo(nil))
		}
		return nil
	})
	return err == nil && held == 0
}

// WithoutSnapshots runs fn while no snapshot is being taken, so that it can make
// a capture of its own. Its context also ends at Close. The caller holds no gate.
func (m *Manager) WithoutSnapshots(ctx context.Context, fn func(context.Context) error) error {
	return m.do(ctx, fn)
}
