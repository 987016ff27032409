package strings

import (
	"slices"

	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/lcs"
	"github.com/trellis-store/trellis/internal/resp"
)

var lcsSpecs = []engine.Spec{
	{Name: "LCS", Arity: -3, Flags: engine.ReadOnly, Keys: []engine.KeySpec{engine.KeysBetween(1, 2, engine.Reveal)}, Run: runLCS,
		Doc: engine.Doc{Summary: "Find the longest common subsequence of two strings.", Since: "7.0.0", Cost: "O(N*M/64) in the lengths",
			Syntax: "key1 key2 [LEN] [IDX] [MINMATCHLEN length] [WITHMATCHLEN]"}},
}

type lcsOptions struct {
	length, indexes, withLengths bool
	minLength                    int64
}

func (o *lcsOptions) parse(c *engine.Call) (err error) {
	for i := 3; i < len(c.Args) && err == nil; i++ {
		switch c.Keyword(i) {
		case "LEN":
			o.length = true
		case "IDX":
			o.indexes = true
		case "WITHMATCHLEN":
			o.withLengths = true
		case "MINMATCHLEN":
			i++
			o.minLength, err = c.Int(i)
		default:
			err = resp.ErrSyntax
		}
	}
	if err == nil && o.length && o.indexes {
		err = resp.Error("ERR If you want both the length and indexes, please just use IDX.")
	}
	return err
}

func runLCS(c *engine.Call) error {
	var texts [2][]byte
	for i := range texts {
		k, err := c.Read(c.Args[1+i], cell.String)
		if err != nil {
			return resp.Error("ERR The specified keys must contain string values")
		}
		texts[i] = k.Bytes()
	}
	var o lcsOptions
	if err := o.parse(c); err != nil {
		return err
	}
	a, b := texts[0], texts[1]
	if int64(len(a)+1)*int64(len(b)+1) > c.Engine().Config.ProtoMaxBulkLen.Load()/4 {
		return resp.Error("ERR Insufficient memory, transient memory for LCS exceeds proto-max-bulk-len")
	}
	runs, length := lcs.Runs(a, b)
	switch {
	case o.length:
		c.Reply.Int(length)
	case o.indexes:
		replyRuns(c.Reply, runs, length, &o)
	default:
		mark := c.Reply.BeginBulk()
		for _, run := range slices.Backward(runs) {
			c.Reply.Buf = append(c.Reply.Buf, a[run.A:run.A+run.Length]...)
		}
		c.Reply.EndBulk(mark)
	}
	return nil
}

func replyRuns(w *resp.Writer, runs []lcs.Run, length int, o *lcsOptions) {
	runs = slices.DeleteFunc(runs, func(run lcs.Run) bool { return int64(run.Length) < o.minLength })
	w.Map(2)
	w.BulkString("matches")
	w.Array(len(runs))
	for _, run := range runs {
		if o.withLengths {
			w.Array(3)
		} else {
			w.Array(2)
		}
		for _, start := range []int{run.A, run.B} {
			w.Array(2)
			w.Int(start)
			w.Int(start + run.Length - 1)
		}
		if o.withLengths {
			w.Int(run.Length)
		}
	}
	w.BulkString("len")
	w.Int(length)
}
