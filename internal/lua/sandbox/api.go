package sandbox

import (
	"log/slog"
	"maps"
	"strings"

	"github.com/trellis-store/trellis/internal/lua"
	"github.com/trellis-store/trellis/internal/lua/stdlib"
	"github.com/trellis-store/trellis/internal/numconv"
	"github.com/trellis-store/trellis/internal/resp"
)

const (
	// The version of Redis whose scripting this follows.
	redisVersion       = "8.8.0"
	redisVersionNumber = 0x08_08_00

	// fuelPerCommand has the host polled after some dozens of commands.
	fuelPerCommand = 50
	maxNumberBytes = 32

	replAOF, replAll = 1, 3
)

// loadTimeAPI is the part of the redis table that a library can use while it loads.
func (m *machine) loadTimeAPI() stdlib.Members {
	return stdlib.Members{
		"log":               lua.NewBuiltin(m.log),
		"LOG_DEBUG":         lua.Int(0),
		"LOG_VERBOSE":       lua.Int(1),
		"LOG_NOTICE":        lua.Int(2),
		"LOG_WARNING":       lua.Int(3),
		"REDIS_VERSION":     lua.Constant(redisVersion),
		"REDIS_VERSION_NUM": lua.Int(redisVersionNumber),
	}
}

func (m *machine) api() stdlib.Members {
	api := stdlib.Members{
		"call":          lua.NewBuiltin(m.call),
		"pcall":         lua.NewBuiltin(m.pcall),
		"acl_check_cmd": lua.NewBuiltin(m.checkPermission),
		"error_reply":   lua.NewBuiltin(m.errorReply),
		"status_reply":  lua.NewBuiltin(m.statusReply),
		"sha1hex":       lua.NewBuiltin(m.sha1Hex),
		"setresp":       lua.NewBuiltin(m.setProtocol),
		"set_repl":      lua.NewBuiltin(m.setReplication),
		"REPL_NONE":     lua.Int(0),
		"REPL_AOF":      lua.Int(replAOF),
		"REPL_SLAVE":    lua.Int(2),
		"REPL_REPLICA":  lua.Int(2),
		"REPL_ALL":      lua.Int(replAll),

		// Effects are always what is logged, and no debugger is ever attached.
		"replicate_commands": returning(lua.Bool(true)),
		"breakpoint":         returning(lua.Bool(false)),
		"debug":              returning(),
	}
	maps.Copy(api, m.loadTimeAPI())
	return api
}

func returning(values ...lua.Value) lua.Value {
	return lua.NewBuiltin(func(t *lua.Thread, _ lua.Args) lua.Value { return t.Return(values...) })
}

// tagged returns a table with one field.
func tagged(t *lua.Thread, key, value lua.Value) lua.Value {
	table := t.NewTable(0, 1)
	table.Set(t, key, value)
	return table.Value()
}

func (m *machine) errorTable(t *lua.Thread, err error) lua.Value {
	return tagged(t, m.errKey, t.String(err.Error()))
}

// fail raises an error reply, which unlike a Lua error carries no position.
func (m *machine) fail(t *lua.Thread, err resp.Error) { t.Raise(m.errorTable(t, err)) }

func (m *machine) call(t *lua.Thread, args lua.Args) lua.Value {
	value, err := m.runCommand(t, args)
	if err != nil {
		t.Raise(m.errorTable(t, err))
	}
	return value
}

func (m *machine) pcall(t *lua.Thread, args lua.Args) lua.Value {
	value, err := m.runCommand(t, args)
	if err != nil {
		return m.errorTable(t, err)
	}
	return value
}

func (m *machine) runCommand(t *lua.Thread, args lua.Args) (lua.Value, error) {
	t.Burn(fuelPerCommand)
	if err := m.setCommand(t, args); err != nil {
		return lua.Value{}, err
	}
	m.reply.Buf = m.reply.Buf[:0]
	if err := m.host.Call(m.args, &m.reply); err != nil {
		return lua.Value{}, err
	}
	value, _ := m.readValue(t, m.reply.Buf)
	return value, nil
}

// setCommand converts args into m.args. Numbers keep every digit, unlike in tostring.
func (m *machine) setCommand(t *lua.Thread, args lua.Args) error {
	if len(args) == 0 {
		return resp.Error("ERR Please specify at least one argument for this redis lib call")
	}
	size := 0
	for _, arg := range args {
		text, _ := arg.AsString()
		size += max(len(text), maxNumberBytes)
	}
	buf, command := t.Grow(m.argBytes[:0], size), m.args[:0]
	for _, arg := range args {
		start := len(buf)
		if text, ok := arg.AsString(); ok {
			buf = append(buf, text...)
		} else if n, ok := arg.AsNumber(); ok {
			buf = numconv.AppendFloat(buf, n+0) // Adding zero drops the sign of -0.
		} else {
			return resp.Error("ERR Lua redis lib command arguments must be strings or integers")
		}
		command = append(command, buf[start:len(buf):len(buf)])
	}
	m.argBytes, m.args = buf, command
	t.Burn(size / 256)
	return nil
}

func (m *machine) checkPermission(t *lua.Thread, args lua.Args) lua.Value {
	var permitted bool
	err := m.setCommand(t, args)
	if err == nil {
		permitted, err = m.host.Permits(m.args)
	}
	if err != nil {
		t.Raise(m.errorTable(t, err))
	}
	return lua.Bool(permitted)
}

const errReplyArgs resp.Error = "ERR wrong number or type of arguments"

// errorReply gives a message of one word the code ERR.
func (m *machine) errorReply(t *lua.Thread, args lua.Args) lua.Value {
	text, ok := args.At(0).AsString()
	if !ok || len(args) != 1 {
		return m.errorTable(t, errReplyArgs)
	}
	if text = strings.Trim(strings.TrimPrefix(text, "-"), "\r\n"); !strings.Contains(text, " ") {
		t.Charge(len(text))
		text = "ERR " + text
	}
	return m.errorTable(t, resp.Error(text))
}

func (m *machine) statusReply(t *lua.Thread, args lua.Args) lua.Value {
	if len(args) != 1 || args[0].Kind() != lua.KindString {
		return m.errorTable(t, errReplyArgs)
	}
	return tagged(t, m.okKey, args[0])
}

func (m *machine) sha1Hex(t *lua.Thread, args lua.Args) lua.Value {
	if len(args) != 1 {
		m.fail(t, "ERR wrong number of arguments")
	}
	buf, _ := t.AppendText(t.Buffer(), args[0])
	t.Burn(len(buf) / 16)
	digest := DigestOf(buf)
	return t.Finish(append(buf[:0], digest[:]...))
}

func (m *machine) setProtocol(t *lua.Thread, args lua.Args) lua.Value {
	if len(args) != 1 {
		m.fail(t, "ERR redis.setresp() requires one argument.")
	}
	version, _ := args[0].ToNumber()
	if version != 2 && version != 3 {
		m.fail(t, "ERR RESP version must be 2 or 3.")
	}
	m.reply.RESP3 = version == 3
	return t.Return()
}

// setReplication accepts the modes that hold already, as there are no replicas. It cannot
// leave a write out of the log: the commands logged after it would replay differently.
func (m *machine) setReplication(t *lua.Thread, args lua.Args) lua.Value {
	if len(args) != 1 {
		m.fail(t, "ERR redis.set_repl() requires one argument.")
	}
	switch flags, _ := args[0].ToNumber(); {
	case lua.Truncate(flags)&^replAll != 0:
		m.fail(t, "ERR Invalid replication flags. Use REPL_AOF, REPL_REPLICA, REPL_ALL or REPL_NONE.")
	case lua.Truncate(flags)&replAOF == 0 && m.host.Logged():
		m.fail(t, "ERR redis.set_repl() cannot keep writes out of the log while appendonly is on. Use REPL_ALL or REPL_AOF.")
	}
	return t.Return()
}

func (m *machine) log(t *lua.Thread, args lua.Args) lua.Value {
	levels := [...]slog.Level{slog.LevelDebug, slog.LevelDebug, slog.LevelInfo, slog.LevelWarn}
	if len(args) < 2 {
		m.fail(t, "ERR redis.log() requires two arguments or more.")
	}
	n, ok := args[0].ToNumber()
	if !ok {
		m.fail(t, "ERR First argument must be a number (log level).")
	}
	level := lua.Truncate(n)
	if level < 0 || level >= int64(len(levels)) {
		m.fail(t, "ERR Invalid log level.")
	}
	buf := t.Buffer()
	for _, arg := range args[1:] {
		if text, ok := arg.ToString(); ok {
			buf = t.AppendString(t.AppendString(buf, " "), text)
		}
	}
	t.Burn(fuelPerCommand)
	m.monitor.Log(levels[level], strings.TrimPrefix(t.Finish(buf).String(), " "))
	return t.Return()
}
