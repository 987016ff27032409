package migrate_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/trellis-store/trellis/internal/commands/commandtest"
	"github.com/trellis-store/trellis/internal/rdb"
	"github.com/trellis-store/trellis/internal/resp"
)

// rdbFile returns a file with the keys that fill writes.
func rdbFile(fill func(e *rdb.Encoder)) string {
	var (
		out bytes.Buffer
		e   rdb.Encoder
	)
	e.BeginFile(&out, rdb.Format{Vendor: rdb.Redis, Version: 14})
	fill(&e)
	_ = e.EndFile() // A Buffer takes anything.
	return out.String()
}

func putString(e *rdb.Encoder, key, value string, expireAtMs int64) {
	e.Key([]byte(key), expireAtMs)
	e.String([]byte(value))
}

func oneKey(key, value string) string {
	return rdbFile(func(e *rdb.Encoder) { putString(e, key, value, rdb.NoExpiry) })
}

// withModuleKey is a file with the string "a" and a key "bloom" of another module's type.
func withModuleKey() string {
	return rdbFile(func(e *rdb.Encoder) {
		e.Raw([]byte("\x07\x05bloom\x81\x11\x22\x33\x44\x55\x66\x77\x88\x02\x01\x00"))
		putString(e, "a", "1", rdb.NoExpiry)
	})
}

func wire(commands ...string) string {
	var b []byte
	for _, c := range commands {
		b = resp.AppendRequest(b, strings.Fields(c)...)
	}
	return string(b)
}

func folderWith(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func durable(dir string, flags ...string) []string {
	return append([]string{"--dir", dir, "--appendonly", "yes"}, flags...)
}

func closeStore(t *testing.T, s *commandtest.Store) {
	t.Helper()
	if err := s.Close(); err != nil {
		t.Fatal(err)
	}
}

// expect runs commands, each followed by a part of its reply.
func expect(t *testing.T, s *commandtest.Store, pairs ...string) {
	t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if got := s.Do(strings.Fields(pairs[i])...); !strings.Contains(got, pairs[i+1]) {
			t.Fatalf("%s: got %s, want %s", pairs[i], got, pairs[i+1])
		}
	}
}

// await repeats a command until its reply contains want.
func await(t *testing.T, s *commandtest.Store, command, want string) {
	t.Helper()
	deadline := time.Now().Add(20 * time.Second)
	for !strings.Contains(s.Do(strings.Fields(command)...), want) {
		if time.Sleep(time.Millisecond); time.Now().After(deadline) {
			expect(t, s, command, want)
		}
	}
}

func onOneAndManyCores(t *testing.T, test func(t *testing.T, cores int)) {
	for _, cores := range []int{1, 4} {
		t.Run(fmt.Sprint("cores=", cores), func(t *testing.T) { test(t, cores) })
	}
}
