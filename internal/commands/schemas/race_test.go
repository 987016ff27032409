package schemas_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/trellis-store/trellis/trellistest"
)

// A purchase tries to take one unit. It fails with errLost if another buyer was quicker.
type purchase func(t *testing.T, db *redis.Client, key string) (bought bool, err error)

var errLost = errors.New("lost the race")

func refusedAs(code string, err error) bool {
	return err != nil && strings.HasPrefix(err.Error(), code)
}

// optimistic reads the stock, and has write store one less unless it has changed.
func optimistic(t *testing.T, db redis.Cmdable, key string, write func(left int) error) (bool, error) {
	var left int
	text, err := db.JSONGet(t.Context(), key, ".left").Result()
	if err == nil {
		_, err = fmt.Sscan(text, &left)
	}
	if err != nil || left == 0 {
		return false, err
	}
	if err = write(left); errors.Is(err, redis.Nil) || errors.Is(err, redis.TxFailedErr) || refusedAs("PATCHTEST", err) {
		err = errLost
	}
	return err == nil, err
}

func atomically(code string, options ...any) purchase {
	return func(t *testing.T, db *redis.Client, key string) (bool, error) {
		err := db.Do(t.Context(), append([]any{"JSON.NUMINCRBY", key, "$.left", -1}, options...)...).Err()
		if refusedAs(code, err) {
			return false, nil
		}
		return err == nil, err
	}
}

var purchases = map[string]purchase{
	"lbound":  atomically("BOUNDS", "LBOUND", 0),
	"minimum": atomically("INVALID"),
	"ifeq": func(t *testing.T, db *redis.Client, key string) (bool, error) {
		return optimistic(t, db, key, func(left int) error { return db.Do(t.Context(), "JSON.SET", key, "$.left", left-1, "IFEQ", left).Err() })
	},
	"patch": func(t *testing.T, db *redis.Client, key string) (bool, error) {
		const patch = `[{"op":"test","path":"/left","value":%d},{"op":"replace","path":"/left","value":%d}]`
		return optimistic(t, db, key, func(left int) error {
			return db.Do(t.Context(), "JSON.PATCH", key, fmt.Sprintf(patch, left, left-1)).Err()
		})
	},
	"watch": func(t *testing.T, db *redis.Client, key string) (bought bool, err error) {
		err = db.Watch(t.Context(), func(tx *redis.Tx) (err error) {
			bought, err = optimistic(t, tx, key, func(left int) error {
				pipe := tx.TxPipeline()
				pipe.JSONSet(t.Context(), key, "$.left", left-1)
				_, err := pipe.Exec(t.Context())
				return err
			})
			return err
		}, key)
		return bought, err
	},
}

func TestRacingBuyersSellExactlyTheStock(t *testing.T) {
	const buyers, stock = 100, 1000
	db := redis.NewClient(&redis.Options{Addr: trellistest.Start(t).Addr(), PoolSize: buyers, MaxRetries: -1, ReadTimeout: time.Minute})
	t.Cleanup(func() { _ = db.Close() })
	if err := errors.Join(
		db.Do(t.Context(), "SCHEMA.CREATE", "stock", "PREFIX", "minimum").Err(),
		db.Do(t.Context(), "SCHEMA.ADD", "stock", 1, `{"properties":{"left":{"minimum":0}}}`).Err(),
	); err != nil {
		t.Fatal(err)
	}
	for key, buy := range purchases {
		t.Run(key, func(t *testing.T) {
			db.JSONSet(t.Context(), key, "$", map[string]int{"left": stock})
			var sold atomic.Int64
			var wg sync.WaitGroup
			for range buyers {
				wg.Go(func() {
					for {
						switch bought, err := buy(t, db, key); {
						case errors.Is(err, errLost):
						case bought:
							sold.Add(1)
						case err != nil:
							t.Error(err)
							return
						default:
							return
						}
					}
				})
			}
			wg.Wait()
			if left := db.JSONGet(t.Context(), key, ".left").Val(); sold.Load() != stock || left != "0" {
				t.Fatalf("sold %d, with %s left", sold.Load(), left)
			}
		})
	}
}
