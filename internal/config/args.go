package config

import (
	"fmt"
	"path/filepath"
	"strings"
)

// LoadArgs applies redis-server style arguments: perhaps a configuration file, and
// then flags, which override it. Each --name takes the words up to the next.
func (c *Config) LoadArgs(args []string) error {
	if len(args) > 0 && !strings.HasPrefix(args[0], "-") {
		var err error
		if c.File, err = filepath.Abs(args[0]); err != nil {
			return err
		}
		if err := (&loader{config: c}).loadFile(args[0]); err != nil {
			return err
		}
		args = args[1:]
	}
	flags := loader{config: c}
	for len(args) > 0 {
		flag, isFlag := strings.CutPrefix(args[0], "--")
		if !isFlag {
			return fmt.Errorf("expected a flag such as --port, got %q", args[0])
		}
		end := 1
		for end < len(args) && !strings.HasPrefix(args[end], "--") {
			end++
		}
		name, value, joined := strings.Cut(flag, "=")
		d := Directive{Name: strings.ToLower(name), Args: args[1:end]}
		if joined {
			d.Args = append([]string{value}, d.Args...)
		}
		if err := flags.apply(d); err != nil {
			return err
		}
		args = args[end:]
	}
	return nil
}
