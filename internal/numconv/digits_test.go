package numconv

import (
	"math"
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

func TestAppendIntMatchesStrconv(t *testing.T) {
	check := func(n int64) {
		if got, want := string(AppendInt([]byte("x"), n)), "x"+strconv.FormatInt(n, 10); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
		if got, want := string(AppendUint(nil, uint64(n))), strconv.FormatUint(uint64(n), 10); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
	for n := range int64(10_001) { // Every group of four digits, in each place.
		check(n)
		check(n * 1e4)
		check(n*1e8 - 1)
	}
	check(math.MinInt64)
	rapid.Check(t, func(t *rapid.T) { check(rapid.Int64().Draw(t, "n")) })
}
