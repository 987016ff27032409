// Shop shows how an application keeps its data in Trellis. It starts a server of
// its own on a loopback port and talks to it with go-redis.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"os"

	"github.com/redis/go-redis/v9"

	"github.com/trellis-store/trellis"
)

func main() {
	if err := run(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer) (err error) {
	store, err := trellis.Open(trellis.Options{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	go func() { _ = store.Serve(listener) }() // The clients notice if this fails.

	db := redis.NewClient(&redis.Options{Addr: listener.Addr().String(), Protocol: 2})
	defer func() { err = errors.Join(err, db.Close()) }()
	s := &story{ctx: ctx, out: out}
	ann, bob := &worker{s, "ann", db.Conn()}, &worker{s, "bob", db.Conn()}
	loseAnUpdate(s, ann, bob)
	moveTheOperation(s, ann, bob)
	keepIndexes(s, ann)
	evolve(s, ann, bob)
	return s.err
}

type story struct {
	ctx context.Context
	out io.Writer
	err error
}

func (s *story) tell(text string) { fmt.Fprintf(s.out, "\n# %s\n", text) }

// A worker has one connection, and shows what it sends and gets.
type worker struct {
	*story
	name string
	conn *redis.Conn
}

func (w *worker) do(args ...any) *redis.Cmd {
	cmd := redis.NewCmd(w.ctx, args...)
	err := w.conn.Process(w.ctx, cmd)
	reply := fmt.Sprint(cmd.Val())
	if _, refused := errors.AsType[redis.Error](err); refused {
		reply = err.Error()
	} else {
		w.err = errors.Join(w.err, err)
	}
	fmt.Fprintf(w.out, "%s> %s     %s\n", w.name, fmt.Sprintln(args...), reply)
	return cmd
}
