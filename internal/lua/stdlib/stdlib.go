// Package stdlib holds the libraries that Redis offers to scripts: the parts of Lua 5.1's own
// that reach nothing outside the process, and cjson, cmsgpack, bit and struct.
package stdlib

import (
	"maps"
	"slices"
	"time"

	"github.com/trellis-store/trellis/internal/lua"
)

// Libraries is what the libraries of one Lua state remember during a run.
type Libraries struct {
	json   jsonModule
	random random
}

// Members are the fields of a library.
type Members map[string]lua.Value

// Table returns a new table of the members.
func (m Members) Table(t *lua.Thread) *lua.Table {
	table := t.NewTable(0, len(m))
	m.AddTo(t, table)
	return table
}

// AddTo stores the members in table, in a fixed order.
func (m Members) AddTo(t *lua.Thread, table *lua.Table) {
	for _, name := range slices.Sorted(maps.Keys(m)) {
		table.SetField(t, name, m[name])
	}
}

// Open adds the libraries to the globals of state. seed supplies the seeds of math.random.
func Open(state *lua.State, seed func() uint64) *Libraries {
	t := state.Main()
	libs := &Libraries{random: random{seed: seed}}
	libs.json.arrayMeta = Members{arrayMarker: lua.Bool(true)}.Table(t)
	libs.json.arrayMeta.Freeze()
	libs.Reset()

	opened := time.Now()
	clock := func(*lua.Thread, lua.Args) lua.Value { return lua.Number(time.Since(opened).Seconds()) }
	stringTable := stringLibrary().Table(t).Value()
	state.StringMeta = Members{"__index": stringTable}.Table(t)
	baseLibrary().AddTo(t, state.Globals)
	Members{
		"_G":        state.Globals.Value(),
		"string":    stringTable,
		"table":     tableLibrary().Table(t).Value(),
		"math":      mathLibrary(&libs.random).Table(t).Value(),
		"coroutine": coroutineLibrary().Table(t).Value(),
		"os":        Members{"clock": lua.NewBuiltin(clock)}.Table(t).Value(),
		"bit":       bitLibrary().Table(t).Value(),
		"struct":    structLibrary().Table(t).Value(),
		"cjson":     libs.json.library().Table(t).Value(),
		"cmsgpack":  msgpackLibrary().Table(t).Value(),
	}.AddTo(t, state.Globals)
	return libs
}

// Reset forgets the settings and the random seed that a run chose.
func (l *Libraries) Reset() {
	l.json.jsonSettings = defaultJSONSettings()
	l.random.seeded = false
}
