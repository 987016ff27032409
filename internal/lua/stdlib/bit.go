package stdlib

import (
	"fmt"
	"math"
	"math/bits"

	"github.com/trellis-store/trellis/internal/lua"
)

// bitLibrary is LuaBitOp: operations on 32 bits, with signed results.
func bitLibrary() Members {
	return Members{
		"tobit":   bitMap(func(x uint32) uint32 { return x }),
		"bnot":    bitMap(func(x uint32) uint32 { return ^x }),
		"bswap":   bitMap(bits.ReverseBytes32),
		"band":    bitFold(func(x, y uint32) uint32 { return x & y }),
		"bor":     bitFold(func(x, y uint32) uint32 { return x | y }),
		"bxor":    bitFold(func(x, y uint32) uint32 { return x ^ y }),
		"lshift":  bitShift(func(x uint32, n int) uint32 { return x << n }),
		"rshift":  bitShift(func(x uint32, n int) uint32 { return x >> n }),
		"arshift": bitShift(func(x uint32, n int) uint32 { return uint32(int32(x) >> n) }),
		"rol":     bitShift(bits.RotateLeft32),
		"ror":     bitShift(func(x uint32, n int) uint32 { return bits.RotateLeft32(x, -n) }),
		"tohex":   lua.NewBuiltin(toHex),
	}
}

// bitArg rounds argument i to the nearest integer and keeps its low 32 bits. Adding
// 2^52 + 2^51 leaves that integer in the low bits of the mantissa.
func bitArg(t *lua.Thread, args lua.Args, i int) uint32 {
	return uint32(math.Float64bits(args.Number(t, i) + (1<<52 + 1<<51)))
}

func bitResult(x uint32) lua.Value { return lua.Int(int(int32(x))) }

func bitMap(fn func(uint32) uint32) lua.Value {
	return lua.NewBuiltin(func(t *lua.Thread, args lua.Args) lua.Value { return bitResult(fn(bitArg(t, args, 0))) })
}

func bitFold(fn func(x, y uint32) uint32) lua.Value {
	return lua.NewBuiltin(func(t *lua.Thread, args lua.Args) lua.Value {
		x := bitArg(t, args, 0)
		for i := 1; i < len(args); i++ {
			x = fn(x, bitArg(t, args, i))
		}
		return bitResult(x)
	})
}

func bitShift(fn func(x uint32, n int) uint32) lua.Value {
	return lua.NewBuiltin(func(t *lua.Thread, args lua.Args) lua.Value {
		return bitResult(fn(bitArg(t, args, 0), int(bitArg(t, args, 1)&31)))
	})
}

func toHex(t *lua.Thread, args lua.Args) lua.Value {
	x, digits, format := bitArg(t, args, 0), 8, "%08x"
	if len(args) > 1 {
		digits = int(int32(bitArg(t, args, 1)))
	}
	if digits < 0 {
		digits, format = -digits, "%08X"
	}
	return t.String(fmt.Sprintf(format, x)[8-min(digits, 8):])
}
