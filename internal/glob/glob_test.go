package glob

import (
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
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

// Both would take hours in quadratic time.
func TestLongLiteralsAfterAStar(t *testing.T) {
	run := strings.Repeat("a", 2<<20)
	if Match("*"+run+"b", run+run) || !Match("*"+run+"b*", run+run+"bc") {
		t.Fatal("wrong result")
	}
}

func TestMatchAgreesWithRegexp(t *testing.T) {
	translate := strings.NewReplacer("*", ".*", "?", ".")
	rapid.Check(t, func(t *rapid.T) {
		pattern := rapid.StringMatching(`([ab*?*]|\[ab\]){0,8}`).Draw(t, "pattern")
		model := regexp.MustCompile("^" + translate.Replace(pattern) + "$")
		for _, text := range rapid.SliceOfN(rapid.StringMatching(`[abc]{0,8}`), 30, 30).Draw(t, "texts") {
			if got := Match(pattern, text); got != model.MatchString(text) {
				t.Fatalf("Match(%q, %q) = %v", pattern, text, got)
			}
		}
	})
}
