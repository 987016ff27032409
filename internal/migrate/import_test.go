package migrate_test

import (
	"strings"
	"testing"

	"github.com/trellis-store/trellis/internal/commands/commandtest"
	"github.com/trellis-store/trellis/internal/config"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/instance"
	"github.com/trellis-store/trellis/internal/rdb"
)

func TestImportHappensOnce(t *testing.T) {
	dir := folderWith(t, map[string]string{"dump.rdb": rdbFile(func(e *rdb.Encoder) {
		putString(e, "past", "1", commandtest.StartMs-1)
		putString(e, "lease", "1", commandtest.StartMs+5000)
		e.Key([]byte("empty"), rdb.NoExpiry)
		e.BeginSet(0)
		e.SelectDB(2)
		putString(e, "a", "2", rdb.NoExpiry)
	})})
	s := commandtest.Open(t, 2, durable(dir)...)
	expect(t, s, "DBSIZE", "1", "PTTL lease", "5000", "DEL lease", "1")
	closeStore(t, s)
	expect(t, commandtest.New(t, 2, durable(dir)...), "DBSIZE", "0", "SELECT 2", "OK", "GET a", `"2"`)
}

const manifest = "file base.rdb seq 1 type b\nfile 1.aof seq 1 type i\nfile 2.aof seq 2 type i\n"

func appendOnlyFolder(first, second string) map[string]string {
	return map[string]string{
		"appendonlydir/appendonly.aof.manifest": manifest,
		"appendonlydir/base.rdb":                rdbFile(func(e *rdb.Encoder) { putString(e, "a", "0", 5) }),
		"appendonlydir/1.aof":                   first,
		"appendonlydir/2.aof":                   second,
	}
}

func TestImportSources(t *testing.T) {
	both := map[string]string{"dump.rdb": oneKey("a", "rdb"), "appendonly.aof": wire("SET a aof")}
	for name, c := range map[string]struct {
		files       map[string]string
		flags, want string
	}{
		"another name":   {map[string]string{"old.rdb": oneKey("a", "1")}, "--dbfilename old.rdb", `"1"`},
		"skipping":       {map[string]string{"dump.rdb": withModuleKey()}, "--import-skip-unsupported yes", `"1"`},
		"both, rdb":      {both, "--import-from rdb", `"rdb"`},
		"both, aof":      {both, "--import-from aof", `"aof"`},
		"both, none":     {both, "--import-from none", "(nil)"},
		"with preamble":  {map[string]string{"appendonly.aof": oneKey("a", "1") + wire("INCR a")}, "", `"2"`},
		"folder":         {appendOnlyFolder(wire("INCR a", "PERSIST a"), wire("INCR a")), "", `"2"`},
		"torn last file": {appendOnlyFolder(wire("PERSIST a"), wire("INCR a", "MULTI", "INCR a")), "", `"1"`},
	} {
		t.Run(name, func(t *testing.T) {
			s := commandtest.New(t, 1, append([]string{"--dir", folderWith(t, c.files)}, strings.Fields(c.flags)...)...)
			expect(t, s, "GET a", c.want)
		})
	}
}

func TestImportRefusals(t *testing.T) {
	file := oneKey("a", "value")
	for want, files := range map[string]map[string]string{
		`key "bloom"`:             {"dump.rdb": withModuleKey()},
		"unexpected end":          {"dump.rdb": file[:len(file)-9]},
		"checksum":                {"dump.rdb": strings.Replace(file, "value", "valve", 1)},
		"not an RDB file":         {"dump.rdb": "some other content"},
		"comes twice":             {"dump.rdb": rdbFile(func(e *rdb.Encoder) { e.Raw([]byte("\x00\x01a\x00\x00\x01a\x00")) })},
		"databases setting above": {"dump.rdb": rdbFile(func(e *rdb.Encoder) { e.Raw([]byte("\xfe\x10\x00\x01a\x00")) })},
		"--import-from aof":       {"dump.rdb": file, "appendonly.aof": ""},
		"set appenddirname":       {"dump.rdb": file, "log/mine.aof.manifest": manifest},
		"base.rdb":                {"appendonlydir/appendonly.aof.manifest": manifest},
		"1.aof: offset 0":         appendOnlyFolder("*2\r\n", ""),
		`["BF.ADD" "bloom"]`:      appendOnlyFolder("", wire("BF.ADD bloom x")),
		"not a change to data":    appendOnlyFolder("", wire("CONFIG SET maxmemory 1")),
	} {
		cfg := config.New()
		if err := cfg.LoadArgs(durable(folderWith(t, files))); err != nil {
			t.Fatal(err)
		}
		// A failed import must leave nothing that the next start takes for data.
		for range 2 {
			in, err := instance.Open(instance.Options{Options: engine.Options{Config: cfg}})
			if err == nil {
				err = in.Close()
			}
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %s", err, want)
			}
		}
	}
}

func TestProducersAreDroppedFromStreamChanges(t *testing.T) {
	dir := folderWith(t, map[string]string{"appendonly.aof": wire(
		"XADD s IDMP p i 1-0 a 1", "XADD s IDMP p i * a 1", "XCFGSET s IDMP-DURATION 5",
		"XADD s MAXLEN = 9 IDMPAUTO p 2-0 a 2", "XADD s 3-0 IDMP a b c",
	)})
	expect(t, commandtest.New(t, 1, "--dir", dir), "XLEN s", "3", "XRANGE s 3 3", `"IDMP"`)
}
