package resp

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/trellis-store/trellis/internal/numconv"
)

// maxLineBytes bounds an inline command and a length line.
const maxLineBytes = 64 << 10

// Limits bound one request. ArgBytes is at least 99.
type Limits struct {
	Args, ArgBytes int
}

// MaxArgs is the most arguments that the protocol allows.
const MaxArgs = math.MaxInt32

// A Parser splits a byte stream into requests. It remembers how far it has checked
// an unfinished request, so a large one costs the same however it is cut up.
type Parser struct {
	count, missingArgs int
	checked, announced int
}

// Announced returns the least length that the unfinished request can have, or 0.
func (p *Parser) Announced() int { return p.announced * min(p.missingArgs, 1) }

// Next appends the arguments of the request at the start of input to args, as
// views of input, and returns its length. A length of 0 means that the request is
// unfinished: call again with the same bytes and more. An empty request has a
// length but no arguments. After an error the stream cannot be trusted.
func (p *Parser) Next(args [][]byte, input []byte, limits Limits) ([][]byte, int, error) {
	if len(input) == 0 {
		return args, 0, nil
	}
	if input[0] != '*' {
		return nextInline(args, input)
	}
	if p.missingArgs == 0 {
		if count, length := split(args[len(args):cap(args)], input, limits); length != 0 {
			return args[:len(args)+count], length, nil
		}
	}
	count, length, err := p.check(input, limits)
	if length == 0 || count == 0 {
		return args, length, err
	}
	args = slices.Grow(args, count)
	split(args[len(args):cap(args)], input, Limits{count, length}) // The limits may have changed meanwhile.
	return args[:len(args)+count], length, nil
}

// split fills args from a request that is whole, well formed and not empty, and returns
// their number and its length. Otherwise, or if they do not fit, the length is 0.
// It makes no calls, which keeps its state in registers.
func split(args [][]byte, input []byte, limits Limits) (count, length int) {
	size := uint(len(input))
	input = input[:size:size]
	n, at := readLength(input, 0)
	if at == 0 || n-1 >= uint(min(len(args), limits.Args)) {
		return 0, 0
	}
	args = args[:n]
	for i := range args {
		if at > size || size-at < uint(len("$0\r\n\r\n")) {
			return 0, 0
		}
		// One comparison checks a whole line, for lengths of one digit and of two.
		line := input[at : at+5]
		one, two := binary.LittleEndian.Uint32(line)^('$'|'0'<<8|crlf<<16), binary.LittleEndian.Uint32(line[1:])^('0'|'0'<<8|crlf<<16)
		if n = uint(bits.RotateLeft32(one, -8)); n <= 9 {
			at += 4
		} else if tens, units := uint(two&0xff), uint(two>>8); line[0] == '$' && tens-1 < 9 && units <= 9 {
			n, at = tens*10+units, at+5
		} else if n, at = readLength(input, at); line[0] != '$' || at == 0 || n > uint(limits.ArgBytes) {
			return 0, 0
		}
		end := at + n
		if end >= size || size-end < 2 || binary.LittleEndian.Uint16(input[end:end+2]) != crlf {
			return 0, 0
		}
		args[i], at = input[at:end:end], end+2
	}
	return len(args), int(at)
}

// readLength reads the number after the type byte at an offset. It returns the offset
// of the next line, or 0 unless the number is above 0 and plainly spelled.
func readLength(input []byte, at uint) (n, next uint) {
	for at++; at < uint(len(input)) && input[at]-'0' < 10; at++ {
		if n = n*10 + uint(input[at]-'0'); n-1 >= uint(len(input)) {
			return 0, 0
		}
	}
	if n == 0 || at+1 >= uint(len(input)) || input[at] != '\r' || input[at+1] != '\n' {
		return 0, 0
	}
	return n, at + 2
}

const crlf = '\r' | '\n'<<8

// check goes through as much of a request as has arrived, and returns its length
// once it is whole.
func (p *Parser) check(input []byte, limits Limits) (count, length int, err error) {
	if p.missingArgs == 0 {
		n, end, err := nextLength(input, 0, "mbulk", "multibulk")
		if end == 0 {
			return 0, 0, err
		}
		if n > int64(limits.Args) {
			return 0, 0, Error("ERR Protocol error: invalid multibulk length")
		}
		p.count = int(max(n, 0))
		p.checked, p.missingArgs = end, p.count
	}
	for ; p.missingArgs > 0; p.missingArgs-- {
		end, err := p.nextArg(input, p.checked, limits)
		if end == 0 {
			return 0, 0, err
		}
		p.checked = end
	}
	return p.count, p.checked, nil
}

// nextArg returns the end of the argument at input[at:], after its line break, or 0
// if it is unfinished or wrong.
func (p *Parser) nextArg(input []byte, at int, limits Limits) (end int, err error) {
	if p.announced = 0; at == len(input) {
		return 0, nil
	}
	if input[at] != '$' {
		return 0, Errorf("ERR Protocol error: expected '$', got '%c'", input[at])
	}
	n, start, err := nextLength(input, at, "bulk", "bulk")
	switch {
	case start == 0:
		return 0, err
	case n < 0 || n > int64(limits.ArgBytes):
		return 0, Error("ERR Protocol error: invalid bulk length")
	case n > int64(len(input)-start-2):
		p.announced = start + int(n) + 2
		return 0, nil
	case binary.LittleEndian.Uint16(input[start+int(n):]) != crlf:
		return 0, Error("ERR Protocol error: invalid CRLF in request")
	}
	return start + int(n) + 2, nil
}

// nextLength reads the line at input[at:]: a type byte and a number. The two
// names are what Redis calls that number in its errors.
func nextLength(input []byte, at int, shortName, name string) (n int64, end int, err error) {
	line := input[at+1 : min(len(input), at+maxLineBytes)]
	i := bytes.IndexByte(line, '\r')
	if i < 0 || i == len(line)-1 {
		if len(input)-at > maxLineBytes {
			err = Errorf("ERR Protocol error: too big %s count string", shortName)
		}
		return 0, 0, err
	}
	n, ok := numconv.ParseInt(line[:i])
	if !ok || line[i+1] != '\n' {
		return 0, 0, Errorf("ERR Protocol error: invalid %s length", name)
	}
	return n, at + i + 3, nil
}

func nextInline(args [][]byte, input []byte) ([][]byte, int, error) {
	i := bytes.IndexByte(input[:min(len(input), maxLineBytes)], '\n')
	if i < 0 {
		if len(input) >= maxLineBytes {
			return args, 0, Error("ERR Protocol error: too big inline request")
		}
		return args, 0, nil
	}
	words, ok := AppendWords(args, input[:i])
	if !ok {
		return args, 0, Error("ERR Protocol error: unbalanced quotes in request")
	}
	if isHTTP(words[len(args):]) {
		return args, 0, Error("ERR Protocol error: this port does not speak HTTP")
	}
	return words, i + 1, nil
}

// isHTTP spots a request line or a Host header. A web page can make a browser send
// those here, followed by a body of commands.
func isHTTP(words [][]byte) bool {
	if len(words) == 3 && bytes.HasPrefix(words[2], []byte("HTTP/")) && bytes.ContainsAny(words[1], "/*") {
		return true
	}
	return len(words) > 0 && (bytes.EqualFold(words[0], []byte("POST")) || bytes.EqualFold(words[0], []byte("Host:")))
}

// AppendRequest appends the wire form of a command.
func AppendRequest[T string | []byte](dst []byte, args ...T) []byte {
	w := Writer{Buf: dst}
	w.Array(len(args))
	for _, arg := range args {
		w.Bulk([]byte(arg))
	}
	return w.Buf
}
