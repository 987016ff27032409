// Package wal is the effects log: an ordered run of opaque records on disk.
//
// # Terms
//
// A record's position is its place in that order, counted from 1. A frame holds
// the records of one flush under one checksum. A segment is a file of frames;
// a new one starts at each snapshot, so that the older ones can be deleted.
//
// A record is appended (in memory), then written (safe from a killed process),
// then synced (safe from a power loss). It is acknowledged, which lets replies
// leave, when it is written, or under [SyncAlways] when it is synced.
//
// # Layout
//
//	segment = header frame* zero*
//	frame   = marker:u64le kind:u8 length:u56le first:u64le synced:u64le
//	          count:u32le term:u32le bodysum:u32le headsum:u32le body
//	body    = (size:uvarint record)*
//
// first is the position of the frame's first record, or of the next one if it
// has none. term is zero in a log that is not replicated. The zeros are space
// reserved ahead, so that a full disk is noticed before a write runs.
//
// # A torn tail and corruption
//
// synced is the highest position that was synced when the frame was written,
// and a frame without records follows any sync that no other frame would
// report. So when reading stops at a bad frame, the frames after it tell what
// happened. If one says that the missing record had been synced, the disk has
// damaged it: that is corruption. Otherwise a crash tore a tail that was never
// promised to survive a power loss.
//
// # Failures
//
// A failed write keeps its frame and is retried; meanwhile [Log.Refusal] stops
// new writes. A failed sync is final, because the kernel may have dropped the
// pages and would report success the second time.
package wal
