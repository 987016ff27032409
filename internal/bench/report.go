package bench

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
)

const (
	nameColumn   = "%-52s"
	figureColumn = " %12s"
	worstRows    = 30
)

// report prints rows as they are measured, and then sums them up.
type report struct {
	out     io.Writer
	names   []string
	leads   []lead
	rows    int
	refused int // Rows that the first server could not run.
}

type lead struct {
	metric
	ratio float64
}

func (r *report) printf(format string, args ...any) { _, _ = fmt.Fprintf(r.out, format, args...) }

func (r *report) header() {
	r.printf(nameColumn+" unit", "row")
	for _, name := range r.names {
		r.printf(figureColumn, name)
	}
	r.printf("    lead\n")
}

func (r *report) row(m metric, figures []float64, refusals []error) {
	r.rows++
	r.printf(nameColumn+" %-4s", m.name, m.unit)
	best := math.Inf(1)
	for i, figure := range figures {
		if refusals[i] != nil {
			r.printf(figureColumn, "-")
			continue
		}
		r.printf(figureColumn, fmt.Sprintf("%.0f", figure))
		if i > 0 {
			best = min(best, figure)
		}
	}
	switch ratio := best / figures[0]; {
	case refusals[0] != nil:
		r.refused++
		r.printf("  %.80q", refusals[0])
	case ratio > 0 && !math.IsInf(ratio, 0):
		r.printf(" %7.2f", ratio)
		if m.group != "" {
			r.leads = append(r.leads, lead{m, ratio})
		}
	}
	r.printf("\n")
}

func (r *report) summary() error {
	logs, counts, behind := map[string]float64{}, map[string]int{}, map[string]int{}
	for _, l := range r.leads {
		logs[l.group] += math.Log(l.ratio)
		counts[l.group]++
		if l.ratio < 1 {
			behind[l.group]++
		}
	}
	r.printf("\n")
	for _, group := range slices.Sorted(maps.Keys(counts)) {
		r.printf("%-12s geomean lead %.2f over %d rows, %d behind\n", group, math.Exp(logs[group]/float64(counts[group])), counts[group], behind[group])
	}
	slices.SortFunc(r.leads, func(a, b lead) int { return cmp.Compare(a.ratio, b.ratio) })
	for _, l := range r.leads[:min(len(r.leads), worstRows)] {
		if l.ratio < 1 {
			r.printf("behind: "+nameColumn+" %.2f\n", l.name, l.ratio)
		}
	}
	switch {
	case r.rows == 0:
		return errors.New("no row's name matches")
	case r.refused > 0:
		return fmt.Errorf("%s could not run %d rows", r.names[0], r.refused)
	}
	return nil
}
