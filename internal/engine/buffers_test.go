package engine_test

import (
	"bytes"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"weak"

	"github.com/trellis-store/trellis/internal/commands/commandtest"
	"github.com/trellis-store/trellis/internal/invariants"
	"github.com/trellis-store/trellis/internal/resp"
)

func allocatedBy(fn func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	fn()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestOneMessageForManyPatternsIsBounded(t *testing.T) {
	s := commandtest.New(t, 2, "--client-subscriber-buffer-limit", "1mb")
	for n := range 300 {
		s.Raw("greedy", "PSUBSCRIBE", strings.Repeat("*", n+1))
	}
	s.Raw("modest", "PSUBSCRIBE", "n*")
	message := strings.Repeat("m", 1<<20)
	if n := allocatedBy(func() { s.Do("PUBLISH", "news", message) }); n > 60<<20 {
		t.Errorf("allocated %d MB", n>>20)
	}
	if !s.Client("greedy").Killed() || !bytes.Contains(s.Raw("modest", "PING"), []byte(message)) {
		t.Error("the wrong subscriber was closed")
	}
}

func TestMailCountsAmongBuffers(t *testing.T) {
	const subscribers = 20
	s := commandtest.New(t, 2, "--client-total-buffer-limit", "4mb")
	for n := range subscribers {
		s.Raw(strconv.Itoa(n), "SUBSCRIBE", "news")
	}
	s.Do("PUBLISH", "news", strings.Repeat("m", 1<<20))
	if n := s.Engine.Buffered(); n < 3<<20 || n > 4<<20 {
		t.Errorf("%d bytes are buffered", n)
	}
	for n := range subscribers {
		s.Client(strconv.Itoa(n)).Close()
	}
	if n := s.Engine.Buffered(); n != 0 {
		t.Errorf("%d bytes are left", n)
	}
}

func TestSubscribersSeeOneOrder(t *testing.T) {
	const subscribers, publishers = 20, 4
	s := commandtest.New(t, publishers)
	for n := range subscribers {
		s.Raw(strconv.Itoa(n), "SUBSCRIBE", "news")
	}
	var group sync.WaitGroup
	for p := range publishers {
		cl, request := s.Client("publisher"+strconv.Itoa(p)), resp.AppendRequest(nil, "PUBLISH", "news", strconv.Itoa(p))
		group.Go(func() {
			for range 2000 {
				cl.Serve(request, nil)
			}
		})
	}
	group.Wait()
	first := s.Raw("0", "PING")
	for n := 1; n < subscribers; n++ {
		if !bytes.Equal(s.Raw(strconv.Itoa(n), "PING"), first) {
			t.Fatalf("subscriber %d saw another order", n)
		}
	}
}

func TestQueuedArgumentsCountEvenIfEmpty(t *testing.T) {
	s := commandtest.New(t, 1, "--client-query-buffer-limit", "1mb")
	s.Do("MULTI")
	for range 30 {
		s.Raw("main", append([]string{"DEL"}, make([]string, 1000)...)...)
	}
	if !s.Client("main").Killed() {
		t.Fatal("the queue passed the limit")
	}
}

func TestQueueTakesLittleMoreThanItsCommands(t *testing.T) {
	const commands, valueBytes = 4000, 1000
	s := commandtest.New(t, 1)
	s.Do("MULTI")
	request, out := resp.AppendRequest(nil, "APPEND", "k", strings.Repeat("v", valueBytes)), make([]byte, 0, 64)
	if n := allocatedBy(func() {
		for range commands {
			s.Client("main").Serve(request, out)
		}
	}); n > 2*commands*valueBytes {
		t.Errorf("allocated %d bytes", n)
	}
	if s.Do("EXEC"); s.Do("STRLEN", "k") != "(integer) "+strconv.Itoa(commands*valueBytes) || s.Engine.Buffered() != 0 {
		t.Error("the transaction did not run and end")
	}
}

func TestLargeRequestIsLetGo(t *testing.T) {
	s := commandtest.New(t, 1)
	request := resp.AppendRequest(nil, append([]string{"DEL"}, slices.Repeat([]string{"key"}, 100_000)...)...)
	held := weak.Make(&request[0])
	s.Client("main").Serve(request, nil)
	if runtime.GC(); held.Value() != nil {
		t.Fatal("the engine still holds the request")
	}
}

func TestRepliesWithoutStringsAreBounded(t *testing.T) {
	if invariants.Enabled {
		t.Skip("the race detector would shadow the whole buffer")
	}
	s := commandtest.New(t, 1)
	earlier := make([]byte, resp.MaxReplyBytes-8, resp.MaxReplyBytes+1000) // Never touched, so never resident.
	out := s.Client("main").Serve([]byte("SMISMEMBER k a b c\r\n"), earlier)
	if got := string(out[len(earlier):]); got != "-"+string(resp.ErrReplyTooBig)+"\r\n" {
		t.Fatalf("got %q", got)
	}
}
