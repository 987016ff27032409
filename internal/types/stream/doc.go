// Package stream implements the stream type: a log of entries in the order of
// their ids, with consumer groups that track what they delivered.
//
// Entries lie in blocks, each one slot. A tree lists the blocks by their base:
// the id of the first entry that a block took, which all its ids are relative to.
//
//	block = live:u16le taken:u16le size:u32le names entry*
//	names = size:uvarint count:uvarint (len:uvarint name)*
//	entry = head:uvarint ms:uvarint [seq:uvarint] [names] (len:uvarint value)* lastValue
//	head  = bodySize<<2 | hasNames<<1 | hasSeq
//
// The id is (base.Ms + ms, base.Seq xor seq). An entry has names of its own only
// if they differ from the block's. The body is what follows the id, so the last
// value needs no length.
//
//	5-0 {a: "x"}, 7-0 {a: "y"} = 02 00 02 00 12 00 00 00 | 03 01 01 61 | 04 00 78 | 04 02 79
//	                             live  taken size          names         entry      entry
//
// Deleting an entry closes its gap at once, and an empty block is freed. A block
// counts the entries that it has ever taken and is sealed when that reaches the
// limit, so that approximate trimming, which drops whole blocks, stops where it
// does in Redis.
//
// The package reads no clock. A stream is always an Object, even when empty.
package stream
