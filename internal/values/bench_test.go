package values

import (
	"fmt"
	"testing"

	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/cell/celltest"
	"github.com/trellis-store/trellis/internal/types/hash"
	"github.com/trellis-store/trellis/internal/types/zset"
)

func BenchmarkHash(b *testing.B) {
	for _, fields := range []int{4, 1000} {
		hooks := &cell.Hooks{}
		from, to := celltest.New(b, cell.Hash, hooks), celltest.New(b, cell.Hash, hooks)
		for i := range fields {
			hash.Set(from, fmt.Append(nil, "f", i), fmt.Appendf(nil, "%016d", i), 0)
		}
		var codec Codec
		var draft Draft
		encoded := codec.Append(nil, Of(from))
		b.Run(fmt.Sprint("encode/", fields), func(b *testing.B) {
			for b.Loop() {
				encoded = codec.Append(encoded[:0], Of(from))
			}
		})
		b.Run(fmt.Sprint("load/", fields), func(b *testing.B) {
			for b.Loop() {
				draft.Begin(to.Heap(), hooks)
				if _, err := codec.Load(&draft.Cell, encoded); err != nil {
					b.Fatal(err)
				}
				draft.MoveTo(to)
				draft.Discard()
			}
		})
	}
}

func BenchmarkCopyZSet(b *testing.B) {
	hooks := &cell.Hooks{}
	from, to := celltest.New(b, cell.ZSet, hooks), celltest.New(b, cell.ZSet, hooks)
	for i := range 200 {
		zset.Add(from, fmt.Appendf(nil, "%020d", i), float64(i))
	}
	for b.Loop() {
		if err := Replace(to, from); err != nil {
			b.Fatal(err)
		}
	}
}
