package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/trellis-store/trellis/internal/resp"
	"github.com/trellis-store/trellis/internal/vfs"
)

// Rewrite edits the configuration file so that loading it gives the present settings,
// and the users that CurrentUsers reports. Comments and lines that are still
// right stay as they are. The caller excludes updates.
func (c *Config) Rewrite() error {
	text, err := ReadText(c.File)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	doc := document{lines: slices.Collect(strings.Lines(text)), lineEnd: "\n"}
	if strings.Contains(text, "\r\n") {
		doc.lineEnd = "\r\n"
	}
	// A line that is changed in place may be overridden further on, by an included file
	// for one. Whatever is still wrong after the first pass therefore goes to the end.
	for _, inPlace := range []bool{true, false} {
		saved := New()
		if err := (&loader{config: saved}).loadText(c.File, doc.String()); err != nil {
			return err
		}
		if i := slices.IndexFunc(saved.Users, func(d Directive) bool { return d.File != c.File }); i >= 0 {
			return fmt.Errorf("cannot rewrite the users that %s declares; use aclfile", saved.Users[i].File)
		}
		for i, s := range c.settings {
			// Of several names for one value, the first is written.
			isAlias := slices.ContainsFunc(c.settings[:i], func(earlier *Setting) bool { return earlier.Value == s.Value })
			if !isAlias && s.Value.String() != saved.settings[i].Value.String() {
				doc.replace(c.setter(s.Value), c.linesFor(s, inPlace), inPlace)
			}
		}
	}
	if c.CurrentUsers != nil {
		var lines []string
		for _, words := range c.CurrentUsers() {
			lines = append(lines, formatLine(words))
		}
		doc.replace(func(name string) bool { return name == "user" }, lines, true)
	}
	return ReplaceFile(c.File, doc.String())
}

// setter returns a test for the directives that set v.
func (c *Config) setter(v Value) func(name string) bool {
	return func(name string) bool {
		s := c.Lookup(name)
		return s != nil && s.Value == v
	}
}

func (c *Config) linesFor(s *Setting, inPlace bool) (lines []string) {
	values := []string{s.Value.String()}
	if s.isList() && values[0] != "" {
		values = strings.Fields(values[0])
	}
	if s.Value == Value(&c.Save) && !inPlace {
		lines = []string{`save ""`}
	}
	return append(lines, formatLine(append([]string{s.Name}, values...)))
}

func formatLine(words []string) string {
	var line []byte
	for _, word := range words {
		if word == "" || word[0] == '#' || strings.ContainsFunc(word, func(r rune) bool { return r <= ' ' || r > '~' || r == '"' || r == '\'' }) {
			line = resp.AppendQuoted(line, word)
		} else {
			line = append(line, word...)
		}
		line = append(line, ' ')
	}
	return string(line[:len(line)-1])
}

type document struct {
	lines   []string // With their line ends.
	lineEnd string
}

func (doc *document) String() string { return strings.Join(doc.lines, "") }

// replace removes the matching directives, and puts lines where the first was, or at the end.
func (doc *document) replace(matches func(name string) bool, lines []string, inPlace bool) {
	stale := func(line string) bool {
		d, _ := parseLine(line)
		return matches(d.Name)
	}
	at := slices.IndexFunc(doc.lines, stale)
	if doc.lines = slices.DeleteFunc(doc.lines, stale); at < 0 || !inPlace {
		at = len(doc.lines)
	}
	if at > 0 && !strings.HasSuffix(doc.lines[at-1], "\n") {
		doc.lines[at-1] += doc.lineEnd
	}
	for i, line := range lines {
		doc.lines = slices.Insert(doc.lines, at+i, line+doc.lineEnd)
	}
}

// ReplaceFile gives a file new text, all at once. It follows links and keeps permissions.
func ReplaceFile(path, text string) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	mode := fs.FileMode(0o600)
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
	}
	return vfs.Publish(vfs.OS{}, path, func(file vfs.File) error {
		if err := os.Chmod(path+vfs.TempSuffix, mode); err != nil {
			return err
		}
		_, err := file.WriteAt([]byte(text), 0)
		return err
	})
}
