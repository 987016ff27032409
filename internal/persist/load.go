package persist

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/persist/folder"
	"github.com/trellis-store/trellis/internal/persist/format"
	"github.com/trellis-store/trellis/internal/persist/snapshot"
)

// progress is how far a load has come.
type progress struct {
	startMs, totalBytes, doneBytes, keys atomic.Int64
}

func (p *progress) percent() float64 {
	return min(100*float64(p.doneBytes.Load())/float64(max(p.totalBytes.Load(), 1)), 100)
}

// Load reads the folder into the engine, which has started, and then lets commands
// in. If it fails, or ctx ends first, the folder is unharmed and the caller closes the Manager.
func (m *Manager) Load(ctx context.Context) error {
	m.job.Lock()
	defer m.job.Unlock()
	if m.ctx.Err() != nil {
		return engine.ErrClosed
	}
	ctx, stop := m.until(ctx)
	defer stop()
	found, err := m.recover(ctx)
	if err != nil {
		return err
	}
	seeded := false
	if found.Empty() && m.Seed != nil {
		if seeded, err = m.Seed(ctx); err != nil {
			return err
		}
	}
	if seeded && m.keepsData() {
		err = m.save(ctx, m.cfg.AppendOnly.Load())
	} else {
		err = m.resumeLog(found)
	}
	if err != nil {
		return err
	}
	m.ready = true
	m.warnOfRisk()
	m.running.Go(m.run)
	defer close(m.loaded)
	return m.e.Exclusively(nil, func(*engine.Call) error {
		m.e.ResetStats()
		m.e.SetLoading(false)
		return nil
	})
}

// Loaded returns a channel that is closed once Load has succeeded.
func (m *Manager) Loaded() <-chan struct{} { return m.loaded }

// until returns a context that also ends when the Manager closes.
func (m *Manager) until(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(m.ctx, func() { cancel(engine.ErrClosed) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}

// recover reads the folder into an empty engine whose log is off.
func (m *Manager) recover(ctx context.Context) (*folder.Contents, error) {
	if m.folder == nil {
		return &folder.Contents{}, nil
	}
	start := time.Now()
	m.progress.startMs.Store(m.e.NowMs())
	m.progress.totalBytes.Store(m.folder.Size())
	m.progress.doneBytes.Store(0)
	m.progress.keys.Store(0)
	l := &loader{Manager: m, ctx: ctx}
	before := m.changesSinceSave()
	l.reportAt.Store(start.Add(reportEvery).UnixMilli())
	found, err := m.folder.Recover(l, m.now())
	if errors.Is(err, format.ErrCorrupt) {
		return nil, fmt.Errorf("%w; run `trellis check %s` to see what can be saved", err, m.dir)
	} else if err != nil {
		return nil, fmt.Errorf("cannot load %s: %w", m.dir, err)
	}
	for _, path := range found.SetAside {
		m.e.Logger.Warn("the log ended in a write that a crash had torn, which is set aside", "file", path)
	}
	if !found.Empty() {
		m.e.Logger.Info("loaded", "dir", m.dir, "snapshot_keys", m.progress.keys.Load(),
			"log_records", found.Log.Position-found.Snapshot.Position, "took", time.Since(start).Round(time.Millisecond))
	}
	m.position = max(m.position, found.Log.Position)
	m.update(func(s *status) {
		s.snapshotBytes, s.logBase = found.SnapshotSize, found.Log.Size
		s.savedChanges += before // What is replayed counts as changed since the snapshot.
	})
	return found, nil
}

// resumeLog goes on with the log that was just recovered, if the settings ask for one.
func (m *Manager) resumeLog(found *folder.Contents) error {
	if !m.cfg.AppendOnly.Load() || m.position != found.Log.Position {
		return nil // In the second case memory is ahead of the log, and run takes a snapshot.
	}
	if err := m.needFolder(); err != nil {
		return err
	}
	if err := m.folder.Begin(m.now()); err != nil {
		return err
	}
	segment, err := m.folder.Resume(found)
	if err != nil {
		return err
	}
	return m.e.Exclusively(nil, func(*engine.Call) error {
		m.attachLog(segment, true)
		return nil
	})
}

const reportEvery = 2 * time.Second

// A loader fills the engine from a folder.
type loader struct {
	*Manager
	ctx      context.Context
	reportAt atomic.Int64
}

func (l *loader) Replay(records [][]byte, size int64) error {
	if err := l.e.Apply(records...); err != nil {
		return err
	}
	return l.advance(size)
}

// advance notes progress, and returns an error if the load is to stop.
func (l *loader) advance(size int64) error {
	l.progress.doneBytes.Add(size)
	if now, due := time.Now(), l.reportAt.Load(); now.UnixMilli() >= due && l.reportAt.CompareAndSwap(due, now.Add(reportEvery).UnixMilli()) {
		l.e.Logger.Info("loading", "percent", int(l.progress.percent()))
	}
	return context.Cause(l.ctx)
}

// nothing is the Loader for a folder that is known to hold no data.
type nothing struct{}

func (nothing) LoadSnapshot(*snapshot.File) error { return nil }
func (nothing) Replay([][]byte, int64) error      { return nil }

// Replace empties the store and has load fill it, with nothing logged and
// clients answered LOADING, and then takes a snapshot. Until that is complete the
// folder keeps the old data; if load fails, the store goes back to it. The caller
// holds no gate.
func (m *Manager) Replace(ctx context.Context, load func(context.Context) error) error {
	return m.do(ctx, func(ctx context.Context) error {
		if err := m.setLoading(true); err != nil {
			return err
		}
		if err := m.detachLog(); err != nil {
			m.e.Logger.Error("cannot close the log", "error", err)
		}
		err := m.clear()
		if err == nil {
			err = load(ctx)
		}
		if err != nil {
			m.ready = false
			if reloadErr := m.reload(m.ctx); reloadErr != nil {
				// Memory holds only part of the data, so it must be neither served nor saved.
				return errors.Join(err, reloadErr)
			}
		} else if m.keepsData() {
			err = m.save(ctx, m.cfg.AppendOnly.Load())
		}
		return errors.Join(err, m.setLoading(false))
	})
}

func (m *Manager) reload(ctx context.Context) error {
	if err := m.clear(); err != nil {
		return err
	}
	found, err := m.recover(ctx)
	if err != nil {
		return err
	}
	m.ready = true
	if err := m.resumeLog(found); err != nil {
		m.e.Logger.Error("cannot resume the log, so a snapshot will restart it", "error", err)
	}
	return nil
}

func (m *Manager) setLoading(on bool) error {
	return m.e.Exclusively(nil, func(*engine.Call) error {
		m.e.SetLoading(on)
		return nil
	})
}

// clear drops all keys and states from memory, while the log is off.
func (m *Manager) clear() error {
	return m.e.Exclusively(nil, func(c *engine.Call) (err error) {
		c.Flush(0, m.e.Keys.Databases()-1)
		for _, state := range m.e.States() {
			err = errors.Join(err, state.Restore(nil))
		}
		return err
	})
}

// do runs a job for a caller outside the package.
func (m *Manager) do(ctx context.Context, job func(context.Context) error) error {
	m.job.Lock()
	defer m.job.Unlock()
	if m.ctx.Err() != nil {
		return engine.ErrClosed
	}
	if !m.ready {
		return engine.ErrLoading
	}
	ctx, stop := m.until(ctx)
	defer stop()
	return job(ctx)
}
