package engine

import (
	"encoding/binary"
	"strconv"

	"github.com/trellis-store/trellis/internal/numconv"
)

// A record is part of the format on disk:
//
//	record  = command+
//	command = 00 db:uvarint arg+
//	arg     = length+1:uvarint bytes
//
//	DEL k in database 2 = 00 02 | 04 44 45 4c | 02 6b

// A Log makes records durable. Positions grow with each record.
type Log interface {
	// Append copies a record into the one order. It is called with shards locked.
	Append(record []byte) (position uint64)
	// Appended returns the position of the last record.
	Appended() uint64
	// Flush writes what has been appended. Drivers call it before they send replies.
	Flush()
	// FlushSyncs reports whether each Flush waits for the disk, so that fewer are better.
	FlushSyncs() bool
	// Acknowledged returns the position up to which replies may be sent. When it
	// advances other than within Flush, the log calls Engine.LogAdvanced.
	Acknowledged() uint64
	// Refusal returns why writes must not begin, or nil.
	Refusal() error
	// MakeRoom returns why a write of about this many bytes must not begin, or nil.
	// It is asked only of writes larger than UnannouncedWriteBytes.
	MakeRoom(sizeBytes int64) error
}

// UnannouncedWriteBytes is the size up to which a Log must have room for a write
// whenever it gives no Refusal.
const UnannouncedWriteBytes = 32 << 10

type attachedLog struct{ Log }

// SetLog attaches a log, or with nil detaches it, before Start or during exclusive
// work. A new log's positions continue from those of the one before.
func (e *Engine) SetLog(log Log) {
	if log == nil {
		e.log.Store(nil)
	} else {
		e.log.Store(&attachedLog{log})
	}
	for _, g := range e.gateWorkers() {
		if len(g.record) > 0 {
			g.appendRecord()
		}
		g.log = log
	}
	e.LogAdvanced()
}

func (e *Engine) gateWorkers() []*worker {
	workers := make([]*worker, len(e.gates))
	for i := range e.gates {
		workers[i] = e.gates[i].worker
	}
	return workers
}

// Log returns the attached log, or nil.
func (e *Engine) Log() Log {
	if attached := e.log.Load(); attached != nil {
		return attached.Log
	}
	return nil
}

// Acknowledged reports whether replies that wait for a position may be sent.
func (e *Engine) Acknowledged(position uint64) bool {
	log := e.Log()
	return log == nil || position <= log.Acknowledged()
}

// FlushLog flushes the log, if there is one.
func (e *Engine) FlushLog() {
	if log := e.Log(); log != nil {
		log.Flush()
	}
}

// LogAdvance returns a channel that the next call of LogAdvanced closes. Take it
// first, then ask Acknowledged, then wait.
func (e *Engine) LogAdvance() <-chan struct{} {
	e.logWaits.mu.Lock()
	defer e.logWaits.mu.Unlock()
	if e.logWaits.next == nil {
		e.logWaits.next = make(chan struct{})
	}
	return e.logWaits.next
}

// OnLogAdvance has wake, which must not block, called by each LogAdvanced.
func (e *Engine) OnLogAdvance(wake func()) {
	e.logWaits.mu.Lock()
	defer e.logWaits.mu.Unlock()
	e.logWaits.wakers = append(e.logWaits.wakers, wake)
}

// LogAdvanced wakes those who hold replies back.
func (e *Engine) LogAdvanced() {
	e.logWaits.mu.Lock()
	defer e.logWaits.mu.Unlock()
	if e.logWaits.next != nil {
		close(e.logWaits.next)
		e.logWaits.next = nil
	}
	for _, wake := range e.logWaits.wakers {
		wake()
	}
}

// AwaitLog flushes the log and waits until a position is acknowledged. It reports
// false if cancel is closed first.
func (e *Engine) AwaitLog(position uint64, cancel <-chan struct{}) bool {
	if e.Acknowledged(position) {
		return true
	}
	for e.FlushLog(); !e.Acknowledged(position); {
		if advanced := e.LogAdvance(); !e.Acknowledged(position) {
			select {
			case <-advanced:
			case <-cancel:
				return false
			}
		}
	}
	return true
}

// An Effect is a command being written to the log. With the log off it does nothing.
type Effect struct{ w *worker }

// Effect starts a command to log in place of the running one; a handler may state
// several. Open all keys first, since opening one may log its expiry.
//
//	c.Effect("PEXPIREAT").Bytes(key).Int(atMs)
func (c *Call) Effect(name string) Effect {
	c.stated = true
	return c.w.effect(c.Client.DB, name)
}

// EffectAsSent states the running command itself, unless it has stated other
// effects, so that more can follow it.
func (c *Call) EffectAsSent() {
	c.w.logAsSent(c)
	c.stated = true
}

// SideEffect is Effect for a change that comes on top of the running command's own,
// such as removing expired parts before it starts.
func (c *Call) SideEffect(name string) Effect { return c.w.effect(c.Client.DB, name) }

// Unlogged keeps the running command itself out of the log, whatever it changes.
func (c *Call) Unlogged() { c.stated = true }

// Logging reports whether effects are recorded, for handlers whose effects cost work.
func (c *Call) Logging() bool { return c.w.log != nil }

func (w *worker) effect(db int, name string) Effect {
	if w.log == nil {
		return Effect{}
	}
	w.record = binary.AppendUvarint(append(w.record, 0), uint64(db))
	return Effect{w}.String(name)
}

func appendArg[T string | []byte](record []byte, arg T) []byte {
	return append(binary.AppendUvarint(record, uint64(len(arg)+1)), arg...)
}

// Bytes adds arguments.
func (e Effect) Bytes(args ...[]byte) Effect {
	if e.w != nil {
		for _, arg := range args {
			e.w.record = appendArg(e.w.record, arg)
		}
	}
	return e
}

// String adds an argument.
func (e Effect) String(arg string) Effect {
	if e.w != nil {
		e.w.record = appendArg(e.w.record, arg)
	}
	return e
}

// Int adds an integer.
func (e Effect) Int(n int64) Effect {
	if e.w != nil {
		var room [20]byte
		e.w.record = appendArg(e.w.record, strconv.AppendInt(room[:0], n, 10))
	}
	return e
}

// Float adds a float.
func (e Effect) Float(f float64) Effect {
	if e.w != nil {
		var room [32]byte
		e.w.record = appendArg(e.w.record, numconv.AppendFloat(room[:0], f))
	}
	return e
}

func (w *worker) logAsSent(c *Call) {
	if !c.stated && w.log != nil && c.Spec.Flags&Write != 0 {
		w.record = binary.AppendUvarint(append(w.record, 0), uint64(c.Client.DB))
		Effect{w}.Bytes(c.Args...)
	}
}

func (w *worker) appendRecord() {
	if position := w.log.Append(w.record); w.admittedWrite {
		w.wroteAt = position
	}
	const keepBytes = 2 << 20
	if w.record = w.record[:0]; cap(w.record) > keepBytes {
		w.record = nil
	}
}
