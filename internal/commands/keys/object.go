package keys

import (
	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/keyspace"
	"github.com/trellis-store/trellis/internal/numconv"
	"github.com/trellis-store/trellis/internal/resp"
	"github.com/trellis-store/trellis/internal/types/hash"
	"github.com/trellis-store/trellis/internal/types/set"
)

func objectSpec(name, since, summary string, describe func(*engine.Call, *cell.Cell) error) engine.Spec {
	return engine.Spec{
		Name: "OBJECT " + name, Arity: 3, Flags: engine.ReadOnly, Keys: []engine.KeySpec{engine.KeyAt(2, 0)},
		Doc: engine.Doc{Summary: summary, Syntax: "key", Since: since, Cost: "O(1)"},
		Run: func(c *engine.Call) error {
			if k := c.Inspect(c.Args[2]); k.Exists() {
				return describe(c, k)
			}
			c.Reply.Null()
			return nil
		},
	}
}

var objectSpecs = []engine.Spec{
	objectSpec("ENCODING", "2.2.3", "Give Redis's name for the nearest thing to the value's form.", runObjectEncoding),
	objectSpec("REFCOUNT", "2.2.3", "Answer 1, since values are never shared.", runObjectRefCount),
	objectSpec("IDLETIME", "2.2.3", "Give the seconds since the key was last used.", runObjectIdleTime),
	objectSpec("FREQ", "4.0.0", "Give the key's LFU counter.", runObjectFreq),
}

// encodings are indexed by kind, and then packed or large.
var encodings = [cell.Kinds][2]string{
	cell.String: {"raw"}, cell.List: {"listpack", "quicklist"}, cell.Set: {"listpack", "hashtable"},
	cell.ZSet: {"listpack", "skiplist"}, cell.Hash: {"listpack", "hashtable"},
	cell.Stream: {"stream", "stream"}, cell.JSON: {"raw", "raw"},
}

func runObjectEncoding(c *engine.Call, k *cell.Cell) error {
	const longestEmbedded = 44
	name := encodings[k.Kind()][0]
	if _, isInt := numconv.ParseInt(k.Bytes()); k.Kind() == cell.Hash && k.Object() != nil && hash.Of(k).Table() == nil {
		name = "listpackex"
	} else if k.Object() != nil {
		name = encodings[k.Kind()][1]
	} else if k.Kind() == cell.String && isInt {
		name = "int"
	} else if k.Kind() == cell.String && len(k.Bytes()) <= longestEmbedded {
		name = "embstr"
	} else if k.Kind() == cell.Set && set.Of(k).HoldsIntegers() {
		name = "intset"
	}
	c.Reply.BulkString(name)
	return nil
}

func runObjectRefCount(c *engine.Call, _ *cell.Cell) error {
	c.Reply.Int(1)
	return nil
}

const policyNote = " Please note that when switching between policies at runtime LRU and LFU data will take some time to adjust."

func runObjectIdleTime(c *engine.Call, k *cell.Cell) error {
	if c.Policy().Ranking == keyspace.ByFrequency {
		return resp.Error("ERR An LFU maxmemory policy is selected, idle time not tracked." + policyNote)
	}
	c.Reply.Int64(keyspace.IdleMs(k.Access(), c.NowMs()) / 1000)
	return nil
}

func runObjectFreq(c *engine.Call, k *cell.Cell) error {
	if c.Policy().Ranking != keyspace.ByFrequency {
		return resp.Error("ERR An LFU maxmemory policy is not selected, access frequency not tracked." + policyNote)
	}
	c.Reply.Int(c.Policy().Frequency(k.Access(), c.NowMs()))
	return nil
}
