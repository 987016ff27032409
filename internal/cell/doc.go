// Package cell stores a key with its value in one allocation.
//
//	record = flags:u8 access:u24le keyLen:uvarint key [expireAtMs:i64le] valueLen value
//	flags  = unused:2 epoch:1 expires:1 object:1 kind:3
//
//	"id" -> "7" = 01 | 00 00 00 | 02 69 64 | 01 37
//	             string  access     "id"      "7"
//
// valueLen is one byte in a slot of up to 256 bytes and four (little-endian) in a
// larger one, so a value can change size within its slot without being shifted.
//
// A small value is packed bytes, laid out by its type's package. A large one is
// an Object on the Go heap, and the record holds its index in the Store, because
// the collector cannot see pointers in slots.
//
// A Store is a table of records. A Cell is a cursor on one key in a Store, whether
// or not the key exists: a missing key reads as an empty packed value, and the
// first write creates it.
package cell
