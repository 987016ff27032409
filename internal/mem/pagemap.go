package mem

import "math/bits"

// A pageMap tracks pages in two bitmaps. A dirty page is free but still resident.
type pageMap struct {
	used, dirty []uint64
	dirtyCount  int
	firstFree   int // No word of used before this one has a free page.
}

// take marks the lowest free run of n pages as used. Preferring low addresses
// keeps live data dense, so that free pages come in long runs.
func (m *pageMap) take(n int) (first int) {
	for m.firstFree < len(m.used) && m.used[m.firstFree] == ^uint64(0) {
		m.firstFree++
	}
	first = m.firstFree * 64
	for page := first; page < first+n && page < len(m.used)*64; {
		rest := m.used[page/64] >> (page % 64)
		if rest&1 == 1 {
			page += bits.TrailingZeros64(^rest)
			first = page
		} else {
			page += min(bits.TrailingZeros64(rest), 64-page%64)
		}
	}
	for len(m.used)*64 < first+n {
		m.used, m.dirty = append(m.used, 0), append(m.dirty, 0)
	}
	for page := first; page < first+n; page++ {
		m.used[page/64] |= 1 << (page % 64)
		m.clean(page)
	}
	return first
}

func (m *pageMap) give(first, n int) {
	for page := first; page < first+n; page++ {
		m.used[page/64] &^= 1 << (page % 64)
		m.dirty[page/64] |= 1 << (page % 64)
	}
	m.dirtyCount += n
	m.firstFree = min(m.firstFree, first/64)
}

// takeDirty cleans the highest run of dirty pages, up to limit of them. There must be one.
func (m *pageMap) takeDirty(limit int) (first, n int) {
	word := len(m.dirty) - 1
	for m.dirty[word] == 0 {
		word--
	}
	first = word*64 + bits.Len64(m.dirty[word])
	for n < limit && first > 0 && m.clean(first-1) {
		first--
		n++
	}
	return first, n
}

// clean reports whether the page was dirty, and makes it not so.
func (m *pageMap) clean(page int) bool {
	bit := uint64(1) << (page % 64)
	if m.dirty[page/64]&bit == 0 {
		return false
	}
	m.dirty[page/64] &^= bit
	m.dirtyCount--
	return true
}
