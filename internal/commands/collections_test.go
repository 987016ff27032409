package commands_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/trellis-store/trellis/internal/commands/commandtest"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/invariants"
	"github.com/trellis-store/trellis/internal/resp"
)

// manyFields returns a command followed by n fields and their values.
func manyFields(command string, n int) []string {
	args := strings.Fields(command)
	for i := range n {
		args = append(args, strconv.Itoa(i), "1")
	}
	return args
}

func expireDue(t *testing.T, s *commandtest.Store) {
	t.Helper()
	if err := s.Engine.ExpireDue(); err != nil {
		t.Fatal(err)
	}
}

// The commands whose effect depends on time or chance. # is a small number, and @ a recent stream id.
var unrepeatable = []string{
	"HSET h# # #", "HINCRBY h# # #", "HINCRBYFLOAT h# # 0.1", "HSETNX h# # x", "HGETALL h#", "HLEN h#", "HRANDFIELD h#",
	"HPEXPIRE h# # FIELDS 2 # #", "HPEXPIRE h# #0 GT FIELDS 2 # #", "HPERSIST h# FIELDS 1 #", "HGETEX h# PX # FIELDS 2 # #",
	"HGETEX h# PERSIST FIELDS 1 #", "HSETEX h# PX #0 FIELDS 2 # x # 1", "HSETEX h# FNX PX # FIELDS 1 # x", "HGETDEL h# FIELDS 1 #",
	"SADD s # # # a#", "SPOP s", "SPOP s #", "PFADD p #@", "PFCOUNT p",
	"XADD x * a #", "XADD x * a #", "XADD x MAXLEN ~ 1# * b #", "XTRIM x MINID ~ @ LIMIT # ACKED", "XTRIM x MAXLEN 1# DELREF", "XDEL x @",
	"XGROUP CREATE x g 0 MKSTREAM", "XGROUP SETID x g @ ENTRIESREAD #", "XREADGROUP GROUP g c# COUNT 2 STREAMS x >",
	"XREADGROUP GROUP g c# STREAMS x 0", "XREADGROUP GROUP g c# COUNT 3 CLAIM # NOACK STREAMS x >", "XACK x g @", "XACKDEL x g ACKED IDS 1 @",
	"XCLAIM x g c# # @ @ IDLE # FORCE LASTID @", "XAUTOCLAIM x g c# # - COUNT 2", "XNACK x g SILENT IDS 2 @ @",
}

func TestLogReproducesHashesSetsAndStreams(t *testing.T) {
	seenTimes := regexp.MustCompile(`(seen|active)-time\r\n:-?\d+|radix-tree-\w+\r\n:\d+`)
	dump := func(s *commandtest.Store) (lines []string) {
		for i := range 5 {
			key := "h" + strconv.Itoa(i)
			lines = append(lines, commandtest.Format(s.Raw("main", "HGETALL", key), true),
				s.Do("HPEXPIRETIME", key, "FIELDS", "5", "0", "1", "2", "3", "4"))
		}
		return append(lines, s.Do("SMEMBERS", "s"), s.Do("GET", "p"),
			seenTimes.ReplaceAllString(string(s.Raw("main", "XINFO", "STREAM", "x", "FULL", "COUNT", "0")), ""))
	}
	for seed := range uint64(10) {
		random := rand.New(rand.NewPCG(seed, 0))
		s, log := commandtest.New(t, 1, "--stream-node-max-entries", "3"), &commandtest.MemoryLog{}
		if err := s.Engine.Exclusively(nil, func(*engine.Call) error { s.Engine.SetLog(log); return nil }); err != nil {
			t.Fatal(err)
		}
		s.Do(manyFields("HSET h0", 600)...)
		elapsedMs := 0
		for range 1000 {
			command := unrepeatable[random.IntN(len(unrepeatable))]
			for strings.ContainsAny(command, "#@") {
				command = strings.Replace(command, "#", strconv.Itoa(random.IntN(5)), 1)
				command = strings.Replace(command, "@", strconv.Itoa(commandtest.StartMs+elapsedMs-random.IntN(9)), 1)
			}
			s.Do(strings.Fields(command)...)
			if random.IntN(8) == 0 {
				s.Advance(time.Millisecond)
				elapsedMs++
			}
		}
		expireDue(t, s)
		want := dump(s)
		replica := commandtest.New(t, 1) // Its clock is behind, so only the log can expire anything.
		if err := replica.Engine.Apply(log.Records...); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		if got := dump(replica); !slices.Equal(got, want) {
			t.Fatalf("seed %d: replayed\n%q\nwant\n%q", seed, got, want)
		}
	}
}

func TestFieldsExpireWithoutBeingAskedFor(t *testing.T) {
	s := commandtest.New(t, 1)
	for _, n := range []int{3, 30_000} {
		s.Do(manyFields(fmt.Sprintf("HSETEX h%d PX 10 FIELDS %d", n, n), n)...)
		s.Do("RENAME", "h"+strconv.Itoa(n), "moved"+strconv.Itoa(n))
	}
	s.Advance(10 * time.Millisecond)
	if expireDue(t, s); s.Do("DBSIZE") != "(integer) 0" {
		t.Fatalf("left: %s", s.Do("KEYS", "*"))
	}
}

func TestBlockedReaderClaimsOnceAnEntryIsIdle(t *testing.T) {
	s := commandtest.New(t, 1)
	for _, command := range []string{"XADD x 1 a 1", "XGROUP CREATE x g 0", "XREADGROUP GROUP g ann STREAMS x >"} {
		s.Do(strings.Fields(command)...)
	}
	s.Raw("bob", strings.Fields("XREADGROUP GROUP g bob BLOCK 0 CLAIM 100 STREAMS x >")...)
	for _, step := range []struct {
		advance time.Duration
		served  bool
	}{{99 * time.Millisecond, false}, {time.Millisecond, true}} {
		s.Advance(step.advance)
		expireDue(t, s)
		if reply := s.Client("bob").Serve(nil, nil); strings.Contains(string(reply), "1-0") != step.served {
			t.Fatalf("after a further %v the reader got %q", step.advance, reply)
		}
	}
}

func TestCommonCollectionCommandsAllocateNothing(t *testing.T) {
	if invariants.Enabled {
		t.Skip("checked builds allocate")
	}
	s := commandtest.New(t, 1)
	s.Do(manyFields("HSET large", 600)...)
	s.Do("XGROUP", "CREATE", "x", "g", "0", "MKSTREAM")
	for _, command := range []string{
		"HSET h a 1 b 2", "HGET h a", "HGETALL h", "HINCRBY h a 1", "HSET large 7 x", "HGET large 7", "HEXPIRE h 9 FIELDS 1 a",
		"SADD s 1 2 3", "SISMEMBER s 2", "SMEMBERS s", "SADD t a b", "SINTER t s", "SRANDMEMBER s", "SETBIT b 9 1", "BITFIELD b INCRBY u8 0 1", "PFADD p a",
		"XADD x MAXLEN 150 * a 1", "XRANGE x - + COUNT 3", "XREVRANGE x + - COUNT 3", "XREAD COUNT 1 STREAMS x 0",
		"XREADGROUP GROUP g c COUNT 1 STREAMS x >", "XACK x g 1",
	} {
		request, out := resp.AppendRequest(nil, strings.Fields(command)...), make([]byte, 0, 4096)
		client := s.Client("main")
		if n := testing.AllocsPerRun(100, func() { out = client.Serve(request, out[:0]) }); n > 0 || out[0] == '-' {
			t.Errorf("%s: %v allocations, reply %q", command, n, out)
		}
	}
}
