package commands_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/trellis-store/trellis/internal/commands/commandtest"
)

// Run one family with -run Transcripts/strings, and record replies with -rewrite.
func TestTranscripts(t *testing.T) {
	paths, err := filepath.Glob("*/testdata/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no transcripts: %v", err)
	}
	for _, path := range paths {
		for _, cores := range []int{1, 4} {
			name := strings.Replace(filepath.ToSlash(path), "/testdata", "", 1)
			t.Run(fmt.Sprintf("%s/cores=%d", name, cores), func(t *testing.T) {
				commandtest.New(t, cores).RunTranscript(t, path)
			})
		}
	}
}
