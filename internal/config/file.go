package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/trellis-store/trellis/internal/resp"
	"github.com/trellis-store/trellis/internal/vfs"
)

// A Directive is one line of a configuration file, or one flag.
type Directive struct {
	// Name is in lower case.
	Name string
	Args []string
	// File is empty for a flag.
	File string
	Line int

	commented bool // A word after the first may start with a bare #.
}

// Fault returns err with the place of the directive. It leaves out the arguments,
// which may be secret.
func (d Directive) Fault(err error) error {
	if d.File == "" {
		return fmt.Errorf("--%s: %w", d.Name, err)
	}
	return fmt.Errorf("%s, line %d: %.64q: %w", d.File, d.Line, d.Name, err)
}

// ReadText returns a text file without any byte order mark, its lines ending in LF or CRLF.
func ReadText(path string) (string, error) {
	raw, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(raw))
	return strings.NewReplacer("\r\n", "\r\n", "\r", "\n").Replace(text), err
}

// parseLine returns a directive without a name for a blank line or a comment.
func parseLine(line string) (d Directive, ok bool) {
	if strings.HasPrefix(strings.TrimSpace(line), "#") {
		return d, true
	}
	d.commented = strings.Contains(line, " #") || strings.Contains(line, "\t#")
	words, ok := resp.AppendWords(nil, []byte(line))
	for i, word := range words {
		if i == 0 {
			d.Name = strings.ToLower(string(word))
		} else {
			d.Args = append(d.Args, string(word))
		}
	}
	return d, ok && (d.Name != "" || len(words) == 0)
}

// A loader applies one source of directives: a file with what it includes, or the flags.
type loader struct {
	config  *Config
	reading []string // The files that are open, outermost first.
	sawSave bool
}

func (l *loader) loadFile(path string) error {
	if slices.Contains(l.reading, path) {
		return fmt.Errorf("%s includes itself", path)
	}
	text, err := ReadText(path)
	if err != nil {
		return err
	}
	return l.loadText(path, text)
}

func (l *loader) loadText(path, text string) error {
	l.reading = append(l.reading, path)
	defer func() { l.reading = l.reading[:len(l.reading)-1] }()
	for i, line := range strings.Split(text, "\n") {
		d, ok := parseLine(line)
		d.File, d.Line = path, i+1
		if !ok {
			return d.Fault(errors.New("unbalanced quotes"))
		}
		if d.Name != "" {
			if err := l.apply(d); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *loader) apply(d Directive) error {
	var err error
	switch {
	case len(d.Args) == 0 && d.Name != "save" && (l.config.Lookup(d.Name) != nil || slices.Contains([]string{"include", "user", "loadmodule"}, d.Name)):
		err = errors.New("needs a value")
	case d.Name == "include":
		err = l.include(d.Args)
	case d.Name == "user":
		l.config.Users = append(l.config.Users, d)
	case d.Name == "loadmodule":
		if !strings.Contains(strings.ToLower(filepath.Base(d.Args[0])), "json") {
			err = errors.New("modules cannot be loaded; only the JSON module's commands are built in")
		}
		l.config.noteIgnored(d.Name)
	default:
		err = l.set(d)
	}
	if err != nil {
		return d.Fault(err)
	}
	return nil
}

var errOneValue = errors.New("takes one value; quote a value that holds spaces, and give a comment its own line")

func (l *loader) include(args []string) error {
	if len(args) != 1 {
		return errOneValue
	}
	paths, err := args, error(nil)
	if strings.ContainsAny(args[0], "*?[") {
		paths, err = filepath.Glob(args[0])
	}
	for i := 0; i < len(paths) && err == nil; i++ {
		err = l.loadFile(paths[i])
	}
	return err
}

func (l *loader) set(d Directive) error {
	c, text := l.config, strings.Join(d.Args, " ")
	s := c.Lookup(d.Name)
	if s == nil {
		return ErrUnknown
	}
	if len(d.Args) > 1 && !s.isList() && s.Traits&(Inert|Fixed) == 0 {
		return errOneValue
	}
	if len(d.Args) > 1 && d.commented && s.Traits&Inert == 0 {
		return errors.New("give a comment its own line, and quote a value that starts with #")
	}
	if s.Value == Value(&c.Save) {
		// Lines add up, and an empty one starts afresh.
		if l.sawSave && text != "" {
			text = c.Save.String() + " " + text
		}
		l.sawSave = true
	}
	return c.Set(d.Name, text)
}

func (s *Setting) isList() bool {
	switch s.Value.(type) {
	case *Words, *outputLimits:
		return true
	}
	return false
}

func (c *Config) noteIgnored(name string) {
	if !slices.Contains(c.Ignored, name) {
		c.Ignored = append(c.Ignored, name)
	}
}

// Path returns the file that a setting names. As in Redis, a relative path starts
// from dir if that was given, and otherwise from the working directory.
func (c *Config) Path(v *Text) string {
	if path := v.String(); path == "" || filepath.IsAbs(path) || !c.dirGiven {
		return path
	}
	return filepath.Join(c.Dir.String(), v.String())
}

// OutputPath is Path for a file that is to be created. If that goes in dir, it creates dir.
func (c *Config) OutputPath(v *Text) (string, error) {
	if path := c.Path(v); path != v.String() {
		return path, vfs.MkdirAll(vfs.OS{}, filepath.Clean(c.Dir.String()))
	}
	return v.String(), nil
}
