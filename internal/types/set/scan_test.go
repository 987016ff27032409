package set_test

import (
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/cell/celltest"
	"github.com/trellis-store/trellis/internal/types/set"
)

func TestScanVisitsLastingMembersOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c, seen := celltest.New(t, cell.Set, &cell.Hooks{}), map[string]int{}
		lasting, count := rapid.IntRange(600, 2100).Draw(t, "lasting"), rapid.IntRange(1, 100).Draw(t, "count")
		for i := range lasting {
			set.Add(c, []byte("m"+strconv.Itoa(i)))
		}
		for cursor, added := uint64(0), 0; ; added++ {
			if cursor = set.Of(c).Scan(cursor, count, func(member []byte) { seen[string(member)]++ }); cursor == 0 {
				break
			}
			set.Add(c, []byte("new"+strconv.Itoa(added)))
		}
		for i := range lasting {
			if times := seen["m"+strconv.Itoa(i)]; times != 1 {
				t.Fatalf("member %d was visited %d times", i, times)
			}
		}
	})
}
