package upstream

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"

	"github.com/trellis-store/trellis/internal/resp"
)

const readBytes = 64 << 10

// Command is one change that Redis made.
type Command struct {
	DB   int
	Args [][]byte
}

// Is reports whether the command has the given name.
func (c Command) Is(name string) bool { return bytes.EqualFold(c.Args[0], []byte(name)) }

// errNotCommands marks a stream that holds something else.
var errNotCommands = errors.New("damaged command stream")

// stream reads the commands that Redis sends to replicas and writes to its
// append-only files, a transaction at a time.
type stream struct {
	// offset and db are as the last whole transaction left them.
	offset int64
	db     int

	src      io.Reader
	buf      []byte
	pos      int
	parser   resp.Parser
	args     [][]byte
	commands []Command
}

// next returns a lone command or those between MULTI and EXEC, valid until the
// next call. It handles SELECT itself, so there may be none. The error is
// io.EOF at a clean end and io.ErrUnexpectedEOF within a transaction or command.
func (s *stream) next() ([]Command, error) {
	s.args, s.commands = s.args[:0], s.commands[:0]
	db, offset, inMulti := s.db, s.offset, false
	for {
		args, size, err := s.request(inMulti)
		if errors.Is(err, io.EOF) && (inMulti || s.pos < len(s.buf)) {
			err = io.ErrUnexpectedEOF
		}
		if err != nil {
			return nil, err
		}
		offset += int64(size)
		switch c := (Command{DB: db, Args: args}); {
		case len(args) == 0:
		case c.Is("MULTI"):
			inMulti = true
		case c.Is("EXEC"):
			inMulti = false
		case c.Is("SELECT") && len(args) == 2:
			if db, err = strconv.Atoi(string(args[1])); err != nil || db < 0 {
				return nil, fmt.Errorf("%w: bad SELECT", errNotCommands)
			}
		default:
			s.commands = append(s.commands, c)
		}
		if !inMulti {
			s.db, s.offset = db, offset
			return s.commands, nil
		}
	}
}

// request reads one request, or a blank line or annotation as no arguments.
// With keepViews, the arguments of earlier requests stay valid.
func (s *stream) request(keepViews bool) (args [][]byte, size int, err error) {
	for size == 0 {
		switch input := s.buf[s.pos:]; {
		case len(input) == 0:
		case input[0] == '*':
			start := len(s.args)
			if s.args, size, err = s.parser.Next(s.args, input, resp.Limits{Args: resp.MaxArgs, ArgBytes: math.MaxInt32}); err != nil {
				return nil, 0, fmt.Errorf("%w: %w", errNotCommands, err)
			}
			args = s.args[start:len(s.args):len(s.args)]
		case input[0] == '#' || input[0] == '\n' || input[0] == '\r':
			size = bytes.IndexByte(input, '\n') + 1
		default:
			return nil, 0, fmt.Errorf("%w: %q starts no command", errNotCommands, input[0])
		}
		if size == 0 {
			if err := s.fill(keepViews); err != nil {
				return nil, 0, err
			}
		}
	}
	s.pos += size
	return args, size, nil
}

func (s *stream) fill(keepViews bool) error {
	rest := s.buf[s.pos:]
	if len(s.buf) == cap(s.buf) {
		room := s.buf[:0]
		if size := max(readBytes, 2*len(rest)); keepViews || size > cap(room) || size < cap(room)/4 {
			room = make([]byte, 0, size)
		}
		s.buf, s.pos = append(room, rest...), 0
	}
	n, err := s.src.Read(s.buf[len(s.buf):cap(s.buf)])
	if s.buf = s.buf[:len(s.buf)+n]; n > 0 {
		return nil
	}
	return err
}
