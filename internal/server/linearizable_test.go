package server_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/redis/go-redis/v9"
)

const registers = 3

// The model is a few counters, each under a key of its own.
type counters [registers]int64

type operation struct {
	kind     string
	from, to int
	amount   int64
}

func (op operation) apply(state counters) (next, reply counters) {
	switch op.kind {
	case "get":
		reply[0] = state[op.from]
	case "incr":
		state[op.from] += op.amount
		reply[0] = state[op.from]
	case "mget":
		reply = state
	case "mset":
		state[op.from], state[op.to] = op.amount, op.amount
	case "multi", "script":
		state[op.from] -= op.amount
		reply[0] = state[op.from]
		state[op.to] += op.amount
		reply[1] = state[op.to]
	}
	return state, reply
}

// The script declares no keys, so only the gates make it atomic.
const transfer = `return {redis.call('DECRBY', ARGV[1], ARGV[3]), redis.call('INCRBY', ARGV[2], ARGV[3])}`

func (op operation) run(ctx context.Context, db *redis.Client) (reply counters, err error) {
	from, to := strconv.Itoa(op.from), strconv.Itoa(op.to)
	var numbers []int64
	switch op.kind {
	case "get":
		reply[0], err = db.Get(ctx, from).Int64()
	case "incr":
		reply[0], err = db.IncrBy(ctx, from, op.amount).Result()
	case "mget":
		numbers, err = db.Do(ctx, "MGET", 0, 1, 2).Int64Slice()
	case "mset":
		err = db.MSet(ctx, from, op.amount, to, op.amount).Err()
	case "multi":
		tx := db.TxPipeline()
		taken, given := tx.DecrBy(ctx, from, op.amount), tx.IncrBy(ctx, to, op.amount)
		_, err = tx.Exec(ctx)
		numbers = []int64{taken.Val(), given.Val()}
	case "script":
		numbers, err = db.Eval(ctx, transfer, nil, from, to, op.amount).Int64Slice()
	}
	copy(reply[:], numbers)
	return reply, err
}

func TestHistoriesAreLinearizable(t *testing.T) {
	const clients, operations = 6, 400
	s := serve(t, listen(t, "tcp", "127.0.0.1:0"), 4)
	s.Do("MSET", "0", "0", "1", "0", "2", "0")
	db := redis.NewClient(&redis.Options{Addr: s.addr.String(), PoolSize: clients, MaxRetries: -1, ReadTimeout: time.Minute})
	t.Cleanup(func() { _ = db.Close() })

	kinds, start := []string{"get", "incr", "mget", "mset", "multi", "script"}, time.Now()
	history := make([]porcupine.Operation, clients*operations)
	var wg sync.WaitGroup
	for client := range clients {
		wg.Go(func() {
			random := rand.New(rand.NewPCG(7, uint64(client)))
			for i := range operations {
				op := operation{kinds[random.IntN(len(kinds))], random.IntN(registers), random.IntN(registers), random.Int64N(1000)}
				called := time.Since(start)
				reply, err := op.run(t.Context(), db)
				if err != nil {
					t.Error(err)
				}
				history[client*operations+i] = porcupine.Operation{
					ClientId: client, Input: op, Output: reply, Call: int64(called), Return: int64(time.Since(start)),
				}
			}
		})
	}
	wg.Wait()
	model := porcupine.Model{
		Init: func() any { return counters{} },
		Step: func(state, input, output any) (bool, any) {
			next, want := input.(operation).apply(state.(counters))
			return want == output, next
		},
	}
	if !porcupine.CheckOperations(model, history) {
		t.Fatal("the history is not linearizable")
	}
}

// Blocked movers pass tokens round a ring of lists in different shards. None may be
// lost or doubled, and no one may deadlock.
func TestBlockedMovesKeepEveryElement(t *testing.T) {
	const lists, moves = 6, 300
	s := serve(t, listen(t, "tcp", "127.0.0.1:0"), 4)
	db := redis.NewClient(&redis.Options{Addr: s.addr.String(), PoolSize: lists, MaxRetries: -1})
	t.Cleanup(func() { _ = db.Close() })
	var wg sync.WaitGroup
	for i := range lists {
		wg.Go(func() {
			for range moves {
				if err := db.BLMove(t.Context(), fmt.Sprint(i), fmt.Sprint((i+1)%lists), "LEFT", "RIGHT", time.Minute).Err(); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	s.Do("RPUSH", "0", "a", "b", "c")
	wg.Wait()
	if got := s.Do("LRANGE", "0", "0", "-1"); got != "1) \"a\"\n2) \"b\"\n3) \"c\"" {
		t.Fatalf("the first list holds %s", got)
	}
}
