package engine

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/trellis-store/trellis/internal/resp"
)

var errBadRecord = errors.New("malformed record")

// Apply replays records, in order and with nothing expiring. An error means that
// one does not fit the data, which is then in doubt.
func (e *Engine) Apply(records ...[]byte) error {
	replayer := &Client{e: e, Primary: true}
	return e.Exclusively(replayer, func(c *Call) error {
		w := c.w
		defer w.forgetInput()
		w.clearBatch()
		for _, record := range records {
			for len(record) > 0 {
				first := len(w.args)
				db, args, rest, err := nextEffect(w.args, record)
				if err != nil {
					return err
				}
				if len(w.requests) == batchRequests || len(w.requests) > 0 && db != replayer.DB {
					if err := w.replayBatch(c); err != nil {
						return err
					}
					continue
				}
				if db >= w.keys.Databases() {
					return fmt.Errorf("database %d does not exist; raise the databases setting", db)
				}
				replayer.DB, w.prefetchDB, w.args, record = db, db, args, rest
				w.requests = append(w.requests, request{args: args[first:]})
				w.prepare(&w.requests[len(w.requests)-1])
			}
		}
		return w.replayBatch(c)
	})
}

func (w *worker) clearBatch() {
	w.requests, w.args, w.hashes = w.requests[:0], recycled(w.args), recycled(w.hashes)
}

// replayBatch runs the prepared requests, which are all for the client's database.
func (w *worker) replayBatch(c *Call) error {
	w.prefetch(c.Client.DB)
	for i := range w.requests {
		if err := w.replay(c, &w.requests[i]); err != nil {
			return fmt.Errorf("replay %.40q: %w", w.requests[i].args[0], err)
		}
	}
	w.clearBatch()
	return nil
}

func (w *worker) replay(c *Call, r *request) error {
	if r.err != nil {
		return r.err
	}
	*c.Reply = resp.Writer{Buf: recycled(c.Reply.Buf)}
	inner := w.push(c.Client, r.spec, r.args, c.Reply)
	defer w.pop(inner)
	inner.hashes = r.keys
	// A command that fails after a change, as when its reply is too long, was logged as it did so.
	if err := w.invoke(inner); err != nil && !inner.changed {
		return err
	}
	return nil
}

// nextEffect appends the arguments of a record's first command to args.
func nextEffect(args [][]byte, record []byte) (db int, _ [][]byte, rest []byte, err error) {
	number, n := binary.Uvarint(record[1:])
	if record[0] != 0 || n <= 0 || number > 1<<20 {
		return 0, args, nil, errBadRecord
	}
	first := len(args)
	for rest = record[1+n:]; len(args) == first || len(rest) > 0 && rest[0] != 0; {
		size, n := binary.Uvarint(rest)
		if n <= 0 || size-1 > uint64(len(rest)-n) {
			return 0, args, nil, errBadRecord
		}
		end := n + int(size-1)
		args, rest = append(args, rest[n:end:end]), rest[end:]
	}
	return int(number), args, rest, nil
}
