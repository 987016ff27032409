// Package acl is Redis's access rules: their syntax, and what they allow.
//
// A User has passwords and selectors. A Selector is a set of commands with the keys
// and channels that they may name, and a request is allowed if one selector allows
// all of it. The first selector takes the rules that stand outside parentheses.
//
// Users are values: applying rules gives a new one, so a failure changes nothing.
package acl

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/trellis-store/trellis/internal/engine"
)

// A Problem is why a rule is refused, in Redis's words.
type Problem string

func (p Problem) Error() string { return string(p) }

const (
	errSyntax     Problem = "Syntax error"
	errUnknown    Problem = "Unknown command or category name in ACL"
	errFirstArg   Problem = "Allowing first-arg of a subcommand is not supported"
	errNoPassword Problem = "The password you are trying to remove from the user does not exist"
	errBadHash    Problem = "The password hash must be exactly 64 characters and contain only lowercase hexadecimal characters"
	errAllKeys    Problem = "Adding a pattern after the * pattern (or the 'allkeys' flag) is not valid and does not have any effect. " +
		"Try 'resetkeys' to start with an empty list of patterns"
	errAllChannels Problem = "Adding a pattern after the * pattern (or the 'allchannels' flag) is not valid and does not have any effect. " +
		"Try 'resetchannels' to start with an empty list of channels"

	// ErrUnmatched is the Problem of a selector that is never closed.
	ErrUnmatched Problem = "Unmatched parenthesis in acl selector"
)

// A RuleError is a Problem with the rule that has it.
type RuleError struct {
	Rule    string
	Problem error
}

// Error shows the rule only if it cannot be a password.
func (e *RuleError) Error() string {
	if strings.IndexAny(e.Rule, "+-~%&") == 0 {
		return fmt.Sprintf("rule %q: %v", e.Rule, e.Problem)
	}
	return e.Problem.Error()
}

// A User is an immutable set of rules.
type User struct {
	e              *engine.Engine
	enabled        bool
	noPassword     bool
	skipSanitizing bool // Kept for Redis's sake; payloads are always checked.
	hashes         []string
	selectors      []*Selector
}

// NewUser returns a user of an engine's commands that is off and may do nothing.
func NewUser(e *engine.Engine) *User { return &User{e: e, selectors: []*Selector{newSelector(e)}} }

// ValidName reports whether a user's name can be written in an ACL file.
func ValidName(name string) bool { return name != "" && !hasSpace(name) }

const spaces = " \t\n\v\f\r\x00"

func hasSpace(text string) bool { return strings.ContainsAny(text, spaces) }

// Words splits a line of rules.
func Words(line string) []string {
	return strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(spaces, r) })
}

// With returns the user after rules. A selector may be one rule or be spread over several.
func (u *User) With(rules ...string) (*User, *RuleError) {
	next := *u
	next.hashes, next.selectors = slices.Clone(u.hashes), slices.Clone(u.selectors)
	next.selectors[0] = u.selectors[0].clone()
	for len(rules) > 0 {
		n := 1
		if strings.HasPrefix(rules[0], "(") {
			if n += slices.IndexFunc(rules, func(rule string) bool { return strings.HasSuffix(rule, ")") }); n == 0 {
				return nil, &RuleError{rules[0], ErrUnmatched}
			}
		}
		rule := strings.Join(rules[:n], " ")
		if err := next.apply(rule); err != nil {
			return nil, &RuleError{rule, err}
		}
		rules = rules[n:]
	}
	return &next, nil
}

func (u *User) apply(rule string) error {
	switch word := strings.ToLower(rule); word {
	case "":
	case "on", "off":
		u.enabled = word == "on"
	case "nopass", "resetpass":
		u.noPassword, u.hashes = word == "nopass", nil
	case "sanitize-payload", "skip-sanitize-payload":
		u.skipSanitizing = word != "sanitize-payload"
	case "clearselectors":
		u.selectors = u.selectors[:1]
	case "reset":
		*u = *NewUser(u.e)
	default:
		switch rule[0] {
		case '>', '<':
			return u.changePassword(hashOf([]byte(rule[1:])), rule[0] == '>')
		case '#', '!':
			return u.changePassword(rule[1:], rule[0] == '#')
		case '(':
			return u.addSelector(Words(rule[1 : len(rule)-1]))
		}
		return u.selectors[0].apply(u.e, rule)
	}
	return nil
}

func hashOf(password []byte) string {
	sum := sha256.Sum256(password)
	return hex.EncodeToString(sum[:])
}

func (u *User) changePassword(hash string, add bool) error {
	switch i := slices.Index(u.hashes, hash); {
	case len(hash) != 2*sha256.Size || strings.Trim(hash, "0123456789abcdef") != "":
		return errBadHash
	case add && i < 0:
		u.hashes, u.noPassword = append(u.hashes, hash), false
	case !add && i < 0:
		return errNoPassword
	case !add:
		u.hashes = slices.Delete(u.hashes, i, i+1)
	}
	return nil
}

func (u *User) addSelector(rules []string) error {
	s := newSelector(u.e)
	for _, rule := range rules {
		// Written out again, such a rule would seem to close the selector.
		if strings.HasSuffix(rule, ")") {
			return errSyntax
		}
		if err := s.apply(u.e, rule); err != nil {
			return err
		}
	}
	u.selectors = append(u.selectors, s)
	return nil
}

// Open reports whether anyone can act as the user without a password.
func (u *User) Open() bool { return u.enabled && u.noPassword }

// Accepts reports whether the user can log in with a password.
func (u *User) Accepts(password []byte) bool {
	given, matches := []byte(hashOf(password)), 0
	for _, hash := range u.hashes {
		matches |= subtle.ConstantTimeCompare(given, []byte(hash))
	}
	return u.enabled && (u.noPassword || matches == 1)
}

// Flags returns the user's switches, as rules.
func (u *User) Flags() []string {
	flags := []string{"off"}
	if u.enabled {
		flags[0] = "on"
	}
	if u.noPassword {
		flags = append(flags, "nopass")
	}
	if u.skipSanitizing {
		return append(flags, "skip-sanitize-payload")
	}
	return append(flags, "sanitize-payload")
}

// Hashes returns the SHA-256 of each password, in hexadecimal.
func (u *User) Hashes() []string { return u.hashes }

// Selectors returns the selectors, of which there is at least one.
func (u *User) Selectors() []*Selector { return u.selectors }

// String returns rules that make a new user equal to this one.
func (u *User) String() string {
	rules := u.Flags()
	for _, hash := range u.hashes {
		rules = append(rules, "#"+hash)
	}
	rules = append(rules, u.selectors[0].String())
	for _, s := range u.selectors[1:] {
		rules = append(rules, "("+s.String()+")")
	}
	return strings.Join(rules, " ")
}
