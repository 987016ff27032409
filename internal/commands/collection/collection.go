// Package collection holds what the commands of lists, sets and sorted sets have in
// common: ranges of indexes, popping from the first of several keys, storing a
// result, and working memory.
package collection

import (
	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/engine"
)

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
