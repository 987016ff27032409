package keyspace

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/table"
)

// A picture maps "db/key" to the value.
type picture map[string]string

func (p picture) Save(_, db int, c *cell.Cell) (full bool) {
	p[fmt.Sprintf("%d/%s", db, c.Key())] += string(c.Bytes()) // A key saved twice shows.
	return len(p)%100 == 0
}

func TestWalkSeesOneMoment(t *testing.T) {
	k, err := New(2, 2)
	if err != nil {
		t.Fatal(err)
	}
	random := rand.New(rand.NewPCG(5, 5))
	change := func() {
		var c cell.Cell
		key := []byte(strconv.Itoa(random.IntN(30_000)))
		hash := table.Hash(key)
		if k.Store(k.ShardOf(hash), random.IntN(2)).Open(&c, key, hash, cell.String); c.Exists() {
			k.BeforeWrite(&c)
		}
		if value := strconv.Itoa(random.Int() >> random.IntN(64)); len(value)%4 == 0 {
			c.Delete()
		} else {
			copy(c.Reset(cell.String, len(value)), value)
		}
	}
	for round := range 3 {
		for range 60_000 {
			change()
		}
		want, got := picture{}, picture{}
		for db := range 2 {
			for c := range k.All(db, nil) {
				want.Save(0, db, c)
			}
		}
		k.BeginWalk(got)
		var compaction Compaction
		for shard := range k.Shards() {
			for !k.WalkStep(shard) {
				for range 200 {
					change()
				}
				compaction.Step(k)
				k.FreeTrash()
			}
			if k.Swap(0, 1); shard == 10*round {
				k.Flush(0)
			}
		}
		if !maps.Equal(got, want) {
			t.Fatalf("round %d: saved %d keys, want %d, or their values differ", round, len(got), len(want))
		}
	}
	k.Flush(0)
	for k.Flush(1); k.Trash() > 0; {
		k.FreeTrash()
	}
	if leaked, err := k.Space().Used(), k.Space().Close(); leaked != 0 || err != nil {
		t.Fatalf("%d bytes leaked; %v", leaked, err)
	}
}
