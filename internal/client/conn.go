package client

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"time"

	"github.com/trellis-store/trellis/internal/resp"
)

// connectTimeout bounds dialling, the TLS handshake and logging in.
const connectTimeout = 10 * time.Second

// ErrHungUp reports that the server ended the connection.
var ErrHungUp = errors.New("the server closed the connection")

// Target says which server to reach and how to greet it.
type Target struct {
	Network  string // "tcp" or "unix".
	Address  string
	TLS      *tls.Config // Nil for a plain connection.
	User     string
	Password string
	DB       int
	RESP3    bool
}

// Conn is a connection to a server. One goroutine may write commands to it
// while another receives their replies.
type Conn struct {
	net.Conn
	replies *Reader
}

// NewConn wraps an established connection.
func NewConn(conn net.Conn) *Conn { return &Conn{Conn: conn, replies: NewReader(conn)} }

// Dial connects to the target, logs in and selects its database.
func (t Target) Dial(ctx context.Context) (*Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	dial := new(net.Dialer).DialContext
	if t.TLS != nil {
		dial = (&tls.Dialer{Config: t.TLS}).DialContext
	}
	socket, err := dial(ctx, t.Network, t.Address)
	if err != nil {
		if op, ok := errors.AsType[*net.OpError](err); ok {
			err = op.Err // The rest repeats the address.
		}
		return nil, fmt.Errorf("cannot connect to %s: %w", t.Address, err)
	}
	conn := NewConn(socket)
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	err = t.greet(conn)
	if !stop() {
		err = ctx.Err()
	}
	if err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("cannot log in to %s: %w", t.Address, err)
	}
	return conn, nil
}

func (t Target) greet(conn *Conn) error {
	var commands [][]string
	switch {
	case t.User != "":
		commands = append(commands, []string{"AUTH", t.User, t.Password})
	case t.Password != "":
		commands = append(commands, []string{"AUTH", t.Password})
	}
	if t.RESP3 {
		commands = append(commands, []string{"HELLO", "3"})
	}
	if t.DB != 0 {
		commands = append(commands, []string{"SELECT", strconv.Itoa(t.DB)})
	}
	for _, args := range commands {
		if _, err := conn.Do(args...); err != nil {
			return err
		}
	}
	return nil
}

// Send writes one command.
func (c *Conn) Send(args ...string) error {
	_, err := c.Write(resp.AppendRequest(nil, args...))
	return err
}

// Receive returns the next reply, which is valid until the one after it is
// received. An error reply is a Reply, not an error.
func (c *Conn) Receive() (Reply, error) {
	reply, err := c.replies.Next()
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = ErrHungUp
	}
	return reply, err
}

// Do sends a command and receives its reply. An error reply comes back as a
// resp.Error.
func (c *Conn) Do(args ...string) (Reply, error) {
	if err := c.Send(args...); err != nil {
		return nil, err
	}
	reply, err := c.Receive()
	if err != nil {
		return nil, err
	}
	return reply, reply.Err()
}
