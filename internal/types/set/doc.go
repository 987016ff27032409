// Package set implements the set type.
//
// A small set is packed into its cell in one of two forms:
//
//	integers = width:u8 member*              width is 1 to 8
//	strings  = 00 count:u8 (len:u8 member)*
//
//	{300, -1}  = 02 | ff ff | 2c 01
//	{"a", "7"} = 00 02 | 01 61 | 01 37
//
// Integers are little-endian two's complement in ascending order, and strings
// are in the order of insertion. Users of Redis see both orders, so a set stays
// packed at least as long as it would there.
//
// A large set is a table whose records are the members. It is packed again
// once it has shrunk well below the limits. No set is empty: removing the last
// member deletes the key.
package set
