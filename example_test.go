package trellis_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"os"

	"github.com/redis/go-redis/v9"

	"github.com/trellis-store/trellis"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func Example() {
	ctx := context.Background()
	db, err := trellis.Open(trellis.Options{})
	check(err)
	defer func() { check(db.Close()) }()

	type user struct {
		Name string   `json:"name"`
		Tags []string `json:"tags"`
	}
	check(trellis.SetJSON(ctx, db, "user:1", "$", user{Name: "Ada", Tags: []string{"admin"}}))
	check(db.Do(ctx, "JSON.ARRAPPEND", "user:1", "$.tags", `"author"`).Err())

	tags, err := trellis.GetJSON[[]string](ctx, db, "user:1", "$.tags")
	check(err)
	fmt.Println(tags)
	// Output: [admin author]
}

func ExampleOpen() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "example")
	check(err)
	defer func() { check(os.RemoveAll(dir)) }()

	for range 2 {
		db, err := trellis.Open(trellis.Options{Dir: dir, Settings: map[string]string{"appendfsync": "always"}})
		check(err)
		fmt.Println("start", db.Do(ctx, "INCR", "starts"))
		check(db.Close())
	}
	// Output:
	// start 1
	// start 2
}

func ExampleDB_Do() {
	ctx := context.Background()
	db, err := trellis.Open(trellis.Options{})
	check(err)
	defer func() { check(db.Close()) }()

	check(db.Do(ctx, "ZADD", "scores", 12.5, "ada", 7, "bob").Err())
	fmt.Println(db.Do(ctx, "ZSCORE", "scores", "ada").Float())
	fmt.Println(db.Do(ctx, "ZRANGE", "scores", 0, -1).Strings())
	_, err = db.Do(ctx, "GET", "nothing").Text()
	fmt.Println(errors.Is(err, trellis.ErrNotFound))
	// Output:
	// 12.5 <nil>
	// [bob ada] <nil>
	// true
}

func ExampleQueryJSON() {
	ctx := context.Background()
	db, err := trellis.Open(trellis.Options{})
	check(err)
	defer func() { check(db.Close()) }()

	check(db.Do(ctx, "JSON.SET", "menu", "$", `[{"name":"tea","price":3},{"name":"cake","price":6}]`).Err())
	fmt.Println(trellis.QueryJSON[string](ctx, db, "menu", "$[?@.price<5].name"))
	// Output: [tea] <nil>
}

func ExampleDB_Update() {
	ctx := context.Background()
	db, err := trellis.Open(trellis.Options{})
	check(err)
	defer func() { check(db.Close()) }()
	check(db.Do(ctx, "JSON.SET", "item:1", "$", `{"stock":1}`).Err())

	for _, buyer := range []string{"ada", "bob"} {
		err := db.Update(ctx, func(tx *trellis.Tx) error {
			stock, err := trellis.GetJSON[int](ctx, tx, "item:1", "$.stock")
			if err != nil {
				return err
			}
			if stock == 0 {
				return errors.New("sold out")
			}
			tx.Queue("RPUSH", "orders", buyer)
			return trellis.SetJSON(ctx, tx, "item:1", "$.stock", stock-1)
		})
		fmt.Println(buyer, err)
	}
	// Output:
	// ada <nil>
	// bob sold out
}

func ExampleDB_Dial() {
	ctx := context.Background()
	db, err := trellis.Open(trellis.Options{})
	check(err)
	defer func() { check(db.Close()) }()

	client := redis.NewClient(&redis.Options{Dialer: db.Dial})
	defer func() { check(client.Close()) }()
	check(client.Set(ctx, "greeting", "hello", 0).Err())
	fmt.Println(db.Do(ctx, "GET", "greeting"))
	// Output: hello
}

func ExampleDB_Serve() {
	ctx := context.Background()
	db, err := trellis.Open(trellis.Options{})
	check(err)
	defer func() { check(db.Close()) }()

	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	check(err)
	go func() { check(db.Serve(listener)) }()

	client := redis.NewClient(&redis.Options{Addr: listener.Addr().String()})
	defer func() { check(client.Close()) }()
	fmt.Println(client.Ping(ctx).Val())
	// Output: PONG
}
