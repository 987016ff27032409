package rdb

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"math"
	"strconv"
)

// maxCBORDepth is the nesting at which RedisJSON refuses a value.
const maxCBORDepth = 128

// appendJSONAsCBOR converts valid JSON text. It gives up, reporting false, at
// a number that no int64, uint64 or double expresses, or past RedisJSON's depth.
// Containers have indefinite length, so that one pass is enough.
func appendJSONAsCBOR(cbor, text []byte) ([]byte, bool) {
	depth, ok := 0, true
	for len(text) > 0 && ok {
		length := 1
		switch c := text[0]; {
		case c == ']' || c == '}':
			cbor, depth = append(cbor, cborBreak), depth-1
		case c == ',' || c == ':' || c <= ' ':
		case depth >= maxCBORDepth:
			ok = false
		case c == '[':
			cbor, depth = append(cbor, cborArray|cborIndefinite), depth+1
		case c == '{':
			cbor, depth = append(cbor, cborMap|cborIndefinite), depth+1
		case c == 'n':
			cbor, length = append(cbor, cborNull), len("null")
		case c == 't':
			cbor, length = append(cbor, cborTrue), len("true")
		case c == 'f':
			cbor, length = append(cbor, cborFalse), len("false")
		case c == '"':
			length = quotedLength(text)
			cbor, ok = appendCBORString(cbor, text[:length])
		default:
			if length = bytes.IndexAny(text, ",]} \t\r\n"); length < 0 {
				length = len(text)
			}
			cbor, ok = appendCBORNumber(cbor, text[:length])
		}
		text = text[length:]
	}
	return cbor, ok
}

func quotedLength(text []byte) int {
	i := 1
	for ; text[i] != '"'; i++ {
		if text[i] == '\\' {
			i++
		}
	}
	return i + 1
}

func appendCBORHead(cbor []byte, major byte, argument uint64) []byte {
	switch {
	case argument < cborOneByte:
		return append(cbor, major|byte(argument))
	case argument <= math.MaxUint8:
		return append(cbor, major|cborOneByte, byte(argument))
	case argument <= math.MaxUint16:
		return binary.BigEndian.AppendUint16(append(cbor, major|(cborOneByte+1)), uint16(argument))
	case argument <= math.MaxUint32:
		return binary.BigEndian.AppendUint32(append(cbor, major|(cborOneByte+2)), uint32(argument))
	}
	return binary.BigEndian.AppendUint64(append(cbor, major|cborEightBytes), argument)
}

func appendCBORString(cbor, quoted []byte) ([]byte, bool) {
	if s := quoted[1 : len(quoted)-1]; bytes.IndexByte(s, '\\') < 0 {
		return append(appendCBORHead(cbor, cborText, uint64(len(s))), s...), true
	}
	var s string
	err := json.Unmarshal(quoted, &s)
	return append(appendCBORHead(cbor, cborText, uint64(len(s))), s...), err == nil
}

func appendCBORNumber(cbor, number []byte) ([]byte, bool) {
	if bytes.ContainsAny(number, ".eE") || string(number) == "-0" {
		f, err := strconv.ParseFloat(string(number), 64)
		var shortest, a, b [32]byte
		exact := err == nil && bytes.Equal(appendSignificant(a[:0], number),
			appendSignificant(b[:0], strconv.AppendFloat(shortest[:0], f, 'e', -1, 64)))
		return binary.BigEndian.AppendUint64(append(cbor, cborFloat64), math.Float64bits(f)), exact
	}
	if number[0] == '-' {
		n, err := strconv.ParseInt(string(number), 10, 64)
		return appendCBORHead(cbor, cborNegative, uint64(^n)), err == nil
	}
	n, err := strconv.ParseUint(string(number), 10, 64)
	return appendCBORHead(cbor, cborUnsigned, n), err == nil
}

// appendSignificant returns a number's digits without the zeros at either end.
func appendSignificant(digits, number []byte) []byte {
	for _, c := range number {
		if c == 'e' || c == 'E' {
			break
		}
		if c >= '0' && c <= '9' {
			digits = append(digits, c)
		}
	}
	return bytes.Trim(digits, "0")
}
