package glob

import (
	"strings"
	"testing"
)

func TestMatch(t *testing.T) {
	for _, c := range []struct {
		pattern, text string
		want          bool
	}{
		{"*", "", true}, {"", "a", false}, {"user:*", "user:1", true}, {"*:1", "a:1:1", true}, {"*:1", "a:12", false},
		{"h?t", "hat", true}, {"h?t", "ht", false}, {"[a-c]x", "bx", true}, {"[c-a]", "b", true}, {"[^a]", "a", false},
		{`a\*`, "a*", true}, {`a\*`, "ab", false}, {`[\]]`, "]", true}, {"[ab", "b", true}, {`a\`, `a\`, true},
		{strings.Repeat("a*", 50) + "b", strings.Repeat("a", 500), false},
	} {
		if got := Match(c.pattern, []byte(c.text)); got != c.want {
			t.Errorf("Match(%q, %q) = %v", c.pattern, c.text, got)
		}
	}
}
