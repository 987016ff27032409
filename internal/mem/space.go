package mem

import (
	"sync"
	"sync/atomic"
)

const directoryBits = 13 // Two levels of this many bits index every page.

// A Space owns the pages of one store. It is safe for concurrent use.
type Space struct {
	region region
	heaps  []*Heap
	spans  [1 << directoryBits]*[1 << directoryBits]*span

	spanBytes   atomic.Int64
	pinnedBytes atomic.Int64

	mu    sync.Mutex
	pages pageMap
}

// NewSpace returns a Space with the given number of heaps. If exclusive is set,
// the caller promises that no two goroutines allocate or free at once, and the
// heaps take no locks.
func NewSpace(heaps int, exclusive bool) (*Space, error) {
	s := &Space{}
	if err := s.region.reserve(); err != nil {
		return nil, err
	}
	for range heaps {
		s.heaps = append(s.heaps, &Heap{space: s, exclusive: exclusive})
	}
	return s, nil
}

// Close gives all memory back. No slot may be used afterwards.
func (s *Space) Close() error { return s.region.close() }

// Heap returns one of the heaps; any i is valid.
func (s *Space) Heap(i int) *Heap { return s.heaps[i%len(s.heaps)] }

// Used returns the bytes in live slots plus those charged by arenas.
func (s *Space) Used() int64 {
	var sum int64
	for _, h := range s.heaps {
		sum += h.slotBytes.Load() + h.chargedBytes.Load()
	}
	return sum
}

// Slack returns the bytes in spans that no slot uses. Compaction reduces it.
func (s *Space) Slack() int64 {
	slack := s.spanBytes.Load()
	for _, h := range s.heaps {
		slack -= h.slotBytes.Load()
	}
	return slack
}

// Pinned returns the bytes that only pins keep alive.
func (s *Space) Pinned() int64 { return s.pinnedBytes.Load() }

// Scavenge returns free pages to the system, leaving keepBytes of them for
// reuse. It does a bounded amount of work and reports whether more remains.
func (s *Space) Scavenge(keepBytes int) bool {
	const maxPages = 64
	s.mu.Lock()
	defer s.mu.Unlock()
	excess := s.pages.dirtyCount - keepBytes/pageBytes
	if excess <= 0 {
		return false
	}
	first, n := s.pages.takeDirty(min(excess, maxPages))
	s.region.release(first, n)
	return n < excess
}

func (s *Space) spanAt(address uint64) *span {
	page := address >> pageShift
	return s.spans[page>>directoryBits][page&(1<<directoryBits-1)]
}

func (s *Space) newSpan(heap *Heap, pages, slotBytes int) *span {
	s.mu.Lock()
	defer s.mu.Unlock()
	first := s.pages.take(pages)
	sp := &span{
		heap:      heap,
		address:   uint64(first) << pageShift,
		bytes:     s.region.commit(first, pages, &s.pages),
		slotBytes: slotBytes,
		slots:     int32(pages * pageBytes / slotBytes),
		freeHead:  noSlot,
	}
	s.index(sp, sp)
	s.spanBytes.Add(int64(len(sp.bytes)))
	return sp
}

func (s *Space) freeSpan(sp *span) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.index(sp, nil)
	s.pages.give(int(sp.address>>pageShift), len(sp.bytes)>>pageShift)
	s.spanBytes.Add(-int64(len(sp.bytes)))
}

// index points the directory entries of sp's pages at target.
func (s *Space) index(sp, target *span) {
	first := int(sp.address >> pageShift)
	for page := first; page < first+len(sp.bytes)>>pageShift; page++ {
		leaf := &s.spans[page>>directoryBits]
		if *leaf == nil {
			*leaf = new([1 << directoryBits]*span)
		}
		(*leaf)[page&(1<<directoryBits-1)] = target
	}
}
