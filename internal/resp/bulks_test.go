package resp

import (
	"bytes"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestJoinedStringsMatchBulk(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		prefix := bytes.Repeat([]byte("p"), rapid.IntRange(0, 20).Draw(t, "prefix"))
		var want, joined, batched Writer
		data, bounds := []byte("skipped"), []int{len("skipped")}
		sizes := rapid.SliceOf(rapid.IntRange(0, 120)).Draw(t, "sizes")
		alike := slices.Repeat([]int{rapid.IntRange(0, 40).Draw(t, "width")}, rapid.IntRange(0, 20).Draw(t, "alike"))
		for i, size := range slices.Concat(alike, sizes, alike) {
			piece := bytes.Repeat([]byte{byte('a' + i)}, size)
			data = append(data, piece...)
			bounds = append(bounds, len(data))
			want.Bulk(slices.Concat(prefix, piece))
			joined.BulkJoined(prefix, piece)
		}
		if batched.Bulks(prefix, data, bounds); !bytes.Equal(batched.Buf, want.Buf) || !bytes.Equal(joined.Buf, want.Buf) {
			t.Fatalf("Bulks wrote %q and BulkJoined %q, want %q", batched.Buf, joined.Buf, want.Buf)
		}
	})
}
