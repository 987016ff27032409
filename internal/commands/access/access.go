// Package access is authentication and access control: AUTH, ACL, and the guard
// that applies package acl's rules to each request.
//
// Accounts change only during exclusive work, so requests read them without a lock.
// The guard is off, and costs nothing, while the only user is a default user who
// needs no password and may do everything.
package access

import (
	"slices"

	"github.com/trellis-store/trellis/internal/acl"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/resp"
)

// An account is a name with its present rules. Clients keep pointing at it as those change.
type account struct {
	name         string
	rules        *acl.User
	unrestricted bool
}

// Name implements engine.User.
func (a *account) Name() string { return a.name }

// Control is one engine's users.
type Control struct {
	e        *engine.Engine
	accounts map[string]*account
	standard *account // The default user's.
	denials  denials
}

// Install registers the family. Call Control.Load once all commands are registered.
func Install(e *engine.Engine) *Control {
	standard := &account{name: engine.DefaultUser}
	ac := &Control{e: e, standard: standard, accounts: map[string]*account{standard.name: standard}}
	e.Register(engine.GroupConnection, engine.Spec{
		Name: "AUTH", Arity: -2, Flags: engine.Fast | engine.NoScript | engine.Loading | engine.NoAuth | engine.AllowBusy, Run: ac.runAuth,
		Doc: engine.Doc{Summary: "Log in, as the default user unless one is named.", Syntax: "[username] password", Since: "1.0.0", Cost: "O(N) in the user's passwords"},
	})
	e.Register(engine.GroupServer, ac.specs()...)
	e.OnOpen(ac.logOut)
	e.OnReset(ac.logOut)
	e.AddInfo(engine.InfoSection{Name: "Stats", Report: ac.denials.report, Reset: ac.denials.resetCounts})
	e.Config.Watch(&e.Config.RequirePass, func() error {
		ac.set(engine.DefaultUser, ac.withRequiredPassword(standard.rules))
		ac.enforce(nil)
		return nil
	})
	return ac
}

func (ac *Control) set(name string, rules *acl.User) {
	if ac.accounts[name] == nil {
		ac.accounts[name] = &account{name: name}
	}
	*ac.accounts[name] = account{name, rules, rules.Unrestricted()}
}

func (ac *Control) withRequiredPassword(u *acl.User) *acl.User {
	rule := "nopass"
	if password := ac.e.Config.RequirePass.String(); password != "" {
		rule = ">" + password
	}
	u, _ = u.With("resetpass", rule) // These rules cannot fail.
	return u
}

// enforce brings the engine and its clients in line with the accounts after a change.
// caller is the client that made it, or nil.
func (ac *Control) enforce(caller *engine.Client) {
	open := ac.standard.rules.Open()
	ac.e.PasswordRequired.Store(!open)
	ac.e.SetGuard(ac, !open || !ac.standard.unrestricted || len(ac.accounts) > 1)
	for _, cl := range ac.e.Clients() {
		if open && cl.Unauthenticated {
			cl.Unauthenticated = false
		}
		if a := ac.accountOf(cl); ac.accounts[a.name] != a || !ac.mayKeepListening(cl, a.rules) {
			if cl.Quit(); cl != caller {
				cl.Kill()
			}
		}
	}
}

func (ac *Control) mayKeepListening(cl *engine.Client, u *acl.User) bool {
	if cl.Subscriptions.Load() == 0 {
		return true
	}
	channels, patterns := ac.e.SubscriptionsOf(cl)
	return !slices.ContainsFunc(channels, func(name string) bool { return !u.MayListen(name, false) }) &&
		!slices.ContainsFunc(patterns, func(name string) bool { return !u.MayListen(name, true) })
}

func (ac *Control) accountOf(cl *engine.Client) *account {
	if a, ok := cl.User.(*account); ok {
		return a
	}
	return ac.standard
}

func (ac *Control) logOut(cl *engine.Client) {
	cl.User, cl.Unauthenticated = nil, ac.e.PasswordRequired.Load() && !cl.Owner
}

// Exists reports whether there is a user of that name. The caller holds a gate.
func (ac *Control) Exists(name string) bool { return ac.accounts[name] != nil }

// LogIn makes the client the named user, if the password is right.
func (ac *Control) LogIn(c *engine.Call, name, password []byte) error {
	a, known := ac.accounts[string(name)]
	if !known {
		a = ac.standard // Checking a password anyway hides which names exist.
	}
	if !a.rules.Accepts(password) || !known {
		ac.denials.add(c, failedLogin, string(name), "AUTH")
		return resp.Error("WRONGPASS invalid username-password pair or user is disabled.")
	}
	c.Client.User, c.Client.Unauthenticated = a, false
	return nil
}

func (ac *Control) runAuth(c *engine.Call) error {
	name := []byte(engine.DefaultUser)
	switch {
	case len(c.Args) > 3:
		return resp.ErrSyntax
	case len(c.Args) == 3:
		name = c.Args[1]
	case ac.standard.rules.Open():
		return resp.Error("ERR AUTH <password> called without any password configured for the default user. Are you sure your configuration is correct?")
	}
	if err := ac.LogIn(c, name, c.Args[len(c.Args)-1]); err != nil {
		return err
	}
	c.Reply.OK()
	return nil
}

// Permits implements engine.Permitter.
func (ac *Control) Permits(cl *engine.Client, spec *engine.Spec, args [][]byte) bool {
	a := ac.accountOf(cl)
	return a.unrestricted || a.rules.Check(spec, args).Reason == acl.Allowed
}

// Admit implements engine.Guard.
func (ac *Control) Admit(c *engine.Call) error {
	if c.Client.Unauthenticated && c.Spec.Flags&engine.NoAuth == 0 {
		return resp.Error("NOAUTH Authentication required.")
	}
	a := ac.accountOf(c.Client)
	if a.unrestricted || c.Client.Owner || c.Client.ID == 0 { // The store's own work has no ID.
		return nil
	}
	v := a.rules.Check(c.Spec, c.Args)
	var text string
	switch v.Reason {
	case acl.Allowed:
		return nil
	case acl.DeniedPattern:
		return resp.Error("ERR " + explain(a, c.Spec, v))
	case acl.DeniedCommand:
		ac.denials.add(c, deniedCommand, a.name, c.Spec.WireName())
		text = explain(a, c.Spec, v)
	case acl.DeniedKey:
		ac.denials.add(c, deniedKey, a.name, string(v.Object))
		text = "No permissions to access a key"
	case acl.DeniedChannel:
		ac.denials.add(c, deniedChannel, a.name, string(v.Object))
		text = "No permissions to access a channel"
	}
	if c.Caller != nil && c.Caller.Group == engine.GroupTransactions {
		text = "ACLs rules changed between the moment the transaction was accumulated and the EXEC call. " +
			"This command is no longer allowed for the following reason: " + text
	}
	return resp.Error("NOPERM " + text)
}

// explain names what was denied.
func explain(a *account, spec *engine.Spec, v acl.Verdict) string {
	lacks := "User " + a.name + " has no permissions to "
	switch v.Reason {
	case acl.DeniedKey:
		return lacks + "access the '" + string(v.Object) + "' key"
	case acl.DeniedChannel:
		return lacks + "access the '" + string(v.Object) + "' channel"
	case acl.DeniedPattern:
		return string(v.Object) + " option of SORT denied due to insufficient ACL permissions."
	}
	return lacks + "run the '" + spec.WireName() + "' command"
}
