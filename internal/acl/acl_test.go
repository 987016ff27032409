package acl_test

import (
	"bytes"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/trellis-store/trellis/internal/acl"
	"github.com/trellis-store/trellis/internal/config"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/instance"
)

func newEngine(t testing.TB) *engine.Engine {
	t.Helper()
	cfg := config.New()
	if err := cfg.LoadArgs([]string{"--dir", "", "--save", "", "--appendonly", "no"}); err != nil {
		t.Fatal(err)
	}
	in, err := instance.Open(instance.Options{Options: engine.Options{Config: cfg, Cores: 1}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := in.Close(); err != nil {
			t.Error(err)
		}
	})
	return in.Engine
}

func check(t testing.TB, e *engine.Engine, u *acl.User, request string) acl.Reason {
	args := bytes.Fields([]byte(request))
	spec, err := e.Lookup(args)
	if err != nil {
		t.Fatal(err)
	}
	return u.Check(spec, args).Reason
}

func TestCheck(t *testing.T) {
	e := newEngine(t)
	for _, c := range []struct {
		rules, request string
		want           acl.Reason
	}{
		{"", "AUTH x", acl.Allowed},
		{"~*", "GET a", acl.DeniedCommand},
		{"+select|0", "SELECT 0", acl.Allowed},
		{"+select|0", "SELECT 1", acl.DeniedCommand},
		{"+select|0 -@connection", "SELECT 0", acl.DeniedCommand},
		{"+config -config|set", "CONFIG GET a", acl.Allowed},
		{"+config -config|set", "CONFIG SET a b", acl.DeniedCommand},
		{"+@all %W~a", "SET a 1", acl.Allowed},
		{"+@all %W~a", "SET a 1 GET", acl.DeniedKey},
		{"+@all %W~a", "EXISTS a", acl.Allowed},
		{"+@all %R~a %W~b", "COPY a b", acl.Allowed},
		{"(+@all %R~a) (+@all %W~b)", "COPY a b", acl.DeniedKey},
		{"+@json %R~a", "JSON.MGET a b $", acl.DeniedKey},
		{"+@json %R~a", "JSON.SET a $ 1", acl.DeniedKey},
		{"+@read %R~a", "JSON.GET a", acl.Allowed},
		{"+@all ~a", "SORT a STORE b", acl.DeniedKey},
		{"+@all ~a*", "SORT a GET a*", acl.DeniedPattern},
		{"+@all ~a %R~*", "SORT a GET b*", acl.Allowed},
		{"+@all &a*", "SUBSCRIBE ab b", acl.DeniedChannel},
		{"+@all &a*", "PSUBSCRIBE a*", acl.Allowed},
		{"+@all &a*", "PSUBSCRIBE ab*", acl.DeniedChannel},
	} {
		u, fault := acl.NewUser(e).With(acl.Words(c.rules)...)
		if fault != nil {
			t.Fatalf("%s: %v", c.rules, fault)
		}
		if got := check(t, e, u, c.request); got != c.want {
			t.Errorf("%q with %q: got %v, want %v", c.request, c.rules, got, c.want)
		}
	}
}

// The last rule that covers a command decides, also after the rules were written out and read back.
func TestLastRuleWins(t *testing.T) {
	e := newEngine(t)
	covered := map[string]string{
		"@all": "GET SET CONFIG|GET CONFIG|SET SELECT", "@string": "GET SET", "@write": "SET", "@fast": "GET SELECT", "@admin": "CONFIG|GET CONFIG|SET",
		"get": "GET", "config": "CONFIG|GET CONFIG|SET", "config|get": "CONFIG|GET",
	}
	requests := map[string]string{"GET": "GET a", "SET": "SET a b", "CONFIG|GET": "CONFIG GET a", "CONFIG|SET": "CONFIG SET a b", "SELECT": "SELECT 0"}
	rule := rapid.StringMatching(`[-+](@all|@string|@write|@fast|@admin|get|config|config\|get)`)
	rapid.Check(t, func(r *rapid.T) {
		rules, allowed := rapid.SliceOf(rule).Draw(r, "rules"), map[string]bool{}
		for _, rule := range rules {
			for name := range strings.FieldsSeq(covered[rule[1:]]) {
				allowed[name] = rule[0] == '+'
			}
		}
		u, _ := acl.NewUser(e).With(append(rules, "allkeys")...)
		reread, _ := acl.NewUser(e).With(acl.Words(u.String())...)
		for name, request := range requests {
			for _, user := range []*acl.User{u, reread} {
				if got := check(t, e, user, request) == acl.Allowed; got != allowed[name] {
					r.Fatalf("%s allowed: %v with %s", name, got, user)
				}
			}
		}
	})
}

func FuzzRules(f *testing.F) {
	f.Add("on,>pw,<pw,~a*,%R~b,%W~b,&c,+@all,-config,+config|get,+select|0")
	f.Add("reset,(+get ~a),(&*,allkeys),clearselectors,(),nopass,-debug|sleep")
	e := newEngine(f)
	f.Fuzz(func(t *testing.T, rules string) {
		u, fault := acl.NewUser(e).With(strings.Split(rules, ",")...)
		if fault != nil {
			return
		}
		if again, fault := acl.NewUser(e).With(acl.Words(u.String())...); fault != nil || again.String() != u.String() {
			t.Fatalf("%s reads back as %v, %v", u, again, fault)
		}
	})
}
