// Package collection holds what the commands of lists and sorted sets have in
// common: ranges of indexes, popping from the first of several keys, storing a
// result, and working memory.
package collection

import (
	"math"
	"sync"
	"time"

	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/resp"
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
	keys, err := c.IntAtLeast(first-1, 1, resp.Error("ERR numkeys should be greater than 0"))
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

// Stored finishes a command that has replaced the value of k with a result of n
// items, and replies with n. existed says whether k held a value before.
func Stored(c *engine.Call, k *cell.Cell, existed bool, event string, n int) {
	switch {
	case k.Exists():
		k.SetExpireAtMs(0)
		c.Changed(k, event)
	case existed:
		c.ChangedKey(k, "del")
	}
	c.Reply.Int(n)
}

// A Pool lends working memory of type T to commands, so that they seldom allocate.
type Pool[T any] struct {
	pool sync.Pool
}

// Get returns a new or a used T.
func (p *Pool[T]) Get() *T {
	if used, ok := p.pool.Get().(*T); ok {
		return used
	}
	return new(T)
}

// Put takes back a T that has room for about size items, unless that is too many to keep.
func (p *Pool[T]) Put(t *T, size int) {
	if size <= 1<<15 {
		p.pool.Put(t)
	}
}

// A Keeper copies short-lived strings into blocks, with few allocations.
type Keeper struct {
	block []byte
}

// Reset ends the life of the copies made so far.
func (k *Keeper) Reset() {
	if k.block = k.block[:0]; cap(k.block) > mostBlock {
		k.block = nil
	}
}

const leastBlock, mostBlock = 256, 64 << 10

// Keep returns a lasting copy of b.
func (k *Keeper) Keep(b []byte) []byte {
	if len(b) >= cap(k.block)-len(k.block) {
		k.block = make([]byte, 0, max(len(b), leastBlock, min(2*cap(k.block), mostBlock)))
	}
	start := len(k.block)
	k.block = append(k.block, b...)
	return k.block[start:len(k.block):len(k.block)]
}
