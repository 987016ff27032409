package clients

import (
	"errors"
	"fmt"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/trellis-store/trellis/internal/commands/commandtest"
)

func goRedis(t *testing.T, options *redis.Options) *redis.Client {
	t.Helper()
	client := redis.NewClient(options)
	t.Cleanup(func() { check(t, client.Close()) })
	return client
}

func TestGoRedis(t *testing.T) {
	for _, protocol := range []int{2, 3} {
		for name, test := range map[string]func(*testing.T, *redis.Client){
			"json": goRedisJSON, "collections": goRedisCollections, "scripts": goRedisScripts,
			"transactions": goRedisTransactions, "pubsub": goRedisPubSub,
		} {
			t.Run(fmt.Sprintf("RESP%d/%s", protocol, name), func(t *testing.T) {
				test(t, goRedis(t, &redis.Options{Addr: serve(t), Protocol: protocol, DB: 1, ClientName: "test"}))
			})
		}
	}
}

func goRedisJSON(t *testing.T, client *redis.Client) {
	ctx := t.Context()
	check(t, client.JSONSet(ctx, "cart", "$", cart{Total: 1, Items: []string{"tea"}}).Err())
	equal(t, must(client.JSONArrAppend(ctx, "cart", "$.items", `"milk"`).Result())(t), []int64{2})
	equal(t, must(client.JSONNumIncrBy(ctx, "cart", "$.total", 1.5).Result())(t), "[2.5]")
	check(t, client.JSONMerge(ctx, "cart", "$", `{"paid":true}`).Err())
	equal(t, must(client.JSONGet(ctx, "cart").Result())(t), `{"total":2.5,"items":["tea","milk"],"paid":true}`)
	equal(t, must(client.Type(ctx, "cart").Result())(t), "ReJSON-RL")
}

func goRedisCollections(t *testing.T, client *redis.Client) {
	ctx := t.Context()
	check(t, client.HSet(ctx, "user", "name", "Ann").Err())
	equal(t, must(client.HGetAll(ctx, "user").Result())(t), map[string]string{"name": "Ann"})
	scores := []redis.Z{{Score: 1.5, Member: "ann"}, {Score: 2, Member: "bo"}}
	check(t, client.ZAdd(ctx, "board", scores...).Err())
	equal(t, must(client.ZRangeWithScores(ctx, "board", 0, -1).Result())(t), scores)

	check(t, client.XGroupCreateMkStream(ctx, "events", "workers", "$").Err())
	id := must(client.XAdd(ctx, &redis.XAddArgs{Stream: "events", Values: []string{"kind", "login"}}).Result())(t)
	read := must(client.XReadGroup(ctx, &redis.XReadGroupArgs{Group: "workers", Consumer: "w", Streams: []string{"events", ">"}}).Result())(t)
	equal(t, read[0].Messages[0].ID, id)
	equal(t, must(client.XInfoGroups(ctx, "events").Result())(t)[0].Pending, 1)
	equal(t, must(client.Command(ctx).Result())(t)["get"].ReadOnly, true)
	equal(t, must(client.ClientInfo(ctx).Result())(t).Name, "test")
}

func goRedisScripts(t *testing.T, client *redis.Client) {
	ctx, add := t.Context(), redis.NewScript("return redis.call('INCRBY', KEYS[1], ARGV[1])")
	equal(t, must(add.Run(ctx, client, []string{"n"}, 2).Int())(t), 2)
	check(t, client.FunctionLoad(ctx, "#!lua name=l\nredis.register_function('get', function(keys) return redis.call('GET', keys[1]) end)").Err())
	equal(t, must(client.FCall(ctx, "get", []string{"n"}).Text())(t), "2")
	equal(t, must(client.FunctionList(ctx, redis.FunctionListQuery{}).Result())(t)[0].Functions[0].Name, "get")
	equal(t, must(client.FunctionStats(ctx).Result())(t).Engines[0].FunctionsCount, 1)
}

func goRedisTransactions(t *testing.T, client *redis.Client) {
	ctx := t.Context()
	increment := func(pipe redis.Pipeliner) error { return pipe.Incr(ctx, "n").Err() }
	must(client.TxPipelined(ctx, increment))(t)
	err := client.Watch(ctx, func(tx *redis.Tx) error {
		check(t, client.Incr(ctx, "n").Err())
		_, err := tx.TxPipelined(ctx, increment)
		return err
	}, "n")
	equal(t, errors.Is(err, redis.TxFailedErr), true)
	equal(t, must(client.Get(ctx, "n").Int())(t), 2)
}

func goRedisPubSub(t *testing.T, client *redis.Client) {
	ctx := t.Context()
	subscriber := client.Subscribe(ctx, "news")
	must(subscriber.Receive(ctx))(t)
	equal(t, must(client.Publish(ctx, "news", "hello").Result())(t), 1)
	equal(t, must(subscriber.ReceiveMessage(ctx))(t).Payload, "hello")
	check(t, subscriber.Close())
}

func TestGoRedisClientSideCache(t *testing.T) {
	ctx, addr := t.Context(), serve(t)
	writer := goRedis(t, &redis.Options{Addr: addr})
	cached := goRedis(t, &redis.Options{Addr: addr, Protocol: 3, ClientSideCacheConfig: &redis.ClientSideCacheConfig{}})
	check(t, writer.Set(ctx, "k", "old", 0).Err())
	for range 3 {
		equal(t, must(cached.Get(ctx, "k").Result())(t), "old")
	}
	equal(t, must(writer.InfoMap(ctx, "stats").Result())(t)["Stats"]["keyspace_hits"], "1")
	check(t, writer.Set(ctx, "k", "new", 0).Err())
	commandtest.Await(t, "the cache is invalidated", func() bool { return cached.Get(ctx, "k").Val() == "new" })
}
