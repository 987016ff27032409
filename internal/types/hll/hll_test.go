package hll

import (
	"bytes"
	"errors"
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

func TestDocumentedExample(t *testing.T) {
	s, rose, err := AppendEmpty(nil).raise(1000, 2, 3000)
	if want := []byte{0x43, 0xe7, 0x84, 0x7c, 0x16}; err != nil || !rose || !bytes.Equal(s[headerSize:], want) {
		t.Fatalf("got % x, %v, %v; want % x", s[headerSize:], rose, err, want)
	}
	if got, want := string(s.AppendRuns(nil)), "Z:1000 v:2,1 Z:15383"; got != want {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func TestSelfTest(t *testing.T) {
	if err := SelfTest(); err != nil {
		t.Fatal(err)
	}
}

// drawSketch returns a sketch and the registers that it should hold.
func drawSketch(t *rapid.T) (Sketch, *[RegisterCount]uint8) {
	limit := rapid.SampledFrom([]int{0, 40, 3000}).Draw(t, "limit")
	indexes := rapid.OneOf(rapid.IntRange(0, 40), rapid.IntRange(0, RegisterCount-1), rapid.Just(RegisterCount-1))
	ranks := rapid.Uint8Range(1, rapid.SampledFrom([]uint8{2, maxSparseRank, maxRank}).Draw(t, "top"))
	s, model := AppendEmpty(nil), new([RegisterCount]uint8)
	for range rapid.IntRange(0, 200).Draw(t, "updates") {
		index, rank := indexes.Draw(t, "index"), ranks.Draw(t, "rank")
		next, rose, err := s.raise(index, rank, limit)
		if err != nil || rose != (rank > model[index]) {
			t.Fatalf("raise(%d, %d) over %d = %v, %v", index, rank, model[index], rose, err)
		}
		s, model[index] = next, max(model[index], rank)
	}
	return s, model
}

func checkSketch(t *rapid.T, s Sketch, want *[RegisterCount]uint8) {
	var got Registers
	if err := got.Merge(s); err != nil || !s.Valid() || got.Ranks() != *want {
		t.Fatalf("registers differ from the model (error %v)", err)
	}
	var h histogram
	for _, rank := range want {
		h[rank]++
	}
	if count, err := s.Count(); err != nil || count != h.estimate() || got.Count() != count {
		t.Fatalf("Count = %d, %v, and %d for the registers; want %d", count, err, got.Count(), h.estimate())
	}
}

func TestUpdatesAndUnionsMatchModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, want := drawSketch(t)
		b, other := drawSketch(t)
		checkSketch(t, a, want)
		var union Registers
		for i := range want {
			want[i] = max(want[i], other[i])
		}
		if err := errors.Join(union.Merge(a), union.Merge(b)); err != nil {
			t.Fatal(err)
		}
		merged, err := union.Overwrite(a, b.Dense(), 3000)
		if err != nil {
			t.Fatal(err)
		}
		checkSketch(t, merged, want)
	})
}

func TestRunsMustCoverTheRegisters(t *testing.T) {
	empty := string(AppendEmpty(nil))
	for _, s := range []string{empty + "\x00", empty + "\x80", empty[:headerSize], empty[:headerSize+1]} {
		if _, err := Sketch(s).Count(); !errors.Is(err, ErrCorrupt) {
			t.Errorf("Count(%q) gave error %v", s, err)
		}
	}
}

func FuzzSparseBody(f *testing.F) {
	f.Add([]byte{0x43, 0xe7, 0x84, 0x7c, 0x16}, []byte("a"))
	f.Add([]byte{0x80, 0x7f}, []byte("b"))
	f.Fuzz(func(t *testing.T, body, element []byte) {
		s := append(AppendEmpty(nil)[:headerSize], body...)
		_, before := s.Count()
		s.AppendRuns(nil)
		if err := new(Registers).Merge(s); (err == nil) != (before == nil) {
			t.Fatalf("Merge gave %v and Count %v", err, before)
		}
		s, _, err := s.Add(element, 64)
		if _, after := s.Count(); before == nil && (err != nil || after != nil) {
			t.Fatalf("Add broke a sound sketch: %v, %v", err, after)
		}
	})
}

func BenchmarkAdd(b *testing.B) {
	for _, distinct := range []int{1000, 100_000} {
		b.Run(strconv.Itoa(distinct), func(b *testing.B) {
			s, element := AppendEmpty(nil), make([]byte, 0, 20)
			for i := 0; b.Loop(); i++ {
				s, _, _ = s.Add(strconv.AppendInt(element, int64(i%distinct), 10), 3000)
			}
		})
	}
}

func BenchmarkUnion(b *testing.B) {
	var sketches [2]Sketch
	for i := range sketches {
		sketches[i] = AppendEmpty(nil)
		for n := range 5000 {
			sketches[i], _, _ = sketches[i].Add(strconv.AppendInt([]byte{byte(i)}, int64(n), 10), 0)
		}
	}
	var union Registers
	b.Run("merge", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			_ = union.Merge(sketches[i%2])
		}
	})
	b.Run("count", func(b *testing.B) {
		for b.Loop() {
			union.Count()
		}
	})
}
