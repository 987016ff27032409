package collection

import (
	"time"

	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/resp"
)

// PopCount reads the optional count that follows the key of LPOP or ZPOPMIN.
func PopCount(c *engine.Call) (count int64, given bool, err error) {
	if len(c.Args) == 2 {
		return 1, false, nil
	}
	count, err = c.IntAtLeast(2, 0, resp.ErrNotPositive)
	return count, true, err
}

// Timeout reads argument i as a time-out if the command is a blocking one.
func Timeout(c *engine.Call, i int) (time.Duration, error) {
	if c.Spec.Flags&engine.Blocking == 0 {
		return 0, nil
	}
	return c.TimeoutSeconds(i)
}

// MayWait reports whether the command is a blocking one and is free to block.
func MayWait(c *engine.Call) bool { return c.Spec.Flags&engine.Blocking != 0 && c.CanBlock() }

// OpenFirst opens the first of the keys that exists. If none does, it returns nil
// and has the command wait or reply with a null array.
func OpenFirst(c *engine.Call, wait engine.Wait) (*cell.Cell, error) {
	for _, key := range wait.Keys {
		k, err := c.Write(key, wait.Kind)
		if err != nil || k.Exists() {
			return k, err
		}
		c.Done()
	}
	if MayWait(c) {
		return nil, c.Block(wait)
	}
	c.Reply.NullArray()
	return nil, nil
}

// OpenAwaited is OpenFirst for a command of the form `key [key ...] timeout`.
func OpenAwaited(c *engine.Call, kind cell.Kind) (*cell.Cell, error) {
	last := len(c.Args) - 1
	timeout, err := c.TimeoutSeconds(last)
	if err != nil {
		return nil, err
	}
	return OpenFirst(c, engine.Wait{Keys: c.Args[1:last], Kind: kind, Timeout: timeout})
}

// OpenMultiPop is OpenFirst for a command of the form
// `[timeout] numkeys key [key ...] <low | high> [COUNT count]`.
func OpenMultiPop(c *engine.Call, kind cell.Kind, low, high string) (k *cell.Cell, atHigh bool, count int64, err error) {
	first := c.Spec.Keys[0].First
	keys, err := c.IntAtLeast(first-1, 1, resp.ErrNoKeys)
	if err != nil {
		return nil, false, 0, err
	}
	where := first + int(min(keys, int64(len(c.Args))))
	if atHigh = c.Is(where, high); !atHigh && !c.Is(where, low) {
		return nil, false, 0, resp.ErrSyntax
	}
	count, next := 1, where+1
	if c.Is(next, "COUNT") {
		if count, err = c.IntAtLeast(next+1, 1, resp.Error("ERR count should be greater than 0")); err != nil {
			return nil, false, 0, err
		}
		next += 2
	}
	if next < len(c.Args) {
		return nil, false, 0, resp.ErrSyntax
	}
	timeout, err := Timeout(c, 1)
	if err == nil {
		k, err = OpenFirst(c, engine.Wait{Keys: c.Args[first:where], Kind: kind, Timeout: timeout})
	}
	return k, atHigh, count, err
}
