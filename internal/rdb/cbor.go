package rdb

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"strconv"
)

// RedisJSON 8.8 saves a document as CBOR (RFC 8949). An item starts with a
// major type in three bits and an argument in five, or in the 1 to 8 bytes that
// follow. Arrays of like numbers are a tag and little-endian bytes (RFC 8746).
const (
	cborUnsigned = 0 << 5
	cborNegative = 1 << 5
	cborBytes    = 2 << 5
	cborText     = 3 << 5
	cborArray    = 4 << 5
	cborMap      = 5 << 5
	cborTag      = 6 << 5

	cborOneByte    = 24
	cborEightBytes = 27
	cborIndefinite = 31

	cborFalse   = 0xf4
	cborTrue    = 0xf5
	cborNull    = 0xf6
	cborFloat16 = 0xf9
	cborFloat32 = 0xfa
	cborFloat64 = 0xfb
	cborBreak   = 0xff

	tagUint8    = 64
	tagUint16   = 69
	tagUint32   = 70
	tagUint64   = 71
	tagInt8     = 72
	tagInt16    = 77
	tagInt32    = 78
	tagInt64    = 79
	tagFloat16  = 84
	tagFloat32  = 85
	tagFloat64  = 86
	tagBFloat16 = 0x10000 // RedisJSON's own.
)

var errBadCBOR = errors.New("bad CBOR in a JSON value")

// cborReader turns CBOR into JSON text.
type cborReader struct {
	rest []byte
	text []byte
	bad  bool
}

func appendCBORAsJSON(text, cbor []byte) ([]byte, error) {
	r := cborReader{rest: cbor, text: text}
	if r.value(0); r.bad || len(r.rest) > 0 {
		return text, errBadCBOR
	}
	return r.text, nil
}

func (r *cborReader) take(n uint64) []byte {
	if n > uint64(len(r.rest)) {
		r.bad = true
		return nil
	}
	b := r.rest[:n]
	r.rest = r.rest[n:]
	return b
}

// head returns an item's first byte and its argument.
func (r *cborReader) head() (first byte, argument uint64) {
	first = byte(bigEndian(r.take(1)))
	switch low := first & 31; {
	case low < cborOneByte:
		return first, uint64(low)
	case low <= cborEightBytes:
		return first, bigEndian(r.take(1 << (low - cborOneByte)))
	case first != cborArray|cborIndefinite && first != cborMap|cborIndefinite:
		r.bad = true
	}
	return first, 0
}

// content reads an item that must be a string of the given major type.
func (r *cborReader) content(major byte) []byte {
	first, length := r.head()
	r.bad = r.bad || first&^31 != major
	return r.take(length)
}

func (r *cborReader) value(depth int) {
	first, argument := r.head()
	switch major := first &^ 31; {
	case major == cborUnsigned:
		r.text = strconv.AppendUint(r.text, argument, 10)
	case major == cborNegative && argument <= math.MaxInt64:
		r.text = strconv.AppendInt(r.text, ^int64(argument), 10)
	case major == cborText:
		r.text = appendJSONString(r.text, r.take(argument))
	case (major == cborArray || major == cborMap) && depth < maxJSONDepth:
		r.container(major == cborMap, first&31 == cborIndefinite, argument, depth)
	case major == cborTag:
		r.typedArray(argument, r.content(cborBytes))
	case first == cborFalse || first == cborTrue:
		r.text = strconv.AppendBool(r.text, first == cborTrue)
	case first == cborNull:
		r.text = append(r.text, "null"...)
	// Outside typed arrays a narrow float is only a short way to write a double.
	case first == cborFloat16:
		r.text = appendJSONFloat(r.text, float16(uint16(argument)), 64)
	case first == cborFloat32:
		r.text = appendJSONFloat(r.text, float64(math.Float32frombits(uint32(argument))), 64)
	case first == cborFloat64:
		r.text = appendJSONFloat(r.text, math.Float64frombits(argument), 64)
	default:
		r.bad = true
	}
}

func (r *cborReader) container(isObject, indefinite bool, count uint64, depth int) {
	open, end := brackets(isObject)
	r.text = append(r.text, open)
	for i := uint64(0); (indefinite || i < count) && !r.bad; i++ {
		if indefinite && len(r.rest) > 0 && r.rest[0] == cborBreak {
			r.take(1)
			break
		}
		if i > 0 {
			r.text = append(r.text, ',')
		}
		if isObject {
			r.text = append(appendJSONString(r.text, r.content(cborText)), ':')
		}
		r.value(depth + 1)
	}
	r.text = append(r.text, end)
}

func typedWidth(tag uint64) int {
	switch tag {
	case tagUint8, tagInt8:
		return 1
	case tagUint16, tagInt16, tagFloat16, tagBFloat16:
		return 2
	case tagUint32, tagInt32, tagFloat32:
		return 4
	case tagUint64, tagInt64, tagFloat64:
		return 8
	}
	return 0
}

// typedArray gives narrow floats the digits that RedisJSON shows its clients:
// the fewest that identify them at their own width.
func (r *cborReader) typedArray(tag uint64, data []byte) {
	width := typedWidth(tag)
	if width == 0 || len(data)%width != 0 {
		r.bad = true
		return
	}
	r.text = append(r.text, '[')
	for element := range slices.Chunk(data, width) {
		switch bits := littleEndian(element); tag {
		case tagInt8, tagInt16, tagInt32, tagInt64:
			r.text = strconv.AppendInt(r.text, signExtend(bits, 8*width), 10)
		case tagFloat16:
			r.text = appendJSONFloat(r.text, shortestHalf(uint16(bits), float16), 64)
		case tagBFloat16:
			r.text = appendJSONFloat(r.text, shortestHalf(uint16(bits), bfloat16), 64)
		case tagFloat32:
			r.text = appendJSONFloat(r.text, float64(math.Float32frombits(uint32(bits))), 32)
		case tagFloat64:
			r.text = appendJSONFloat(r.text, math.Float64frombits(bits), 64)
		default:
			r.text = strconv.AppendUint(r.text, bits, 10)
		}
		r.text = append(r.text, ',')
	}
	r.text = append(bytes.TrimSuffix(r.text, []byte{','}), ']')
}

const halfSign = 0x8000

func bfloat16(bits uint16) float64 { return float64(math.Float32frombits(uint32(bits) << 16)) }

func float16(bits uint16) float64 {
	var f float64
	switch exponent, fraction := int(bits>>10&31), float64(bits&1023); exponent {
	case 0:
		f = math.Ldexp(fraction, -24)
	case 31:
		f = math.Inf(1)
	default:
		f = math.Ldexp(fraction+1024, exponent-25)
	}
	if bits&halfSign != 0 {
		return -f
	}
	return f
}

// shortestHalf returns the decimal with the fewest digits that rounds to the
// given 16-bit float. Whole numbers stay as they are.
func shortestHalf(bits uint16, widen func(uint16) float64) float64 {
	signed, magnitude := widen(bits), bits&^halfSign
	f := math.Abs(signed)
	if f == math.Trunc(f) || math.IsNaN(f) {
		return signed
	}
	below, above := widen(magnitude-1), widen(magnitude+1)
	low, high := (below+f)/2, (f+above)/2
	f = math.Nextafter(f, high) // RedisJSON rounds a tie up, and strconv to even.
	var digits [32]byte
	for precision := 0; ; precision++ {
		near, _ := strconv.ParseFloat(string(strconv.AppendFloat(digits[:0], f, 'e', precision, 64)), 64)
		if near > low && near < high || magnitude%2 == 0 && (near == low || near == high) {
			return math.Copysign(near, signed)
		}
	}
}

func brackets(isObject bool) (open, end byte) {
	if isObject {
		return '{', '}'
	}
	return '[', ']'
}

// appendJSONFloat writes f so that it reads back as a float, not an integer.
// What JSON cannot express becomes null, as it does in RedisJSON.
func appendJSONFloat(text []byte, f float64, bitSize int) []byte {
	if math.IsInf(f, 0) || math.IsNaN(f) {
		return append(text, "null"...)
	}
	start := len(text)
	if text = strconv.AppendFloat(text, f, 'g', -1, bitSize); !bytes.ContainsAny(text[start:], ".e") {
		text = append(text, ".0"...)
	}
	return text
}

// appendJSONString quotes s. Invalid UTF-8 passes, for the parser to refuse.
func appendJSONString(text, s []byte) []byte {
	const hex = "0123456789abcdef"
	text = append(text, '"')
	start := 0
	for i, c := range s {
		switch {
		case c == '"' || c == '\\':
			text, start = append(append(text, s[start:i]...), '\\'), i
		case c < ' ':
			text, start = append(append(text, s[start:i]...), '\\', 'u', '0', '0', hex[c>>4], hex[c&15]), i+1
		}
	}
	return append(append(text, s[start:]...), '"')
}
