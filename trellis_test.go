package trellis_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/trellis-store/trellis"
	"github.com/trellis-store/trellis/internal/commands/commandtest"
	"github.com/trellis-store/trellis/internal/invariants"
)

func open(t testing.TB, options trellis.Options) *trellis.DB {
	t.Helper()
	db, err := trellis.Open(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := db.Close(); err != nil {
			t.Error(err)
		}
	})
	return db
}

// expect runs a command and compares its printed result.
func expect(t testing.TB, db *trellis.DB, want string, args ...any) {
	t.Helper()
	if got := db.Do(t.Context(), args...).String(); got != want {
		t.Errorf("%v: got %q, want %q", args, got, want)
	}
}

func TestArguments(t *testing.T) {
	type name string
	db := open(t, trellis.Options{})
	expect(t, db, "11", "RPUSH", []byte("k"), name("n"), -1, uint64(math.MaxUint64), float32(0.1), 1e21, math.Inf(1), true, false, []string{"a", ""}, []byte(nil))
	expect(t, db, "[n -1 18446744073709551615 0.1 1000000000000000000000 +Inf 1 0 a  ]", "lrange", "k", 0, -1)
	for _, args := range [][]any{{}, {[]string{}}, {"SET", "x", nil}, {"SET", "x", struct{}{}}, {"SETEX", "x", time.Second, 1}} {
		if err := db.Do(t.Context(), args...).Err(); err == nil || !strings.HasPrefix(err.Error(), "trellis: ") {
			t.Errorf("%v: got %v", args, err)
		}
	}
	expect(t, db, "0", "EXISTS", "x")
}

func TestResults(t *testing.T) {
	db, ctx := open(t, trellis.Options{}), t.Context()
	expect(t, db, "OK", "MSET", "n", 7, "s", "text")
	number, missing, failed := db.Do(ctx, "GET", "n"), db.Do(ctx, "GET", "absent"), db.Do(ctx, "LLEN", "n")
	array := db.Do(ctx, "MGET", "s", "n", "absent", "n")
	const wrongType = "WRONGTYPE Operation against a key holding the wrong kind of value"
	for _, test := range []struct{ got, want string }{
		{fmt.Sprintln(number.Int()), "7 <nil>"},
		{fmt.Sprintln(number.Float()), "7 <nil>"},
		{fmt.Sprintln(number.Bytes()), "[55] <nil>"},
		{fmt.Sprintln(number.Bool()), "true <nil>"},
		{fmt.Sprintln(number.Array()), `[] trellis: the reply "7" is not an array`},
		{fmt.Sprintln(missing.IsNil(), missing.Err()), "true <nil>"},
		{fmt.Sprintln(missing.Int()), "0 trellis: not found"},
		{fmt.Sprintln(missing.Bool()), "false <nil>"},
		{fmt.Sprintln(failed.Bool()), "false " + wrongType},
		{fmt.Sprintln(failed.Strings()), "[] " + wrongType},
		{fmt.Sprintln(array.Strings()), "[text 7  7] <nil>"},
		{fmt.Sprintln(array.Map()), "map[:7 text:7] <nil>"},
		{fmt.Sprintln(array.Text()), " trellis: the reply is an array; use Array, Strings or Map"},
	} {
		if test.got != test.want+"\n" {
			t.Errorf("got %q, want %q", test.got, test.want)
		}
	}
	for result, code := range map[*trellis.Result]string{&failed: "WRONGTYPE", new(db.Do(ctx, "NOSUCH")): "ERR"} {
		if err, ok := errors.AsType[trellis.Error](result.Err()); !ok || err.Code() != code {
			t.Errorf("got %v, want code %s", result, code)
		}
	}
}

func TestTextsOfEveryLengthStayIntact(t *testing.T) {
	db, text := open(t, trellis.Options{}), strings.Repeat("0123\r\n", 50)
	var results []trellis.Result
	for n := range len(text) {
		results = append(results, db.Do(t.Context(), "ECHO", text[:n]))
	}
	for n, result := range results {
		if got, err := result.Text(); got != text[:n] || err != nil {
			t.Errorf("%d bytes: got %q, %v", n, got, err)
		}
	}
}

func TestShortRepliesSeldomAllocate(t *testing.T) {
	db, ctx, key := open(t, trellis.Options{}), t.Context(), fmt.Sprint("key", 1)
	expect(t, db, "OK", "SET", key, "value")
	if got := testing.AllocsPerRun(1000, func() { _, _ = db.Do(ctx, "GETRANGE", key, 0, len(key)*1000).Text() }); got > 0 && !invariants.Enabled {
		t.Errorf("%v allocations", got)
	}
}

func TestCallsLeaveNoConnectionState(t *testing.T) {
	db := open(t, trellis.Options{})
	for _, command := range []string{"select 1", "MULTI", "WATCH k", "HELLO 3", "SUBSCRIBE c", "RESET", "CLIENT REPLY OFF", "QUIT"} {
		if err := db.Do(t.Context(), strings.Fields(command)).Err(); err == nil || !strings.Contains(err.Error(), "DB.Dial") {
			t.Errorf("%s: got %v", command, err)
		}
	}
	expect(t, db, "PONG", "PING")
}

func TestBadOptions(t *testing.T) {
	for name, value := range map[string]string{"maxmemory": "lots", "nosuch": "1", "dir": "x", "Port": "1", "appendonly": "yes", "save": "1 1"} {
		if _, err := trellis.Open(trellis.Options{Settings: map[string]string{name: value}}); err == nil || !strings.Contains(err.Error(), strings.ToLower(name)) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestPasswordsGuardOnlyConnections(t *testing.T) {
	db := open(t, trellis.Options{Settings: map[string]string{"requirepass": "secret"}})
	expect(t, db, "OK", "ACL", "SETUSER", "default", "-set")
	expect(t, db, "OK", "SET", "k", "v")
	for password, want := range map[string]string{"": "NOAUTH", "secret": "NOPERM"} {
		client := redis.NewClient(&redis.Options{Dialer: db.Dial, Password: password})
		if err := errors.Join(client.Set(t.Context(), "k", "v", 0).Err(), client.Close()); !strings.HasPrefix(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestPausedCallsWaitOrGiveUp(t *testing.T) {
	db := open(t, trellis.Options{})
	expect(t, db, "OK", "CLIENT", "PAUSE", 60_000, "WRITE")
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Millisecond)
	defer cancel()
	if err := db.Do(ctx, "INCR", "n").Err(); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
	time.AfterFunc(5*time.Millisecond, func() { db.Do(t.Context(), "CLIENT", "UNPAUSE") })
	expect(t, db, "1", "INCR", "n")
}

func TestStoresAreSeparate(t *testing.T) {
	first, second := open(t, trellis.Options{}), open(t, trellis.Options{})
	expect(t, first, "OK", "SET", "k", "v")
	expect(t, second, "(nil)", "GET", "k")
}

func TestCancelledPopsLoseNothing(t *testing.T) {
	const elements = 500
	db := open(t, trellis.Options{})
	var popped atomic.Int64
	var poppers sync.WaitGroup
	for range 4 {
		poppers.Go(func() {
			for popped.Load() < elements && t.Context().Err() == nil {
				ctx, cancel := context.WithTimeout(t.Context(), 50*time.Microsecond)
				if err := db.Do(ctx, "BLPOP", "queue", 0).Err(); err == nil {
					popped.Add(1)
				} else if !errors.Is(err, context.DeadlineExceeded) {
					t.Error(err)
				}
				cancel()
			}
		})
	}
	t.Cleanup(poppers.Wait)
	for i := range elements {
		db.Do(t.Context(), "RPUSH", "queue", i)
		time.Sleep(20 * time.Microsecond)
	}
	commandtest.Await(t, "all elements are popped", func() bool { return popped.Load() == elements })
	expect(t, db, "(nil)", "BLPOP", "queue", 0.001)
}

func TestCloseEndsEverything(t *testing.T) {
	before := runtime.NumGoroutine()
	db, ctx := open(t, trellis.Options{Dir: t.TempDir()}), t.Context()
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var users sync.WaitGroup
	users.Go(func() {
		if err := db.Serve(listener); err != nil {
			t.Error(err)
		}
	})
	for i := range 400 { // More than the pool keeps.
		users.Go(func() {
			args := []any{"BLPOP", "never", 0}
			if i < 2 {
				args = []any{"INCR", "n"}
			}
			var err error
			for err == nil {
				err = db.Do(ctx, args...).Err()
			}
			if !errors.Is(err, trellis.ErrClosed) {
				t.Error(err)
			}
		})
	}
	for _, options := range []*redis.Options{{Dialer: db.Dial}, {Addr: listener.Addr().String()}} {
		client := redis.NewClient(options)
		if err := errors.Join(client.Ping(ctx).Err(), client.Close()); err != nil {
			t.Error(err)
		}
	}
	kept := db.Do(ctx, "ECHO", "kept")
	if err := db.Close(); err != nil {
		t.Fatal(err)
	}
	users.Wait()
	_, dialErr := db.Dial(ctx, "", "")
	for _, err := range []error{dialErr, db.Update(ctx, nil), db.RemoveExpired()} {
		if !errors.Is(err, trellis.ErrClosed) {
			t.Errorf("after Close: got %v", err)
		}
	}
	if kept.String() != "kept" {
		t.Errorf("a result changed to %q", kept)
	}
	commandtest.Await(t, "the goroutines end", func() bool { return runtime.NumGoroutine() <= before })
}

func TestGoRedisOverDial(t *testing.T) {
	db, ctx := open(t, trellis.Options{}), t.Context()
	client := redis.NewClient(&redis.Options{Dialer: db.Dial})
	defer func() { _ = client.Close() }()
	value := strings.Repeat("x", 10_000)
	replies, err := client.Pipelined(ctx, func(pipe redis.Pipeliner) error {
		for range 500 { // All are written before any reply is read.
			pipe.Echo(ctx, value)
		}
		return nil
	})
	if err != nil || len(replies) != 500 {
		t.Fatalf("got %d replies, %v", len(replies), err)
	}
	news := client.Subscribe(ctx, "news")
	defer func() { _ = news.Close() }()
	if _, err := news.Receive(ctx); err != nil {
		t.Fatal(err)
	}
	expect(t, db, "1", "PUBLISH", "news", "hello")
	if message, err := news.ReceiveMessage(ctx); err != nil || message.Payload != "hello" {
		t.Errorf("got %v, %v", message, err)
	}
}

func TestUpdateIsAtomicUnderContention(t *testing.T) {
	db, ctx := open(t, trellis.Options{}), t.Context()
	expect(t, db, "OK", "MSET", "from", 1000, "to", 0)
	var movers sync.WaitGroup
	for range 8 {
		movers.Go(func() {
			for range 100 {
				err := db.Update(ctx, func(tx *trellis.Tx) error {
					from, _ := tx.Do(ctx, "GET", "from").Int()
					runtime.Gosched()
					to, _ := tx.Do(ctx, "GET", "to").Int()
					if from+to != 1000 {
						return errors.New("reads that do not fit together must be tried again")
					}
					tx.Queue("SET", "from", from-1)
					tx.Queue("SET", "to", to+1)
					return nil
				})
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	movers.Wait()
	expect(t, db, "[200 800]", "MGET", "from", "to")
}

func TestFailedUpdatesChangeNothing(t *testing.T) {
	db, ctx := open(t, trellis.Options{}), t.Context()
	var leaked *trellis.Tx
	for name, spoil := range map[string]func(*trellis.Tx) error{
		"error":        func(*trellis.Tx) error { return errors.New("no") },
		"bad arity":    func(tx *trellis.Tx) error { tx.Queue("SET", "k"); return nil },
		"nested EXEC":  func(tx *trellis.Tx) error { tx.Queue("EXEC"); return nil },
		"direct write": func(tx *trellis.Tx) error { tx.Do(ctx, "SET", "k", 1); return nil },
		"panic":        func(*trellis.Tx) error { panic("no") },
	} {
		var result *trellis.Result
		func() {
			defer func() { _ = recover() }()
			err := db.Update(ctx, func(tx *trellis.Tx) error {
				tx.Do(ctx, "GET", "watched")
				leaked, result = tx, tx.Queue("SET", "k", 1)
				return spoil(tx)
			})
			if err == nil {
				t.Errorf("%s: Update succeeded", name)
			}
		}()
		if result.Err() == nil || leaked.Do(ctx, "PING").Err() == nil {
			t.Errorf("%s: the transaction is still usable", name)
		}
		expect(t, db, "0", "EXISTS", "k")
	}

	db.Do(ctx, "SET", "watched", "text")
	attempts := 0
	var count *trellis.Result
	err := db.Update(ctx, func(tx *trellis.Tx) error {
		attempts++
		tx.Queue("INCR", "watched")
		count = tx.Queue("INCR", "k")
		return nil
	})
	if _, isReply := errors.AsType[trellis.Error](err); !isReply || attempts != 1 || count.String() != "1" {
		t.Errorf("got %v after %d attempts, and %v", err, attempts, count)
	}
}
