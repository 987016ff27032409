package trellis_test

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"

	"github.com/trellis-store/trellis"
)

func roundTrip[T comparable](t *rapid.T, db *trellis.DB, values *rapid.Generator[T]) {
	want := values.Draw(t, "value")
	if err := trellis.SetJSON(t.Context(), db, "doc", "$.v", want); err != nil {
		t.Fatal(err)
	}
	if got, err := trellis.GetJSON[T](t.Context(), db, "doc", "v"); got != want || err != nil {
		t.Fatalf("got %v, %v; want %v", got, err, want)
	}
}

func TestGoValuesReadBack(t *testing.T) {
	type pair struct {
		Name  string
		Count uint64
	}
	db := open(t, trellis.Options{})
	expect(t, db, "OK", "JSON.SET", "doc", "$", "{}")
	rapid.Check(t, func(t *rapid.T) {
		roundTrip(t, db, rapid.String())
		roundTrip(t, db, rapid.Int())
		roundTrip(t, db, rapid.Int64())
		roundTrip(t, db, rapid.Float64())
		roundTrip(t, db, rapid.Bool())
		roundTrip(t, db, rapid.Make[pair]())
	})
}

func TestJSONFailures(t *testing.T) {
	db, ctx := open(t, trellis.Options{}), t.Context()
	expect(t, db, "OK", "JSON.SET", "doc", "$", `{"names":["a","b"],"half":0.5,"nothing":null}`)
	for _, test := range []struct{ got, want string }{
		{fmt.Sprintln(trellis.GetJSON[int](ctx, db, "absent", "$")), "0 trellis: not found"},
		{fmt.Sprintln(trellis.GetJSON[int](ctx, db, "doc", ".absent")), "0 trellis: not found"},
		{fmt.Sprintln(trellis.GetJSON[*int](ctx, db, "doc", "$.nothing")), "<nil> <nil>"},
		{fmt.Sprintln(trellis.GetJSON[string](ctx, db, "doc", "$.names[*]")), " trellis: $.names[*] matches 2 values; use QueryJSON"},
		{fmt.Sprintln(trellis.GetJSON[int](ctx, db, "doc", "$.half")), "0 json: cannot unmarshal number 0.5 into Go value of type int"},
		{fmt.Sprintln(trellis.QueryJSON[int](ctx, db, "doc", "$.absent")), "[] <nil>"},
		{fmt.Sprintln(trellis.SetJSON(ctx, db, "doc", "$.absent.x", 1)), "trellis: not found"},
		{fmt.Sprintln(trellis.SetJSON(ctx, db, "doc", "$", math.NaN())), "json: unsupported value: NaN"},
	} {
		if test.got != test.want+"\n" {
			t.Errorf("got %q, want %q", test.got, test.want)
		}
	}
	err := db.Update(ctx, func(tx *trellis.Tx) error { return trellis.SetJSON(ctx, tx, "doc", "$.absent.x", 1) })
	if !errors.Is(err, trellis.ErrNotFound) {
		t.Errorf("in a transaction: got %v", err)
	}
}

// BenchmarkFieldRead shows the cost of a read and, with -cpu 1,2, how it scales.
func BenchmarkFieldRead(b *testing.B) {
	for _, documents := range []int{1000, 100_000} {
		b.Run(strconv.Itoa(documents), func(b *testing.B) {
			db, ctx := open(b, trellis.Options{}), b.Context()
			const keyBytes = len("order:000000")
			var keys []byte // In one piece, so that fetching a key seldom misses the cache.
			for i := range documents {
				keys = fmt.Appendf(keys, "order:%06d", i)
				item := fmt.Sprintf(`{"sku":"S%d","quantity":2,"price":19.95}`, i)
				expect(b, db, "OK", "JSON.SET", keys[i*keyBytes:], "$", fmt.Sprintf(
					`{"id":%d,"status":"paid","customer":{"name":"Customer %[1]d","vip":false},"items":[%s,%[2]s,%[2]s]}`, i, item))
			}
			allKeys := string(keys)
			var readers atomic.Int64
			b.ReportAllocs()
			b.ResetTimer()
			b.RunParallel(func(pb *testing.PB) {
				for random := uint64(readers.Add(1)); pb.Next(); {
					random = random*6364136223846793005 + 1442695040888963407
					key := allKeys[int(random>>32*uint64(documents)>>32)*keyBytes:][:keyBytes]
					if _, err := db.Do(ctx, "JSON.GET", key, "$.customer.name").Text(); err != nil {
						b.Error(err)
						return
					}
				}
			})
		})
	}
}
