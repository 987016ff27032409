// Package mem is the allocator for stored data. It keeps that data out of the
// collector's sight, counts it exactly and gives it back to the system.
//
// Terms:
//
//   - A Space is one store's address range, cut into 64 KB pages.
//   - A span is a run of pages that holds slots of one size class, or one large slot.
//   - A Heap is a set of spans under one lock. A Space has about one per core.
//   - An Arena is one owner's account with a Heap: a shard's keys, or one large value.
//   - A Ref names a slot in 48 bits and is valid throughout its Space.
//
// Slots hold no Go pointers and are not zeroed. A view of a slot is valid until
// the slot is freed, edited or compacted, and never after the Space is closed.
//
// On Linux the pages are one anonymous mapping. Other systems, race builds and
// the "portable" build tag use Go slices, which the race detector can see.
package mem
