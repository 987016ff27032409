package bitmap

import (
	"bytes"
	"math/big"
	"testing"

	"pgregory.net/rapid"
)

// bitmaps draws strings with long even stretches as well as noise.
func bitmaps(maxStretch int) *rapid.Generator[[]byte] {
	return rapid.Custom(func(t *rapid.T) []byte {
		var b []byte
		for range rapid.IntRange(1, 3).Draw(t, "parts") {
			fill := rapid.SampledFrom([]byte{0, 0xff, 0x5a}).Draw(t, "fill")
			b = append(b, bytes.Repeat([]byte{fill}, rapid.IntRange(0, maxStretch).Draw(t, "stretch"))...)
			b = append(b, rapid.SliceOfN(rapid.Byte(), 1, 12).Draw(t, "noise")...)
		}
		return b
	})
}

func TestCountAndFindMatchBitByBit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		b := bitmaps(1500).Draw(t, "bitmap")
		first := rapid.Int64Range(0, int64(len(b))*8-1).Draw(t, "first")
		last := int64(len(b))*8 - 1 - rapid.Int64Range(0, int64(len(b))*8-1-first).Draw(t, "trim")
		count, found := int64(0), map[bool]int64{false: -1, true: -1}
		for i := last; i >= first; i-- {
			found[Get(b, i)] = i
			if Get(b, i) {
				count++
			}
		}
		if got := Count(b, first, last); got != count {
			t.Fatalf("Count = %d, want %d", got, count)
		}
		for on, want := range found {
			if got := Find(b, on, first, last); got != want {
				t.Fatalf("Find(%v) = %d, want %d", on, got, want)
			}
		}
	})
}

func TestCombineMatchesBitByBit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		all := rapid.SliceOfN(bitmaps(blockSize), 2, 4).Draw(t, "sources")
		op := Op(rapid.IntRange(int(And), int(One)).Draw(t, "op"))
		if op == Not {
			all = all[:1]
		}
		size := 0
		for _, source := range all {
			size = max(size, len(source))
		}
		got, want := bytes.Repeat([]byte{0xa5}, size), make([]byte, size)
		Combine(got, op, all)
		for i := range int64(size) * 8 {
			first, n := Get(all[0], i), 0
			for _, source := range all {
				if Get(source, i) {
					n++
				}
			}
			Set(want, i, [...]bool{
				And: n == len(all), Or: n > 0, Xor: n%2 == 1, Not: !first,
				Diff: first && n == 1, Diff1: !first && n > 0, AndOr: first && n > 1, One: n == 1,
			}[op])
		}
		if !bytes.Equal(got, want) {
			t.Fatal("the result differs from the model")
		}
	})
}

func TestFieldsMatchBigIntegers(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := Field{Offset: rapid.Int64Range(0, 30).Draw(t, "offset"), Width: rapid.Uint8Range(1, 64).Draw(t, "width")}
		f.Signed = f.Width == 64 || rapid.Bool().Draw(t, "signed")
		b := rapid.SliceOfN(rapid.Byte(), int(f.EndByte()), 14).Draw(t, "bitmap")
		delta := rapid.Int64().Draw(t, "delta")
		policy := Overflow(rapid.IntRange(int(Wrap), int(Fail)).Draw(t, "policy"))

		lowest, highest := f.limits()
		low, sum := big.NewInt(lowest), new(big.Int).Add(big.NewInt(f.Get(b)), big.NewInt(delta))
		fits := sum.Cmp(low) >= 0 && sum.Cmp(big.NewInt(highest)) <= 0
		want := highest
		if fits || policy == Wrap {
			span := new(big.Int).Lsh(big.NewInt(1), uint(f.Width))
			want = sum.Sub(sum, low).Mod(sum, span).Add(sum, low).Int64()
		} else if sum.Sign() < 0 {
			want = lowest
		}
		got, ok := f.Add(f.Get(b), delta, policy)
		if ok != (fits || policy != Fail) || ok && got != want {
			t.Fatalf("Add = %d, %v; want %d", got, ok, want)
		}

		model := bytes.Clone(b)
		for i := range int64(f.Width) {
			Set(model, f.Offset+i, want>>(int64(f.Width)-1-i)&1 == 1)
		}
		if f.Put(b, want); !bytes.Equal(b, model) || f.Get(b) != want {
			t.Fatalf("Put(%d) left %x, which reads %d; want %x", want, b, f.Get(b), model)
		}
	})
}

func BenchmarkMegabyte(b *testing.B) {
	const size = 1 << 20
	dst, sources := make([]byte, size), [][]byte{make([]byte, size), make([]byte, size)}
	for name, run := range map[string]func(){
		"count": func() { Count(dst, 0, size*8-1) },
		"find":  func() { Find(dst, true, 0, size*8-1) },
		"and":   func() { Combine(dst, And, sources) },
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(size)
			for b.Loop() {
				run()
			}
		})
	}
}
