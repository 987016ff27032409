// Package zset is the sorted set type: unique members, ordered by score and then
// by their bytes. A member's rank is its index in that order, and every kind of
// range is resolved to ranks before it is read or removed.
//
// A small set is packed in its cell and scanned. A larger one holds each member
// once, in a record that a table finds by member and a btree by order. It packs
// again when it has shrunk well below the limit. A set is never empty: removing
// the last member deletes the key.
//
// A score is never NaN. -0 sorts as 0, and a packed set stores it so, as Redis
// does. A member that is passed to a function that changes a set must not be a
// view of the same set.
package zset
