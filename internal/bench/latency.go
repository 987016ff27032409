package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

const (
	probeInterval = 200 * time.Microsecond
	// probeWindow is the same for every server, so that their percentiles compare.
	probeWindow = 6 * time.Second
)

// A disturbance is work that may hold up other clients.
type disturbance struct {
	name string
	// prepare runs first, unobserved, and may be nil.
	prepare func(*server) error
	// run starts the work. It may go on after run returns.
	run func(*server) error
}

func (b *Benchmark) disturbances() []disturbance {
	const membersPerRequest = 1000
	window := b.window()
	million := shape{b.scaled(1_000_000), 1, 16}
	command := func(args ...string) func(*server) error {
		return func(s *server) error { _, err := s.do(args...); return err }
	}
	var expireAt time.Time
	return []disturbance{
		{name: "idle", run: command("PING")},
		{name: "growth", run: func(s *server) error { return grow(s, b.scaled(1_200_000), window) }},
		{
			name: "expiry",
			prepare: func(s *server) error {
				expireAt = time.Now().Add(window)
				err := s.fill(parseTemplate(fmt.Sprintf("SET k<k> <v> PXAT %d", expireAt.UnixMilli())), million)
				time.Sleep(time.Until(expireAt) - window/20)
				return err
			},
			run: command("PING"),
		},
		{
			name: "delete",
			prepare: func(s *server) error {
				return s.fill(parseTemplate("SADD huge ( <k>:<j> )"), shape{b.scaled(10_000_000 / membersPerRequest), membersPerRequest, 0})
			},
			run: command("DEL", "huge"),
		},
		{
			name: "snapshot",
			prepare: func(s *server) error {
				return s.fill(parseTemplate("SET k<k> <v>"), shape{2 * million.keys, 1, 100})
			},
			run: command("BGSAVE"),
		},
	}
}

func (b *Benchmark) window() time.Duration { return time.Duration(b.scaled(int(probeWindow))) }

// grow adds keys at an even rate over a period.
func grow(s *server, keys int, period time.Duration) error {
	const step = 200
	g := newGenerator(parseTemplate("SET new<i> <v>"), shape{keys, 1, 16})
	start := time.Now()
	for added := 0; added < keys; added += step {
		time.Sleep(time.Until(start.Add(period * time.Duration(added) / time.Duration(keys))))
		if err := s.load(func(dst []byte, i int) []byte { return g.appendRequest(dst, added+i) }, step); err != nil {
			return err
		}
	}
	return nil
}

// runLatency measures what a steady client feels during a disturbance, and the
// CPU time that the server's own process spends meanwhile.
func (b *Benchmark) runLatency(ctx context.Context, d disturbance) error {
	prefix := "latency/" + d.name
	return b.measure(ctx, 1, func(ctx context.Context, s *server) ([]float64, error) {
		if err := s.restart(ctx); err != nil {
			return nil, err
		}
		if d.prepare != nil {
			if err := d.prepare(s); err != nil {
				return nil, err
			}
		}
		var delays []time.Duration
		cost, err := s.cost(func() error {
			done := make(chan error, 1)
			time.AfterFunc(b.window()/20, func() { done <- d.run(s) })
			var err error
			delays, err = probe(ctx, s, max(int(b.window()/probeInterval), 1))
			return errors.Join(err, <-done)
		})
		if err == nil {
			err = s.awaitSnapshot()
		}
		if err != nil {
			return nil, err
		}
		slices.Sort(delays)
		at := func(share float64) float64 { return float64(delays[int(share*float64(len(delays)-1))]) / 1e3 }
		return []float64{at(0.5), at(0.99), at(0.999), at(1), float64(cost) / 1e6}, nil
	},
		metric{prefix + "/p50", "µs", ""}, metric{prefix + "/p99", "µs", ""}, metric{prefix + "/p99.9", "µs", "p99.9"},
		metric{prefix + "/max", "µs", ""}, metric{prefix + "/cpu", "ms", ""})
}

// awaitSnapshot keeps a forked child from outliving its server.
func (s *server) awaitSnapshot() error {
	for {
		if saving, err := s.info("persistence", "rdb_bgsave_in_progress"); saving != "1" {
			return err
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// probe sends reads and writes at a fixed rate and returns the delay of each
// reply. Sending never waits for replies, so a stall shows in every request
// that it would have held up.
func probe(ctx context.Context, s *server, count int) ([]time.Duration, error) {
	conn, err := s.dial(ctx, false)
	if err != nil {
		return nil, err
	}
	defer func() { _ = conn.Close() }()
	_ = conn.SetDeadline(time.Now().Add(replyTimeout))
	keys := shape{count, 1, 16}
	mix := []*generator{newGenerator(parseTemplate("GET k<k>"), keys), newGenerator(parseTemplate("SET k<k> <v>"), keys)}
	sentAt := make(chan time.Time, count)
	go func() {
		var request []byte
		start := time.Now()
		for i := range count {
			time.Sleep(time.Until(start.Add(time.Duration(i) * probeInterval)))
			request = mix[i%len(mix)].appendRequest(request[:0], i)
			sentAt <- time.Now()
			if _, err := conn.Write(request); err != nil {
				return // The reader fails too.
			}
		}
	}()
	delays := make([]time.Duration, count)
	for i := range delays {
		reply, err := conn.Receive()
		if err == nil {
			err = reply.Err()
		}
		if err != nil {
			return nil, err
		}
		delays[i] = time.Since(<-sentAt)
	}
	return delays, nil
}
