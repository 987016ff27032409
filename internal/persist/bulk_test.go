package persist

import (
	"testing"
	"time"
)

func TestBulkLoadLastsWhileMemoryKeepsPace(t *testing.T) {
	var b bulkLoad
	for i, step := range []struct {
		memoryMB, logMB int64
		want            bool
	}{
		{0, 50, false}, // Overwrites.
		{20, 90, true},
		{20, 90, true}, // A short stall.
		{40, 130, true},
		{42, 500, true}, // Overwrites again, with a little growth.
		{44, 900, false},
		{46, 1300, false},
	} {
		if got := b.underWay(time.Duration(i)*600*time.Millisecond, step.memoryMB<<20, step.logMB<<20); got != step.want {
			t.Errorf("step %d: got %v", i, got)
		}
	}
}
