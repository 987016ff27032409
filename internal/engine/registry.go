package engine

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/trellis-store/trellis/internal/resp"
)

const nameSlots = 2048

// The registry finds a command by a name in any letter case, without allocating.
type registry struct {
	all    []*Spec // Containers and subcommands too, by ID.
	byName [nameSlots]*Spec
}

// A nameKey is the first and last 8 bytes of a name, which are all of a short one.
type nameKey struct{ head, tail uint64 }

const (
	caseBits    = 0x2020202020202020
	nameKeySpan = 16
)

func keyOfName(name []byte) nameKey {
	switch n := len(name); {
	case n >= 8:
		return nameKey{binary.LittleEndian.Uint64(name), binary.LittleEndian.Uint64(name[n-8:])}
	case n >= 4:
		return nameKey{uint64(binary.LittleEndian.Uint32(name)), uint64(binary.LittleEndian.Uint32(name[n-4:]))}
	case n > 0:
		return nameKey{uint64(name[0]) | uint64(name[n/2])<<8, uint64(name[n-1])}
	}
	return nameKey{}
}

func (k nameKey) slot() int {
	return int((k.head&^caseBits + k.tail&^caseBits*31) * 0x9E3779B97F4A7C15 >> 53)
}

func (r *registry) find(name []byte) *Spec {
	key := keyOfName(name)
	for i := key.slot(); ; i++ {
		s := r.byName[i&(nameSlots-1)]
		if s == nil || len(name) == len(s.word) &&
			key.head|s.caseBits.head == s.lower.head && key.tail|s.caseBits.tail == s.lower.tail &&
			(len(name) <= nameKeySpan || IsKeyword(name, s.word)) {
			return s
		}
	}
}

func (s *Spec) takes(args int) bool { return args == s.Arity || s.Arity < 0 && args >= -s.Arity }

func (s *Spec) subcommand(name []byte) *Spec {
	for _, sub := range s.Subcommands {
		if IsKeyword(name, sub.word) {
			return sub
		}
	}
	return nil
}

// Register adds a family's commands, before the engine starts. A command that
// has subcommands and also runs by itself is registered ahead of them.
func (e *Engine) Register(group Group, specs ...Spec) {
	for _, s := range specs {
		s.Group = group
		name, word, isSub := strings.Cut(s.Name, " ")
		container := e.commands.find([]byte(name))
		if !isSub {
			if container != nil {
				panic("engine: command registered twice: " + s.Name)
			}
			e.commands.add(&s, name)
			continue
		}
		if container == nil {
			container = &Spec{Name: name, Arity: -2, Group: group, Doc: Doc{Summary: "A group of subcommands.", Since: s.Doc.Since}}
			e.commands.add(container, name)
		}
		if len(container.Subcommands) == 0 {
			e.commands.add(helpFor(container), "HELP")
		}
		s.Container = container
		e.commands.add(&s, word)
	}
}

func (r *registry) add(s *Spec, word string) {
	s.ID, s.word = len(r.all), word
	s.ACL |= s.impliedCategories()
	if len(s.Keys) == 1 {
		k := s.Keys[0]
		if k.Find == nil && !k.Counted && k.First == k.Last && k.First < max(s.Arity, -s.Arity) {
			s.oneKey = k.First
		}
	}
	r.all = append(r.all, s)
	if s.Container != nil {
		s.Container.Subcommands = append(s.Container.Subcommands, s)
		return
	}
	upper := keyOfName([]byte(word))
	s.lower = keyOfName([]byte(strings.ToLower(word)))
	s.caseBits = nameKey{s.lower.head ^ upper.head, s.lower.tail ^ upper.tail}
	i := upper.slot()
	for r.byName[i] != nil {
		i = (i + 1) % nameSlots
	}
	r.byName[i] = s
}

func helpFor(container *Spec) *Spec {
	return &Spec{
		Name: container.Name + " HELP", Arity: 2, Flags: Loading, Group: container.Group, Container: container,
		Doc: Doc{Summary: "List the subcommands.", Since: container.Doc.Since, Cost: "O(1)"},
		Run: func(c *Call) error {
			subs := slices.SortedFunc(slices.Values(container.Subcommands), func(a, b *Spec) int { return strings.Compare(a.word, b.word) })
			c.Reply.Array(1 + 2*len(subs))
			c.Reply.Status(container.Name + " <subcommand> [<arg> ...]. Subcommands are:")
			for _, sub := range subs {
				c.Reply.Status(strings.TrimSpace(sub.word + " " + sub.Doc.Syntax))
				c.Reply.Status("    " + sub.Doc.Summary)
			}
			return nil
		},
	}
}

// Commands returns every command, container and subcommand, indexed by ID.
func (e *Engine) Commands() []*Spec { return e.commands.all }

// Command returns the command with a name such as "get" or "config|get", or nil.
func (e *Engine) Command(name string) *Spec {
	name, word, isSub := strings.Cut(name, "|")
	s := e.commands.find([]byte(name))
	if s != nil && isSub {
		return s.subcommand([]byte(word))
	}
	return s
}

// Lookup returns the command that args invoke. With the wrong number of
// arguments it returns both the command and an error.
func (e *Engine) Lookup(args [][]byte) (*Spec, error) {
	s := e.commands.find(args[0])
	if s == nil {
		return nil, unknownCommand(args)
	}
	if s.Subcommands != nil && len(args) > 1 {
		sub := s.subcommand(args[1])
		if sub == nil {
			return nil, resp.Errorf("ERR unknown subcommand '%.128s'. Try %s HELP.", args[1], s.Name)
		}
		s = sub
	}
	if !s.takes(len(args)) {
		return s, s.ArityError()
	}
	return s, nil
}

// ArityError is the error for a wrong number of arguments.
func (s *Spec) ArityError() error {
	return resp.Errorf("ERR wrong number of arguments for '%s' command", s.WireName())
}

func unknownCommand(args [][]byte) error {
	const shownBytes = 128
	var shown []byte
	for _, arg := range args[1:] {
		if len(shown) < shownBytes {
			shown = fmt.Appendf(shown, "'%s' ", arg[:min(len(arg), shownBytes-len(shown))])
		}
	}
	if len(args) == 1 {
		return resp.Errorf("ERR unknown command '%.128s'", args[0])
	}
	return resp.Errorf("ERR unknown command '%.128s', with args beginning with: %s", args[0], shown)
}
