package commands_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/trellis-store/trellis/internal/commands/commandtest"
	"github.com/trellis-store/trellis/internal/invariants"
	"github.com/trellis-store/trellis/internal/resp"
)

func TestCommonCommandsDoNotAllocate(t *testing.T) {
	if invariants.Enabled {
		t.Skip("the race detector allocates, and empties pools")
	}
	for _, size := range []int{10, 3000} {
		s := commandtest.New(t, 1)
		for i := range size {
			n := strconv.Itoa(i)
			s.Do("RPUSH", "list", "job:"+n)
			s.Do("ZADD", "zset", n, "m"+n)
			s.Do("GEOADD", "geo", "5."+n, "50."+n, "m"+n)
			s.Do("HSET", "hash", "f"+n, n)
			s.Do("SADD", "set", "m"+n)
			s.Do("XADD", "stream", "*", "n", n)
		}
		s.Do("JSON.SET", "doc", "$", `{"n":1,"items":[`+strings.Repeat(`{"sku":"a","qty":1},`, size)+`{"sku":"b","qty":5}]}`)
		for _, line := range []string{
			// A path that is not plain comes first, so that no other has made room for its steps.
			"JSON.GET doc $.items[?(@.qty>3)].sku", "JSON.GET doc $..n", "JSON.GET doc $.items[*].qty", "JSON.GET doc",
			"JSON.GET doc $.n $.items[1]", "JSON.NUMINCRBY doc $.n 1", "JSON.NUMINCRBY doc $..n 1", "JSON.OBJKEYS doc",
			`JSON.ARRAPPEND doc $.items {"sku":"c","qty":0}; JSON.ARRPOP doc $.items`, `JSON.MERGE doc $.items[0] {"qty":2}`,
			`JSON.SET doc $.new {"a":[1.5]}; JSON.DEL doc $.new`, "JSON.MGET doc doc $.n", "JSON.ARRLEN doc $.items",
			"SET k 1 EX 100; GET k; INCR k; APPEND k 1; EXPIRE k 200; TTL k; DEL k", "MSET a 1 b 2; MGET a b",
			"MULTI; INCR a; DECR b; EXEC", "INCRBYFLOAT f 0.5", "RENAME a c; RENAME c a",
			"HGET hash f1", "HGETALL hash", "HINCRBY hash f1 1", "HSET hash new 1; HDEL hash new", "HMGET hash f1 f2", "HSCAN hash 0",
			"SISMEMBER set m1", "SADD set new; SREM set new", "SMEMBERS set", "SRANDMEMBER set", "SSCAN set 0",
			"XRANGE stream - + COUNT 5", "XADD stream * n 1", "XREAD COUNT 2 STREAMS stream 0",
			"RPUSH list job:x; LPOP list", "LPUSH list job:7; RPOP list 1", "LMOVE list list LEFT RIGHT",
			"LRANGE list 0 49", "LINDEX list 5", "LSET list 5 job:y", "LPOS list job:y", "LPUSH list a; LREM list 1 a",
			"ZINCRBY zset 1.5 m3", "ZADD zset 2 new; ZREM zset new", "ZADD zset -1 new; ZPOPMIN zset", "ZRANK zset m3",
			"ZSCORE zset m3", "ZRANGE zset 2 +inf BYSCORE LIMIT 0 20 WITHSCORES", "ZREVRANGE zset 0 9", "ZCOUNT zset 1 5",
			"ZUNION 2 zset geo", "ZINTERCARD 2 zset geo", "ZDIFF 2 zset geo",
			"GEODIST geo m1 m2", "GEOHASH geo m1", "GEOSEARCH geo FROMMEMBER m1 BYRADIUS 20 km ASC WITHDIST WITHCOORD",
		} {
			var request, reply []byte
			for command := range strings.SplitSeq(line, ";") {
				request = resp.AppendRequest(request, strings.Fields(command)...)
			}
			client := s.Client("main")
			if n := testing.AllocsPerRun(20, func() { reply = client.Serve(request, reply[:0]) }); n > 0 || reply[0] == '-' {
				t.Errorf("%s on %d items: %v allocations, reply %.40q", line, size, n, reply)
			}
		}
	}
}
