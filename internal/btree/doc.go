// Package btree is a counted B+tree of byte strings: a sequence that is read
// and changed by index in O(log n), with little overhead per item. Lists,
// sorted sets, streams and long JSON arrays are built on it.
//
// # Terms
//
// An item is a byte string of any size, the empty one included. A leaf is one
// slot of a [mem.Arena] that packs consecutive items (see [Leaf]). A node lives
// on the Go heap and holds one entry per child, with the number of items below
// that child. A tree does not keep its arena: every method takes it, so that
// many trees can share one.
//
// In an ordered tree the caller inserts items where [Tree.Search] says, and
// each entry also holds the [Key] of the first item below it. The caller's
// order must agree with the order of keys, as [bytes.Compare] does. A search
// then reads only the leaf it ends in, unless keys tie; where they often
// do, entries can hold a [Tie] as well.
//
// # Invariants
//
//   - No leaf is empty, and no node is, except the root of an empty tree.
//   - All leaves are at the same depth.
//   - A leaf grows up to the tree's leaf size. A larger item starts a leaf of
//     its own.
//   - A slot is about as large as its contents, so half-full leaves waste
//     nothing. Only the leaves at the two ends keep room to spare.
//
// # Lifetimes
//
// Items, leaves and cursors are views that last until the next change of the
// tree. An item passed to a tree must not be such a view of the same tree.
package btree
