package scripting_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/trellis-store/trellis/internal/commands/commandtest"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/lua/sandbox"
	"github.com/trellis-store/trellis/internal/resp"
)

func expect(t *testing.T, s *commandtest.Store, wantPrefix string, args ...string) {
	t.Helper()
	if got := s.Do(args...); !strings.HasPrefix(got, wantPrefix) {
		t.Fatalf("%.80q: got %s, want %s", args, got, wantPrefix)
	}
}

func exclusively(t *testing.T, s *commandtest.Store, fn func()) {
	t.Helper()
	if err := s.Engine.Exclusively(nil, func(*engine.Call) error { fn(); return nil }); err != nil {
		t.Fatal(err)
	}
}

// overrun starts a command that does not end, waits until others get BUSY, and returns where
// its reply will arrive.
func overrun(s *commandtest.Store, args ...string) <-chan string {
	cl, reply := s.Engine.NewClient(nil, "", ""), make(chan string)
	go func() { reply <- string(cl.Serve(resp.AppendRequest(nil, args...), nil)) }()
	for !strings.HasPrefix(s.Do("PING"), "(error) BUSY") {
		time.Sleep(time.Millisecond)
	}
	return reply
}

func TestLongScriptsCanBeKilled(t *testing.T) {
	for _, cores := range []int{1, 4} {
		s := commandtest.New(t, cores, "--busy-reply-threshold", "1")
		reply := overrun(s, "EVAL", "while true do pcall(redis.call, 'GET', 'k') end", "0")
		expect(t, s, "(error) BUSY", "SET", "k", "v")
		expect(t, s, "(error) BUSY", "FUNCTION", "KILL")
		expect(t, s, "OK", "SCRIPT", "KILL")
		if got := <-reply; !strings.HasPrefix(got, "-ERR Script killed by user") {
			t.Fatalf("the script replied %q", got)
		}

		s.Do("FUNCTION", "LOAD", "#!lua name=l\nredis.register_function('spin', function() while true do end end)")
		reply = overrun(s, "FCALL", "spin", "0")
		expect(t, s, "1) \"running_script\"\n2) 1) \"name\"\n   2) \"spin\"", "FUNCTION", "STATS")
		expect(t, s, "(error) BUSY", "SCRIPT", "KILL")
		expect(t, s, "OK", "FUNCTION", "KILL")
		<-reply
		expect(t, s, "PONG", "PING")
	}
}

func TestAScriptIsOneRecordOfEffects(t *testing.T) {
	s, log := commandtest.New(t, 4), &commandtest.MemoryLog{}
	exclusively(t, s, func() { s.Engine.SetLog(log) })
	s.Do("EVAL", "redis.call('SET', 'a', math.random(1e9), 'EX', 60) redis.call('SELECT', 1) redis.call('INCR', 'b') error('late')", "0")
	s.Do("EVAL", "return redis.call('GET', 'a')", "0")
	s.Do("FUNCTION", "LOAD", "#!lua name=l\nredis.register_function('add', function() return redis.call('INCR', 'c') end)")
	s.Do("FCALL", "add", "0")
	if len(log.Records) != 3 {
		t.Fatalf("got records %q", log.Records)
	}
	replica := commandtest.New(t, 1)
	replica.Advance(time.Second)
	if err := replica.Engine.Apply(log.Records...); err != nil {
		t.Fatal(err)
	}
	for _, args := range [][]string{{"GET", "a"}, {"PEXPIRETIME", "a"}, {"FCALL", "add", "0"}, {"SELECT", "1"}, {"GET", "b"}} {
		expect(t, replica, s.Do(args...), args...)
	}
}

func TestClosingDropsAHalfDoneScript(t *testing.T) {
	s, log := commandtest.Open(t, 4, "--busy-reply-threshold", "1"), &commandtest.MemoryLog{}
	exclusively(t, s, func() { s.Engine.SetLog(log) })
	reply := overrun(s, "EVAL", "redis.call('SET', 'half', 1) while true do end", "0")
	expect(t, s, "(error) UNKILLABLE", "SCRIPT", "KILL")
	s.Engine.Interrupt()
	<-reply
	expect(t, s, "(error) ERR the store is closed", "GET", "half")
	if err := s.Close(); err != nil || len(log.Records) > 0 {
		t.Fatalf("closed with %v and records %q", err, log.Records)
	}
}

func TestScriptsAreAtomic(t *testing.T) {
	s := commandtest.New(t, 4)
	var clients sync.WaitGroup
	for i := range 4 {
		request := resp.AppendRequest(nil, "INCR", "n")
		if i%2 == 0 {
			request = resp.AppendRequest(nil, "EVAL", "redis.call('SET', 'n', (redis.call('GET', 'n') or 0) + 1)", "0")
		}
		cl := s.Engine.NewClient(nil, "", "")
		clients.Go(func() {
			for range 2000 {
				cl.Serve(request, nil)
			}
		})
	}
	clients.Wait()
	expect(t, s, `"8000"`, "GET", "n")
}

func TestFullMemory(t *testing.T) {
	s := commandtest.New(t, 1)
	s.Do("MSET", "a", "1", "b", "2")
	exclusively(t, s, func() { s.Engine.Config.MaxMemory.Store(1) })
	expect(t, s, `"1"`, "EVAL", "return redis.call('GET', 'a')", "0")
	expect(t, s, "(error) OOM", "EVAL", "return redis.call('SET', 'c', 1)", "0")
	expect(t, s, "(error) OOM", "EVAL", "#!lua\nreturn 1", "0")
	expect(t, s, "OK", "EVAL", "#!lua flags=allow-oom\nreturn redis.call('SET', 'c', 1)", "0")
	expect(t, s, "OK", "EVAL", "redis.call('DEL', 'a') return redis.call('SET', 'd', 1)", "0")
}

func TestOnlyScriptsFromEvalAreEvicted(t *testing.T) {
	s := commandtest.New(t, 1)
	source := func(i int) string { return fmt.Sprint("return ", i) }
	s.Do("SCRIPT", "LOAD", source(0))
	for i := 1; i <= 501; i++ {
		s.Do("EVAL", source(i), "0")
		s.Do("EVAL", source(1), "0")
	}
	for i, want := range []string{"1", "1", "0", "1"} {
		digest := sandbox.DigestOf([]byte(source(i)))
		expect(t, s, "1) (integer) "+want, "SCRIPT", "EXISTS", string(digest[:]))
	}
}

func TestAnEndlessLibraryIsRefused(t *testing.T) {
	expect(t, commandtest.New(t, 1), "(error) ERR Error registering functions: ERR FUNCTION LOAD timeout",
		"FUNCTION", "LOAD", "#!lua name=l\nwhile true do end")
}

func TestLibrariesAreStoredState(t *testing.T) {
	s := commandtest.New(t, 1)
	s.Do("FUNCTION", "LOAD", "#!lua name=l\nredis.register_function('one', function() return 1 end)")
	for _, state := range s.Engine.States() {
		saved := state.AppendTo(nil)
		if state.Name() != "functions" {
			continue
		}
		if err := state.Restore(nil); err != nil {
			t.Fatal(err)
		}
		expect(t, s, "(error) ERR Function not found", "FCALL", "one", "0")
		if err := state.Restore(saved); err != nil {
			t.Fatal(err)
		}
		expect(t, s, "(integer) 1", "FCALL", "one", "0")
		return
	}
	t.Fatal("no state holds the libraries")
}
