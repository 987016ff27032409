package table

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/trellis-store/trellis/internal/mem"
	"github.com/trellis-store/trellis/internal/mem/memtest"
)

func newTable(t *testing.T) *Table {
	arena := memtest.NewHeap(t).NewArena()
	table := New(&arena, 2)
	t.Cleanup(func() {
		for done := false; !done; {
			done = table.Free(nil)
		}
	})
	return &table
}

// set makes the key present or absent, and reports whether it was present.
func set(t *Table, key string, present bool) bool {
	hash := Hash([]byte(key))
	ref, _, _ := t.Find([]byte(key), hash)
	switch {
	case ref == 0 && present:
		added, _, _ := t.NewRecord([]byte(key), 0)
		t.Insert(hash, added)
	case ref != 0 && !present:
		t.Remove(hash, ref)
		t.arena.Free(ref)
	}
	return ref != 0
}

func keyOf(t *Table, ref mem.Ref) string {
	key, _ := t.Key(t.arena.View(ref))
	return string(key)
}

func checkKeys(t *testing.T, table *Table, want map[string]bool) {
	t.Helper()
	seen := map[string]bool{}
	for ref := range table.All() {
		if key := keyOf(table, ref); !want[key] || seen[key] {
			t.Fatalf("unexpected key %q", key)
		} else {
			seen[key] = true
		}
	}
	if len(seen) != len(want) || table.Len() != len(want) {
		t.Fatalf("%d keys yielded, %d counted, want %d", len(seen), table.Len(), len(want))
	}
}

func TestAgainstAMap(t *testing.T) {
	table, model := newTable(t), map[string]bool{}
	random := rand.New(rand.NewPCG(1, 1))
	for _, percent := range []int{90, 5, 60, 0, 30} {
		pin, twin, before := table.arena.Pin(), table.Freeze(), map[string]bool{}
		for key := range model {
			before[key] = true
		}
		for step := range 30_000 {
			n := random.IntN(6000)
			key := strconv.Itoa(n) + strings.Repeat("x", n%3*n%400)
			present := random.IntN(100) < percent
			if was := set(table, key, present); was != model[key] {
				t.Fatalf("key %q present: %v", key, was)
			}
			if delete(model, key); present {
				model[key] = true
			}
			if step == 10_000 {
				checkKeys(t, &twin, before)
				pin.Release()
			}
		}
		for cursor := table.Compact(0, nil); cursor != 0; {
			cursor = table.Compact(cursor, nil)
		}
		checkKeys(t, table, model)
	}
}

func TestScanSurvivesResizing(t *testing.T) {
	table := newTable(t)
	for i := range 1000 {
		set(table, "stay"+strconv.Itoa(i), true)
	}
	seen := map[string]int{}
	for cursor, step := uint64(0), 0; step == 0 || cursor != 0; step++ {
		var refs []mem.Ref
		refs, cursor = table.Scan(nil, cursor)
		for _, ref := range refs {
			seen[keyOf(table, ref)]++
		}
		if step%40 == 0 {
			for i := range 5000 {
				set(table, strconv.Itoa(i), step%80 == 0)
			}
		}
	}
	for i := range 1000 {
		if n := seen["stay"+strconv.Itoa(i)]; n != 1 {
			t.Fatalf("key %d seen %d times", i, n)
		}
	}
}

func TestShrinkingFreesMemory(t *testing.T) {
	table := newTable(t)
	for i := range 50_000 {
		set(table, strconv.Itoa(i), true)
	}
	full := table.arena.Size()
	for i := range 47_500 {
		set(table, strconv.Itoa(i), false)
	}
	if left := table.arena.Size(); left > full/5 {
		t.Fatalf("%d of %d bytes left", left, full)
	}
}

func TestRandomIsFair(t *testing.T) {
	table, counts := newTable(t), map[mem.Ref]int{}
	for i := range 1010 {
		set(table, strconv.Itoa(i), true)
	}
	random := rand.New(rand.NewPCG(2, 2))
	for range 1010 * 400 {
		counts[table.Random(random)]++
	}
	for ref := range table.All() {
		if n := counts[ref]; n < 270 || n > 530 {
			t.Fatalf("a record was chosen %d times, want about 400", n)
		}
	}
}

func TestDeadlinesSurviveResizing(t *testing.T) {
	table := newTable(t)
	set(table, "due", true)
	table.NoteDue(Hash([]byte("due")), 50)
	for i := range 3000 {
		set(table, strconv.Itoa(i), true)
	}
	if _, ok := table.NextDue(0, 49); ok {
		t.Fatal("a segment is due early")
	}
	found := false
	for cursor, ok := table.NextDue(0, 50); ok; cursor, ok = table.NextDue(0, 50) {
		refs, _ := table.ScanSegment(nil, cursor)
		for _, ref := range refs {
			found = found || keyOf(table, ref) == "due"
		}
		table.ClearDue(cursor)
	}
	if !found || table.EarliestDue() != Never {
		t.Fatalf("found %v, earliest %d", found, table.EarliestDue())
	}
}
