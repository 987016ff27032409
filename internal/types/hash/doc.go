// Package hash implements the hash type, whose fields may have deadlines.
//
// A small hash is a run: its pairs packed in the order of insertion, which
// users of Redis see.
//
//	run  = count:u16le pair*
//	pair = head:u8 valueLen:uvarint name value [expireAtMs:u48le]
//
//	{id: "7"} = 01 00 | 02 01 | 69 64 | 37
//	            count   sizes   "id"    "7"
//
// A head below 0x80 is the length of the name. Names that recur across hashes
// are replaced by their number in an intern.Table: heads from 0x80 are the
// first 120 numbers, with an empty name, and heads from 0xf8 are the high bits
// of any other, with the low byte as the name.
//
// A hash has one of three forms:
//
//   - Plain: a run in the cell, without deadlines.
//   - Timed: an Object with one run whose pairs all end in a deadline, 0 for none.
//     It is an Object so that the keyspace can ask when it is next due.
//   - Large: an Object with a table of records. It becomes a run again once it
//     has shrunk well below the limits.
//
// The package reads no clock. A field is there until Delete or Expire removes it,
// whatever its deadline. No hash is empty: removing the last field deletes the key.
package hash
