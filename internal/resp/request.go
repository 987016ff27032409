package resp

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/trellis-store/trellis/internal/numconv"
)

// maxLineBytes bounds an inline command and a length line.
const maxLineBytes = 64 << 10

// Limits bound one request.
type Limits struct {
	Args, ArgBytes int
}

// MaxArgs is the most arguments that the protocol allows.
const MaxArgs = math.MaxInt32

// A Parser splits a byte stream into requests. It remembers how far it has checked
// an unfinished request, so a large one costs the same however it is cut up.
type Parser struct {
	checked, missingArgs int
	announced            int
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
	for ; p.missingArgs > 0; p.missingArgs-- {
		_, end, err := p.nextArg(input, p.checked, limits)
		if end == 0 {
			return args, 0, err
		}
		p.checked = end
	}
	var count, at int
	if len(input) >= 4 && input[1]-'1' < 9 && input[2] == '\r' && input[3] == '\n' {
		count, at = int(input[1]-'0'), 4
	} else {
		n, end, err := nextLength(input, 0, "mbulk", "multibulk")
		if end == 0 {
			return args, 0, err
		}
		if n > int64(limits.Args) {
			return args, 0, Error("ERR Protocol error: invalid multibulk length")
		}
		count, at = int(max(n, 0)), end
	}
	first := len(args)
	for ; count > 0; count-- {
		// Nearly every argument is whole, well formed and under 100 bytes.
		if rest := input[at:]; len(rest) >= 8 {
			const crlf = '\r' | '\n'<<8
			head := binary.LittleEndian.Uint64(rest)
			start, n := 4, uint(uint8(head>>8)-'0')
			if second := uint(uint8(head>>16) - '0'); second <= 9 && n-1 < 9 {
				start, n, head = 5, n*10+second, head>>8&^0xFF|head&0xFF
			} else if n > 9 {
				head = 0
			}
			if end := start + int(n); uint32(head)&^0xFF00 == '$'|crlf<<16 && end+2 <= len(rest) && binary.LittleEndian.Uint16(rest[end:]) == crlf {
				args, at = append(args, rest[start:end:end]), at+end+2
				continue
			}
		}
		start, end, err := p.nextArg(input, at, limits)
		if end == 0 {
			p.checked, p.missingArgs = at, count
			return args[:first], 0, err
		}
		args, at = append(args, input[start:end-2:end-2]), end
	}
	return args, at, nil
}

// nextArg finds the argument at input[at:]. Its end, which includes the line
// break, is 0 if it is unfinished or wrong.
func (p *Parser) nextArg(input []byte, at int, limits Limits) (start, end int, err error) {
	if p.announced = 0; at == len(input) {
		return 0, 0, nil
	}
	if input[at] != '$' {
		return 0, 0, Errorf("ERR Protocol error: expected '$', got '%c'", input[at])
	}
	n, start, err := nextLength(input, at, "bulk", "bulk")
	switch {
	case start == 0:
		return 0, 0, err
	case n < 0 || n > int64(limits.ArgBytes):
		return 0, 0, Error("ERR Protocol error: invalid bulk length")
	case n > int64(len(input)-start-2):
		p.announced = start + int(n) + 2
		return 0, 0, nil
	}
	if end = start + int(n) + 2; input[end-2] != '\r' || input[end-1] != '\n' {
		return 0, 0, Error("ERR Protocol error: invalid CRLF in request")
	}
	return start, end, nil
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
