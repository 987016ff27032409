package wal

import (
	"errors"
	"time"
)

const (
	syncInterval = time.Second
	// tickInterval is how often a full disk is tried again.
	tickInterval = syncInterval / 4
	// quickSync is the time under which a sync is cheaper to wait for than to hand over.
	quickSync = 2 * time.Millisecond
)

// RequestSync has everything appended so far synced soon, whatever the policy.
func (l *Log) RequestSync() {
	select {
	case l.syncWanted <- struct{}{}:
	default:
	}
}

// syncGroup writes and syncs all that was appended, as one group. On a quick disk
// the caller does that itself. On a slow one it goes on executing commands, whose
// replies would have to wait for the next sync anyway.
func (l *Log) syncGroup() {
	if time.Duration(l.syncTime.Load()) >= quickSync || !l.syncMu.TryLock() {
		l.RequestSync()
		return
	}
	before := l.progress()
	_ = l.sync(l.dedicated) // Refusal keeps the error.
	l.syncMu.Unlock()
	if l.progress() != before {
		l.wake()
	}
}

// run is the log's goroutine. One sync serves all records that were appended
// during the one before, which is all there is to group commit.
func (l *Log) run() {
	defer close(l.done)
	ticker := time.NewTicker(tickInterval)
	defer ticker.Stop()
	for ticks := 0; ; {
		due := true
		select {
		case <-l.stop:
			return
		case <-l.syncWanted:
		case <-ticker.C:
			ticks++
			policy := l.Policy()
			due = policy == SyncAlways || policy == SyncEverySecond && ticks%int(syncInterval/tickInterval) == 0
		}
		before := l.progress()
		if due {
			_ = l.Sync() // Refusal keeps the error.
		} else {
			l.tidy()
		}
		if l.progress() != before {
			l.wake()
		}
	}
}

type progress struct {
	acknowledged, synced uint64
	refusing, failed     bool
}

func (l *Log) progress() progress {
	return progress{l.Acknowledged(), l.Synced(), l.Refusal() != nil, l.Failed()}
}

// tidy retries what failed, and lets go of a large buffer that is not in use.
func (l *Log) tidy() {
	l.writeMu.Lock()
	defer l.writeMu.Unlock()
	l.write()
	l.dropIdleBuffer()
}

func (l *Log) dropIdleBuffer() {
	if len(l.outgoing) == 0 && cap(l.outgoing) > maxIdleBuffer {
		l.outgoing = nil
	}
	// The two buffers trade places at each write, so the large one may be either.
	l.appendMu.Lock()
	defer l.appendMu.Unlock()
	if len(l.buffer) == frameHeaderSize && cap(l.buffer) > maxIdleBuffer {
		l.buffer = make([]byte, frameHeaderSize)
	}
}

// Sync writes and syncs everything appended so far. It does not call Wake.
func (l *Log) Sync() error {
	l.syncMu.Lock()
	defer l.syncMu.Unlock()
	return l.sync(false)
}

func (l *Log) sync(holding bool) error {
	l.writeMu.Lock()
	l.write()
	var stuck error
	if len(l.outgoing) > 0 {
		stuck = l.Refusal()
	}
	target, segment, retired := l.written.Load(), l.segment, l.retired
	l.retired = nil
	l.writeMu.Unlock()

	var err error
	for _, old := range retired {
		err = errors.Join(err, old.finish())
	}
	if l.Failed() {
		return l.Refusal()
	}
	idle := target == l.synced.Load()
	if err == nil && !idle {
		start := time.Now()
		if holding {
			err = segment.file.SyncHolding()
		} else {
			err = segment.file.Sync()
		}
		took := min(time.Since(start), 2*quickSync) // One hiccup does not make a slow disk.
		l.syncTime.Store((3*l.syncTime.Load() + int64(took)) / 4)
	}

	l.writeMu.Lock()
	defer l.writeMu.Unlock()
	if err != nil {
		l.trouble.Store(&Trouble{Err: err, Final: true})
		return l.Refusal()
	}
	if idle {
		l.dropIdleBuffer()
	}
	l.synced.Store(target)
	l.reportSynced()
	l.acknowledged.Store(max(target, l.acknowledged.Load()))
	return stuck
}

// Close syncs the log and closes its files. Nothing may be appended meanwhile or after.
func (l *Log) Close() error {
	close(l.stop)
	<-l.done
	defer l.wake()
	if err := l.Sync(); err != nil {
		l.writeMu.Lock()
		defer l.writeMu.Unlock()
		l.trouble.Store(&Trouble{Err: err, Final: true})
		return errors.Join(err, l.segment.Close())
	}
	return l.segment.finish()
}
