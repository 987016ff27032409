// Package bench measures Trellis beside other servers on the same machine.
//
// Each result is a row with a figure for every server; lower is better. A row's
// lead is the best of the other servers' figures divided by the first
// server's. CPU time and resident memory are read from the kernel, so neither
// the speed of this client nor a server's own accounting enters them.
package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"time"

	"github.com/trellis-store/trellis/internal/resp"
)

// Benchmark holds the settings of a run.
type Benchmark struct {
	Only   *regexp.Regexp // Selects rows by name.
	Time   time.Duration  // Spent on each server in one round of a command's row.
	Rounds int            // Of each command's row; the median counts.
	Scale  float64        // Multiplies the size and length of the other rows.

	servers []*server
	report  *report
}

// Run measures the servers, each given as NAME=ADDRESS or NAME=COMMAND, and
// writes a table to out. It fails if the first server refuses a request.
func (b *Benchmark) Run(ctx context.Context, out io.Writer, servers []string) error {
	suite, err := parseSuite(casesText)
	if err != nil {
		return err
	}
	b.servers, b.report = nil, &report{out: out}
	for _, arg := range servers {
		s, err := parseServer(arg)
		if err != nil {
			return err
		}
		defer s.stop()
		if err := s.start(ctx); err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
		b.servers, b.report.names = append(b.servers, s), append(b.report.names, s.name)
	}
	b.report.header()
	for _, step := range b.steps(ctx, suite) {
		if err := step(); err != nil {
			return err
		}
	}
	return b.report.summary()
}

func (b *Benchmark) steps(ctx context.Context, suite suite) (steps []func() error) {
	for _, f := range suite.fixtures {
		steps = append(steps, func() error { return b.runCommands(ctx, f) })
	}
	for _, subscribe := range [][]string{{"SUBSCRIBE", "news"}, {"PSUBSCRIBE", "n*s"}} {
		steps = append(steps,
			func() error { return b.runFanOut(ctx, subscribe, 10, 4096) },
			func() error { return b.runFanOut(ctx, subscribe, 500, 64) })
	}
	for _, policy := range []string{"allkeys-lru", "allkeys-lfu", "allkeys-random"} {
		steps = append(steps, func() error { return b.runEviction(ctx, policy) })
	}
	for _, c := range suite.memory {
		steps = append(steps, func() error { return b.runMemory(ctx, c) })
	}
	for _, d := range b.disturbances() {
		steps = append(steps, func() error { return b.runLatency(ctx, d) })
	}
	return steps
}

// metric names a row. Rows of one group share a geometric mean.
type metric struct{ name, unit, group string }

// experiment runs on one server and returns a figure for each of its metrics.
// A resp.Error means that this server cannot take part.
type experiment func(context.Context, *server) ([]float64, error)

// measure runs an experiment on each server in turn, if any of its rows is selected.
func (b *Benchmark) measure(ctx context.Context, rounds int, run experiment, metrics ...metric) error {
	if !slices.ContainsFunc(metrics, func(m metric) bool { return b.Only.MatchString(m.name) }) {
		return nil
	}
	results := make([][][]float64, len(b.servers)) // By server, round and metric.
	refusals := make([]error, len(b.servers))
	for range rounds {
		for i, s := range b.servers {
			figures, err := run(ctx, s)
			if _, refused := errors.AsType[resp.Error](err); refused {
				refusals[i] = err
			} else if err = cmp.Or(ctx.Err(), err); err != nil {
				return fmt.Errorf("%s on %s: %w", metrics[0].name, s.name, err)
			}
			results[i] = append(results[i], figures)
		}
	}
	for m, metric := range metrics {
		medians := make([]float64, len(b.servers))
		for i, rounds := range results {
			if refusals[i] == nil {
				slices.SortFunc(rounds, func(a, b []float64) int { return cmp.Compare(a[m], b[m]) })
				medians[i] = rounds[(len(rounds)-1)/2][m]
			}
		}
		b.report.row(metric, medians, refusals)
	}
	return nil
}
