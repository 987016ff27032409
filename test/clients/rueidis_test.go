package clients

import (
	"testing"
	"time"

	"github.com/redis/rueidis"

	"github.com/trellis-store/trellis/internal/commands/commandtest"
)

func openRueidis(t *testing.T, options rueidis.ClientOption) rueidis.Client {
	t.Helper()
	options.InitAddress = []string{serve(t)}
	client := must(rueidis.NewClient(options))(t)
	t.Cleanup(client.Close)
	return client
}

func TestRueidis(t *testing.T) {
	for name, options := range map[string]rueidis.ClientOption{"RESP3": {}, "RESP2": {AlwaysRESP2: true, DisableCache: true}} {
		t.Run(name, func(t *testing.T) {
			ctx, client := t.Context(), openRueidis(t, options)
			want := cart{Total: 2.5, Items: []string{"tea"}}
			check(t, client.Do(ctx, client.B().JsonSet().Key("cart").Path("$").Value(rueidis.JSON(want)).Build()).Error())
			var got cart
			check(t, client.Do(ctx, client.B().JsonGet().Key("cart").Build()).DecodeJSON(&got))
			equal(t, got, want)

			script := rueidis.NewLuaScript("redis.call('HSET', KEYS[1], 'name', ARGV[1]) return redis.call('HGETALL', KEYS[1])")
			equal(t, must(script.Exec(ctx, client, []string{"user"}, []string{"Ann"}).AsStrMap())(t), map[string]string{"name": "Ann"})
		})
	}
}

func TestRueidisClientSideCache(t *testing.T) {
	ctx, client := t.Context(), openRueidis(t, rueidis.ClientOption{})
	read := func() rueidis.RedisResult {
		return client.DoCache(ctx, client.B().JsonGet().Key("cart").Path("$.total").Cache(), time.Minute)
	}
	check(t, client.Do(ctx, client.B().JsonSet().Key("cart").Path("$").Value(`{"total":1}`).Build()).Error())
	equal(t, must(read().ToString())(t), "[1]")
	equal(t, read().IsCacheHit(), true)
	check(t, client.Do(ctx, client.B().JsonNumincrby().Key("cart").Path("$.total").Value(1).Build()).Error())
	commandtest.Await(t, "the cache is invalidated", func() bool { return must(read().ToString())(t) == "[2]" })
}
