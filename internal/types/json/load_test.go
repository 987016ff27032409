package json_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestLoadingInPiecesGivesTheSameDocument(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		text := `{"":[[],{}],"\"],\\":` + randomModel(r, 1<<r.IntN(11)).String() + `}`
		if r.IntN(2) == 0 {
			text = randomModel(r, 1<<r.IntN(11)).String()
		}
		f := newFixture(t, text)
		want := f.open().Root().String()
		f.w.Reset()
		f.must(f.store.LoadPieces(f.cell, slices.Chunk([]byte(want), 1+r.IntN(1<<r.IntN(10))), 1<<r.IntN(14)))
		d := f.open()
		f.expect(d.Root(), want)
		f.must(d.Check())
	})
}

func FuzzLoadPieces(f *testing.F) {
	for _, text := range []string{`{"a":[1,{"b":"]"},[]],"c":2}`, `[1]]`, `[1],[2]`, `[[1}]`, `{"a":1,"a":2}`, `[[1`, `{[1,2]}`} {
		f.Add(text, uint8(2))
	}
	f.Fuzz(func(t *testing.T, text string, size uint8) {
		f := newFixture(t, "null")
		if f.store.LoadPieces(f.cell, slices.Chunk([]byte(text), int(size)+1), 1) == nil {
			f.must(f.open().Check())
		}
	})
}
