package migrate

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"strconv"
	"time"

	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/migrate/upstream"
	"github.com/trellis-store/trellis/internal/rdb"
	"github.com/trellis-store/trellis/internal/values"
)

const (
	// sliceBytes of a file are decoded at a time, with all other work excluded.
	sliceBytes       = 64 << 10
	progressInterval = 5 * time.Second
)

// A fileLoader reads one RDB file into the engine.
//
// Building values needs exclusive work, but waiting for a disk or a primary must
// not hold up INFO and the like, even in the middle of a huge value. So the
// decoder runs as a coroutine, which gives the engine back whenever it needs input.
type fileLoader struct {
	*sink
	call   *engine.Call // Of the current slice.
	values values.Loader
	draft  *values.Draft

	keys, expired int
	streamDB      int

	// The coroutine yields a buffer, and finds the outcome of reading into it here.
	yield   func(buffer []byte) bool
	read    int
	readErr error
}

func (l *fileLoader) load(r io.Reader) (upstream.Loaded, error) {
	var loadErr error
	d := rdb.Decoder{Dropped: func(what string) { l.warn("not imported", what) }}
	// The coroutine is never stopped from outside, since it must clean up during
	// exclusive work. A failed read ends it instead.
	resume, _ := iter.Pull(func(yield func([]byte) bool) {
		l.yield, l.draft = yield, values.NewDraft(l.e.Keys.Space().Heap(0), &l.e.Keys.Hooks)
		defer l.draft.Discard()
		loadErr = d.ReadFile(l, l)
	})
	for reported := time.Now(); ; {
		var buffer []byte
		if err := l.e.Exclusively(l.client, func(c *engine.Call) error {
			l.call = c
			buffer, _ = resume()
			return nil
		}); err != nil {
			return upstream.Loaded{}, err
		}
		if buffer == nil {
			break
		}
		if l.read, l.readErr = 0, l.ctx.Err(); l.readErr == nil {
			l.read, l.readErr = r.Read(buffer)
		}
		if time.Since(reported) > progressInterval {
			reported = time.Now()
			l.e.Logger.Info("loading Redis's data", "bytes", d.Offset(), "keys", l.keys)
		}
	}
	if loadErr == nil {
		l.e.Logger.Info("loaded Redis's data", "bytes", d.Offset(), "keys", l.keys, "expired", l.expired)
	}
	return upstream.Loaded{Bytes: d.Offset(), Ahead: d.Buffered(), DB: l.streamDB}, loadErr
}

// Read is the decoder's input.
func (l *fileLoader) Read(buffer []byte) (int, error) {
	l.yield(buffer[:min(len(buffer), sliceBytes)])
	return l.read, l.readErr
}

// Key implements rdb.FileHandler.
func (l *fileLoader) Key(d *rdb.Decoder, key rdb.Key) error {
	err := l.values.Load(d, key.Type, &l.draft.Cell)
	if _, unsupported := errors.AsType[*rdb.UnsupportedError](err); unsupported {
		return l.refuse(keyError(key, err))
	}
	switch {
	case errors.Is(err, values.ErrEmpty):
		return nil
	case err != nil:
		return err
	}
	defer l.draft.Delete()
	if err := checkDB(l.e, key.DB); err != nil {
		return l.refuse(keyError(key, err))
	}
	if key.ExpireAtMs != rdb.NoExpiry {
		if l.dropExpired && key.ExpireAtMs <= l.call.NowMs() {
			l.expired++
			return nil
		}
		l.draft.SetExpireAtMs(max(key.ExpireAtMs, 1))
	}
	k := l.call.Open(key.DB, key.Name, engine.ToWrite)
	defer l.call.Done()
	if k.Exists() {
		return d.Corrupt("the key %.200q comes twice", key.Name)
	}
	l.draft.SetAccess(k.FirstAccess)
	l.draft.MoveTo(k)
	l.keys++
	return nil
}

func keyError(key rdb.Key, err error) error {
	return fmt.Errorf("cannot hold the key %.200q of database %d: %w", key.Name, key.DB, err)
}

// Function implements rdb.FileHandler.
func (l *fileLoader) Function(source []byte) error {
	return l.run(l.call, []upstream.Command{{Args: [][]byte{[]byte("FUNCTION"), []byte("LOAD"), source}}})
}

// Aux implements rdb.FileHandler.
func (l *fileLoader) Aux(name, value []byte) error {
	if db, err := strconv.Atoi(string(value)); string(name) == "repl-stream-db" && err == nil {
		l.streamDB = max(db, 0)
	}
	return nil
}
