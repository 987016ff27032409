package stdlib

import (
	"math"

	"github.com/trellis-store/trellis/internal/lua"
)

const (
	// maxPackDepth is where cmsgpack writes nil in place of a table, which also ends cycles.
	maxPackDepth   = 16
	maxUnpackDepth = 4000
)

// MessagePack's type bytes. The wider forms of a type follow its narrowest.
const (
	packFixMap   = 0x80
	packFixArray = 0x90
	packFixStr   = 0xa0
	packNil      = 0xc0
	packFalse    = 0xc2
	packTrue     = 0xc3
	packFloat32  = 0xca
	packFloat64  = 0xcb
	packUint8    = 0xcc
	packInt8     = 0xd0
	packStr8     = 0xd9
	packArray16  = 0xdc
	packMap16    = 0xde
	packNegative = 0xe0
)

func msgpackLibrary() Members {
	return Members{
		"_NAME":    lua.Constant("cmsgpack"),
		"_VERSION": lua.Constant("lua-cmsgpack 0.4.0"),
		"pack":     lua.NewBuiltin(msgpackPack),
		"unpack": lua.NewBuiltin(func(t *lua.Thread, args lua.Args) lua.Value {
			return msgpackUnpack(t, args.String(t, 0), 0, 0)
		}),
		"unpack_one": lua.NewBuiltin(func(t *lua.Thread, args lua.Args) lua.Value {
			return msgpackUnpack(t, args.String(t, 0), 1, args.OptInt(t, 1, 0))
		}),
		"unpack_limit": lua.NewBuiltin(func(t *lua.Thread, args lua.Args) lua.Value {
			return msgpackUnpack(t, args.String(t, 0), args.Int(t, 1), args.OptInt(t, 2, 0))
		}),
	}
}

func msgpackPack(t *lua.Thread, args lua.Args) lua.Value {
	if len(args) == 0 {
		t.FailArg(-1, "MessagePack pack needs input.")
	}
	buf := t.Buffer()
	for _, value := range args {
		buf = appendPacked(t, buf, value, 0)
	}
	return t.Finish(buf)
}

func appendPacked(t *lua.Thread, buf []byte, value lua.Value, depth int) []byte {
	t.Burn(1)
	buf = t.Grow(buf, 9)
	if text, ok := value.AsString(); ok {
		if len(text) < 32 {
			buf = append(buf, packFixStr|byte(len(text)))
		} else {
			buf = appendUnsigned(buf, packStr8, 1, uint64(len(text)))
		}
		return t.AppendString(buf, text)
	}
	if n, ok := value.AsNumber(); ok {
		return appendPackedNumber(buf, n)
	}
	switch table := value.AsTable(); {
	case table != nil && depth < maxPackDepth:
		return appendPackedTable(t, buf, table, depth+1)
	case value.Kind() != lua.KindBoolean:
		return append(buf, packNil)
	case value.Truthy():
		return append(buf, packTrue)
	}
	return append(buf, packFalse)
}

// appendUnsigned appends n in the narrowest form that holds it. The form with the type byte
// code takes size bytes, and each following code twice as many.
func appendUnsigned(buf []byte, code byte, size int, n uint64) []byte {
	for n>>(8*size) != 0 {
		code, size = code+1, size*2
	}
	return appendBigEndian(buf, code, size, n)
}

func appendBigEndian(buf []byte, code byte, size int, n uint64) []byte {
	buf = append(buf, code)
	for size--; size >= 0; size-- {
		buf = append(buf, byte(n>>(8*size)))
	}
	return buf
}

func appendPackedNumber(buf []byte, n float64) []byte {
	whole := lua.Truncate(n)
	switch {
	case float64(whole) != n && float64(float32(n)) == n:
		return appendBigEndian(buf, packFloat32, 4, uint64(math.Float32bits(float32(n))))
	case float64(whole) != n:
		return appendBigEndian(buf, packFloat64, 8, math.Float64bits(n))
	case whole >= -32 && whole < 128:
		return append(buf, byte(whole))
	case whole > 0:
		return appendUnsigned(buf, packUint8, 1, uint64(whole))
	}
	code, size := byte(packInt8), 1
	for signExtend(uint64(whole), size) != whole {
		code, size = code+1, size*2
	}
	return appendBigEndian(buf, code, size, uint64(whole))
}

func appendPackedTable(t *lua.Thread, buf []byte, table *lua.Table, depth int) []byte {
	count, largest, onlyPositions := measure(table)
	isArray := onlyPositions && largest == count
	fixed, wide := byte(packFixMap), byte(packMap16)
	if isArray {
		fixed, wide = packFixArray, packArray16
	}
	if count < 16 {
		buf = append(buf, fixed|byte(count))
	} else {
		buf = appendUnsigned(buf, wide, 2, uint64(count))
	}
	for key, value := range table.All {
		if !isArray {
			buf = appendPacked(t, buf, key, depth)
		}
		buf = appendPacked(t, buf, value, depth)
	}
	return buf
}

// measure counts the pairs of a table, finds the largest key that is a positive integer, and
// reports whether all its keys are such.
func measure(table *lua.Table) (count, largest int, onlyPositions bool) {
	onlyPositions = true
	for key := range table.All {
		count++
		if n, ok := key.AsNumber(); ok && n >= 1 && n == math.Floor(n) {
			largest = max(largest, int(min(n, math.MaxInt32)))
		} else {
			onlyPositions = false
		}
	}
	return count, largest, onlyPositions
}

// msgpackUnpack decodes every value if limit and offset are 0. Otherwise it decodes up to
// limit values and puts before them the offset of the next, or -1 at the end.
func msgpackUnpack(t *lua.Thread, data string, limit, offset int) lua.Value {
	if offset < 0 || limit < 0 {
		t.Failf("Invalid request to unpack with offset of %d and limit of %d.", offset, len(data))
	}
	if offset > len(data) {
		t.Failf("Start offset %d greater than input length %d.", offset, len(data))
	}
	all := limit == 0 && offset == 0
	u, mark := unpacker{t, data[offset:]}, t.Top()
	for count := 0; u.rest != "" && (all || count < limit); count++ {
		if count == lua.MaxResults {
			t.Failf("stack overflow (too many return values at once; use unpack_one or unpack_limit instead.)")
		}
		t.Push(u.value(0))
	}
	if all {
		return t.Results(mark)
	}
	next := -1
	if u.rest != "" {
		next = len(data) - len(u.rest)
	}
	return t.Return(append([]lua.Value{lua.Int(next)}, t.Pop(mark)...)...)
}

type unpacker struct {
	thread *lua.Thread
	rest   string
}

func (u *unpacker) take(n uint64) (data string) {
	if n > uint64(len(u.rest)) {
		u.thread.Failf("Missing bytes in input.")
	}
	data, u.rest = u.rest[:n], u.rest[n:]
	return data
}

func (u *unpacker) unsigned(size int) (n uint64) {
	for _, b := range []byte(u.take(uint64(size))) {
		n = n<<8 | uint64(b)
	}
	return n
}

func (u *unpacker) value(depth int) lua.Value {
	t := u.thread
	t.Burn(1)
	switch code := u.take(1)[0]; {
	case code < packFixMap || code >= packNegative:
		return lua.Int(int(int8(code)))
	case code < packFixArray:
		return u.pairs(uint64(code-packFixMap), depth)
	case code < packFixStr:
		return u.array(uint64(code-packFixArray), depth)
	case code < packNil:
		return t.String(u.take(uint64(code - packFixStr)))
	case code == packNil:
		return lua.Value{}
	case code == packFalse || code == packTrue:
		return lua.Bool(code == packTrue)
	case code == packFloat32:
		return lua.Number(float64(math.Float32frombits(uint32(u.unsigned(4)))))
	case code == packFloat64:
		return lua.Number(math.Float64frombits(u.unsigned(8)))
	case code-packUint8 < 4:
		return lua.Number(float64(u.unsigned(1 << (code - packUint8))))
	case code-packInt8 < 4:
		size := 1 << (code - packInt8)
		return lua.Number(float64(signExtend(u.unsigned(size), size)))
	case code-packStr8 < 3:
		return t.String(u.take(u.unsigned(1 << (code - packStr8))))
	case code-packArray16 < 2:
		return u.array(u.unsigned(2<<(code-packArray16)), depth)
	case code-packMap16 < 2:
		return u.pairs(u.unsigned(2<<(code-packMap16)), depth)
	}
	t.Failf("Bad data format in input.")
	return lua.Value{}
}

// pushValues decodes count values onto the stack, which grows only as the data bears the
// count out. It returns the mark below them.
func (u *unpacker) pushValues(count uint64, depth int) int {
	if depth == maxUnpackDepth {
		u.thread.Failf("stack overflow (too many nested values)")
	}
	mark := u.thread.Top()
	for range count {
		u.thread.Push(u.value(depth + 1))
	}
	return mark
}

func (u *unpacker) array(count uint64, depth int) lua.Value {
	return u.thread.NewArray(u.thread.Pop(u.pushValues(count, depth))).Value()
}

func (u *unpacker) pairs(count uint64, depth int) lua.Value {
	return u.thread.NewMap(u.thread.Pop(u.pushValues(2*count, depth))).Value()
}
