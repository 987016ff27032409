package rdb

import (
	"hash/crc64"
	"testing"

	"pgregory.net/rapid"
)

func TestChecksumMatchesStandardLibrary(t *testing.T) {
	table := crc64.MakeTable(jones)
	rapid.Check(t, func(t *rapid.T) {
		sum, b := rapid.Uint64().Draw(t, "sum"), rapid.SliceOfN(rapid.Byte(), 14, 100).Draw(t, "bytes")
		if got, want := updateChecksum(sum, b), ^crc64.Update(^sum, table, b); got != want {
			t.Fatalf("got %x, want %x", got, want)
		}
	})
}
