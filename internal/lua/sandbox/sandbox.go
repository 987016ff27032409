// Package sandbox runs Lua as Redis does: with read-only globals, the redis table, and
// Redis's conversions between replies and Lua values. It knows the store only as a [Host].
//
// [Scripts] runs what EVAL is given, and keeps nothing from one run to the next. [Functions]
// runs libraries, whose own local variables last. Neither is safe for concurrent use.
package sandbox

import (
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"

	"github.com/trellis-store/trellis/internal/lua"
	"github.com/trellis-store/trellis/internal/lua/stdlib"
	"github.com/trellis-store/trellis/internal/resp"
)

// Monitor watches over running Lua code.
type Monitor interface {
	// Poll is called every few tens of microseconds. An error from it ends the run.
	Poll() error
	// Log writes a script's message to the server's log.
	Log(level slog.Level, message string)
}

// Host is the store as one run of a script sees it. Its errors are [resp.Error] values.
type Host interface {
	Monitor
	// Call runs a command and appends its reply, unless it fails.
	Call(args [][]byte, reply *resp.Writer) error
	// Permits reports whether the script's user may run a command.
	Permits(args [][]byte) (bool, error)
	// Logged reports whether writes go to a log.
	Logged() bool
	// Random is the source of seeds for math.random.
	Random() *rand.Rand
}

// Invocation is one request to run a script or function.
type Invocation struct {
	Host       Host
	Keys, Args [][]byte
	// Reply receives the result. After an error it may hold part of one.
	Reply *resp.Writer
	// MemoryLimit is the most that the run may hold, in bytes.
	MemoryLimit int
}

// maxKeptBytes is the largest buffer that is kept for the next run.
const maxKeptBytes = 1 << 20

// machine is a Lua state with the redis table.
type machine struct {
	state     *lua.State
	libraries *stdlib.Libraries
	// errKey and okKey are the fields of error and status tables.
	errKey, okKey lua.Value

	// Both are nil between runs. A library that is loading has no host, nor a way to need one.
	monitor Monitor
	host    Host
	// Scratch space for a command. reply.RESP3 is what redis.setresp chose.
	args     [][]byte
	argBytes []byte
	reply    resp.Writer
}

func (m *machine) open() {
	m.state, m.errKey, m.okKey = lua.NewState(), lua.Constant("err"), lua.Constant("ok")
	m.state.Poll = func() error { return m.monitor.Poll() }
	m.libraries = stdlib.Open(m.state, func() uint64 { return m.host.Random().Uint64() })
	t := m.state.Main()
	m.state.Globals.SetField(t, "redis", m.api().Table(t).Value())
	forbidMissing(t, m.state.Globals)
}

func (m *machine) freeze() {
	m.state.Globals.Freeze()
	m.state.StringMeta.Freeze()
}

// forbidMissing makes it an error to read a field that table lacks.
func forbidMissing(t *lua.Thread, table *lua.Table) {
	missing := func(t *lua.Thread, args lua.Args) lua.Value {
		t.Failf("Script attempted to access nonexistent global variable '%.200s'", args.String(t, 1))
		return lua.Value{}
	}
	table.SetMetatable(t, stdlib.Members{"__index": lua.NewBuiltin(missing)}.Table(t))
}

// run calls body and replies with its result. Errors refer to the script by name.
func (m *machine) run(in *Invocation, name string, body func(t *lua.Thread, keys, args lua.Value) lua.Value) (err error) {
	m.monitor, m.host, m.reply.RESP3 = in.Host, in.Host, false
	defer m.reset()
	m.state.Run(in.MemoryLimit, func(t *lua.Thread) {
		result := body(t, stringArray(t, in.Keys), stringArray(t, in.Args))
		if text, ok := stringField(result, "err"); ok {
			err = resp.Error(text)
			return
		}
		m.writeValue(t, in.Reply, result, 0)
	}, func(failure *lua.Error) {
		text := errorText(failure)
		if at := failure.At; at.Chunk != "" {
			text += fmt.Sprintf(" script: %s, on @%s:%d.", name, at.Chunk, at.Line)
		}
		err = resp.Error(text)
	})
	return err
}

func (m *machine) reset() {
	m.monitor, m.host = nil, nil
	m.libraries.Reset()
	if cap(m.argBytes)+cap(m.reply.Buf) > maxKeptBytes {
		m.args, m.argBytes, m.reply.Buf = nil, nil, nil
	}
}

func stringArray(t *lua.Thread, items [][]byte) lua.Value {
	table := t.NewTable(len(items), 0)
	for _, item := range items {
		table.Append(t, t.CloneString(item))
	}
	return table.Value()
}

// stringField returns a field of v, if v is a table and the field a string.
func stringField(v lua.Value, name string) (string, bool) {
	if table := v.AsTable(); table != nil {
		return table.Field(name).AsString()
	}
	return "", false
}

// errorText returns the error reply for what a script raised.
func errorText(failure *lua.Error) string {
	if reply, ok := errors.AsType[resp.Error](failure.Fatal); ok {
		return string(reply)
	}
	if text, ok := stringField(failure.Value, "err"); ok {
		return text
	}
	if failure.Value.AsTable() != nil {
		return "ERR unknown error"
	}
	return "ERR " + failure.Error()
}
