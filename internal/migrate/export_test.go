package migrate_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/trellis-store/trellis/internal/commands/commandtest"
)

// download sends SYNC and returns the whole reply. meanwhile runs, if it is set,
// once the reply has begun.
func download(s *commandtest.Store, meanwhile func()) []byte {
	reply, cl := s.Raw("cli", "SYNC"), s.Client("cli")
	for cl.Waiting() && !cl.Killed() {
		time.Sleep(time.Millisecond)
		if reply = cl.Serve(nil, reply); len(reply) > 0 && meanwhile != nil {
			meanwhile()
			meanwhile = nil
		}
	}
	return reply
}

func fileIn(t *testing.T, reply []byte) string {
	t.Helper()
	header, file, _ := bytes.Cut(reply, []byte("\r\n"))
	mark, whole := bytes.CutPrefix(header, []byte("$EOF:"))
	if whole {
		file, whole = bytes.CutSuffix(file, mark)
	} else {
		whole = string(header) == fmt.Sprint("$", len(file))
	}
	if !whole {
		t.Fatalf("no whole file after %q", header)
	}
	return string(file)
}

func TestEveryTypeGoesOutAndBackIn(t *testing.T) {
	reads := []string{
		"GET s", "PEXPIRETIME s", "LRANGE l 0 -1", "SMEMBERS set", "ZRANGE z 0 -1 WITHSCORES", "HGETALL h",
		"HPEXPIRETIME h FIELDS 2 a b", "XINFO STREAM x FULL", "JSON.GET j", "JSON.GET exact", "FCALL f 0", "SELECT 3", "GET s", "SELECT 0",
	}
	from := commandtest.New(t, 4)
	for _, command := range []string{
		"SET s v PX 5000", "RPUSH l a 1 b", "SADD set 3 1", "ZADD z 0.1 a -inf b", "HSET h a 1 b 2", "HPEXPIRE h 900 FIELDS 1 a",
		"XADD x 1-1 a 1", "XADD x 2-1 b 2", "XGROUP CREATE x g 0", "XREADGROUP GROUP g c COUNT 1 STREAMS x >",
		`JSON.SET j $ {"a":[1,2.5,"é\n",null]}`, "JSON.SET exact $ [123456789012345678901234567890]", "SELECT 3", "SET s other", "SELECT 0",
	} {
		from.Do(strings.Fields(command)...)
	}
	from.Do("FUNCTION", "LOAD", "#!lua name=l\nredis.register_function('f', function() return 7 end)")
	for target, header := range map[string]string{"redis-8.8": "REDIS0014", "redis-7.4": "REDIS0012", "valkey-9": "VALKEY080"} {
		expect(t, from, "CONFIG SET rdb-target "+target, "OK")
		file := fileIn(t, download(from, nil))
		if !strings.HasPrefix(file, header) {
			t.Errorf("%s: the file starts with %.9q", target, file)
		}
		to := commandtest.New(t, 1, "--dir", folderWith(t, map[string]string{"dump.rdb": file}))
		for _, read := range reads {
			want := from.Do(strings.Fields(read)...)
			if got := to.Do(strings.Fields(read)...); got != want || strings.Contains(want, "(error)") {
				t.Errorf("%s, %s: got %s, want %s", target, read, got, want)
			}
		}
	}

	expect(t, from, "CONFIG SET rdb-target redis-7.2", "OK")
	if got := string(download(from, nil)); !strings.HasPrefix(got, `-ERR cannot export the key "h"`) {
		t.Errorf("field TTLs for Redis 7.2: got %q", got)
	}
	from.Raw("cli", "REPLCONF", "rdb-filter-only", "functions")
	to := commandtest.New(t, 1, "--dir", folderWith(t, map[string]string{"dump.rdb": fileIn(t, download(from, nil))}))
	expect(t, to, "DBSIZE", "0", "FCALL f 0", "7")
}

func TestExportIsOfOneMoment(t *testing.T) {
	onOneAndManyCores(t, func(t *testing.T, cores int) {
		const keys = 5000
		from, value := commandtest.New(t, cores), strings.Repeat("v", 1000)
		for i := range keys {
			from.Do("SET", fmt.Sprint(i), value)
			from.Do("RPUSH", "list", value)
		}
		from.Raw("cli", "REPLCONF", "capa", "eof")
		file := fileIn(t, download(from, func() {
			expect(t, from, "LTRIM list 0 0", "OK", "SET new 1", "OK", "DEL 1 2 3", "3")
		}))
		to := commandtest.New(t, cores, "--dir", folderWith(t, map[string]string{"dump.rdb": file}))
		expect(t, to, "DBSIZE", fmt.Sprint(keys+1), "LLEN list", fmt.Sprint(keys), "EXISTS 1 2 3 new", "3")
	})
}

func TestReplicasAreTurnedAway(t *testing.T) {
	expect(t, commandtest.New(t, 1), "REPLCONF listening-port 1", "OK", "PSYNC ? -1", "no replicas", "SYNC", "no replicas",
		"REPLCONF a b", "Unrecognized", "REPLCONF a", "syntax", "REPLICAOF h 70000", "Invalid master port")
}
