// Package table is the hash table behind the keyspace and every large hash,
// set and sorted set.
//
// The table stores Refs to records. A record is a slot that its owner lays out
// as it likes, provided that the key stands at a fixed offset:
//
//	record = owner's bytes[keyAt] keyLen:uvarint key owner's bytes...
//
// A bucket is one cache line:
//
//	bucket = tag:u8[9] overflow:u8 ref:48bit[9]
//
// A tag is the hash's low byte, never 0, which marks a free place. A record that
// finds its home bucket full goes on to one with room, and counts in the
// overflow of each that it passed, so a miss usually reads one line.
//
// A segment is up to 64 buckets in one slot. A directory maps the hash's top
// bits to segments, and the following bits pick the home bucket. A full segment
// splits and two sparse ones merge, so no change moves more than about 500
// records. The table is thereby ordered by hash, and a cursor is a position in
// that order, which no resizing disturbs. Cursors are stored bit-reversed, which
// makes them small numbers; 0 is both the first and the last.
//
// Each segment also keeps a lower bound on its records' deadlines. Expiry finds
// its work through these, at no cost per record.
package table
