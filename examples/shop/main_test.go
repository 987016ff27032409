package main

import (
	"strings"
	"testing"
)

func TestStory(t *testing.T) {
	var out strings.Builder
	if err := run(t.Context(), &out); err != nil {
		t.Fatal(err)
	}
	rest := out.String()
	for _, reply := range []string{
		`{"stock":9}`, "8", "[0]", "BOUNDS", "[mug]", "[mug pan]", "INVALID",
		`{"nick":"Ada","schema":2,"news":true}`, `{"name":"Ada L","schema":1}`, `{"nick":"Ada L","schema":2,"news":true}`,
	} {
		var found bool
		if _, rest, found = strings.Cut(rest, "\n     "+reply); !found {
			t.Fatalf("the reply %s is missing from:\n%s", reply, &out)
		}
	}
}
