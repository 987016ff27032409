package access

import (
	"bytes"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"slices"

	"github.com/trellis-store/trellis/internal/acl"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/resp"
)

func (ac *Control) specs() []engine.Spec {
	const (
		anyone  = engine.NoScript | engine.Loading
		reads   = anyone | engine.Admin
		changes = reads | engine.Exclusive
	)
	spec := func(name string, arity int, flags engine.Flags, run func(*engine.Call) error, syntax, summary string) engine.Spec {
		return engine.Spec{Name: "ACL " + name, Arity: arity, Flags: flags, Run: run,
			Doc: engine.Doc{Summary: summary, Syntax: syntax, Since: "6.0.0", Cost: "O(N) in the rules and clients concerned"}}
	}
	return []engine.Spec{
		spec("WHOAMI", 2, anyone, runWhoAmI, "", "Name the connection's user."),
		spec("CAT", -2, anyone, runCat, "[category]", "List the categories, or the commands in one."),
		spec("GENPASS", -2, anyone, runGenPass, "[bits]", "Make a random password."),
		spec("USERS", 2, reads, ac.runUsers, "", "List the users' names."),
		spec("LIST", 2, reads, ac.runList, "", "List the users with their rules."),
		spec("GETUSER", 3, reads, ac.runGetUser, "username", "Describe a user."),
		spec("DRYRUN", -4, reads, ac.runDryRun, "username command [arg [arg ...]]", "Say whether a user could run a command."),
		spec("LOG", -2, reads, ac.denials.runLog, "[count | RESET]", "List recent denials and failed logins, or forget them."),
		spec("SETUSER", -3, changes, ac.runSetUser, "username [rule [rule ...]]", "Create a user or apply rules to one, all or none."),
		spec("DELUSER", -3, changes, ac.runDelUser, "username [username ...]", "Delete users and close their connections."),
		spec("LOAD", 2, changes, ac.runLoad, "", "Replace all users with those in aclfile."),
		spec("SAVE", 2, changes, ac.runSave, "", "Write all users to aclfile."),
	}
}

func writeList(w *resp.Writer, texts []string) {
	w.Array(len(texts))
	w.BulkStrings(texts...)
}

func runWhoAmI(c *engine.Call) error {
	c.Reply.BulkString(c.Client.UserName())
	return nil
}

func runCat(c *engine.Call) error {
	if len(c.Args) > 3 {
		return c.SubcommandError()
	}
	if len(c.Args) == 2 {
		writeList(c.Reply, engine.CategoryNames)
		return nil
	}
	category := acl.CategoryNamed(string(bytes.ToLower(c.Args[2])))
	if category == 0 {
		return resp.Errorf("ERR Unknown category '%.128s'", c.Args[2])
	}
	var names []string
	for _, spec := range c.Engine().Commands() {
		if spec.ACL&category != 0 {
			names = append(names, spec.WireName())
		}
	}
	writeList(c.Reply, names)
	return nil
}

func runGenPass(c *engine.Call) error {
	if len(c.Args) > 3 {
		return c.SubcommandError()
	}
	bits := int64(256)
	if len(c.Args) == 3 {
		var err error
		if bits, err = c.Int(2); err != nil {
			return err
		}
	}
	if bits <= 0 || bits > 4096 {
		return resp.Error("ERR ACL GENPASS argument must be the number of bits for the output password, a positive number up to 4096")
	}
	secret := make([]byte, (bits+7)/8)
	_, _ = rand.Read(secret) // It never fails.
	c.Reply.BulkString(hex.EncodeToString(secret)[:(bits+3)/4])
	return nil
}

func (ac *Control) runUsers(c *engine.Call) error {
	writeList(c.Reply, ac.names())
	return nil
}

func (ac *Control) runList(c *engine.Call) error {
	c.Reply.Array(len(ac.accounts))
	for _, name := range ac.names() {
		c.Reply.BulkString(ac.line(name))
	}
	return nil
}

func (ac *Control) runGetUser(c *engine.Call) error {
	a, w := ac.accounts[string(c.Args[2])], c.Reply
	if a == nil {
		w.Null()
		return nil
	}
	describe := func(s *acl.Selector) {
		w.BulkStrings("commands", s.Commands(), "keys", s.Keys(), "channels", s.Channels())
	}
	flags, selectors := a.rules.Flags(), a.rules.Selectors()
	w.Map(6)
	w.BulkString("flags")
	w.Set(len(flags))
	w.BulkStrings(flags...)
	w.BulkString("passwords")
	writeList(w, a.rules.Hashes())
	describe(selectors[0])
	w.BulkString("selectors")
	w.Array(len(selectors) - 1)
	for _, s := range selectors[1:] {
		w.Map(3)
		describe(s)
	}
	return nil
}

func (ac *Control) runDryRun(c *engine.Call) error {
	a, args := ac.accounts[string(c.Args[2])], c.Args[3:]
	if a == nil {
		return resp.Errorf("ERR User '%.128s' not found", c.Args[2])
	}
	spec, err := ac.e.Lookup(args)
	if spec == nil {
		return resp.Errorf("ERR Command '%.128s' not found", args[0])
	}
	if err != nil {
		return err
	}
	if v := a.rules.Check(spec, args); v.Reason != acl.Allowed {
		c.Reply.BulkString(explain(a, spec, v))
	} else {
		c.Reply.OK()
	}
	return nil
}

func (ac *Control) runSetUser(c *engine.Call) error {
	name := string(c.Args[2])
	if !acl.ValidName(name) {
		return resp.Error("ERR Usernames can't contain spaces or null characters")
	}
	before := acl.NewUser(ac.e)
	if a := ac.accounts[name]; a != nil {
		before = a.rules
	}
	var rules []string
	for _, arg := range c.Args[3:] {
		rules = append(rules, string(arg))
	}
	after, fault := before.With(rules...)
	if fault != nil && errors.Is(fault.Problem, acl.ErrUnmatched) {
		return resp.Errorf("ERR %v starting at '%.128s'.", fault.Problem, fault.Rule)
	}
	if fault != nil {
		return resp.Errorf("ERR Error in ACL SETUSER modifier '%.128s': %v", fault.Rule, fault.Problem)
	}
	ac.set(name, after)
	ac.enforce(c.Client)
	c.Reply.OK()
	return nil
}

func (ac *Control) runDelUser(c *engine.Call) error {
	if slices.ContainsFunc(c.Args[2:], func(name []byte) bool { return string(name) == engine.DefaultUser }) {
		return resp.Error("ERR The 'default' user cannot be removed")
	}
	before := len(ac.accounts)
	for _, name := range c.Args[2:] {
		delete(ac.accounts, string(name))
	}
	ac.enforce(c.Client)
	c.Reply.Int(before - len(ac.accounts))
	return nil
}
