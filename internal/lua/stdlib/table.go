package stdlib

import (
	"sort"

	"github.com/trellis-store/trellis/internal/lua"
)

func tableLibrary() Members {
	return Members{
		"concat":   lua.NewBuiltin(concat),
		"foreach":  lua.NewBuiltin(forEach),
		"foreachi": lua.NewBuiltin(forEachElement),
		"getn":     lua.NewBuiltin(func(t *lua.Thread, args lua.Args) lua.Value { return lua.Int(args.Table(t, 0).Len()) }),
		"insert":   lua.NewBuiltin(insert),
		"maxn":     lua.NewBuiltin(maxKey),
		"remove":   lua.NewBuiltin(remove),
		"setn":     lua.NewBuiltin(setLength),
		"sort":     lua.NewBuiltin(sortTable),
	}
}

func concat(t *lua.Thread, args lua.Args) lua.Value {
	table, separator := args.Table(t, 0), args.OptString(t, 1, "")
	from, to := args.OptInt(t, 2, 1), args.OptInt(t, 3, table.Len())
	buf := t.Buffer()
	for i := from; i <= to; i++ {
		var ok bool
		if buf, ok = t.AppendText(buf, table.At(i)); !ok {
			t.Failf("invalid value (%s) at index %d in table for 'concat'", table.At(i).Kind(), i)
		}
		if i < to {
			buf = t.AppendString(buf, separator)
		}
		t.Burn(1)
	}
	return t.Finish(buf)
}

func forEach(t *lua.Thread, args lua.Args) lua.Value {
	table, fn := args.Table(t, 0), args.Function(t, 1)
	for key, value := range table.All {
		if result := t.Call(fn, key, value); !result.IsNil() {
			return result
		}
		t.Burn(1)
	}
	return t.Return()
}

func forEachElement(t *lua.Thread, args lua.Args) lua.Value {
	table, fn := args.Table(t, 0), args.Function(t, 1)
	for i := range table.Len() {
		if result := t.Call(fn, lua.Int(i+1), table.At(i+1)); !result.IsNil() {
			return result
		}
		t.Burn(1)
	}
	return t.Return()
}

func insert(t *lua.Thread, args lua.Args) lua.Value {
	table := args.Table(t, 0)
	n := table.Len()
	switch len(args) {
	case 2:
		table.SetAt(t, n+1, args[1])
	case 3:
		at := args.Int(t, 1)
		if at <= n {
			if n > 0 {
				table.SetAt(t, n+1, table.At(n))
				table.Shift(t, max(at, 1), n-1, 1)
			}
			for i := 1; i > at; i-- { // Lua 5.1 shifts the keys below 1 as well.
				table.SetAt(t, i, table.At(i-1))
				t.Burn(1)
			}
		}
		table.SetAt(t, at, args[2])
	default:
		t.Failf("wrong number of arguments to 'insert'")
	}
	return t.Return()
}

func remove(t *lua.Thread, args lua.Args) lua.Value {
	table := args.Table(t, 0)
	n := table.Len()
	at := args.OptInt(t, 1, n)
	if at < 1 || at > n {
		return t.Return()
	}
	removed := table.At(at)
	table.Shift(t, at+1, n, -1)
	table.SetAt(t, n, lua.Value{})
	return removed
}

func maxKey(t *lua.Thread, args lua.Args) lua.Value {
	largest := 0.0
	for key := range args.Table(t, 0).All {
		if n, ok := key.AsNumber(); ok {
			largest = max(largest, n)
		}
		t.Burn(1)
	}
	return lua.Number(largest)
}

func setLength(t *lua.Thread, _ lua.Args) lua.Value {
	t.Failf("'setn' is obsolete")
	return lua.Value{}
}

// sortTable sorts a copy, so the order function may do what it likes to the table.
func sortTable(t *lua.Thread, args lua.Args) lua.Value {
	table, less := args.Table(t, 0), t.Less
	if !args.At(1).IsNil() {
		fn := args.Function(t, 1)
		less = func(a, b lua.Value) bool { return t.Call(fn, a, b).Truthy() }
	}
	values := t.NewValues(table.Len())
	for i := range values {
		values[i] = table.At(i + 1)
	}
	sort.Sort(sorter{t, values, less})
	for i, value := range values {
		table.SetAt(t, i+1, value)
	}
	return t.Return()
}

type sorter struct {
	thread *lua.Thread
	values []lua.Value
	less   func(a, b lua.Value) bool
}

func (s sorter) Len() int { return len(s.values) }

func (s sorter) Swap(i, j int) { s.values[i], s.values[j] = s.values[j], s.values[i] }

func (s sorter) Less(i, j int) bool {
	s.thread.Burn(1)
	return s.less(s.values[i], s.values[j])
}
