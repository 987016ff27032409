package shell

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	historyLines = 1000
	historyEnv   = "TRELLIS_HISTORY"
)

// history is the path of the file of past commands, or empty if none is kept.
// The prompt works without it, so failures to read or write it are ignored.
type history string

func userHistory() history {
	if path, ok := os.LookupEnv(historyEnv); ok {
		return history(path)
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	return history(filepath.Join(home, ".trellis_history"))
}

// load returns the latest lines, and trims a file that has far outgrown them.
func (h history) load() []string {
	data, _ := os.ReadFile(string(h))
	all := strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' })
	latest := all[max(len(all)-historyLines, 0):]
	if len(all) > 2*historyLines {
		h.write(os.O_TRUNC, strings.Join(latest, "\n"))
	}
	return latest
}

func (h history) add(line string) { h.write(os.O_APPEND, line) }

func (h history) write(mode int, lines string) {
	if file, err := os.OpenFile(string(h), os.O_WRONLY|os.O_CREATE|mode, 0o600); err == nil {
		_, _ = file.WriteString(lines + "\n")
		_ = file.Close()
	}
}

// holdsSecret reports whether a command may carry a password.
func holdsSecret(args []string) bool {
	has := func(words ...string) bool {
		return slices.ContainsFunc(args, func(arg string) bool { return slices.ContainsFunc(words, isWord(arg)) })
	}
	switch strings.ToUpper(args[0]) {
	case "AUTH":
		return true
	case "HELLO", "MIGRATE":
		return has("AUTH", "AUTH2")
	case "ACL":
		return has("SETUSER")
	case "CONFIG":
		return has("SET") && has("requirepass", "masterauth", "tls-key-file-pass", "tls-client-key-file-pass")
	}
	return false
}
