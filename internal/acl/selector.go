package acl

import (
	"slices"
	"strings"

	"github.com/trellis-store/trellis/internal/engine"
)

const fullAccess = engine.Reveal | engine.Modify

type keyPattern struct {
	glob   string
	access engine.Access
}

// A firstArg allows a command when its first argument is word, as "+select|0" does.
type firstArg struct {
	spec *engine.Spec
	word string // In upper case.
}

// A Selector is a set of commands, with the keys and channels that they may name.
type Selector struct {
	// commandRules starts with +@all or -@all, and has one rule for each name.
	commandRules []string
	commands     []bool // By Spec.ID.
	firstArgs    []firstArg

	allKeys, allChannels bool
	keys                 []keyPattern
	channels             []string
}

func newSelector(e *engine.Engine) *Selector {
	return &Selector{
		commandRules: []string{"-@all"}, commands: make([]bool, len(e.Commands())),
		allChannels: e.Config.ACLPubSubDefault.String() == "allchannels",
	}
}

func (s *Selector) clone() *Selector {
	twin := *s
	twin.commandRules, twin.commands, twin.firstArgs = slices.Clone(s.commandRules), slices.Clone(s.commands), slices.Clone(s.firstArgs)
	twin.keys, twin.channels = slices.Clone(s.keys), slices.Clone(s.channels)
	return &twin
}

func (s *Selector) apply(e *engine.Engine, rule string) error {
	switch word := strings.ToLower(rule); {
	case hasSpace(rule):
		return errSyntax
	case word == "allkeys", word == "~*", word == "resetkeys":
		s.allKeys, s.keys = word != "resetkeys", nil
	case word == "allchannels", word == "&*", word == "resetchannels":
		s.allChannels, s.channels = word != "resetchannels", nil
	case word == "allcommands":
		return s.changeCommands(e, "+@all")
	case word == "nocommands":
		return s.changeCommands(e, "-@all")
	case rule[0] == '+', rule[0] == '-':
		return s.changeCommands(e, word)
	case rule[0] == '~', rule[0] == '%':
		return s.addKeys(rule)
	case rule[0] != '&':
		return errSyntax
	case s.allChannels:
		return errAllChannels
	case !slices.Contains(s.channels, rule[1:]):
		s.channels = append(s.channels, rule[1:])
	}
	return nil
}

func (s *Selector) addKeys(rule string) error {
	if s.allKeys {
		return errAllKeys
	}
	kind, glob, _ := strings.Cut(rule, "~")
	access := map[string]engine.Access{"": fullAccess, "%RW": fullAccess, "%WR": fullAccess, "%R": engine.Reveal, "%W": engine.Modify}[strings.ToUpper(kind)]
	if access == 0 || kind == rule {
		return errSyntax
	}
	i := slices.IndexFunc(s.keys, func(p keyPattern) bool { return p.glob == glob })
	if i < 0 {
		i, s.keys = len(s.keys), append(s.keys, keyPattern{glob: glob})
	}
	if s.keys[i].access |= access; s.keys[i] == (keyPattern{"*", fullAccess}) {
		s.allKeys, s.keys = true, nil
	}
	return nil
}

// redisOnly are commands and categories that Trellis lacks in whole or in part. Rules
// that were written for Redis name them, and must still load.
var redisOnly = strings.Fields(`cluster debug failover hotkeys lolwut migrate module pfdebug pfselftest psync restore-asking sentinel
	@array @bloom @cms @cuckoo @search @tdigest @timeseries @topk`)

// CategoryNamed returns the category with a lower-case name, or 0.
func CategoryNamed(name string) engine.Category {
	if i := slices.Index(engine.CategoryNames, name); i >= 0 {
		return 1 << i
	}
	return 0
}

// changeCommands applies a lower-case rule that starts with + or -.
func (s *Selector) changeCommands(e *engine.Engine, rule string) error {
	allow, name := rule[0] == '+', rule[1:]
	root, arg, hasArg := strings.Cut(name, "|")
	var covers func(*engine.Spec) bool
	switch named, parent := e.Command(name), e.Command(root); {
	case name == "@all":
		covers, s.commandRules = func(*engine.Spec) bool { return true }, nil
	case strings.HasPrefix(name, "@") && CategoryNamed(name[1:]) != 0:
		category := CategoryNamed(name[1:])
		covers = func(spec *engine.Spec) bool { return spec.ACL&category != 0 }
	case named != nil:
		covers = func(spec *engine.Spec) bool { return spec == named || spec.Container == named }
	case strings.Contains(arg, "|"):
		if allow && e.Command(name[:strings.LastIndexByte(name, '|')]) != nil {
			return errFirstArg
		}
		return errUnknown
	case hasArg && arg == "":
		return errSyntax
	case allow && parent != nil && parent.Subcommands == nil:
		if allowed := (firstArg{parent, strings.ToUpper(arg)}); !slices.Contains(s.firstArgs, allowed) {
			s.firstArgs = append(s.firstArgs, allowed)
		}
	case !slices.Contains(redisOnly, root):
		return errUnknown
	}
	if covers != nil {
		for _, spec := range e.Commands() {
			if covers(spec) {
				s.commands[spec.ID] = allow
			}
		}
		s.firstArgs = slices.DeleteFunc(s.firstArgs, func(f firstArg) bool { return covers(f.spec) })
	}
	s.commandRules = append(slices.DeleteFunc(s.commandRules, func(earlier string) bool {
		return earlier[1:] == name || strings.HasPrefix(earlier[1:], name+"|")
	}), rule)
	return nil
}

// Commands returns the selector's command rules.
func (s *Selector) Commands() string { return strings.Join(s.commandRules, " ") }

// Keys returns the selector's key rules.
func (s *Selector) Keys() string {
	if s.allKeys {
		return "~*"
	}
	var rules []string
	for _, p := range s.keys {
		rules = append(rules, [...]string{engine.Reveal: "%R~", engine.Modify: "%W~", fullAccess: "~"}[p.access]+p.glob)
	}
	return strings.Join(rules, " ")
}

// Channels returns the selector's channel rules.
func (s *Selector) Channels() string {
	if s.allChannels {
		return "&*"
	}
	if len(s.channels) == 0 {
		return ""
	}
	return "&" + strings.Join(s.channels, " &")
}

// String returns all of the selector's rules.
func (s *Selector) String() string {
	channels := s.Channels()
	if !s.allChannels {
		channels = "resetchannels " + channels
	}
	return strings.Join(Words(s.Keys()+" "+channels+" "+s.Commands()), " ")
}
