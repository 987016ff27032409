package engine_test

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/trellis-store/trellis/internal/commands/commandtest"
	"github.com/trellis-store/trellis/internal/config"
)

func TestEveryPolicyKeepsTheLimit(t *testing.T) {
	const limit, hotKeys = 2 << 20, 20
	for i, policy := range config.EvictionPolicies[1:] {
		t.Run(policy, func(t *testing.T) {
			s := commandtest.New(t, 1+i%2*3, "--maxmemory", strconv.Itoa(limit), "--maxmemory-policy", policy, "--maxmemory-protect", "queue:")
			value, volatile := strings.Repeat("v", 900), strings.HasPrefix(policy, "volatile")
			s.Do("SET", "queue:1", value, "EX", "100000")
			s.Do("SET", "lasting", value)
			for n := range 6000 {
				s.Advance(100 * time.Millisecond)
				hot := "hot:" + strconv.Itoa(n%hotKeys)
				if n >= hotKeys && !strings.HasSuffix(policy, "random") && s.Do("EXISTS", hot) != "(integer) 1" {
					t.Fatalf("%s was evicted", hot)
				}
				s.Do("SET", hot, value, "EX", "900000")
				if got := s.Do("SET", "cold:"+strconv.Itoa(n), value, "EX", "200000"); got != "OK" {
					t.Fatal(got)
				}
				if used := s.Engine.Keys.Space().Used(); used > limit+limit/10 {
					t.Fatalf("%d bytes used", used)
				}
			}
			if s.Do("EXISTS", "queue:1") != "(integer) 1" || volatile && s.Do("EXISTS", "lasting") != "(integer) 1" {
				t.Fatal("a key that is out of the policy's reach was evicted")
			}
		})
	}
}

// squeeze has the store evict one key.
func squeeze(s *commandtest.Store) {
	s.Do("CONFIG", "SET", "maxmemory", strconv.FormatInt(s.Engine.Keys.Space().Used()-1, 10))
	s.Do("DEL", "nothing")
	s.Do("CONFIG", "SET", "maxmemory", "0")
}

// agingKeys returns a store whose keys 0, 1, 2 ... are ever worse to evict.
func agingKeys(t *testing.T, policy string) *commandtest.Store {
	s := commandtest.New(t, 1, "--maxmemory-policy", policy)
	for n := range 200 {
		s.Advance(time.Second)
		s.Do("SET", strconv.Itoa(n), strings.Repeat("v", 1000), "EX", "100000")
	}
	return s
}

func TestUseSavesAKeyThatIsMarkedForEviction(t *testing.T) {
	s := agingKeys(t, "allkeys-lru")
	squeeze(s)
	s.Do("GET", "1")
	s.Do("DEL", "2")
	squeeze(s)
	if got := s.Do("EXISTS", "0", "3") + s.Do("EXISTS", "1", "4"); got != "(integer) 0(integer) 2" {
		t.Errorf("of the two stalest keys and two fresher ones, these exist: %s", got)
	}
}

func TestOldMarksGiveWayToBetterVictims(t *testing.T) {
	s := agingKeys(t, "volatile-ttl")
	squeeze(s)
	s.Advance(time.Second)
	s.Do("SET", "brief", strings.Repeat("v", 1000), "EX", "100")
	squeeze(s)
	if got := s.Do("EXISTS", "brief") + s.Do("EXISTS", "1"); got != "(integer) 0(integer) 1" {
		t.Errorf("of the key that expires first and the next, these exist: %s", got)
	}
}

func TestEvictionAnnouncesNothingElse(t *testing.T) {
	s := agingKeys(t, "allkeys-lru")
	s.Do("CONFIG", "SET", "notify-keyspace-events", "EAnoc")
	s.Raw("listener", "PSUBSCRIBE", "*")
	squeeze(s)
	if mail := string(s.Raw("listener", "PING")); strings.Count(mail, "pmessage") != 1 || !strings.Contains(mail, ":evicted") {
		t.Errorf("got %q", mail)
	}
}

func TestFullStoreRefusesOnlyGrowth(t *testing.T) {
	for _, policy := range []string{"noeviction", "volatile-lru", "allkeys-lru"} {
		s := commandtest.New(t, 2, "--maxmemory", "100kb", "--maxmemory-policy", policy, "--maxmemory-protect", "k")
		n := 0
		for ; s.Do("SET", "k"+strconv.Itoa(n), strings.Repeat("v", 1000)) == "OK" && n < 1000; n++ {
			s.Advance(time.Second)
		}
		got := []string{s.Do("APPEND", "k0", "x"), s.Do("STRLEN", "k0"), s.Do("DEL", "k0", "k1", "k2", "k3"), s.Do("SET", "k0", "x")}
		if want := "(error) OOM command not allowed when used memory > 'maxmemory'.|(integer) 1000|(integer) 4|OK"; strings.Join(got, "|") != want {
			t.Errorf("%s, after %d keys: %q", policy, n, got)
		}
	}
}

func TestUpkeepExpiresAndCompacts(t *testing.T) {
	for _, cores := range []int{1, 2} {
		s := commandtest.New(t, cores)
		value := strings.Repeat("v", 500)
		for n := range 20_000 {
			s.Do("SET", strconv.Itoa(n), value, "EX", strconv.Itoa(10+1000*(n%10/9)))
		}
		s.Advance(time.Minute)
		commandtest.Await(t, "the keys expire", func() bool { return s.Do("DBSIZE") == "(integer) 2000" })
		commandtest.Await(t, "their memory is compacted", func() bool { return s.Engine.Keys.Space().Slack() < 3<<20 })
		if got := s.Do("GET", "19999"); got != strconv.Quote(value) {
			t.Fatalf("a surviving key holds %.20s", got)
		}
	}
}

func TestOneLargeWriteEvictsNothing(t *testing.T) {
	s := commandtest.New(t, 2, "--maxmemory", "4mb", "--maxmemory-policy", "allkeys-lru")
	for n := range 2000 {
		s.Do("SET", strconv.Itoa(n), strings.Repeat("v", 1000))
	}
	large := strings.Repeat("L", 3<<20)
	for _, command := range [][]string{{"SET", "k", large}, {"RPUSH", "k", large}, {"EVAL", "redis.call('SET', 'k', ARGV[1])", "0", large}} {
		if got := s.Do(command...); !strings.Contains(got, "OOM") {
			t.Errorf("%s: %s", command[0], got)
		}
	}
	if got := s.Do("DEL", large) + s.Do("SET", "k", large[:1<<20]) + s.Do("DBSIZE"); got != "(integer) 0OK(integer) 2001" {
		t.Error(got)
	}
}

func TestFlushLeavesNoSpans(t *testing.T) {
	s := commandtest.New(t, 8)
	for n := range 500 {
		s.Do("SET", strconv.Itoa(n), strings.Repeat("v", n*20))
	}
	s.Do("FLUSHALL")
	commandtest.Await(t, "the empty spans are freed", func() bool { return s.Engine.Keys.Space().Slack() <= 2<<20 })
}
