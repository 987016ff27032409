package config_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/trellis-store/trellis/internal/config"
)

func write(t testing.TB, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func load(t testing.TB, args ...string) *config.Config {
	t.Helper()
	c := config.New()
	if err := c.LoadArgs(args); err != nil {
		t.Fatal(err)
	}
	return c
}

func values(c *config.Config) (lines []string) {
	for _, s := range c.Settings() {
		lines = append(lines, s.Name+"="+s.Value.String())
	}
	return lines
}

func update(t testing.TB, c *config.Config, pairs ...string) {
	t.Helper()
	for pair := range slices.Chunk(pairs, 2) {
		if _, err := c.Update([]config.Change{{Setting: c.Lookup(pair[0]), Text: pair[1]}}); err != nil {
			t.Fatalf("%s: %v", pair[0], err)
		}
	}
}

const sample = `port 7000
  # A comment's quote is not a quote.

bind 127.0.0.1 -::1
requirepass "two words\x00"
save 900 1
save 300 10
maxmemory 2gb
client-output-buffer-limit normal 0 0 0
client-output-buffer-limit pubsub 1mb 0 0
hz 50
loadmodule /usr/lib/redis/modules/rejson.so
user app on >pw ~app:* +@read
`

func TestFileInEveryForm(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"plain": sample, "bom": "\ufeff" + sample, "utf16": utf16, "crlf": strings.ReplaceAll(sample, "\n", "\r\n"),
		"case": strings.NewReplacer("port ", "PORT\t", "2gb", "2GB").Replace(sample), "unended": strings.TrimSpace(sample),
		"cr": strings.ReplaceAll(sample, "\n", "\r"),
	} {
		c := load(t, write(t, filepath.Join(t.TempDir(), "a.conf"), text))
		for _, want := range []string{
			"port=7000", "bind=127.0.0.1 -::1", "requirepass=two words\x00", "save=900 1 300 10", "maxmemory=2147483648",
			"client-subscriber-buffer-limit=1048576", "client-reply-buffer-limit=268435456",
		} {
			if !slices.Contains(values(c), want) {
				t.Errorf("%s: lacks %q", name, want)
			}
		}
		if !slices.Equal(c.Ignored, []string{"hz", "loadmodule"}) || len(c.Users) != 1 || c.Users[0].Line != 13 {
			t.Errorf("%s: ignored %v, users %v", name, c.Ignored, c.Users)
		}
	}
}

func TestFlagsOverrideTheFile(t *testing.T) {
	c := load(t, write(t, filepath.Join(t.TempDir(), "a.conf"), sample), "--port=7001", "--save", "5", "5", "--save", "6 6")
	if c.Port.Get() != 7001 || c.Save.String() != "5 5 6 6" {
		t.Errorf("port %v, save %v", &c.Port, &c.Save)
	}
}

func TestFaultsNameTheLineAndNoSecret(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.conf")
	for line, want := range map[string]string{
		"requirpass hunter2":          "unknown setting",
		"requirepass hunter2 # new":   "takes one value",
		"maxmemory-protect a: # jobs": "its own line",
		`requirepass "hunter2`:        "unbalanced quotes",
		"requirepass":                 "needs a value",
		"port 70000":                  "between 0 and 65535",
		`rename-command CONFIG ""`:    "ACL",
		"cluster-enabled yes":         "single server",
		"tls-key-file-pass hunter2":   "not encrypted",
		"loadmodule redisearch.so":    "modules cannot be loaded",
		"include " + path:             "includes itself",
	} {
		err := config.New().LoadArgs([]string{write(t, path, "\n\n"+line+"\n")})
		if err == nil || !strings.Contains(err.Error(), "line 3") || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
}

func TestEveryValueCanBeSetBack(t *testing.T) {
	c := load(t, "--client-reply-buffer-limit", "1mb", "--client-subscriber-buffer-limit", "2mb")
	before := values(c)
	for _, s := range c.Settings() {
		if c.Lookup(s.Name) != s {
			t.Errorf("%s is in the table twice", s.Name)
		}
		update(t, c, s.Name, s.Value.String())
	}
	if !slices.Equal(values(c), before) {
		t.Error("the values changed")
	}
}

func TestFilesCannotBeRedirected(t *testing.T) {
	for _, s := range config.New().Settings() {
		for _, suffix := range []string{"dir", "file", "filename", "dirname", "socket"} {
			if strings.HasSuffix(s.Name, suffix) && s.Traits&config.Live != 0 {
				t.Errorf("CONFIG SET can change %s", s.Name)
			}
		}
	}
}

func TestRewriteKeepsTheRest(t *testing.T) {
	path := write(t, filepath.Join(t.TempDir(), "a.conf"), "# Mine.\r\nsave 9 9\r\nmaxmemory 1GB\r\nsave 8 8\r\nlua-time-limit 1")
	c := load(t, path, "--port", "7000")
	update(t, c, "save", "1 2", "requirepass", "a b", "lua-time-limit", "2")
	if err := c.Rewrite(); err != nil {
		t.Fatal(err)
	}
	want := "# Mine.\r\nsave 1 2\r\nmaxmemory 1GB\r\nbusy-reply-threshold 2\r\nport 7000\r\nrequirepass \"a b\"\r\n"
	if got, err := config.ReadText(path); err != nil || got != want {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestRewriteLoadsBackTheSame(t *testing.T) {
	dir := t.TempDir()
	included := write(t, filepath.Join(dir, "b.conf"), "timeout 9\nsave 7 7\nclient-output-buffer-limit pubsub 9mb 0 0\n")
	choices := map[string]*rapid.Generator[string]{
		"timeout":                        rapid.SampledFrom([]string{"0", "5", "9"}),
		"save":                           rapid.SampledFrom([]string{"", "1 1", "7 7 2 2"}),
		"requirepass":                    rapid.String(),
		"maxmemory-protect":              rapid.SampledFrom([]string{"", `a" #b 'c`}),
		"client-subscriber-buffer-limit": rapid.SampledFrom([]string{"0", "32mb", "9mb"}),
		"client-output-buffer-limit":     rapid.SampledFrom([]string{"normal 1mb 0 0", "pubsub 2mb 0 0", "pubsub 32mb 8mb 60"}),
	}
	names := slices.Sorted(maps.Keys(choices))
	rapid.Check(t, func(r *rapid.T) {
		lines := rapid.Permutation([]string{"timeout 1", "save 3 3", "include '" + included + "'", "client-subscriber-buffer-limit 1mb"}).Draw(r, "lines")
		c := load(t, write(t, filepath.Join(dir, "a.conf"), strings.Join(lines, "\n")))
		for _, name := range rapid.SliceOfN(rapid.SampledFrom(names), 1, 6).Draw(r, "names") {
			update(t, c, name, choices[name].Draw(r, name))
		}
		if err := c.Rewrite(); err != nil {
			r.Fatal(err)
		}
		want := values(c)
		for i, got := range values(load(t, c.File)) {
			if got != want[i] {
				r.Fatalf("got %q, want %q", got, want[i])
			}
		}
	})
}

func FuzzFile(f *testing.F) {
	f.Add(sample)
	f.Add("save \"\"\nlogfile 'a b'\nnotify-keyspace-events KEA\nhash-max-ziplist-value 1k")
	path := filepath.Join(f.TempDir(), "a.conf")
	f.Fuzz(func(t *testing.T, text string) {
		c := config.New()
		if strings.Contains(strings.ToLower(text), "include") || c.LoadArgs([]string{write(t, path, text)}) != nil {
			return
		}
		// Whatever loads can be written out afresh, and loads the same again.
		write(t, path, "")
		if err := c.Rewrite(); err != nil {
			t.Fatal(err)
		}
		if got, want := values(load(t, path)), values(c); !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}
