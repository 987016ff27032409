package commands_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/trellis-store/trellis/internal/commands/commandtest"
	"github.com/trellis-store/trellis/internal/resp"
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

func TestEveryCommandHasATranscript(t *testing.T) {
	paths, _ := filepath.Glob("*/testdata/*.txt")
	e := commandtest.New(t, 1).Engine
	// These act on the disk, the network or the process, or describe all of it, and have tests in Go.
	used := map[string]bool{}
	for name := range strings.SplitSeq("SHUTDOWN,SYNC,PSYNC,REPLCONF,REPLICAOF,SLAVEOF,ROLE,BGREWRITEAOF,COMMAND,COMMAND COUNT,MEMORY STATS", ",") {
		used[name] = true
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for line := range bytes.Lines(text) {
			if words, _ := resp.AppendWords(nil, line); len(words) > 0 {
				if spec, err := e.Lookup(words); err == nil {
					used[spec.Name] = true
				}
			}
		}
	}
	for _, spec := range e.Commands() {
		if spec.Run != nil && !used[spec.Name] && !strings.HasSuffix(spec.Name, " HELP") {
			t.Errorf("no transcript runs %s", spec.Name)
		}
	}
}
