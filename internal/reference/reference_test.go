package reference_test

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/trellis-store/trellis/internal/commands/commandtest"
	"github.com/trellis-store/trellis/internal/config"
	"github.com/trellis-store/trellis/internal/reference"
)

func TestPagesAreCurrent(t *testing.T) {
	rewrite := flag.Lookup("rewrite").Value.String() == "true" // The transcripts' flag.
	for name, want := range map[string]string{
		"commands.md":      reference.Commands(commandtest.New(t, 1).Engine.Commands()),
		"configuration.md": reference.Settings(config.New().Settings()),
	} {
		path := filepath.Join("..", "..", "docs", name)
		if rewrite {
			if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if got, err := os.ReadFile(path); err != nil || string(got) != want {
			t.Errorf("docs/%s is missing or stale; run: go test ./internal/reference -rewrite", name)
		}
	}
}

func TestEveryCommandIsDescribed(t *testing.T) {
	for _, s := range commandtest.New(t, 1).Engine.Commands() {
		if s.Run != nil && (s.Doc.Summary == "" || s.Doc.Cost == "") {
			t.Errorf("%s lacks a summary or a cost", s.Name)
		}
	}
}

func TestEverySyntaxParses(t *testing.T) {
	if reply := commandtest.New(t, 1).Raw("main", "COMMAND", "DOCS"); reply[0] == '-' {
		t.Errorf("%s", reply)
	}
}
