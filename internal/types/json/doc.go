// Package json stores JSON documents, and reads and changes their parts.
//
// # Terms
//
//   - A run is a value in the packed form of package jsonpack, stored in one piece.
//   - A node is a value that outgrew its parent's run, where a link stands for it.
//     A long array is a B+tree with a run for each element, a wide object has a run
//     for each member (package wide), and a box is one run: a long string, or a
//     large object with few members.
//   - A document without nodes is a single run in its cell. Any other is a cell.Object.
//   - A Store holds what the documents of one database engine share: shapes, compiled
//     paths and limits.
//   - A Workspace holds the buffers for one command, so that commands allocate nothing.
//   - A Doc is a document opened in a Workspace. All changes go through its methods.
//   - A Value is a read-only view. One that is detached lives in a Workspace and has no
//     links; any other lasts only until its document changes.
//   - A Location leads from the root to a value by names and non-negative indexes.
//
// Names and string contents are always in jsonpack's canonical escaped form.
//
// # Invariants
//
//   - A run holds at most maxRun bytes, or maxBox if it is an object's box, in which
//     case each member holds at most maxRun. So a change costs its path and one run.
//   - No stored container is oversize.
//   - A node that shrinks to half of what made it one is packed into its parent again.
//   - Each stored object that has a shape holds one reference to it.
//
// # Whole documents
//
// Store.Load makes a document from text, Store.Root and FrozenRoot give the Value of
// one, and Value.Stream prints it in pieces. Store.Release is the cell's release hook.
package json
