package mem

import (
	"bytes"
	"maps"
	"math/rand/v2"
	"testing"
)

func newSpace(t *testing.T) *Space {
	t.Helper()
	s, err := NewSpace(2, false)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
	return s
}

func TestSlotsFitTightly(t *testing.T) {
	for n := 1; n <= maxClassBytes; n++ {
		if size := SlotSize(n); size < n || size > max(minSlotBytes, n+3, n+n/8) {
			t.Fatalf("SlotSize(%d) = %d", n, size)
		}
	}
}

func fill(slot []byte, b byte) { copy(slot, bytes.Repeat([]byte{b}, len(slot))) }

func checkSlots(t *testing.T, a *Arena, want map[Ref]byte) {
	t.Helper()
	for ref, b := range want {
		if slot := a.View(ref); bytes.Count(slot, []byte{b}) != len(slot) {
			t.Fatalf("slot %x lost its contents", ref)
		}
	}
}

func TestSlotsKeepTheirContents(t *testing.T) {
	space := newSpace(t)
	a := space.Heap(0).NewArena()
	random := rand.New(rand.NewPCG(1, 2))
	model := map[Ref]byte{}
	var refs []Ref
	var pin *Pin
	var pinned map[Ref]byte
	for step := range 6000 {
		if step%500 == 0 {
			if pin != nil {
				checkSlots(t, &a, pinned)
				pin.Release()
				pin = nil
			} else {
				pin, pinned = a.Pin(), maps.Clone(model)
			}
			space.Scavenge(0)
		}
		op := random.IntN(5)
		if op < 2 || len(refs) == 0 {
			ref, slot := a.Alloc(1 + random.IntN(1<<random.IntN(20)))
			fill(slot, byte(step))
			model[ref], refs = byte(step), append(refs, ref)
			continue
		}
		i := random.IntN(len(refs))
		b := model[refs[i]]
		delete(model, refs[i])
		switch op {
		case 2:
			a.Free(refs[i])
			refs = append(refs[:i], refs[i+1:]...)
			continue
		case 3:
			var slot []byte
			refs[i], slot = a.Edit(refs[i])
			b++
			fill(slot, b)
		default:
			refs[i] = a.Compact(refs[i])
		}
		model[refs[i]] = b
	}
	checkSlots(t, &a, model)
	for _, ref := range refs {
		a.Free(ref)
	}
	if a.Size() != 0 || space.Used() != 0 || space.Pinned() != 0 {
		t.Fatalf("left over: arena %d, space %d, pinned %d", a.Size(), space.Used(), space.Pinned())
	}
}

func TestCompactionEmptiesSparseSpans(t *testing.T) {
	space := newSpace(t)
	a := space.Heap(0).NewArena()
	refs := make([]Ref, 100_000)
	for i := range refs {
		refs[i], _ = a.Alloc(100)
	}
	rand.New(rand.NewPCG(3, 4)).Shuffle(len(refs), func(i, j int) { refs[i], refs[j] = refs[j], refs[i] })
	for _, ref := range refs[10_000:] {
		a.Free(ref)
	}
	for _, ref := range refs[:10_000] {
		a.Compact(ref)
	}
	if slack := space.Slack(); slack > space.Used()/4 {
		t.Fatalf("%d bytes of slack around %d of data", slack, space.Used())
	}
}
