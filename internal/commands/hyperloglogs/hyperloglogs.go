// Package hyperloglogs is the commands that treat a string as a HyperLogLog sketch.
package hyperloglogs

import (
	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/resp"
	"github.com/trellis-store/trellis/internal/types/hll"
)

const (
	errNotSketch resp.Error = "WRONGTYPE Key is not a valid HyperLogLog string value."
	errCorrupt   resp.Error = "INVALIDOBJ Corrupted HLL object detected"

	write = engine.Write | engine.DenyOOM
)

// Install registers the family.
func Install(e *engine.Engine) { e.Register(engine.GroupHyperLogLog, specs...) }

var (
	countKeys = []engine.KeySpec{engine.KeysBetween(1, -1, engine.Reveal)}
	mergeKeys = []engine.KeySpec{engine.KeyAt(1, engine.Reveal|engine.Modify), engine.KeysBetween(2, -1, engine.Reveal)}
	debugKeys = []engine.KeySpec{engine.KeyAt(2, engine.Reveal|engine.Modify)}
)

var specs = []engine.Spec{
	{Name: "PFADD", Arity: -2, Flags: write | engine.Fast, Keys: engine.WritesKey, Run: runPFAdd,
		Doc: engine.Doc{Summary: "Record elements in a sketch.", Since: "2.8.9", Cost: "O(1) per element", Syntax: "key [element ...]"}},
	{Name: "PFCOUNT", Arity: -2, Flags: engine.ReadOnly, Keys: countKeys, Run: runPFCount,
		Doc: engine.Doc{Summary: "Estimate how many different elements some sketches have seen between them.", Since: "2.8.9", Cost: "O(1) per key", Syntax: "key [key ...]"}},
	{Name: "PFMERGE", Arity: -2, Flags: write, Keys: mergeKeys, Run: runPFMerge,
		Doc: engine.Doc{Summary: "Add what some sketches have seen to another.", Since: "2.8.9", Cost: "O(1) per key", Syntax: "destkey [sourcekey ...]"}},
	{Name: "PFDEBUG", Arity: 3, Flags: write | engine.Admin, Keys: debugKeys, Run: runPFDebug,
		Doc: engine.Doc{Summary: "Look inside a sketch, or make it dense.", Since: "2.8.9", Cost: "O(1)", Syntax: "<GETREG | DECODE | ENCODING | TODENSE> key"}},
	{Name: "PFSELFTEST", Arity: 1, Flags: engine.Admin, Run: runPFSelfTest,
		Doc: engine.Doc{Summary: "Check the sketches' encodings and accuracy.", Since: "2.8.9", Cost: "O(1)", Syntax: ""}},
}

// checked passes on the outcome of opening a string, and refuses one that is no sketch.
func checked(k *cell.Cell, err error) (*cell.Cell, error) {
	if err == nil && k.Exists() && !hll.Sketch(k.Bytes()).Valid() {
		err = errNotSketch
	}
	return k, err
}

// change applies edit to the sketch in k, or to a new one, and stores the result
// unless edit fails. Only a dense sketch, which cannot fail, is edited in place.
func change(c *engine.Call, k *cell.Cell, edit func(hll.Sketch) (hll.Sketch, error)) error {
	if s := hll.Sketch(k.Bytes()); k.Exists() && s.Dense() {
		_, err := edit(s)
		return err
	}
	// The spare room of the reply serves as scratch space.
	c.Reply.Grow(len(k.Bytes()) + 64)
	s := hll.Sketch(append(c.Reply.Buf[len(c.Reply.Buf):], k.Bytes()...))
	if !k.Exists() {
		s = hll.AppendEmpty(s)
	}
	s, err := edit(s)
	if err != nil {
		return errCorrupt
	}
	copy(k.Splice(0, len(k.Bytes()), len(s)), s)
	return nil
}

func maxSparseBytes(c *engine.Call) int { return c.Engine().Config.HLLSparseMaxBytes.Get() }

func runPFAdd(c *engine.Call) error {
	k, err := checked(c.Write(c.Args[1], cell.String))
	if err != nil {
		return err
	}
	changed, elements := !k.Exists(), c.Args[2:]
	err = change(c, k, func(s hll.Sketch) (_ hll.Sketch, err error) {
		for i := 0; i < len(elements) && err == nil; i++ {
			var rose bool
			s, rose, err = s.Add(elements[i], maxSparseBytes(c))
			changed = changed || rose
		}
		if changed {
			s.MarkStale()
		}
		return s, err
	})
	if err == nil && changed {
		c.Changed(k, "pfadd")
	}
	c.Reply.Flag(changed)
	return err
}

// unite merges the sketches at keys into union, and reports whether any is dense.
func unite(c *engine.Call, keys [][]byte, union *hll.Registers) (dense bool, err error) {
	for _, key := range keys {
		k, err := checked(c.Read(key, cell.String))
		if err != nil {
			return false, err
		}
		if s := hll.Sketch(k.Bytes()); k.Exists() {
			if union.Merge(s) != nil {
				return false, errCorrupt
			}
			dense = dense || s.Dense()
		}
		c.Done()
	}
	return dense, nil
}

func runPFCount(c *engine.Call) error {
	if len(c.Args) > 2 {
		return countUnion(c)
	}
	k, err := checked(c.Read(c.Args[1], cell.String))
	if err != nil || !k.Exists() {
		c.Reply.Int(0)
		return err
	}
	s := hll.Sketch(k.Bytes())
	count, current := s.Cached()
	if !current {
		if count, err = s.Count(); err != nil {
			return errCorrupt
		}
		// The cache is part of the string, so the log must follow it.
		if c.WriteRefusal() == nil {
			c.Upgrade(k)
			hll.Sketch(k.Bytes()).SetCached(count)
			c.Effect("PFCOUNT").Bytes(k.Key())
			c.Changed(k, "")
		}
	}
	c.Reply.Int64(int64(count))
	return nil
}

func countUnion(c *engine.Call) error {
	var union hll.Registers
	_, err := unite(c, c.Args[1:], &union)
	c.Reply.Int64(int64(union.Count()))
	return err
}

func runPFMerge(c *engine.Call) error {
	var union hll.Registers
	dense, err := unite(c, c.Args[1:], &union)
	if err != nil {
		return err
	}
	k, err := c.Write(c.Args[1], cell.String)
	if err == nil {
		err = change(c, k, func(s hll.Sketch) (hll.Sketch, error) { return union.Overwrite(s, dense, maxSparseBytes(c)) })
	}
	if err == nil {
		c.Changed(k, "pfadd")
		c.Reply.OK()
	}
	return err
}

func runPFDebug(c *engine.Call) error {
	k, err := checked(c.Write(c.Args[2], cell.String))
	if err != nil {
		return err
	}
	if !k.Exists() {
		return resp.Error("ERR The specified key does not exist")
	}
	s := hll.Sketch(k.Bytes())
	switch dense := s.Dense(); {
	case c.Is(1, "ENCODING") && dense:
		c.Reply.Status("dense")
	case c.Is(1, "ENCODING"):
		c.Reply.Status("sparse")
	case c.Is(1, "DECODE") && dense:
		return resp.Error("ERR HLL encoding is not sparse")
	case c.Is(1, "DECODE"):
		c.Reply.Bulk(s.AppendRuns(nil))
	case c.Is(1, "TODENSE"):
		c.Reply.Flag(!dense)
		return makeDense(c, k)
	case c.Is(1, "GETREG"):
		return replyRegisters(c, k)
	default:
		return resp.Errorf("ERR Unknown PFDEBUG subcommand '%s'", c.Args[1])
	}
	return nil
}

func makeDense(c *engine.Call, k *cell.Cell) error {
	if hll.Sketch(k.Bytes()).Dense() {
		return nil
	}
	err := change(c, k, hll.Sketch.ToDense)
	if err == nil {
		c.Changed(k, "")
	}
	return err
}

// replyRegisters also makes the sketch dense, as Redis does.
func replyRegisters(c *engine.Call, k *cell.Cell) error {
	var registers hll.Registers
	if registers.Merge(k.Bytes()) != nil {
		return errCorrupt
	}
	c.Reply.Array(hll.RegisterCount)
	for _, rank := range registers.Ranks() {
		c.Reply.Int(int(rank))
	}
	return makeDense(c, k)
}

func runPFSelfTest(c *engine.Call) error {
	if err := hll.SelfTest(); err != nil {
		return resp.Errorf("TESTFAILED %v", err)
	}
	c.Reply.OK()
	return nil
}
