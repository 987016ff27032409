// Package config is the one typed table of settings, behind flags, the
// configuration file and CONFIG.
package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Traits say how a setting may be used.
type Traits uint8

// The traits of a setting.
const (
	// AtStart settings cannot change while the store runs.
	AtStart Traits = 0
	// Live settings can be changed by CONFIG SET.
	Live Traits = 1 << iota
	// Secret values never appear in logs.
	Secret
	// Inert settings tune parts of Redis that Trellis lacks, and have no effect.
	Inert
	// Fixed settings accept only their default; Doc says what to do instead.
	Fixed
)

// A Setting is one row of the table.
type Setting struct {
	Name    string
	Value   Value
	Default string
	Traits  Traits
	Doc     string
}

// ErrUnknown is the error for a name that is not in the table.
var ErrUnknown = errors.New("unknown setting")

// New returns the default settings.
func New() *Config {
	c := &Config{watchers: map[Value][]func() error{}}
	c.settings = append(c.table(), redisOnlySettings()...)
	for _, s := range c.settings {
		if err := s.Value.parse(s.Default); err != nil {
			panic(fmt.Sprintf("config: bad default for %s: %v", s.Name, err))
		}
	}
	return c
}

// Settings returns the table.
func (c *Config) Settings() []*Setting { return c.settings }

// Lookup returns the setting with the name, in any letter case, or nil.
func (c *Config) Lookup(name string) *Setting {
	i := slices.IndexFunc(c.settings, func(s *Setting) bool { return strings.EqualFold(s.Name, name) })
	if i < 0 {
		return nil
	}
	return c.settings[i]
}

// Set gives a setting its value before the store starts.
func (c *Config) Set(name, text string) error {
	s := c.Lookup(name)
	if s == nil {
		return ErrUnknown
	}
	if s.Traits&Inert != 0 {
		c.noteIgnored(s.Name)
	}
	c.dirGiven = c.dirGiven || s.Value == Value(&c.Dir)
	return s.Value.parse(text)
}

// Watch has apply called after Update changes v. An error from it undoes the
// change. Watchers are registered before the store starts.
func (c *Config) Watch(v Value, apply func() error) { c.watchers[v] = append(c.watchers[v], apply) }

// A Change is a new value for a setting.
type Change struct {
	Setting *Setting
	Text    string
}

// Update changes running settings, all or none. On failure it names the one at
// fault. The caller excludes other updates.
func (c *Config) Update(changes []Change) (*Setting, error) {
	undo := make([]Change, len(changes))
	for i, change := range changes {
		undo[i] = Change{change.Setting, change.Setting.Value.String()}
		if change.Setting.Traits&Live == 0 && change.Text != undo[i].Text {
			return change.Setting, errors.New("can't set immutable config")
		}
	}
	culprit, err := c.apply(changes)
	if err != nil {
		if _, undoErr := c.apply(undo); undoErr != nil {
			err = fmt.Errorf("%w; restoring the old value failed too: %w", err, undoErr)
		}
	}
	return culprit, err
}

func (c *Config) apply(changes []Change) (*Setting, error) {
	var changed []*Setting
	for _, change := range changes {
		before := change.Setting.Value.String()
		if err := change.Setting.Value.parse(change.Text); err != nil {
			return change.Setting, err
		}
		if change.Setting.Value.String() != before {
			changed = append(changed, change.Setting)
		}
	}
	for _, s := range changed {
		for _, apply := range c.watchers[s.Value] {
			if err := apply(); err != nil {
				return s, err
			}
		}
	}
	return nil, nil
}
