// Package shell is the command-line client: it runs commands from arguments,
// a script or a prompt, and shows their replies.
//
// A session outlives its connection. After the server hangs up or the user
// interrupts a command, the next command connects again with the same user,
// database and protocol. No command is ever sent twice.
package shell

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/trellis-store/trellis/internal/client"
	"github.com/trellis-store/trellis/internal/resp"
)

// ErrReply says that the server answered with an error, which has been shown.
var ErrReply = errors.New("the server replied with an error")

// Session runs commands on one server.
type Session struct {
	target      client.Target
	out, errOut printer
	conn        *client.Conn // Nil while disconnected.
	inMulti     bool
	queued      []content
}

// NewSession returns a session that writes replies to out and error replies to
// errOut. It connects when first used.
func NewSession(target client.Target, out, errOut io.Writer, style, errStyle Style) *Session {
	return &Session{
		target: target,
		out:    printer{style, bufio.NewWriter(out)},
		errOut: printer{errStyle, bufio.NewWriter(errOut)},
	}
}

// Close drops the connection, and with it any open transaction.
func (s *Session) Close() {
	if s.conn != nil {
		_ = s.conn.Close()
	}
	s.conn, s.inMulti, s.queued = nil, false, nil
}

func (s *Session) connect(ctx context.Context) (err error) {
	if s.conn == nil {
		s.conn, err = s.target.Dial(ctx)
	}
	return err
}

// Run sends a command and shows its reply. After a subscription or MONITOR it
// shows messages until ctx ends.
func (s *Session) Run(ctx context.Context, args []string) error {
	if err := s.connect(ctx); err != nil {
		return err
	}
	conn := s.conn
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	err := s.exchange(args)
	if !stop() {
		err = ctx.Err()
	}
	if err != nil && !errors.Is(err, ErrReply) {
		s.Close()
	}
	if errors.Is(err, client.ErrHungUp) && strings.EqualFold(args[0], "SHUTDOWN") {
		return nil
	}
	return err
}

func (s *Session) exchange(args []string) error {
	if err := s.conn.Send(args...); err != nil {
		return err
	}
	name, c := strings.ToUpper(args[0]), contentOf(args)
	if name == "EXEC" {
		c.items = s.queued
	}
	endless := !s.inMulti && slices.Contains([]string{"SUBSCRIBE", "PSUBSCRIBE", "SSUBSCRIBE", "MONITOR"}, name)
	due, pushesAnswer := 1, !s.inMulti && strings.HasSuffix(name, "UNSUBSCRIBE")
	if pushesAnswer {
		due = max(len(args)-1, 1)
	}
	for endless || due > 0 {
		reply, err := s.conn.Receive()
		if err != nil {
			return err
		}
		if reply.Kind() != client.Push || pushesAnswer {
			due--
			s.follow(name, args, reply)
		}
		if err := s.show(reply, c); err != nil {
			return err
		}
	}
	return nil
}

func (s *Session) show(reply client.Reply, c content) error {
	p := s.out
	if reply.Err() != nil {
		p = s.errOut
	}
	p.print(reply, c)
	if err := p.out.Flush(); err != nil {
		return err
	}
	failed := reply.Err() != nil
	for item := range reply.Items() { // One of a transaction's commands may have failed.
		failed = failed || item.Err() != nil
	}
	if failed {
		return ErrReply
	}
	return nil
}

// follow keeps track of the state that a command gave the connection.
func (s *Session) follow(name string, args []string, reply client.Reply) {
	switch {
	case name == "EXEC", name == "DISCARD":
		s.inMulti, s.queued = false, nil
	case reply.Err() != nil:
	case name == "QUIT":
		s.Close()
	case name == "RESET":
		s.inMulti, s.queued = false, nil
		s.target.User, s.target.Password, s.target.DB, s.target.RESP3 = "", "", 0, false
	case s.inMulti:
		s.queued = append(s.queued, contentOf(args))
	case name == "MULTI":
		s.inMulti = true
	case name == "SELECT" && len(args) == 2:
		s.target.DB, _ = strconv.Atoi(args[1])
	case name == "AUTH" && len(args) == 2:
		s.target.User, s.target.Password = "", args[1]
	case name == "AUTH" && len(args) == 3:
		s.target.User, s.target.Password = args[1], args[2]
	case name == "HELLO":
		s.target.RESP3 = reply.Kind() == client.Map
		if i := slices.IndexFunc(args, isWord("AUTH")); i > 0 && i+2 < len(args) {
			s.target.User, s.target.Password = args[i+1], args[i+2]
		}
	}
}

// splitLine splits a command line at spaces outside quotes.
func splitLine(line string) ([]string, error) {
	words, ok := resp.AppendWords(nil, []byte(line))
	if !ok {
		return nil, errors.New(`unbalanced quotes; put JSON in single quotes, as in '{"a":1}'`)
	}
	args := make([]string, len(words))
	for i, word := range words {
		args[i] = string(word)
	}
	return args, nil
}

func isWord(word string) func(string) bool {
	return func(arg string) bool { return strings.EqualFold(arg, word) }
}

// RunScript runs a command from each line of script. It goes on after an error
// reply, as a server does, and then returns ErrReply.
func (s *Session) RunScript(ctx context.Context, script io.Reader) error {
	const maxLineBytes = 1 << 30
	lines := bufio.NewScanner(transform.NewReader(script, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, maxLineBytes)
	var result error
	for number := 1; lines.Scan(); number++ {
		if strings.HasPrefix(strings.TrimSpace(lines.Text()), "#") {
			continue
		}
		args, err := splitLine(lines.Text())
		if len(args) > 0 {
			err = s.Run(ctx, args)
		}
		if errors.Is(err, ErrReply) {
			result = err
		} else if err != nil {
			return fmt.Errorf("line %d: %w", number, err)
		}
	}
	if err := lines.Err(); err != nil {
		return err
	}
	return result
}
