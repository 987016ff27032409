package trellistest_test

import (
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/trellis-store/trellis/trellistest"
)

func TestKeysExpireWhenTheClockMoves(t *testing.T) {
	server, ctx := trellistest.Start(t), t.Context()
	options, err := redis.ParseURL(server.URL())
	if err != nil || options.Addr != server.Addr() {
		t.Fatalf("%s does not lead to %s: %v", server.URL(), server.Addr(), err)
	}
	client := redis.NewClient(options)
	defer func() { _ = client.Close() }()
	if err := client.Set(ctx, "session", "ada", time.Hour).Err(); err != nil {
		t.Fatal(err)
	}
	server.Advance(time.Hour - time.Millisecond)
	if left := client.PTTL(ctx, "session").Val(); left != time.Millisecond {
		t.Errorf("%v left", left)
	}
	server.Advance(time.Millisecond)
	if keys, err := server.Do(ctx, "DBSIZE").Int(); keys != 0 || err != nil {
		t.Errorf("%d keys left, %v", keys, err)
	}
}

// BenchmarkStart includes closing the server.
func BenchmarkStart(b *testing.B) {
	for b.Loop() {
		scope := &cleanups{TB: b}
		trellistest.Start(scope)
		scope.run()
	}
}

type cleanups struct {
	testing.TB
	run func()
}

func (c *cleanups) Cleanup(run func()) { c.run = run }
