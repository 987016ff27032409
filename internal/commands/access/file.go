package access

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/trellis-store/trellis/internal/acl"
	"github.com/trellis-store/trellis/internal/config"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/resp"
)

const errNoFile resp.Error = "ERR This Redis instance is not configured to use an ACL file. " +
	"Set aclfile, or save users in the configuration file with CONFIG REWRITE."

// Load sets up the users that the settings declare, before the engine starts.
func (ac *Control) Load() error {
	if err := ac.loadDeclared(); err != nil {
		return err
	}
	ac.enforce(nil)
	return nil
}

func (ac *Control) loadDeclared() error {
	cfg := ac.e.Config
	if cfg.ACLFile.String() == "" {
		cfg.CurrentUsers = ac.directives
		return ac.replaceUsers(cfg.Users)
	}
	if len(cfg.Users) > 0 {
		return cfg.Users[0].Fault(errors.New("users are declared either in the settings or in aclfile, not in both"))
	}
	return ac.loadFile()
}

func (ac *Control) loadFile() error {
	path := ac.e.Config.Path(&ac.e.Config.ACLFile)
	text, err := config.ReadText(path)
	if err != nil {
		return fmt.Errorf("aclfile: %w", err)
	}
	var users []config.Directive
	for i, line := range strings.Split(text, "\n") {
		words := acl.Words(line) // Unlike a configuration file, this one has no quoting.
		if len(words) == 0 || words[0][0] == '#' {
			continue
		}
		if len(words) < 2 || !strings.EqualFold(words[0], "user") {
			return fmt.Errorf("%s, line %d: expected user, a name and rules", path, i+1)
		}
		users = append(users, config.Directive{Name: "user", Args: words[1:], File: path, Line: i + 1})
	}
	return ac.replaceUsers(users)
}

// undeclaredDefault returns the default user of settings that do not declare one.
func (ac *Control) undeclaredDefault() *acl.User {
	u, _ := acl.NewUser(ac.e).With("on", "allkeys", "allchannels", "allcommands") // These rules cannot fail.
	return ac.withRequiredPassword(u)
}

// replaceUsers makes the declared users the only ones, or fails and changes nothing.
func (ac *Control) replaceUsers(declared []config.Directive) error {
	users := map[string]*acl.User{}
	for _, d := range declared {
		words := d.Args
		if len(words) == 1 && d.File == "" {
			words = acl.Words(words[0]) // A flag may be quoted whole.
		}
		if len(words) == 0 || !acl.ValidName(words[0]) {
			return d.Fault(errors.New("a user's name cannot be empty or hold spaces"))
		}
		if users[words[0]] != nil {
			return d.Fault(acl.Problem("Duplicate user '" + words[0] + "' found"))
		}
		u, err := acl.NewUser(ac.e).With(words[1:]...)
		if err != nil {
			return d.Fault(err)
		}
		users[words[0]] = u
	}
	if users[engine.DefaultUser] == nil {
		users[engine.DefaultUser] = ac.undeclaredDefault()
	} else if ac.e.Config.RequirePass.String() != "" && users[engine.DefaultUser].Open() {
		ac.e.Logger.Warn("requirepass has no effect, because the default user is declared with nopass")
	}
	maps.DeleteFunc(ac.accounts, func(name string, _ *account) bool { return users[name] == nil })
	for name, u := range users {
		ac.set(name, u)
	}
	return nil
}

func (ac *Control) names() []string { return slices.Sorted(maps.Keys(ac.accounts)) }

func (ac *Control) line(name string) string {
	return "user " + name + " " + ac.accounts[name].rules.String()
}

// directives returns the users for CONFIG REWRITE. It leaves out a default user who
// follows from requirepass, so that editing that setting goes on working.
func (ac *Control) directives() (lines [][]string) {
	for _, name := range ac.names() {
		if name != engine.DefaultUser || ac.standard.rules.String() != ac.undeclaredDefault().String() {
			lines = append(lines, acl.Words(ac.line(name)))
		}
	}
	return lines
}

func (ac *Control) runLoad(c *engine.Call) error {
	if ac.e.Config.ACLFile.String() == "" {
		return errNoFile
	}
	if err := ac.loadFile(); err != nil {
		return resp.Errorf("ERR %v. The users have not changed.", err)
	}
	ac.enforce(c.Client)
	c.Reply.OK()
	return nil
}

func (ac *Control) runSave(c *engine.Call) error {
	path := ac.e.Config.Path(&ac.e.Config.ACLFile)
	if path == "" {
		return errNoFile
	}
	var text strings.Builder
	for _, name := range ac.names() {
		text.WriteString(ac.line(name) + "\n")
	}
	if err := config.ReplaceFile(path, text.String()); err != nil {
		return resp.Errorf("ERR cannot save the users: %v", err)
	}
	c.Reply.OK()
	return nil
}
