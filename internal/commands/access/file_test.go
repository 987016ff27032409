package access_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/trellis-store/trellis/internal/commands/commandtest"
	"github.com/trellis-store/trellis/internal/config"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/instance"
)

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func expect(t *testing.T, s *commandtest.Store, request, want string) {
	t.Helper()
	if got := s.Do(strings.Fields(request)...); !strings.Contains(got, want) {
		t.Errorf("%s: got %s, want %s", request, got, want)
	}
}

func TestACLFile(t *testing.T) {
	path := write(t, filepath.Join(t.TempDir(), "users.acl"), "\ufeff# Staff\r\nuser root on >a +@all\r\n\r\nUSER app on >b (+get ~x)\r\n")
	s := commandtest.New(t, 1, "--aclfile", path, "--requirepass", "c")
	expect(t, s, "PING", "NOAUTH")
	expect(t, s, "AUTH root a", "OK")
	expect(t, s, "ACL SETUSER extra on >d", "OK")
	expect(t, s, "ACL SAVE", "OK")
	saved := s.Do("ACL", "LIST")

	restarted := commandtest.New(t, 1, "--aclfile", path)
	expect(t, restarted, "AUTH c", "OK")
	expect(t, restarted, "ACL LIST", saved)

	write(t, path, "user root on >a +@all\nuser app on +nosuch\n")
	expect(t, s, "ACL LOAD", "line 2")
	expect(t, s, "ACL LIST", saved)

	s.Raw("app", "AUTH", "app", "b")
	write(t, path, "user root on >a +@all\n")
	expect(t, s, "ACL LOAD", "OK")
	if !s.Client("app").Killed() || s.Client("main").Closing() {
		t.Error("exactly the client of the deleted user should be closed")
	}
}

func open(args ...string) (*instance.Instance, error) {
	cfg := config.New()
	if err := cfg.LoadArgs(args); err != nil {
		return nil, err
	}
	return instance.Open(instance.Options{Options: engine.Options{Config: cfg, Cores: 1}})
}

const cache = "dir \"\"\nsave \"\"\nappendonly no\n"

func TestBadUsersStopTheStart(t *testing.T) {
	for lines, want := range map[string]string{
		"user a on hunter2":       "line 4",
		"user a\nuser a":          "Duplicate user 'a'",
		"user a\naclfile x":       "not in both",
		"aclfile /no/such/folder": "aclfile",
	} {
		_, err := open(write(t, filepath.Join(t.TempDir(), "a.conf"), cache+lines))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want %q", lines, err, want)
		}
	}
}

func TestRewriteKeepsUsers(t *testing.T) {
	path := write(t, filepath.Join(t.TempDir(), "a.conf"), cache+"user old on nopass\n")
	run := func(requests ...string) (replies string) {
		in, err := open(path)
		if err != nil {
			t.Fatal(err)
		}
		replies = string(in.Engine.NewClient(nil, "", "").Serve([]byte(strings.Join(requests, "\n")+"\n"), nil))
		if err := in.Close(); err != nil {
			t.Fatal(err)
		}
		return replies
	}
	before := run("ACL DELUSER old", `ACL SETUSER app on >b "~it's" (+get ~x)`, "CONFIG SET requirepass c", "CONFIG REWRITE", "ACL LIST")
	after, authenticated := strings.CutPrefix(run("AUTH c", "ACL LIST"), "+OK\r\n")
	if !authenticated || before != ":1\r\n+OK\r\n+OK\r\n+OK\r\n"+after {
		t.Errorf("before: %q\nafter: %q", before, after)
	}
}
