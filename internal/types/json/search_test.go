package json_test

import (
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/trellis-store/trellis/internal/types/json"
)

func TestIndexFindsTheFirstIdenticalElement(t *testing.T) {
	texts := []string{
		"0", "0.0", "-0.0", "1", "1.0", "1.50", "15e-1", "-300", "300", "70000", "1e30", "123456789012345678901234567890",
		"null", "true", `""`, `"abc"`, `"axc"`, `"abxc"`, `"abyc"`, "[1]", `{"a":1}`, strconv.Quote(strings.Repeat("x", 9000)),
	}
	f := newFixture(t, "null")
	rapid.Check(t, func(t *rapid.T) {
		length := rapid.SampledFrom([]int{1, 20, 3000}).Draw(t, "length")
		planted := rapid.MapOf(rapid.IntRange(0, length-1), rapid.SampledFrom(texts)).Draw(t, "planted")
		f.must(f.open().Replace(nil, f.parse(listOf("[]", length, func(i int) string {
			if text, ok := planted[i]; ok {
				return text
			}
			return strconv.Itoa(i)
		}))))
		array, from := f.open().Root(), rapid.IntRange(0, length-1).Draw(t, "from")
		to := rapid.IntRange(from+1, length+1).Draw(t, "to")
		for _, text := range texts {
			wanted, want := f.parse(text), -1
			for i := min(to, length) - 1; i >= from; i-- {
				if identical, _ := json.Identical(array.Element(i), wanted); identical {
					want = i
				}
			}
			if got, _ := array.Index(wanted, from, to); got != want {
				t.Fatalf("Index(%.20s) = %d, want %d", text, got, want)
			}
		}
	})
}
