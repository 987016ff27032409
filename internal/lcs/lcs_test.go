package lcs

import (
	"bytes"
	"testing"

	"pgregory.net/rapid"
)

func TestAgainstTheFullTable(t *testing.T) {
	text := rapid.SliceOfN(rapid.ByteRange('a', 'd'), 0, 200)
	rapid.Check(t, func(t *rapid.T) {
		a, b := bytes.Repeat(text.Draw(t, "a"), 3), bytes.Repeat(text.Draw(t, "b"), 7)
		row := make([]int, len(b)+1)
		for _, c := range a {
			diagonal := 0
			for j := range b {
				best := max(row[j], row[j+1])
				if c == b[j] {
					best = diagonal + 1
				}
				diagonal, row[j+1] = row[j+1], best
			}
		}
		runs, length := Runs(a, b)
		sum := 0
		for _, run := range runs {
			if sum += run.Length; !bytes.Equal(a[run.A:][:run.Length], b[run.B:][:run.Length]) {
				t.Fatalf("run %v differs between the strings", run)
			}
		}
		if want := row[len(b)]; length != want || sum != want {
			t.Fatalf("length %d in runs of %d, want %d", length, sum, want)
		}
	})
}
