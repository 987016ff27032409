package persist

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/trellis-store/trellis/internal/persist/wal"
)

type status struct {
	savedAt       time.Time // The start, until there is a snapshot.
	savedChanges  int64     // Engine.Changes at the last snapshot's moment.
	savingSince   time.Time
	saveTook      time.Duration
	saveErr       error
	saves         int64
	rewrites      int64
	snapshotBytes int64
	// logBase plus the attached log's Size is the length of the log since the snapshot.
	logBase int64
}

func (m *Manager) update(change func(*status)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change(&m.status)
}

func (m *Manager) currentStatus() status {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.status
}

// LastSave returns when the last snapshot was completed, or else when the store started.
func (m *Manager) LastSave() time.Time { return m.currentStatus().savedAt }

// ErrLogOff reports that a sync was awaited of a log that is off.
var ErrLogOff = errors.New("the log is off")

// SyncPoint stands for all writes up to one moment.
type SyncPoint struct {
	m        *Manager
	position uint64
}

// SyncPoint returns the point that covers every write so far. The caller holds a gate.
func (m *Manager) SyncPoint() SyncPoint {
	p := SyncPoint{m: m}
	if log := m.log.Load(); log != nil {
		p.position = log.Appended()
	}
	return p
}

// Reached reports whether the writes survive a power loss. If they never will, it says why.
func (p SyncPoint) Reached() (bool, error) {
	log := p.m.log.Load()
	switch {
	case !p.m.cfg.AppendOnly.Load():
		return false, ErrLogOff
	case log == nil:
		return false, nil
	case p.m.anchored.Load() && log.Synced() >= p.position:
		return true, nil
	case log.Failed():
		return false, log.Refusal()
	}
	return false, nil
}

// Await has the log synced at once, whatever the policy, and waits until the
// point is reached, or cannot be, or wanted reports false.
func (p SyncPoint) Await(wanted func() bool) error {
	recheck := time.NewTicker(checkEvery)
	defer recheck.Stop()
	for wanted() {
		advanced := p.m.e.LogAdvance()
		if reached, err := p.Reached(); reached || err != nil {
			return err
		}
		if log := p.m.log.Load(); log != nil && log.Synced() < p.position {
			log.RequestSync()
		}
		select {
		case <-advanced:
		case <-recheck.C:
		case <-p.m.ctx.Done():
			return ErrLogOff
		}
	}
	return nil
}

// report gives INFO's persistence section, under Redis's names. One snapshot
// serves as both its RDB save and its AOF rewrite.
func (m *Manager) report(field func(name, value string)) {
	number := func(name string, n int64) { field(name, strconv.FormatInt(n, 10)) }
	flag := func(name string, on bool) { field(name, map[bool]string{false: "0", true: "1"}[on]) }
	outcome := func(name string, err error) { field(name, map[bool]string{false: "err", true: "ok"}[err == nil]) }
	s, log, logWanted := m.currentStatus(), m.log.Load(), m.cfg.AppendOnly.Load()

	flag("loading", m.e.Loading())
	flag("async_loading", false)
	if p := &m.progress; m.e.Loading() {
		elapsed, percent := float64(m.e.NowMs()-p.startMs.Load())/1000, p.percent()
		number("loading_start_time", p.startMs.Load()/1000)
		number("loading_total_bytes", p.totalBytes.Load())
		number("loading_loaded_bytes", p.doneBytes.Load())
		field("loading_loaded_perc", fmt.Sprintf("%.2f", percent))
		number("loading_eta_seconds", int64(elapsed*(100-percent)/max(percent, 1)))
	}

	saving, requested := !s.savingSince.IsZero(), m.Requested()
	took, taking := int64(-1), int64(-1)
	if s.saveTook > 0 {
		took = int64(s.saveTook.Seconds())
	}
	if saving {
		taking = int64(time.Since(s.savingSince).Seconds())
	}
	number("current_cow_size", m.e.Keys.Space().Pinned())
	number("rdb_changes_since_last_save", m.e.Changes()-s.savedChanges)
	flag("rdb_bgsave_in_progress", requested&Snapshot != 0 || saving && requested&Rewrite == 0)
	number("rdb_last_save_time", s.savedAt.Unix())
	outcome("rdb_last_bgsave_status", s.saveErr)
	number("rdb_last_bgsave_time_sec", took)
	number("rdb_current_bgsave_time_sec", taking)
	number("rdb_saves", s.saves)
	number("rdb_last_load_keys_loaded", m.progress.keys.Load())

	starting := logWanted && !m.e.Loading() && (log == nil || !m.anchored.Load())
	flag("aof_enabled", logWanted)
	flag("aof_rewrite_in_progress", requested&Rewrite != 0 || starting)
	flag("aof_rewrite_scheduled", false)
	number("aof_last_rewrite_time_sec", took)
	number("aof_current_rewrite_time_sec", taking)
	outcome("aof_last_bgrewrite_status", s.saveErr)
	number("aof_rewrites", s.rewrites)
	if log == nil {
		outcome("aof_last_write_status", nil)
		return
	}
	outcome("aof_last_write_status", log.Refusal())
	number("aof_current_size", s.snapshotBytes+s.logBase+log.Size())
	number("aof_base_size", s.snapshotBytes)
	number("aof_unsynced_records", unsynced(log))
}

func unsynced(log *wal.Log) int64 {
	synced := log.Synced() // Read first, so that the difference cannot be negative.
	return int64(log.Appended() - synced)
}
