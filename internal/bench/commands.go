package bench

import (
	"context"
	"fmt"
	"strings"
	"time"
)

// dataSet is a fixture in one size.
type dataSet struct {
	name   string
	loads  []source
	counts []int
}

func newDataSet(f *fixture, size size) *dataSet {
	data := &dataSet{name: f.name + "/" + size.name}
	for _, t := range f.loads {
		g, count := newLoader(t, size.shape)
		data.loads, data.counts = append(data.loads, remembered(g.appendRequest)), append(data.counts, count)
	}
	return data
}

// ensure loads the data set unless the server holds it already.
func (d *dataSet) ensure(s *server) error {
	if s.holds == d.name {
		return nil
	}
	s.holds = ""
	if _, err := s.do("FLUSHALL", "SYNC"); err != nil {
		return err
	}
	for i, load := range d.loads {
		if err := s.load(load, d.counts[i]); err != nil {
			return err
		}
	}
	s.holds = d.name
	return nil
}

// runCommands times each case of a fixture, in each size and protocol.
func (b *Benchmark) runCommands(ctx context.Context, f *fixture) error {
	group := "core"
	switch {
	case f.drive != pipelined():
		group = "connections"
	case strings.HasPrefix(f.name, "megabyte"):
		group = "1MB"
	case f.name == "json":
		group = "json"
	}
	for _, size := range f.sizes {
		data := newDataSet(f, size)
		for _, c := range f.cases {
			for _, protocol := range []int{2, 3} {
				name := fmt.Sprintf("cpu/%s/%s/%s/resp%d", f.name, strings.TrimSuffix(c.name()+":"+c.label, ":"), size.name, protocol)
				trial := trial{commandCase: c, data: data, shape: size.shape, drive: f.drive, resp3: protocol == 3, budget: b.Time}
				if err := b.measure(ctx, b.Rounds, trial.run, metric{name, "ns", group}); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// trial is one row of the command sweep.
type trial struct {
	commandCase
	data   *dataSet
	shape  shape
	drive  drive
	resp3  bool
	budget time.Duration

	requests source
}

// run returns the server's CPU time per request. A few requests warm the
// server up and show how many fit the budget; then come timed bursts.
func (t *trial) run(ctx context.Context, s *server) ([]float64, error) {
	if err := t.prepare(s); err != nil {
		return nil, err
	}
	conns, err := s.dialPool(ctx, t.drive.connections, t.resp3)
	if err != nil {
		return nil, err
	}
	defer conns.close()

	limit := t.limit(t.shape)
	warmUp := min(8, limit/2)
	start := time.Now()
	if err := t.burst(s, conns, 0, warmUp); err != nil {
		return nil, err
	}
	// The warm-up overstates the cost of cheap requests, so bursts grow.
	fitting := func(count int, took time.Duration) int {
		return min(max(int(time.Duration(count)*t.budget/2/took), t.drive.connections), limit)
	}
	first, count := warmUp, min(fitting(warmUp, time.Since(start)), limit-warmUp)
	var cpu time.Duration
	var requests int
	for deadline := start.Add(t.budget); requests == 0 || time.Now().Before(deadline); {
		if first+count > limit {
			if first, err = 0, t.data.ensure(s); err != nil {
				return nil, err
			}
		}
		t.requests(nil, first+count-1) // Make the requests before the server waits for them.
		var took time.Duration
		cost, err := s.cost(func() error {
			defer func(start time.Time) { took = time.Since(start) }(time.Now())
			return t.burst(s, conns, first, count)
		})
		if err != nil {
			return nil, err
		}
		cpu, requests = cpu+cost, requests+count
		if first, count = first+count, fitting(count, took); limit-first >= limit/2 {
			count = min(count, limit-first) // Use up the data before paying to load it again.
		}
	}
	return []float64{float64(cpu) / float64(requests)}, nil
}

func (t *trial) prepare(s *server) error {
	if err := t.data.ensure(s); err != nil {
		return err
	}
	if t.requests == nil || t.uses("dump") {
		g := newGenerator(t.template, t.shape)
		t.requests = remembered(g.appendRequest)
		if t.uses("dump") {
			dump, err := s.do("DUMP", "k0")
			g.dump = dump.Text()
			return err
		}
	}
	return nil
}

// burst sends count requests, numbered from first.
func (t *trial) burst(s *server, conns pool, first, count int) error {
	if t.kind != "read" {
		s.holds = ""
	}
	return conns.send(func(dst []byte, i int) []byte { return t.requests(dst, first+i) }, count, t.drive.depth)
}
