package config

import (
	"fmt"
	"strings"
)

// LoadArgs applies redis-server style flags: each --name takes the words up to the next.
func (c *Config) LoadArgs(args []string) error {
	for len(args) > 0 {
		name, isFlag := strings.CutPrefix(args[0], "--")
		if !isFlag {
			return fmt.Errorf("expected a flag such as --port, got %q", args[0])
		}
		end := 1
		for end < len(args) && !strings.HasPrefix(args[end], "--") {
			end++
		}
		if err := c.Set(name, strings.Join(args[1:end], " ")); err != nil {
			return fmt.Errorf("--%s: %w", name, err)
		}
		args = args[end:]
	}
	return nil
}
