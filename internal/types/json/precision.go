package json

import (
	"errors"
	"math"
	"strconv"

	"github.com/trellis-store/trellis/internal/jsonpack"
	"github.com/trellis-store/trellis/internal/jsonpath"
)

// ErrPrecisionRange is returned for a number that a Precision cannot express.
var ErrPrecisionRange = errors.New("value out of range for the FPHA type")

// Precision is a binary floating-point format.
type Precision uint8

// The formats. The zero Precision is none.
const (
	FP16 Precision = iota + 1
	BF16
	FP32
	FP64
)

// round returns the value of the format that is nearest to f, or an infinity.
func (p Precision) round(f float64) float64 {
	// The bits of the significand, and the range of exponents as Frexp gives them.
	format := [...]struct{ bits, lowest, highest int }{
		FP16: {11, -13, 16}, BF16: {8, -125, 128}, FP32: {24, -125, 128}, FP64: {53, -1021, 1024},
	}[p]
	_, exponent := math.Frexp(f)
	shift := format.bits - max(exponent, format.lowest)
	f = math.Ldexp(math.RoundToEven(math.Ldexp(f, shift)), -shift)
	if _, exponent = math.Frexp(f); exponent > format.highest {
		return math.Inf(1)
	}
	return f
}

// shorten returns the double with the fewest decimal places that rounds to f, a
// value of the format. Short decimals are what makes the packed form small.
func (p Precision) shorten(f float64) float64 {
	var room [32]byte
	switch {
	case p == FP32:
		f, _ = strconv.ParseFloat(string(strconv.AppendFloat(room[:0], f, 'e', -1, 32)), 64)
	case p != FP64 && f != math.Trunc(f):
		for digits := 0; ; digits++ {
			short, _ := strconv.ParseFloat(string(strconv.AppendFloat(room[:0], f, 'e', digits, 64)), 64)
			if p.round(short) == f {
				return short
			}
		}
	}
	return f
}

// RoundArrays returns a detached copy of v in which each array that holds only
// numbers holds floats of the given precision.
func (w *Workspace) RoundArrays(v Value, p Precision) (Value, error) {
	var err error
	rounded := w.transform(v, &rewriter{array: func(dst []byte, array Value) ([]byte, bool) {
		for _, element := range array.Children {
			if !element.Kind().IsNumber() {
				return dst, false
			}
		}
		array.Children(func(_ jsonpath.Step, element Value) bool {
			f := p.round(element.Float64())
			if math.IsInf(f, 0) {
				f, err = 0, ErrPrecisionRange
			}
			dst = jsonpack.AppendFloat(dst, p.shorten(f))
			return true
		})
		return dst, true
	}})
	return rounded, err
}
