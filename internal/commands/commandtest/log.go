package commandtest

import "bytes"

// A MemoryLog is an engine.Log that keeps its records and acknowledges them at once.
type MemoryLog struct{ Records [][]byte }

// Append implements engine.Log.
func (l *MemoryLog) Append(record []byte) uint64 {
	l.Records = append(l.Records, bytes.Clone(record))
	return l.Appended()
}

// Appended implements engine.Log.
func (l *MemoryLog) Appended() uint64 { return uint64(len(l.Records)) }

// Acknowledged implements engine.Log.
func (l *MemoryLog) Acknowledged() uint64 { return l.Appended() }

// Flush implements engine.Log.
func (*MemoryLog) Flush() {}

// FlushSyncs implements engine.Log.
func (*MemoryLog) FlushSyncs() bool { return false }

// Refusal implements engine.Log.
func (*MemoryLog) Refusal() error { return nil }

// MakeRoom implements engine.Log.
func (*MemoryLog) MakeRoom(int64) error { return nil }
