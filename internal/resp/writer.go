package resp

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/trellis-store/trellis/internal/bufpool"
	"github.com/trellis-store/trellis/internal/mem"
	"github.com/trellis-store/trellis/internal/numconv"
)

// MaxReplyBytes bounds what a Writer holds, so that no request can ask for all of memory.
const MaxReplyBytes = 1<<31 - 1

// A Writer appends replies to Buf in the client's protocol version.
type Writer struct {
	Buf   []byte
	RESP3 bool
	// Overflowed is set when a string was dropped for passing MaxReplyBytes. The
	// engine then replaces the reply with ErrReplyTooBig.
	Overflowed bool
}

func appendHeader(dst []byte, kind byte, n int64) []byte {
	switch u := uint64(n); {
	case u < 10:
		return append(dst, kind, byte('0'+u), '\r', '\n')
	case u < 100:
		return append(dst, kind, byte('0'+u/10), byte('0'+u%10), '\r', '\n')
	case u < 1000:
		return append(dst, kind, byte('0'+u/100), byte('0'+u/10%10), byte('0'+u%10), '\r', '\n')
	}
	return append(numconv.AppendInt(append(dst, kind), n), '\r', '\n')
}

// OK writes +OK.
func (w *Writer) OK() { w.Buf = append(w.Buf, "+OK\r\n"...) }

// Queued writes +QUEUED.
func (w *Writer) Queued() { w.Buf = append(w.Buf, "+QUEUED\r\n"...) }

// Status writes a simple string. Line breaks in it become spaces.
func (w *Writer) Status(s string) { w.line('+', s) }

// Error writes an error reply. Line breaks in it become spaces.
func (w *Writer) Error(e Error) { w.line('-', string(e)) }

func (w *Writer) line(kind byte, s string) {
	w.Buf = append(append(w.Buf, kind), s...)
	for i := len(w.Buf) - len(s); i < len(w.Buf); i++ {
		if c := w.Buf[i]; c == '\r' || c == '\n' {
			w.Buf[i] = ' '
		}
	}
	w.Buf = append(w.Buf, '\r', '\n')
}

// Int writes an integer.
func (w *Writer) Int(n int) { w.Buf = appendHeader(w.Buf, ':', int64(n)) }

// Int64 writes an integer.
func (w *Writer) Int64(n int64) { w.Buf = appendHeader(w.Buf, ':', n) }

// Flag writes the integer 1 or 0.
func (w *Writer) Flag(set bool) {
	if set {
		w.Buf = append(w.Buf, ":1\r\n"...)
	} else {
		w.Buf = append(w.Buf, ":0\r\n"...)
	}
}

// Bool writes a boolean, which RESP2 spells as 1 or 0.
func (w *Writer) Bool(b bool) {
	switch {
	case !w.RESP3:
		w.Flag(b)
	case b:
		w.Buf = append(w.Buf, "#t\r\n"...)
	default:
		w.Buf = append(w.Buf, "#f\r\n"...)
	}
}

// BulkString writes a string.
func (w *Writer) BulkString(s string) { w.Bulk(mem.ViewBytes(s)) }

// BulkStrings writes each text as a string, with no header.
func (w *Writer) BulkStrings(texts ...string) {
	for _, text := range texts {
		w.BulkString(text)
	}
}

// shortHeaders holds the header of each string below 100 bytes, under its length.
var shortHeaders = func() (headers [100]uint64) {
	for n := range headers {
		var header [8]byte
		header[7] = byte(len(appendHeader(header[:0], '$', int64(n))))
		headers[n] = binary.LittleEndian.Uint64(header[:])
	}
	return headers
}()

// Bulk writes a string.
func (w *Writer) Bulk(b []byte) {
	const roomBytes, block = 128, 16
	at := len(w.Buf)
	if len(b) >= len(shortHeaders) || cap(w.Buf)-at < roomBytes {
		w.BulkJoined(nil, b)
		return
	}
	room, header := w.Buf[at:at+roomBytes], shortHeaders[len(b)]
	binary.LittleEndian.PutUint64(room, header)
	start := int(header >> 56 & 7)
	end := start + len(b)
	// Reslicing w.Buf in place, unlike assigning to it, needs no write barrier.
	w.Buf = w.Buf[:at+end+2]
	if len(b) <= block && cap(b) >= block {
		*(*[block]byte)(room[start:]) = [block]byte(b[:block]) // A fixed size needs no call; the excess is overwritten.
		binary.LittleEndian.PutUint16(room[end:], crlf)
		return
	}
	binary.LittleEndian.PutUint16(room[end:], crlf)
	copy(room[start:], b)
}

// BulkJoined writes one string that is given in two parts.
func (w *Writer) BulkJoined(head, tail []byte) {
	const framing = 16
	size := len(head) + len(tail)
	if cap(w.Buf)-len(w.Buf) < size+framing && !w.Grow(size+framing) {
		return
	}
	at := len(w.Buf)
	room := w.Buf[at:cap(w.Buf)]
	n := len(appendHeader(room[:0], '$', int64(size)))
	if len(head) > 0 {
		n += copy(room[n:], head)
	}
	n += copy(room[n:], tail)
	*(*[2]byte)(room[n:]) = [2]byte{'\r', '\n'}
	w.Buf = w.Buf[:at+n+2]
}

// Bulks writes prefix+data[bounds[i]:bounds[i+1]] for each pair of neighbouring
// bounds. It is several times faster than writing short strings one by one.
func (w *Writer) Bulks(prefix, data []byte, bounds []int) {
	// Short pieces are copied as whole blocks, whose excess the next piece overwrites.
	const framing, block = 16, 32
	count := len(bounds) - 1
	if !w.Grow(bounds[count] - bounds[0] + count*(len(prefix)+framing) + 3*block) {
		return
	}
	var shortPrefix [block / 2]byte
	copy(shortPrefix[:], prefix)
	buf, at, from := w.Buf[:cap(w.Buf)], len(w.Buf), bounds[0]
	for i := 1; i <= count; i++ {
		to, begin := bounds[i], at
		size := uint(len(prefix) + to - from)
		if to-from > block || len(prefix) > len(shortPrefix) || from+block > len(data) {
			at = len(append(append(appendHeader(buf[:at], '$', int64(size)), prefix...), data[from:to]...))
		} else {
			room, n := (*[3 * block]byte)(buf[at:]), 4
			header := uint64('$' | ('0'+size)<<8 | '\r'<<16 | '\n'<<24)
			if size >= 10 {
				header, n = '$'|uint64('0'+size/10)<<8|uint64('0'+size%10)<<16|'\r'<<24|'\n'<<32, 5
			}
			binary.LittleEndian.PutUint64(room[:], header)
			*(*[block / 2]byte)(room[n:]) = shortPrefix
			piece := [block]byte(data[from:])
			*(*[block]byte)(room[n+len(prefix):]) = piece
			at += n + int(size)
		}
		*(*[2]byte)(buf[at:]) = [2]byte{'\r', '\n'}
		width := to - from
		at, from = at+2, to
		if head := at - begin - width - 2; head <= block/2 && width <= block && i < count && bounds[i+1]-from == width {
			n := repeatBulk(buf[begin:], head, width, data, bounds[i:])
			i, at, from = i+n, at+n*(at-begin), from+n*width
		}
	}
	w.Buf = w.Buf[:at]
}

// repeatBulk goes on after the string at the start of buf for as long as the pieces
// have its width, reusing its header and prefix. It returns how many it wrote.
func repeatBulk(buf []byte, headBytes, width int, data []byte, bounds []int) (n int) {
	head, step := [16]byte(buf), headBytes+width+2
	for from := bounds[0]; n+1 < len(bounds) && bounds[n+1] == from+width && from+32 <= len(data); n, from = n+1, from+width {
		buf = buf[step:]
		room, piece := (*[96]byte)(buf), (*[32]byte)(data[from:])
		*(*[16]byte)(room[:]) = head
		*(*[16]byte)(room[headBytes&31:]) = [16]byte(piece[:])
		*(*[16]byte)(room[headBytes&31+16:]) = [16]byte(piece[16:])
		*(*[2]byte)(room[(step-2)&63:]) = [2]byte{'\r', '\n'}
	}
	return n
}

// Grow makes room for n more bytes. Past MaxReplyBytes it sets Overflowed and returns false.
func (w *Writer) Grow(n int) bool {
	if w.Overflowed = w.Overflowed || n > MaxReplyBytes-len(w.Buf); w.Overflowed {
		return false
	}
	if cap(w.Buf)-len(w.Buf) < n {
		w.Buf = append(bufpool.Get(len(w.Buf)+min(max(n, len(w.Buf)), MaxReplyBytes-len(w.Buf))), w.Buf...)
	}
	return true
}

// BulkInt writes an integer as a string.
func (w *Writer) BulkInt(n int64) {
	var room [24]byte
	w.Bulk(numconv.AppendInt(room[:0], n))
}

// Verbatim writes text meant for people, which RESP3 marks as such.
func (w *Writer) Verbatim(text string) { w.VerbatimAs("txt", text) }

// VerbatimAs is Verbatim for text in a named format. The name is cut or padded to three bytes.
func (w *Writer) VerbatimAs(format, text string) {
	if !w.RESP3 {
		w.BulkString(text)
		return
	}
	prefix := [4]byte{' ', ' ', ' ', ':'}
	copy(prefix[:3], format)
	w.Buf = append(appendHeader(w.Buf, '=', int64(len(prefix)+len(text))), prefix[:]...)
	w.Buf = append(append(w.Buf, text...), '\r', '\n')
}

// Double writes a float, which RESP2 spells as a string.
func (w *Writer) Double(f float64) {
	if w.RESP3 {
		w.Buf = append(numconv.AppendFloat(append(w.Buf, ','), f), '\r', '\n')
		return
	}
	var room [32]byte
	w.Bulk(numconv.AppendFloat(room[:0], f))
}

// DoubleText writes a float that is text already.
func (w *Writer) DoubleText(text []byte) {
	if w.RESP3 {
		w.Buf = append(append(append(w.Buf, ','), text...), '\r', '\n')
	} else {
		w.Bulk(text)
	}
}

// BigNumber writes an integer of any length, which RESP2 spells as a string.
func (w *Writer) BigNumber(digits []byte) {
	if w.RESP3 {
		w.Buf = append(append(append(w.Buf, '('), digits...), '\r', '\n')
	} else {
		w.Bulk(digits)
	}
}

// Null writes a missing value.
func (w *Writer) Null() { w.Buf = append(w.Buf, pick(w, "$-1\r\n", "_\r\n")...) }

// NullArray writes a missing array.
func (w *Writer) NullArray() { w.Buf = append(w.Buf, pick(w, "*-1\r\n", "_\r\n")...) }

func pick[T string | byte](w *Writer, resp2, resp3 T) T {
	if w.RESP3 {
		return resp3
	}
	return resp2
}

// Array starts an array of n elements.
func (w *Writer) Array(n int) { w.Buf = appendHeader(w.Buf, '*', int64(n)) }

// Set starts a set of n elements, which RESP2 spells as an array.
func (w *Writer) Set(n int) { w.Buf = appendHeader(w.Buf, pick[byte](w, '*', '~'), int64(n)) }

// Push starts an out-of-band message of n elements, which RESP2 spells as an array.
func (w *Writer) Push(n int) { w.Buf = appendHeader(w.Buf, pick[byte](w, '*', '>'), int64(n)) }

// Map starts a map of n pairs, which RESP2 spells as a flat array.
func (w *Writer) Map(n int) {
	if w.RESP3 {
		w.Buf = appendHeader(w.Buf, '%', int64(n))
	} else {
		w.Array(2 * n)
	}
}

// A Mark is the place of a header whose number is not known yet. Marks are ended
// in the reverse of the order in which they were begun.
type Mark int

// A mark leaves room for two digits. Other lengths cost one move of what follows.
const markBytes = len("$00\r\n")

// Begin leaves room for the header of an array, set or map of unknown length.
func (w *Writer) Begin() Mark {
	w.Buf = append(w.Buf, "?00\r\n"...)
	return Mark(len(w.Buf) - markBytes)
}

// BeginBulk starts a string whose bytes the caller appends to Buf.
func (w *Writer) BeginBulk() Mark { return w.Begin() }

// BeginBulkNear is BeginBulk for a string of about n bytes. If n has the right number
// of digits, the string need not be moved.
func (w *Writer) BeginBulkNear(n int) Mark {
	m := Mark(len(w.Buf))
	w.Buf = appendHeader(w.Buf, '?', int64(max(n, 10)))
	return m
}

// EndBulk ends a string started by BeginBulk or BeginBulkNear.
func (w *Writer) EndBulk(m Mark) {
	const block = 16
	marked := w.Buf[m:]
	switch n := len(marked) - markBytes; {
	case marked[markBytes-1] != '\n' || n >= 100:
		room := bytes.IndexByte(marked, '\n') + 1
		w.replaceMark(m, room, '$', len(marked)-room)
	case n >= 10:
		*(*[3]byte)(marked) = [3]byte{'$', '0' + byte(n)/10, '0' + byte(n)%10}
	case cap(marked) >= markBytes+block:
		marked = marked[:markBytes+block]
		*(*[block]byte)(marked[markBytes-1:]) = [block]byte(marked[markBytes:])
		*(*[4]byte)(marked) = [4]byte{'$', '0' + byte(n), '\r', '\n'}
		w.Buf = w.Buf[:len(w.Buf)-1]
	default:
		w.replaceMark(m, markBytes, '$', n)
	}
	w.Buf = append(w.Buf, '\r', '\n')
}

// EndArray ends an array of n elements started by Begin.
func (w *Writer) EndArray(m Mark, n int) { w.end(m, '*', n) }

// EndSet ends a set of n elements started by Begin.
func (w *Writer) EndSet(m Mark, n int) { w.end(m, pick[byte](w, '*', '~'), n) }

// EndMap ends a map of n pairs started by Begin.
func (w *Writer) EndMap(m Mark, n int) {
	if w.RESP3 {
		w.end(m, '%', n)
	} else {
		w.end(m, '*', 2*n)
	}
}

func (w *Writer) end(m Mark, kind byte, n int) { w.replaceMark(m, markBytes, kind, n) }

func (w *Writer) replaceMark(m Mark, markLen int, kind byte, n int) {
	var room [24]byte
	header := appendHeader(room[:0], kind, int64(n))
	if extra := len(header) - markLen; extra != 0 {
		end := len(w.Buf)
		w.Buf = slices.Grow(w.Buf, max(extra, 0))[:end+extra]
		copy(w.Buf[int(m)+len(header):], w.Buf[int(m)+markLen:end])
	}
	copy(w.Buf[m:], header)
}
