// Package rdb reads and writes RDB, the format of Redis's and Valkey's
// snapshots and DUMP payloads. It knows nothing of how Trellis stores values.
//
// # Terms
//
// A value is a type byte and a body. The type byte names both the [Kind] of
// the value and one of the encodings that the kind has had over the years.
//
// A payload is what DUMP returns:
//
//	payload = type body version:u16le crc64:u64le
//
// A file is a header, then values with their keys, mixed with opcodes that
// select a database, give the next key a deadline or carry metadata:
//
//	file = ("REDIS" digit{4} | "VALKEY" digit{3}) (opcode args | type key body)* ff crc64:u64le
//
// A [Format] is a vendor and a version. It decides what a type byte means,
// since the vendors have numbered their types apart since version 12, and what
// an [Encoder] may write. [Native] is Trellis's own format, which holds every
// Trellis value without loss.
//
// # Untrusted input
//
// A [Decoder] allocates for bytes that have arrived, never for a length that
// was announced, and checks every offset inside the packed encodings. Rules
// that need an index, such as the uniqueness of set members, are left to the
// caller, which builds one anyway.
package rdb
