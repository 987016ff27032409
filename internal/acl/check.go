package acl

import (
	"bytes"
	"slices"

	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/glob"
)

// A Reason is why a request is denied. A later one means that more of the request was allowed.
type Reason uint8

// The reasons.
const (
	Allowed Reason = iota
	DeniedCommand
	DeniedKey
	// DeniedPattern is a SORT whose BY or GET could reach keys that the user may not read.
	DeniedPattern
	DeniedChannel
)

// A Verdict is the answer to a request.
type Verdict struct {
	Reason Reason
	// Object is the key, channel or option that was refused.
	Object []byte
	// rank orders denials of one Reason: how many keys or channels were allowed first.
	rank int
}

// Unrestricted reports whether the user may do everything.
func (u *User) Unrestricted() bool {
	s := u.selectors[0]
	return s.allKeys && s.allChannels && len(s.commandRules) == 1 && s.commandRules[0] == "+@all"
}

// Check decides on a request whose arity is right. Of the selectors' denials it
// returns the one that came nearest to allowing it.
func (u *User) Check(spec *engine.Spec, args [][]byte) (nearest Verdict) {
	for _, s := range u.selectors {
		v := s.check(spec, args)
		if v.Reason == Allowed {
			return v
		}
		if v.Reason > nearest.Reason || v.Reason == nearest.Reason && v.rank > nearest.rank {
			nearest = v
		}
	}
	return nearest
}

func (s *Selector) check(spec *engine.Spec, args [][]byte) (v Verdict) {
	if !s.allowsCommand(spec, args) {
		return Verdict{Reason: DeniedCommand}
	}
	if !s.allKeys {
		spec.EachKey(args, func(key []byte, access engine.Access) {
			if v.Reason == Allowed {
				if v.rank++; !s.allowsKey(key, access) {
					v.Reason, v.Object = DeniedKey, key
				}
			}
		})
		if v.Reason != Allowed {
			return v
		}
		if option := patternOption(spec, args); option != nil && !slices.Contains(s.keys, keyPattern{"*", engine.Reveal}) {
			return Verdict{Reason: DeniedPattern, Object: option}
		}
	}
	if spec.Group == engine.GroupPubSub {
		for i, channel := range channelsOf(spec, args) {
			if !s.allowsChannel(string(channel), spec.Name == "PSUBSCRIBE") {
				return Verdict{DeniedChannel, channel, i}
			}
		}
	}
	return Verdict{}
}

func (s *Selector) allowsCommand(spec *engine.Spec, args [][]byte) bool {
	return s.commands[spec.ID] || spec.Flags&engine.NoAuth != 0 || len(args) > 1 &&
		slices.ContainsFunc(s.firstArgs, func(f firstArg) bool { return f.spec == spec && engine.IsKeyword(args[1], f.word) })
}

func (s *Selector) allowsKey(key []byte, access engine.Access) bool {
	return slices.ContainsFunc(s.keys, func(p keyPattern) bool { return p.access&access == access && glob.Match(p.glob, key) })
}

// allowsChannel takes a pattern only if a rule spells it the same way.
func (s *Selector) allowsChannel(name string, isPattern bool) bool {
	return s.allChannels || slices.ContainsFunc(s.channels, func(rule string) bool {
		return isPattern && rule == name || !isPattern && glob.Match(rule, name)
	})
}

// MayListen reports whether the user may stay subscribed to a channel or pattern.
func (u *User) MayListen(name string, isPattern bool) bool {
	return slices.ContainsFunc(u.selectors, func(s *Selector) bool { return s.allowsChannel(name, isPattern) })
}

func channelsOf(spec *engine.Spec, args [][]byte) [][]byte {
	switch spec.Name {
	case "PUBLISH", "SPUBLISH":
		return args[1:2]
	case "SUBSCRIBE", "SSUBSCRIBE", "PSUBSCRIBE":
		return args[1:]
	}
	return nil
}

// patternOption returns the BY or GET by which a SORT reads keys that it does not name, or nil.
func patternOption(spec *engine.Spec, args [][]byte) []byte {
	if spec.Name != "SORT" && spec.Name != "SORT_RO" {
		return nil
	}
	for i := 2; i+1 < len(args); i++ {
		if (engine.IsKeyword(args[i], "BY") || engine.IsKeyword(args[i], "GET")) && bytes.ContainsRune(args[i+1], '*') {
			return bytes.ToUpper(args[i])
		}
	}
	return nil
}
