package collection

import (
	"math"

	"github.com/trellis-store/trellis/internal/engine"
)

// An IndexRange is a first and a last index. Negative ones count from the end.
type IndexRange struct {
	Start, Stop int64
}

// ParseIndexRange reads arguments i and i+1.
func ParseIndexRange(c *engine.Call, i int) (r IndexRange, err error) {
	if r.Start, err = c.Int(i); err == nil {
		r.Stop, err = c.Int(i + 1)
	}
	return r, err
}

// Within returns the part of the range that n items cover, as from..to,
// exclusive. If there is none, both are 0.
func (r IndexRange) Within(n int) (from, to int) {
	if r.Start < 0 {
		r.Start = max(r.Start+int64(n), 0)
	}
	if r.Stop < 0 {
		r.Stop += int64(n)
	}
	if r.Stop = min(r.Stop, int64(n)-1); r.Start > r.Stop {
		return 0, 0
	}
	return int(r.Start), int(r.Stop) + 1
}

// LimitOf converts a limit for which 0 means none.
func LimitOf(n int64) int {
	if n == 0 {
		return math.MaxInt
	}
	return int(min(n, math.MaxInt))
}
