package mem

// Splice changes a slot of which used bytes are in use: it replaces remove bytes
// from offset at with insert undefined ones for the caller to fill. The slot
// moves if it is too small or much too large, so the caller stores the Ref.
func (a *Arena) Splice(ref Ref, used, at, remove, insert int) (Ref, []byte) {
	old, need := a.View(ref), used-remove+insert
	if need <= len(old) && (len(old) <= need+need/4+8 || len(old) <= SlotSize(need+need/4)) {
		ref, slot := a.Edit(ref)
		if remove != insert {
			copy(slot[at+insert:], slot[at+remove:used])
		}
		return ref, slot
	}
	// Size classes leave smaller slots room enough for growth to be amortised.
	if need > len(old) && used > maxClassBytes {
		need += need / 5
	}
	moved, slot := a.Alloc(need)
	copy(slot, old[:at])
	copy(slot[at+insert:], old[at+remove:used])
	a.Free(ref)
	return moved, slot
}
