// Package logging makes the server's logger from its settings.
package logging

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"

	"github.com/trellis-store/trellis/internal/config"
)

// New returns a logger that writes to logfile, or else to console, and follows changes of loglevel.
func New(cfg *config.Config, console io.Writer) (*slog.Logger, error) {
	out := console
	path, err := cfg.OutputPath(&cfg.LogFile)
	if err == nil && path != "" {
		out = appendedFile(path)
		_, err = out.Write(nil)
	}
	if err != nil {
		return nil, fmt.Errorf("logfile: %w", err)
	}
	options := &slog.HandlerOptions{Level: level{&cfg.LogLevel}}
	if cfg.LogFormat.String() == "json" {
		return slog.New(slog.NewJSONHandler(out, options)), nil
	}
	return slog.New(slog.NewTextHandler(out, options)), nil
}

type level struct{ setting *config.Enum }

// Level implements slog.Leveler.
func (l level) Level() slog.Level {
	switch l.setting.String() {
	case "debug", "verbose":
		return slog.LevelDebug
	case "notice":
		return slog.LevelInfo
	case "warning":
		return slog.LevelWarn
	}
	return slog.LevelError + 1
}

// An appendedFile is opened for each message, so that it can be rotated by renaming it.
type appendedFile string

func (path appendedFile) Write(message []byte) (int, error) {
	file, err := os.OpenFile(string(path), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o640)
	if err != nil {
		return 0, err
	}
	n, err := file.Write(message)
	return n, errors.Join(err, file.Close())
}
