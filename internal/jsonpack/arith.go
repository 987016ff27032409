package jsonpack

import (
	"bytes"
	"cmp"
	"errors"
	"math"
	"math/big"
	"math/bits"
)

// Reasons why arithmetic fails.
var (
	ErrOverflow = errors.New("result would overflow a 64-bit integer")
	ErrInfinite = errors.New("result is not a finite number")
)

// CompareNumbers orders two numbers by their exact values.
func CompareNumbers(a, b []byte) int {
	if a[0] == tagNumberText || b[0] == tagNumberText {
		return compareAsText(a, b)
	}
	var spare [2]Binary
	x, xScale, xMinus := asBinary(a, &spare[0]).decode()
	y, yScale, yMinus := asBinary(b, &spare[1]).decode()
	var order int
	switch gap := xScale - yScale; {
	case x == 0 && y == 0:
		return 0
	case xMinus != yMinus:
		order = 1
	case gap == 0:
		order = cmp.Compare(x, y)
	case gap > maxExactDigits || gap < -maxExactDigits:
		return compareAsText(a, b)
	case gap < 0:
		order = compareScaled(x, -gap, y)
	default:
		order = -compareScaled(y, gap, x)
	}
	if xMinus != 0 {
		return -order
	}
	return order
}

// compareScaled compares x * 10^power with y.
func compareScaled(x uint64, power int, y uint64) int {
	high, low := bits.Mul64(x, powersOfTen[power])
	if high != 0 {
		return 1
	}
	return cmp.Compare(low, y)
}

func compareAsText(a, b []byte) int {
	var buf [4][32]byte
	x, xPower, xNegative := decompose(buf[0][:0], FormatNumber(buf[1][:0], a))
	y, yPower, yNegative := decompose(buf[2][:0], FormatNumber(buf[3][:0], b))
	xSign, ySign := sign(x, xNegative), sign(y, yNegative)
	if xSign != ySign {
		return cmp.Compare(xSign, ySign)
	}
	return xSign * cmp.Or(cmp.Compare(xPower, yPower), bytes.Compare(x, y))
}

func sign(digits []byte, negative bool) int {
	switch {
	case len(digits) == 0:
		return 0
	case negative:
		return -1
	}
	return 1
}

// Operator is an arithmetic operation.
type Operator uint8

// The operators.
const (
	Add Operator = iota
	Multiply
	Power
)

// Apply appends the result of a op b. Two integers give an exact integer, and
// two that fit an int64 must give one that does. With a float operand the
// operation is done on doubles.
func (op Operator) Apply(dst, a, b []byte) ([]byte, error) {
	x, xFits := Int64(a)
	y, yFits := Int64(b)
	switch {
	case xFits && yFits:
		n, ok := op.onInt64(x, y)
		if !ok {
			return dst, ErrOverflow
		}
		return AppendInt(dst, n), nil
	case KindOf(a) == Integer && KindOf(b) == Integer:
		return op.onWideIntegers(dst, a, b)
	}
	f, g := Float64(a), Float64(b)
	switch op {
	case Add:
		f += g
	case Multiply:
		f *= g
	case Power:
		f = math.Pow(f, g)
	}
	if math.IsInf(f, 0) || math.IsNaN(f) {
		return dst, ErrInfinite
	}
	return AppendFloat(dst, f), nil
}

func (op Operator) onInt64(x, y int64) (n int64, ok bool) {
	switch op {
	case Add:
		n = x + y
		return n, n > x == (y > 0)
	case Multiply:
		n = x * y
		return n, x == 0 || n/x == y && (x != -1 || y != math.MinInt64)
	default:
		if y > 64 {
			y = 64 + y&1 // Only -1, 0 and 1 get this far without overflowing.
		}
		for n, ok = 1, y >= 0; ok && y > 0; y-- {
			n, ok = Multiply.onInt64(n, x)
		}
		return n, ok
	}
}

func (op Operator) onWideIntegers(dst, a, b []byte) ([]byte, error) {
	var x, y big.Int
	x.SetString(string(FormatNumber(nil, a)), 10)
	y.SetString(string(FormatNumber(nil, b)), 10)
	switch op {
	case Add:
		x.Add(&x, &y)
	case Multiply:
		x.Mul(&x, &y)
	case Power:
		return dst, ErrOverflow
	}
	dst, _, err := ParseNumber(dst, x.Append(nil, 10), 0)
	return dst, err
}
