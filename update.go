package trellis

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/trellis-store/trellis/internal/client"
	"github.com/trellis-store/trellis/internal/engine"
)

var (
	errTxEnded      = errors.New("trellis: the transaction has ended")
	errNotCommitted = errors.New("trellis: the transaction has not committed")
)

// A Tx is one attempt at an [DB.Update]. It is for one goroutine, and only until
// the function that received it returns.
type Tx struct {
	session *session // Nil once the attempt has ended.
	queue   []queuedCommand
	err     error // Of the first command that could not be queued.
}

type queuedCommand struct {
	args   [][]byte
	result *Result
	// mustApply makes a nil reply a failure.
	mustApply bool
}

// Update calls fn, which reads with [Tx.Do] and queues changes with [Tx.Queue], and
// then runs the queue as one atomic and durable step. If a key that fn read has
// changed meanwhile, nothing runs and fn is called again, so it should have no
// other effects. If fn returns an error, nothing runs and Update returns it.
//
// As with MULTI, there is no rollback: if a queued command fails when it runs, say
// on a key of the wrong type, the others still apply and Update returns its error.
func (db *DB) Update(ctx context.Context, fn func(*Tx) error) error {
	s, err := db.sessions.acquire()
	if err != nil {
		return err
	}
	defer s.release()
	for {
		if conflict, err := s.attempt(ctx, fn); !conflict {
			return err
		}
	}
}

func (s *session) attempt(ctx context.Context, fn func(*Tx) error) (conflict bool, err error) {
	if err := ctx.Err(); err != nil {
		return false, err
	}
	tx := &Tx{session: s}
	defer func() {
		tx.session = nil
		if watched, _ := s.client.Watched(); watched > 0 || s.client.Queued() >= 0 {
			s.client.Do([][]byte{[]byte("MULTI")}, nil) // DISCARD needs one, and fails harmlessly if it is open.
			s.client.Do([][]byte{[]byte("DISCARD")}, nil)
		}
	}()
	if err := cmp.Or(fn(tx), tx.err); err != nil {
		_, broken := s.client.Watched() // The error may come from reads that did not fit together.
		return broken, err
	}
	return tx.commit(ctx)
}

func (tx *Tx) commit(ctx context.Context) (conflict bool, err error) {
	s := tx.session
	if _, err := s.do(ctx, []byte("MULTI")); err != nil {
		return false, err
	}
	for _, command := range tx.queue {
		if _, err := s.do(ctx, command.args...); err != nil {
			return false, err
		}
	}
	reply, err := s.do(ctx, []byte("EXEC"))
	if err != nil || reply.Kind() == client.Null {
		return err == nil, err
	}
	results, err := s.result(reply, nil).Array()
	for i, result := range results {
		command := tx.queue[i]
		*command.result = result
		failure := result.Err()
		if command.mustApply && result.IsNil() {
			failure = ErrNotFound
		}
		if err == nil && failure != nil {
			err = fmt.Errorf("trellis: queued command %d, %s: %w", i+1, command.args[0], failure)
		}
	}
	return false, err
}

func (tx *Tx) lookUp(args []any) (*engine.Spec, error) {
	if tx.session == nil {
		return nil, errTxEnded
	}
	if err := tx.session.setArgs(args); err != nil {
		return nil, err
	}
	return tx.session.lookUp()
}

// Do runs a command that only reads, at once, and makes the transaction depend on
// the keys that it names. It does not see the effects of queued commands.
func (tx *Tx) Do(ctx context.Context, args ...any) Result {
	spec, err := tx.lookUp(args)
	if err != nil {
		return Result{err: err}
	}
	if spec.Flags&(engine.Write|engine.MayWrite) != 0 {
		tx.err = cmp.Or(tx.err, fmt.Errorf("trellis: %s may write; in a transaction, use Queue", spec.Name))
		return Result{err: tx.err}
	}
	s := tx.session
	command, watch := s.args, [][]byte{[]byte("WATCH")}
	for _, key := range spec.Keys {
		for at, last := key.Span(command); at <= last; at += max(key.Step, 1) {
			watch = append(watch, command[at])
		}
	}
	if len(watch) > 1 {
		s.args = nil
		if _, err := s.do(ctx, watch...); err != nil {
			return Result{err: err}
		}
		s.args = command
	}
	return s.result(s.execute(ctx, spec))
}

// Queue adds a command to run when the transaction commits. The result is filled
// in by the time that Update returns. An unknown command, or a wrong number of
// arguments, makes Update fail without running anything.
func (tx *Tx) Queue(args ...any) *Result {
	if _, err := tx.lookUp(args); err != nil {
		tx.err = cmp.Or(tx.err, err)
		return &Result{err: err}
	}
	command := queuedCommand{result: &Result{err: errNotCommitted}}
	for _, arg := range tx.session.args {
		command.args = append(command.args, bytes.Clone(arg))
	}
	tx.queue = append(tx.queue, command)
	return command.result
}
