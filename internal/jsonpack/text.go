package jsonpack

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/bits"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Reasons why a string literal is refused.
var (
	ErrUnterminated = errors.New("unterminated string")
	ErrControl      = errors.New("control character in a string")
	ErrEscape       = errors.New("invalid escape")
	ErrSurrogate    = errors.New("unpaired surrogate in an escape")
	ErrUTF8         = errors.New("invalid UTF-8")
)

const (
	stringHeaderSize = 3
	// LongStringHeaderSize is the length of a long string's header.
	LongStringHeaderSize = 9
	// MaxMediumString is the longest text that is stored without its
	// unescaped length, and so scanned to find it.
	MaxMediumString = 1024

	// The escapes of one letter, and the bytes that they stand for.
	escapeLetters = `"\bfnrt`
	escapedBytes  = "\"\\\b\f\n\r\t"
)

// AppendString appends the string whose canonical text is given.
func AppendString(dst, text []byte) []byte {
	return CloseString(append(OpenString(dst), text...), len(dst))
}

// PutStringHeader writes the header for up to MaxMediumString bytes of text, and returns its length.
func PutStringHeader(room *[stringHeaderSize]byte, textLen uint16) uint16 {
	if textLen <= MaxShortString {
		room[0] = byte(textLen)
		return 1
	}
	room[0] = tagString
	binary.LittleEndian.PutUint16(room[1:], stringHeaderSize+textLen)
	return stringHeaderSize
}

// OpenString appends room for a string's header. The caller appends canonical
// text and then calls CloseString with the header's offset.
func OpenString(dst []byte) []byte { return append(dst, tagString, 0, 0) }

// CloseString completes the string that starts at buf[start].
func CloseString(buf []byte, start int) []byte {
	switch text := buf[start+stringHeaderSize:]; {
	case len(text) <= MaxShortString:
		return append(append(buf[:start], byte(len(text))), text...)
	case len(text) <= MaxMediumString:
		binary.LittleEndian.PutUint16(buf[start+1:], uint16(len(buf)-start))
		return buf
	default:
		var room [LongStringHeaderSize]byte
		return slices.Replace(buf, start, start+stringHeaderSize, AppendLongStringHeader(room[:0], len(text), UnescapedLen(text))...)
	}
}

// AppendLongStringHeader appends the header of a long string.
func AppendLongStringHeader(dst []byte, textLen, unescapedLen int) []byte {
	dst = binary.LittleEndian.AppendUint32(append(dst, tagLongString), uint32(LongStringHeaderSize+textLen))
	return binary.LittleEndian.AppendUint32(dst, uint32(unescapedLen))
}

// Text returns the canonical text of the string v.
func Text(v []byte) []byte {
	switch v[0] {
	case tagString:
		return v[stringHeaderSize:binary.LittleEndian.Uint16(v[1:])]
	case tagLongString:
		return v[LongStringHeaderSize:binary.LittleEndian.Uint32(v[1:])]
	}
	return v[1 : 1+v[0]]
}

// StringLen returns the length in bytes of the string v, unescaped.
func StringLen(v []byte) int {
	if v[0] == tagLongString {
		return int(binary.LittleEndian.Uint32(v[5:]))
	}
	return UnescapedLen(Text(v))
}

// UnescapedLen returns the number of bytes that canonical text stands for.
func UnescapedLen(text []byte) int {
	n := len(text)
	for {
		i := bytes.IndexByte(text, '\\')
		if i < 0 {
			return n
		}
		_, width := canonicalEscape(text[i:])
		n -= width - 1
		text = text[i+width:]
	}
}

// canonicalEscape decodes the escape that starts canonical text.
func canonicalEscape(text []byte) (b byte, width int) {
	if text[1] == 'u' {
		return byte(hex4(text[2:])), len(`\u0000`)
	}
	return escapedBytes[strings.IndexByte(escapeLetters, text[1])], 2
}

// Unescape returns the bytes that canonical text stands for: text itself if it
// has no escapes, and otherwise bytes in *scratch.
func Unescape(text []byte, scratch *[]byte) []byte {
	i := bytes.IndexByte(text, '\\')
	if i < 0 {
		return text
	}
	out := (*scratch)[:0]
	for ; i >= 0; i = bytes.IndexByte(text, '\\') {
		b, width := canonicalEscape(text[i:])
		out = append(append(out, text[:i]...), b)
		text = text[i+width:]
	}
	*scratch = append(out, text...)
	return *scratch
}

// AppendEscaped appends the canonical text of raw, which is valid UTF-8.
func AppendEscaped(dst, raw []byte) []byte {
	for _, b := range raw {
		dst = appendEscapedByte(dst, b)
	}
	return dst
}

func appendEscapedByte(dst []byte, b byte) []byte {
	if b >= ' ' && b != '"' && b != '\\' {
		return append(dst, b)
	}
	if i := strings.IndexByte(escapedBytes, b); i >= 0 {
		return append(dst, '\\', escapeLetters[i])
	}
	const hex = "0123456789abcdef"
	return append(dst, '\\', 'u', '0', '0', hex[b>>4], hex[b&15])
}

const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

// SpecialBytes looks at eight bytes of a string literal. The lowest set bit of
// the result lies in the first that is a quote, a backslash, a control
// character or not ASCII.
func SpecialBytes(word uint64) uint64 {
	// Flipping bit 1 turns the quote into 0x20 and keeps controls below it. Of the two
	// differences, at least one keeps the top bit of a byte above ASCII.
	return (((word ^ lowBits*0x02) - lowBits*0x21) | ((word ^ lowBits*'\\') - lowBits)) & highBits
}

// ScanASCII returns the offset of the first byte, from src[at] on, that
// SpecialBytes looks for, or len(src).
func ScanASCII(src []byte, at int) int {
	for ; at+8 <= len(src); at += 8 {
		if found := SpecialBytes(binary.LittleEndian.Uint64(src[at:])); found != 0 {
			return at + bits.TrailingZeros64(found)>>3
		}
	}
	for at < len(src) && src[at] >= ' ' && src[at] < utf8.RuneSelf && src[at] != '"' && src[at] != '\\' {
		at++
	}
	return at
}

// scanUnicode is ScanASCII for text that may hold any byte above ASCII.
func scanUnicode(src []byte, at int) int {
	for ; at+8 <= len(src); at += 8 {
		word := binary.LittleEndian.Uint64(src[at:])
		if found := SpecialBytes(word) &^ word; found != 0 {
			return at + bits.TrailingZeros64(found)>>3
		}
	}
	for at < len(src) && src[at] >= ' ' && src[at] != '"' && src[at] != '\\' {
		at++
	}
	return at
}

// AppendCanonical reads the JSON string literal whose text starts at src[at]
// and appends its canonical text. It returns the offset after the closing
// quote, or that of the fault.
func AppendCanonical(dst, src []byte, at int) (_ []byte, end int, err error) {
	for {
		end = ScanASCII(src, at)
		if end < len(src) && src[end] >= utf8.RuneSelf {
			from := end
			if end = scanUnicode(src, end); !utf8.Valid(src[from:end]) {
				return dst, from + validPrefix(src[from:end]), ErrUTF8
			}
		}
		dst = append(dst, src[at:end]...)
		switch {
		case end == len(src):
			return dst, end, ErrUnterminated
		case src[end] == '"':
			return dst, end + 1, nil
		case src[end] != '\\':
			return dst, end, ErrControl
		}
		for at = end; at < len(src) && src[at] == '\\'; {
			if dst, at, err = AppendEscape(dst, src, at); err != nil {
				return dst, at, err
			}
		}
	}
}

func validPrefix(text []byte) int {
	at := 0
	for {
		r, width := utf8.DecodeRune(text[at:])
		if r == utf8.RuneError && width <= 1 {
			return at
		}
		at += width
	}
}

// AppendEscape reads the JSON escape at src[at], appends its canonical form
// and returns the offset after it.
func AppendEscape(dst, src []byte, at int) (_ []byte, end int, err error) {
	if at+1 == len(src) {
		return dst, at, ErrUnterminated
	}
	switch letter := src[at+1]; letter {
	case '"', '\\', 'b', 'f', 'n', 'r', 't':
		return append(dst, '\\', letter), at + 2, nil
	case '/':
		return append(dst, '/'), at + 2, nil
	case 'u':
	default:
		return dst, at, ErrEscape
	}
	r := hex4(src[at+2:])
	end = at + len(`\u0000`)
	switch {
	case r < 0:
		return dst, at, ErrEscape
	case r < utf8.RuneSelf:
		return appendEscapedByte(dst, byte(r)), end, nil
	case utf16.IsSurrogate(r):
		if !bytes.HasPrefix(src[end:], []byte(`\u`)) {
			return dst, at, ErrSurrogate
		}
		if r = utf16.DecodeRune(r, hex4(src[end+2:])); r == utf8.RuneError {
			return dst, at, ErrSurrogate
		}
		end += len(`\u0000`)
	}
	return utf8.AppendRune(dst, r), end, nil
}

// hex4 decodes four hexadecimal digits, or returns -1.
func hex4(text []byte) rune {
	if len(text) < 4 {
		return -1
	}
	var r rune
	for _, c := range text[:4] {
		switch {
		case c-'0' < 10:
			r = r<<4 | rune(c-'0')
		case (c|0x20)-'a' < 6:
			r = r<<4 | rune((c|0x20)-'a'+10)
		default:
			return -1
		}
	}
	return r
}
