package persist

import (
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/persist/wal"
	"github.com/trellis-store/trellis/internal/resp"
)

const (
	checkEvery = 250 * time.Millisecond
	// A failed snapshot is tried again after a time between these, which doubles.
	firstRetry, lastRetry = time.Second, time.Minute
)

// Reason is why a snapshot was asked for, which decides how INFO shows it.
type Reason uint8

// The reasons.
const (
	// Snapshot is BGSAVE's.
	Snapshot Reason = 1 << iota
	// Rewrite is BGREWRITEAOF's.
	Rewrite
	// Awaited is SAVE's.
	Awaited
	// Anchor asks for a snapshot only if the log needs one to go on from.
	Anchor
)

// requests are the snapshots that commands have asked for.
type requests struct {
	queued, running Reason
	waiters         []func(error)
}

// RequestSave has a snapshot taken in the background, of a moment after this
// call, and then calls done, if it is not nil.
func (m *Manager) RequestSave(reason Reason, done func(error)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.requests.queued |= reason
	if done != nil {
		m.requests.waiters = append(m.requests.waiters, done)
	}
	m.wake()
}

// ReplyWhenSaved requests a snapshot, and has its outcome answer a command that can block.
func (m *Manager) ReplyWhenSaved(c *engine.Call, reason Reason) {
	suspension := c.Suspend()
	m.RequestSave(reason, func(err error) {
		suspension.Resume(func(w *resp.Writer) {
			if err != nil {
				w.Error(resp.Errorf("ERR cannot save a snapshot: %v", err))
			} else {
				w.OK()
			}
		})
	})
}

// Requested returns the reasons for which a snapshot is queued or running.
func (m *Manager) Requested() Reason {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.requests.queued | m.requests.running
}

func (m *Manager) wake() {
	select {
	case m.nudge <- struct{}{}:
	default:
	}
}

// run is the Manager's goroutine.
func (m *Manager) run() {
	ticker := time.NewTicker(checkEvery)
	defer ticker.Stop()
	for {
		select {
		case <-m.ctx.Done():
			return
		case <-m.nudge:
		case <-ticker.C:
		}
		m.watchLog()
		m.job.Lock()
		if m.ready {
			m.doWhatIsDue()
		}
		m.job.Unlock()
	}
}

func (m *Manager) doWhatIsDue() {
	logWanted := m.cfg.AppendOnly.Load()
	m.mu.Lock()
	asked := m.requests
	m.requests = requests{running: asked.queued}
	m.mu.Unlock()

	if !logWanted {
		if err := m.detachLog(); err != nil {
			m.e.Logger.Error("cannot close the log", "error", err)
		}
	}
	var err error
	unanchored := logWanted && (m.log.Load() == nil || !m.anchored.Load())
	if asked.queued&^Anchor != 0 || asked.queued != 0 && unanchored || m.retry.over() && (unanchored || m.snapshotDue()) {
		err = m.save(m.ctx, logWanted)
	}

	m.mu.Lock()
	m.requests.running = 0
	if asked.queued&Rewrite != 0 && err == nil {
		m.status.rewrites++
	}
	m.mu.Unlock()
	for _, done := range asked.waiters {
		done(err)
	}
}

func (m *Manager) snapshotDue() bool {
	s := m.currentStatus()
	if log := m.log.Load(); log != nil {
		if log.Refusal() != nil {
			return false
		}
		percent, size := m.cfg.LogGrowthPercent.Load(), s.logBase+log.Size()
		loading := m.bulk.underWay(m.e.Uptime(), m.e.Keys.Space().Used(), size)
		if !loading && percent > 0 && size >= max(m.cfg.LogMinSize.Load(), 1<<10) && size/percent >= s.snapshotBytes/100 {
			return true
		}
	}
	// The settings are checked when they are set.
	fewest, elapsed := int64(-1), m.now().Sub(s.savedAt)
	for point := range slices.Chunk(m.cfg.Save.Get(), 2) {
		seconds, _ := strconv.ParseInt(point[0], 10, 64)
		changes, _ := strconv.ParseInt(point[1], 10, 64)
		if elapsed >= time.Duration(seconds)*time.Second && (fewest < 0 || changes < fewest) {
			fewest = changes
		}
	}
	return fewest >= 0 && m.changesSinceSave() >= max(fewest, 1)
}

// watchLog reports the start and the end of the log's trouble, and sees to it
// that no client waits for a log that has failed.
func (m *Manager) watchLog() {
	log := m.log.Load()
	if log == nil {
		m.trouble = nil
		return
	}
	trouble, _ := errors.AsType[*wal.Trouble](log.Refusal())
	switch before := m.trouble; {
	case trouble == nil && before != nil:
		m.e.Logger.Info("the log can be written again, and writes are accepted")
	case trouble == nil:
	case trouble.Final && (before == nil || !before.Final):
		m.e.Logger.Error("cannot sync the log: writes are refused until a restart", "error", trouble)
	case before == nil:
		m.e.Logger.Error("cannot write the log: writes are refused until there is room", "error", trouble)
	}
	if m.trouble = trouble; log.Failed() {
		_ = m.e.Exclusively(nil, func(*engine.Call) error { // A closed engine has no clients.
			m.dropHeldClients(log)
			return nil
		})
	}
}

// A saveGuard refuses writes while snapshots, the only copy of the data, are failing.
type saveGuard struct{ *Manager }

func (g saveGuard) Admit(c *engine.Call) error {
	if c.Spec.Flags&engine.Write == 0 || !g.cfg.StopWritesOnSaveError.Load() || !g.keepsData() {
		return nil
	}
	if log := g.log.Load(); log != nil && g.anchored.Load() {
		return nil
	}
	return resp.Errorf("MISCONF Writes are refused because a snapshot has failed (see stop-writes-on-bgsave-error): %v", g.currentStatus().saveErr)
}

// backoff spaces out the automatic retries of a failing snapshot.
type backoff struct {
	wait  time.Duration
	until time.Time
}

func (b *backoff) note(err error) {
	if b.wait = min(max(2*b.wait, firstRetry), lastRetry); err == nil {
		b.wait = 0
	}
	b.until = time.Now().Add(b.wait)
}

func (b *backoff) over() bool { return !time.Now().Before(b.until) }
