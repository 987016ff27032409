package stdlib

import (
	"math"

	"github.com/trellis-store/trellis/internal/lua"
)

func mathLibrary(r *random) Members {
	return Members{
		"abs": monadic(math.Abs), "ceil": monadic(math.Ceil), "floor": monadic(math.Floor),
		"sqrt": monadic(math.Sqrt), "exp": monadic(math.Exp), "log": monadic(math.Log), "log10": monadic(log10),
		"sin": monadic(math.Sin), "cos": monadic(math.Cos), "tan": monadic(math.Tan),
		"asin": monadic(math.Asin), "acos": monadic(math.Acos), "atan": monadic(math.Atan),
		"sinh": monadic(math.Sinh), "cosh": monadic(math.Cosh), "tanh": monadic(math.Tanh),
		"atan2": dyadic(math.Atan2), "pow": dyadic(lua.Pow), "fmod": dyadic(math.Mod), "mod": dyadic(math.Mod),

		"deg":        monadic(func(n float64) float64 { return n / (math.Pi / 180) }),
		"rad":        monadic(func(n float64) float64 { return n * (math.Pi / 180) }),
		"frexp":      lua.NewBuiltin(frexp),
		"ldexp":      lua.NewBuiltin(ldexp),
		"modf":       lua.NewBuiltin(modf),
		"max":        extreme(1),
		"min":        extreme(-1),
		"huge":       lua.Number(math.Inf(1)),
		"pi":         lua.Number(math.Pi),
		"random":     lua.NewBuiltin(r.draw),
		"randomseed": lua.NewBuiltin(r.reseed),
	}
}

func monadic(fn func(float64) float64) lua.Value {
	return lua.NewBuiltin(func(t *lua.Thread, args lua.Args) lua.Value { return lua.Number(fn(args.Number(t, 0))) })
}

func dyadic(fn func(a, b float64) float64) lua.Value {
	return lua.NewBuiltin(func(t *lua.Thread, args lua.Args) lua.Value {
		return lua.Number(fn(args.Number(t, 0), args.Number(t, 1)))
	})
}

// log10 is exact for powers of ten, which scripts rely on to count digits.
func log10(n float64) float64 {
	result := math.Log10(n)
	if rounded := math.Round(result); math.Abs(rounded) < 308 && math.Pow10(int(rounded)) == n {
		return rounded
	}
	return result
}

func frexp(t *lua.Thread, args lua.Args) lua.Value {
	fraction, exponent := math.Frexp(args.Number(t, 0))
	return t.Return(lua.Number(fraction), lua.Int(exponent))
}

func ldexp(t *lua.Thread, args lua.Args) lua.Value {
	return lua.Number(math.Ldexp(args.Number(t, 0), args.Int(t, 1)))
}

func modf(t *lua.Thread, args lua.Args) lua.Value {
	whole, fraction := math.Modf(args.Number(t, 0))
	if math.IsInf(whole, 0) {
		fraction = math.Copysign(0, whole)
	}
	return t.Return(lua.Number(whole), lua.Number(fraction))
}

// extreme returns math.max for sign 1 and math.min for sign -1.
func extreme(sign float64) lua.Value {
	return lua.NewBuiltin(func(t *lua.Thread, args lua.Args) lua.Value {
		best := args.Number(t, 0)
		for i := 1; i < len(args); i++ {
			if n := args.Number(t, i); sign*n > sign*best {
				best = n
			}
		}
		return lua.Number(best)
	})
}

// random is POSIX's lrand48, so a script that sets the seed draws the same numbers as on Redis.
type random struct {
	seed   func() uint64
	state  uint64
	seeded bool
}

func (r *random) reseed(t *lua.Thread, args lua.Args) lua.Value {
	r.state, r.seeded = uint64(uint32(args.Int(t, 0)))<<16|0x330E, true
	return t.Return()
}

func (r *random) draw(t *lua.Thread, args lua.Args) lua.Value {
	if !r.seeded {
		r.state, r.seeded = r.seed(), true
	}
	r.state = (r.state*0x5DEECE66D + 0xB) & (1<<48 - 1)
	fraction := float64((r.state>>17)%math.MaxInt32) / math.MaxInt32
	low := 1
	switch len(args) {
	case 0:
		return lua.Number(fraction)
	case 1:
	case 2:
		low = args.Int(t, 0)
	default:
		t.Failf("wrong number of arguments")
	}
	high := args.Int(t, len(args)-1)
	if low > high {
		t.FailArg(len(args)-1, "interval is empty")
	}
	return lua.Number(math.Floor(fraction*float64(high-low+1)) + float64(low))
}
