// Package strings is the commands on string values. A string is always packed:
// its bytes are the cell's value, and a counter is its decimal text.
package strings

import "github.com/trellis-store/trellis/internal/engine"

const (
	read  = engine.ReadOnly | engine.Fast
	write = engine.Write | engine.DenyOOM | engine.Fast
)

// Install registers the family.
func Install(e *engine.Engine) {
	for _, specs := range [][]engine.Spec{getSpecs, setSpecs, multiSpecs, counterSpecs, rangeSpecs, lcsSpecs} {
		e.Register(engine.GroupString, specs...)
	}
}
