package wal

import (
	"encoding/binary"
	"sync"
	"sync/atomic"
)

// Policy says when the log is synced.
type Policy int32

// The values of the appendfsync setting.
const (
	SyncEverySecond Policy = iota
	SyncAlways
	SyncNever
)

const (
	defaultReserve = 1 << 20
	// A buffer that grew past maxIdleBuffer is dropped once it is mostly unused.
	maxIdleBuffer = 1 << 20
	// Frames under smallFrame bytes cost less to write twice than to sync into fresh blocks.
	smallFrame = 32 << 10
)

// Options configures a [Log].
type Options struct {
	Policy Policy
	// Reserve is how many bytes of disk the log holds ahead, for the writes that
	// are under way when the disk fills. Zero means 1 MiB.
	Reserve int64
	// Dedicated says that the process does nothing but serve, so that under
	// SyncAlways all of it waits for the disk in any case.
	Dedicated bool
	// Wake is called, with no lock of the log held, after Acknowledged, Synced
	// or Refusal has changed in the background.
	Wake func()
}

// Log appends records to a segment. It is safe for concurrent use.
type Log struct {
	reserve   int64
	wake      func()
	dedicated bool
	policy    atomic.Int32

	appendMu sync.Mutex
	buffer   []byte // Room for a frame's header, then the records since the last flush.
	appended atomic.Uint64

	// writeMu guards the next fields, and is taken before appendMu.
	writeMu     sync.Mutex
	segment     *Segment
	retired     []*Segment // Ended, and waiting for their last sync.
	outgoing    []byte     // The frame being written; kept if that fails.
	outgoingEnd uint64     // The position of its last record.
	lastFrame   int        // The size of the last frame with records.
	reported    uint64     // The highest synced position that a frame states.

	syncMu sync.Mutex // Held for a whole sync, and taken before writeMu.

	written      atomic.Uint64
	synced       atomic.Uint64
	acknowledged atomic.Uint64
	size         atomic.Int64
	syncTime     atomic.Int64 // A moving average, as a time.Duration.
	trouble      atomic.Pointer[Trouble]

	syncWanted chan struct{}
	stop, done chan struct{}
}

// Trouble is why the log cannot take writes.
type Trouble struct {
	Err error
	// Final is set after a failed sync. Otherwise the log keeps trying.
	Final bool
}

func (t *Trouble) Error() string { return t.Err.Error() }

// Unwrap returns the file system's error.
func (t *Trouble) Unwrap() error { return t.Err }

// Start begins logging to segment, after a record at position last that is
// already safe. The caller must call [Log.Close].
func Start(segment *Segment, last uint64, opts Options) *Log {
	l := &Log{
		reserve:    opts.Reserve,
		wake:       opts.Wake,
		dedicated:  opts.Dedicated,
		buffer:     make([]byte, frameHeaderSize),
		segment:    segment,
		syncWanted: make(chan struct{}, 1),
		stop:       make(chan struct{}),
		done:       make(chan struct{}),
	}
	if l.reserve == 0 {
		l.reserve = defaultReserve
	}
	if l.wake == nil {
		l.wake = func() {}
	}
	l.policy.Store(int32(opts.Policy))
	l.syncTime.Store(int64(2 * quickSync)) // Until the disk has shown otherwise.
	for _, position := range []*atomic.Uint64{&l.appended, &l.written, &l.synced, &l.acknowledged} {
		position.Store(last)
	}
	l.reportSynced() // What recovery has just synced is no longer a tail.
	l.write()
	go l.run()
	return l
}

// Append copies a record into the log's buffer and returns its position.
func (l *Log) Append(record []byte) uint64 {
	l.appendMu.Lock()
	l.buffer = append(binary.AppendUvarint(l.buffer, uint64(len(record))), record...)
	position := l.appended.Add(1)
	l.appendMu.Unlock()
	return position
}

// Flush moves all appended records toward being acknowledged. They are when it
// returns, unless they wait for a sync or for the disk to recover.
func (l *Log) Flush() {
	target := l.appended.Load()
	if l.acknowledged.Load() >= target || l.trouble.Load() != nil && l.Failed() {
		return
	}
	if l.FlushSyncs() {
		l.syncGroup()
		return
	}
	l.writeMu.Lock()
	if l.written.Load() < target && len(l.outgoing) == 0 {
		l.write()
	}
	l.writeMu.Unlock()
}

// FlushSyncs reports whether each flush is followed by a sync.
func (l *Log) FlushSyncs() bool { return l.Policy() == SyncAlways }

// Appended returns the position of the last record.
func (l *Log) Appended() uint64 { return l.appended.Load() }

// Acknowledged returns the position up to which replies may leave.
func (l *Log) Acknowledged() uint64 { return l.acknowledged.Load() }

// Synced returns the position up to which records survive a power loss.
func (l *Log) Synced() uint64 { return l.synced.Load() }

// Size returns how many bytes were written since Start.
func (l *Log) Size() int64 { return l.size.Load() }

// Refusal returns a [*Trouble] while writes must not run, and otherwise nil.
func (l *Log) Refusal() error {
	if trouble := l.trouble.Load(); trouble != nil {
		return trouble
	}
	return nil
}

// Failed reports whether a sync has failed, so that Acknowledged will never advance.
func (l *Log) Failed() bool {
	trouble := l.trouble.Load()
	return trouble != nil && trouble.Final
}

// Policy returns when the log is synced.
func (l *Log) Policy() Policy { return Policy(l.policy.Load()) }

// SetPolicy changes when the log is synced.
func (l *Log) SetPolicy(policy Policy) {
	l.policy.Store(int32(policy))
	l.RequestSync()
}

// MakeRoom reserves disk for a record of about size bytes, which may be more
// than the standing reserve. If it fails, the write must not run.
func (l *Log) MakeRoom(size int64) error {
	l.writeMu.Lock()
	defer l.writeMu.Unlock()
	l.appendMu.Lock()
	size += int64(len(l.buffer) + len(l.outgoing))
	l.appendMu.Unlock()
	return l.segment.reserve(size+l.reserve, l.reserve, false)
}

// Cut ends the current segment after the last appended record, whose position
// it returns, and goes on in next. Nothing may be appended meanwhile. Unless
// it fails, the log owns next.
func (l *Log) Cut(next *Segment) (uint64, error) {
	l.writeMu.Lock()
	defer l.writeMu.Unlock()
	if l.write(); l.Failed() || len(l.outgoing) > 0 {
		return 0, l.Refusal()
	}
	if err := l.writeEmpty(kindLast); err != nil {
		return 0, err
	}
	l.retired, l.segment = append(l.retired, l.segment), next
	l.write()
	l.RequestSync()
	return l.written.Load(), nil
}

// write writes all that was appended and tops up the reserve. It needs writeMu.
func (l *Log) write() {
	if l.Failed() {
		return
	}
	err := l.writeOutgoing()
	if err == nil && l.appended.Load() > l.written.Load() {
		l.takeBuffer()
		err = l.writeOutgoing()
	}
	if err == nil {
		step, fill := l.reserve/4, l.Policy() == SyncAlways && l.lastFrame < smallFrame
		if !fill {
			step += min(l.segment.end, 4*l.reserve)
		}
		err = l.segment.reserve(l.reserve, step, fill)
	}
	if err != nil {
		l.trouble.Store(&Trouble{Err: err})
	} else if l.trouble.Load() != nil {
		l.trouble.Store(nil)
	}
}

// takeBuffer turns the appended records into the outgoing frame.
func (l *Log) takeBuffer() {
	spare := l.outgoing
	if cap(spare) < frameHeaderSize {
		spare = make([]byte, 0, 4<<10)
	}
	l.appendMu.Lock()
	l.outgoing, l.buffer = l.buffer, spare[:frameHeaderSize]
	l.outgoingEnd = l.appended.Load()
	l.appendMu.Unlock()

	written := l.written.Load()
	l.reported, l.lastFrame = l.synced.Load(), len(l.outgoing)
	header := frame{kind: kindRecords, first: written + 1, synced: l.reported, count: uint32(l.outgoingEnd - written)}
	header.encode(l.outgoing, l.segment.marker)
}

func (l *Log) writeOutgoing() error {
	size := len(l.outgoing)
	if size == 0 {
		return nil
	}
	if err := l.segment.write(l.outgoing); err != nil {
		return err
	}
	if l.outgoing = l.outgoing[:0]; cap(l.outgoing) > max(maxIdleBuffer, 8*size) {
		l.outgoing = nil
	}
	l.size.Add(int64(size))
	l.written.Store(l.outgoingEnd)
	if l.Policy() != SyncAlways {
		l.acknowledged.Store(l.outgoingEnd)
	}
	return nil
}

// writeEmpty writes a frame without records. If that fails, the next frame takes its place.
func (l *Log) writeEmpty(kind frameKind) error {
	var b [frameHeaderSize]byte
	synced := l.synced.Load()
	frame{kind: kind, first: l.written.Load() + 1, synced: synced}.encode(b[:], l.segment.marker)
	if err := l.segment.write(b[:]); err != nil {
		return err
	}
	l.reported = synced
	l.size.Add(frameHeaderSize)
	return nil
}

// reportSynced writes down the synced position unless a frame with records is about to.
func (l *Log) reportSynced() {
	if l.reported < l.synced.Load() && l.appended.Load() == l.written.Load() {
		_ = l.writeEmpty(kindRecords) // No record depends on it, and the next tick tries again.
	}
}
