package table

// PrefetchStage is one stage of loading the record with a key, in the manner of a
// command's prefetch hook: hash is scratch space that lasts between the stages.
// The table may be nil.
func (t *Table) PrefetchStage(key []byte, stage int, hash *uint64) (more bool) {
	switch {
	case t == nil:
	case stage == 0:
		*hash = Hash(key)
		t.PrefetchBucket(*hash)
		return true
	default:
		t.PrefetchRecord(*hash)
	}
	return false
}

// PrefetchAhead serves a loop that looks up keys[0], keys[step], ... and is at
// index i: every so often it loads the next few records together. The table may be nil.
func (t *Table) PrefetchAhead(keys [][]byte, i, step int) {
	const cachedRecords = 4096 // A smaller table is likely to be in the cache.
	if t != nil && len(keys) > 2*step && t.count > cachedRecords {
		t.prefetchAhead(keys, i, step)
	}
}

func (t *Table) prefetchAhead(keys [][]byte, i, step int) {
	var room [32]uint64
	if i%(len(room)*step) != 0 {
		return
	}
	hashes := room[:0]
	for ; i < len(keys) && len(hashes) < len(room); i += step {
		hashes = append(hashes, Hash(keys[i]))
		t.PrefetchBucket(hashes[len(hashes)-1])
	}
	for _, hash := range hashes {
		t.PrefetchRecord(hash)
	}
}
