package collection_test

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
		}
		for _, line := range []string{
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
