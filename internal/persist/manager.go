package persist

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/trellis-store/trellis/internal/config"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/persist/folder"
	"github.com/trellis-store/trellis/internal/persist/wal"
	"github.com/trellis-store/trellis/internal/vfs"
)

// Options configure a [Manager]. All are optional.
type Options struct {
	// FS replaces the operating system's file system.
	FS vfs.FS
	// LogReserve replaces the log's default reserve of disk space, in bytes.
	LogReserve int64
	// Dedicated says that the process does nothing but serve; see [wal.Options].
	Dedicated bool
}

// A Manager keeps one engine's data on disk.
type Manager struct {
	// Seed, if set before Load, is called when the folder holds no data, to fill
	// the store from elsewhere. Nothing is logged meanwhile; if it reports that it
	// loaded anything, a snapshot follows. Its error ends the start.
	Seed func(ctx context.Context) (loaded bool, err error)

	e    *engine.Engine
	cfg  *config.Config
	opts Options
	dir  string

	ctx     context.Context // Ends at Close.
	cancel  context.CancelCauseFunc
	nudge   chan struct{}
	loaded  chan struct{}
	running sync.WaitGroup
	trouble *wal.Trouble // The last that run has seen.

	// job is held for a whole job, and guards the next fields.
	job      sync.Mutex
	folder   *folder.Folder // Nil while a pure cache has not needed one.
	ready    bool           // Memory holds all that the folder does.
	position uint64         // Where the next log goes on from.
	retry    backoff
	bulk     bulkLoad

	log           atomic.Pointer[wal.Log] // Nil while the log is off.
	anchored      atomic.Bool
	switchedOn    atomic.Bool // By the CONFIG SET that is running.
	skipFinalSave atomic.Bool
	progress      progress

	mu       sync.Mutex // A leaf lock, for the next fields.
	status   status
	requests requests
}

// New takes charge of the folder that e's settings name, and makes e answer
// LOADING until Load is done. Call it before e starts, and Close before e closes.
func New(e *engine.Engine, opts Options) (*Manager, error) {
	m := &Manager{e: e, cfg: e.Config, opts: opts, dir: e.Config.Dir.String(), nudge: make(chan struct{}, 1), loaded: make(chan struct{})}
	m.opts.FS = cmp.Or[vfs.FS](opts.FS, vfs.OS{})
	m.ctx, m.cancel = context.WithCancelCause(context.Background())
	m.status.savedAt = m.now()
	var err error
	if m.keepsData() {
		m.folder, err = m.openFolder()
	} else {
		err = m.checkUnused()
	}
	if err != nil {
		return nil, err
	}
	e.SetLoading(true)
	e.AddInfo(engine.InfoSection{Name: "Persistence", Report: m.report})
	e.BeforeShutdown, e.AwaitSettings = m.beforeShutdown, m.awaitSettings
	m.cfg.Watch(&m.cfg.AppendOnly, func() error {
		m.switchedOn.Store(m.cfg.AppendOnly.Load())
		return nil
	})
	for _, setting := range []config.Value{&m.cfg.AppendOnly, &m.cfg.AppendFsync, &m.cfg.Save} {
		m.cfg.Watch(setting, m.settingChanged)
	}
	return m, nil
}

// FS returns the file system that holds the folder.
func (m *Manager) FS() vfs.FS { return m.opts.FS }

func (m *Manager) now() time.Time { return time.UnixMilli(m.e.NowMs()) }

// keepsData reports whether the settings ask for anything to be written.
func (m *Manager) keepsData() bool { return m.cfg.AppendOnly.Load() || len(m.cfg.Save.Get()) > 0 }

var errNoFolder = errors.New("this store has no data folder")

func (m *Manager) openFolder() (*folder.Folder, error) {
	if m.dir == "" {
		return nil, errNoFolder
	}
	f, err := folder.Open(m.opts.FS, m.dir)
	if err != nil {
		return nil, fmt.Errorf("cannot open the data folder: %w", err)
	}
	return f, nil
}

// checkUnused refuses to let a pure cache stand in for stored data.
func (m *Manager) checkUnused() error {
	if m.dir == "" {
		return nil
	}
	f, err := folder.Inspect(m.opts.FS, m.dir)
	if err != nil {
		return err
	}
	if used, err := f.HoldsData(); !used {
		return err
	}
	return fmt.Errorf(`%s holds data, which a pure cache (appendonly no, save "") would hide: `+
		"use another dir, move the data away, or turn one of those settings on", m.dir)
}

// needFolder opens the folder of a store that began as a pure cache.
func (m *Manager) needFolder() error {
	if m.folder != nil {
		return nil
	}
	f, err := m.openFolder()
	if err != nil {
		return err
	}
	used, err := f.HoldsData()
	if used {
		err = fmt.Errorf("%s holds the data of another store", m.dir)
	} else if err == nil {
		_, err = f.Recover(nothing{}, m.now())
	}
	if err != nil {
		return errors.Join(err, f.Close())
	}
	m.folder = f
	return nil
}

func (m *Manager) syncPolicy() wal.Policy {
	return map[string]wal.Policy{
		"everysec": wal.SyncEverySecond, "always": wal.SyncAlways, "no": wal.SyncNever,
	}[m.cfg.AppendFsync.String()]
}

func (m *Manager) settingChanged() error {
	if m.dir == "" && m.keepsData() {
		return errNoFolder
	}
	if log := m.log.Load(); log != nil {
		log.SetPolicy(m.syncPolicy())
	}
	m.warnOfRisk()
	m.wake()
	return nil
}

// warnOfRisk says what the settings can lose that the default ones cannot.
func (m *Manager) warnOfRisk() {
	switch logger := m.e.Logger; {
	case !m.keepsData():
		logger.Warn(`appendonly is no and save is "": nothing is saved, so every write from now on is lost when the server stops`)
	case !m.cfg.AppendOnly.Load():
		logger.Warn("appendonly is no: a crash loses every write since the last snapshot", "save", m.cfg.Save.String())
	case m.syncPolicy() == wal.SyncNever:
		logger.Warn("appendfsync is no: a power loss loses the writes that the system has not yet flushed, often 30 seconds of them")
	}
}

// attachLog starts a log. The caller holds the job and does exclusive work.
func (m *Manager) attachLog(segment *wal.Segment, anchored bool) {
	log := wal.Start(segment, m.position, wal.Options{
		Policy: m.syncPolicy(), Reserve: m.opts.LogReserve, Dedicated: m.opts.Dedicated, Wake: m.logAdvanced,
	})
	m.anchored.Store(anchored)
	m.log.Store(log)
	m.e.SetLog(log)
}

// detachLog syncs and closes the log, if there is one. The caller holds the job.
func (m *Manager) detachLog() error {
	log := m.log.Load()
	if log == nil {
		return nil
	}
	// If the engine has closed, nothing is appended and no reply waits.
	_ = m.e.Exclusively(nil, func(*engine.Call) error {
		// Replies that are held now were promised a log, and leave once there is none.
		log.Flush()
		if log.Acknowledged() < log.Appended() && log.Sync() != nil {
			m.dropHeldClients(log)
		}
		m.log.Store(nil)
		m.e.SetLog(nil)
		return nil
	})
	m.log.Store(nil)
	m.position = log.Appended()
	m.update(func(s *status) { s.logBase += log.Size() })
	return log.Close()
}

// dropHeldClients closes the connections whose replies wait for records that
// will never be acknowledged. The caller does exclusive work.
func (m *Manager) dropHeldClients(log *wal.Log) {
	for _, cl := range m.e.Clients() {
		if cl.Position() > log.Acknowledged() {
			cl.Kill()
		}
	}
}

func (m *Manager) logAdvanced() {
	m.e.LogAdvanced()
	if log := m.log.Load(); log != nil && log.Refusal() != nil {
		m.wake()
	}
}

// Close stops any load or snapshot, makes the data as safe as the settings ask,
// and unlocks the folder. No command may run meanwhile or after.
func (m *Manager) Close() error {
	m.cancel(engine.ErrClosed)
	m.running.Wait()
	m.job.Lock()
	defer m.job.Unlock()
	logged := m.log.Load() != nil && m.anchored.Load()
	err := m.detachLog()
	// After a failure of the log, memory holds the only whole copy.
	if m.ready && m.keepsData() && !m.skipFinalSave.Load() && (!logged || err != nil) && m.unsaved() {
		err = errors.Join(err, m.save(context.Background(), false))
	}
	m.ready = false
	if m.folder != nil {
		err = errors.Join(err, m.folder.Close())
	}
	return err
}

// beforeShutdown takes any final snapshot while the server can still refuse to stop.
func (m *Manager) beforeShutdown(o engine.ShutdownOptions, done func(error)) {
	log := m.log.Load()
	logged := log != nil && m.anchored.Load() && log.Refusal() == nil
	if o.NoSave || m.e.Loading() || !o.Save && (logged || !m.keepsData()) {
		m.skipFinalSave.Store(o.NoSave)
		done(nil)
		return
	}
	m.RequestSave(Awaited, func(err error) {
		if o.Force && err != nil {
			m.skipFinalSave.Store(true)
			err = nil
		}
		done(err)
	})
}

// awaitSettings has CONFIG SET wait while the log that it switched on is unanchored,
// so that the writes which follow its reply are safe.
func (m *Manager) awaitSettings(c *engine.Call) (waits bool) {
	if !m.switchedOn.Swap(false) || !m.cfg.AppendOnly.Load() || !c.CanBlock() || m.e.Loading() {
		return false
	}
	m.ReplyWhenSaved(c, Anchor)
	return true
}

// unsaved reports whether anything has changed since the last snapshot.
func (m *Manager) unsaved() bool { return m.changesSinceSave() > 0 }

func (m *Manager) changesSinceSave() (changes int64) {
	_ = m.e.Exclusively(nil, func(*engine.Call) error { // A closed engine has none.
		changes = m.e.Changes() - m.currentStatus().savedChanges
		return nil
	})
	return changes
}
