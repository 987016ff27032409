package logging_test

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/trellis-store/trellis/internal/config"
	"github.com/trellis-store/trellis/internal/logging"
)

func TestFollowsLevelAndRotation(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	cfg, dir := config.New(), filepath.Join(t.TempDir(), "data")
	must(cfg.LoadArgs([]string{"--dir", dir, "--logfile", "a.log", "--log-format", "json"}))
	logger, err := logging.New(cfg, io.Discard)
	must(err)
	logger.Info("rotated away")
	must(os.Rename(filepath.Join(dir, "a.log"), filepath.Join(dir, "b.log")))
	must(cfg.Set("loglevel", "warning"))
	logger.Info("dropped")
	logger.Warn("kept", "key", "two\nlines")
	text, err := config.ReadText(filepath.Join(dir, "a.log"))
	must(err)
	if strings.Count(text, "\n") != 1 || !strings.HasSuffix(text, `"msg":"kept","key":"two\nlines"}`+"\n") {
		t.Error(text)
	}
}
