package bench

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/trellis-store/trellis/internal/resp"
)

func (b *Benchmark) scaled(n int) int { return max(int(float64(n)*b.Scale), 1) }

// runMemory measures the growth of resident memory for each item loaded.
func (b *Benchmark) runMemory(ctx context.Context, c memoryCase) error {
	size := c.shape
	items := &size.keys
	if size.keys == 1 {
		items = &size.members
	}
	*items = b.scaled(*items)
	settling := time.Duration(b.scaled(int(time.Second))) // Tables finish growing and buffers go back.
	return b.measure(ctx, 1, func(ctx context.Context, s *server) ([]float64, error) {
		if len(s.command) == 0 {
			return nil, resp.Error("memory needs a fresh process; give the server as a command")
		}
		if err := s.restart(ctx); err != nil {
			return nil, err
		}
		// A server reuses the pages that it freed while starting, which would hide some megabytes.
		if err := s.fill(parseTemplate("SET ballast<k> <v>"), shape{b.scaled(30_000), 1, 1000}); err != nil {
			return nil, err
		}
		time.Sleep(settling)
		before, err := residentBytes(s.pid)
		if err == nil {
			err = s.fill(c.load, size)
		}
		if err != nil {
			return nil, err
		}
		time.Sleep(settling)
		after, err := residentBytes(s.pid)
		return []float64{float64(after-before) / float64(*items)}, err
	}, metric{"memory/" + c.name, "B", "memory"})
}

// runFanOut measures CPU time for each message that reaches a subscriber.
func (b *Benchmark) runFanOut(ctx context.Context, subscribe []string, subscribers, messageBytes int) error {
	const burst = 32
	publish := newGenerator(parseTemplate("PUBLISH news <v>"), shape{1, 1, messageBytes})
	return b.measure(ctx, b.Rounds, func(ctx context.Context, s *server) ([]float64, error) {
		conns, err := s.dialPool(ctx, subscribers, false)
		if err != nil {
			return nil, err
		}
		defer conns.close()
		if err := conns.send(func(dst []byte, _ int) []byte { return resp.AppendRequest(dst, subscribe...) }, subscribers, 1); err != nil {
			return nil, err
		}
		delivered := 0
		cost, err := s.cost(func() error {
			for start := time.Now(); delivered == 0 || time.Since(start) < 5*b.Time; delivered += burst * subscribers {
				if err := s.load(publish.appendRequest, burst); err != nil {
					return err
				}
				for i := range burst * subscribers {
					if _, err := conns[i/burst].Receive(); err != nil {
						return err
					}
				}
			}
			return nil
		})
		return []float64{float64(cost) / float64(delivered)}, err
	}, metric{fmt.Sprintf("fanout/%s/%dx%dB", subscribe[0], subscribers, messageBytes), "ns", "fanout"})
}

// runEviction measures CPU time for each new key once memory is full.
func (b *Benchmark) runEviction(ctx context.Context, policy string) error {
	const spareBytes, keys = 32 << 20, 400_000
	size := shape{b.scaled(keys), 1, 200}
	return b.measure(ctx, 1, func(ctx context.Context, s *server) (_ []float64, err error) {
		if err := s.restart(ctx); err != nil {
			return nil, err
		}
		used, err := s.info("memory", "used_memory")
		if err != nil {
			return nil, err
		}
		usedBytes, _ := strconv.Atoi(used)
		restore, err := s.configure("maxmemory-policy", policy, "maxmemory", strconv.Itoa(usedBytes+1<<20+b.scaled(spareBytes)))
		if err != nil {
			return nil, err
		}
		defer func() { err = errors.Join(err, restore()) }()
		if err := s.fill(parseTemplate("SET old<k> <v>"), size); err != nil {
			return nil, err
		}
		cost, err := s.cost(func() error { return s.fill(parseTemplate("SET new<k> <v>"), size) })
		return []float64{float64(cost) / float64(size.keys)}, err
	}, metric{"eviction/" + policy, "ns", "eviction"})
}

// configure changes settings, given as names and values in turn, until restore
// is called.
func (s *server) configure(settings ...string) (restore func() error, err error) {
	undo := []string{"CONFIG", "SET"}
	for i := 0; i < len(settings); i += 2 {
		current, err := s.do("CONFIG", "GET", settings[i])
		if err != nil {
			return nil, err
		}
		for item := range current.Items() {
			undo = append(undo, item.Text())
		}
	}
	_, err = s.do(append([]string{"CONFIG", "SET"}, settings...)...)
	return func() error { _, err := s.do(undo...); return err }, err
}
