package migrate

import (
	"context"
	"fmt"
	"strconv"
	"sync/atomic"

	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/persist/capture"
	"github.com/trellis-store/trellis/internal/rdb"
	"github.com/trellis-store/trellis/internal/values"
)

// functionsState names the engine.State that holds function libraries, as the
// payload of FUNCTION DUMP.
const functionsState = "functions"

// An exporter writes a capture as an RDB file. It implements capture.Sink.
type exporter struct {
	e       *engine.Engine
	target  string
	format  rdb.Format
	file    rdb.Encoder
	db      int
	shards  []rdb.Encoder
	inexact atomic.Int64
	// fail ends the export from a shard's goroutine.
	fail context.CancelCauseFunc
}

// export writes all data, as of one moment, to out. No other capture may be running.
func (m *Migrator) export(ctx context.Context, out *download, functionsOnly bool) error {
	x := &exporter{e: m.e, target: m.e.Config.RDBTarget.String(), db: -1, shards: make([]rdb.Encoder, m.e.Keys.Shards())}
	x.format, _ = rdb.Target(x.target)
	ctx, x.fail = context.WithCancelCause(ctx)
	defer x.fail(nil)

	var (
		keys      *capture.Capture
		functions []byte
	)
	if err := m.e.Exclusively(nil, func(*engine.Call) error {
		for _, state := range m.e.States() {
			if saved := state.AppendTo(nil); state.Name() == functionsState {
				functions = saved
			} else if len(saved) > 0 && !functionsOnly {
				m.e.Logger.Warn("an RDB file has no place for some of the data", "what", state.Name())
			}
		}
		if !functionsOnly {
			keys = capture.Begin(m.e, x)
		}
		return nil
	}); err != nil {
		return err
	}
	out.pressed = func() bool { return keys != nil && keys.Pressed() }

	x.file.BeginFile(out, x.format)
	x.file.Aux("ctime", strconv.FormatInt(m.e.NowMs()/1000, 10))
	if err := x.writeFunctions(functions); err != nil {
		x.fail(err)
	}
	if keys != nil {
		if err := keys.Run(ctx); err != nil {
			return err
		}
	}
	if err := context.Cause(ctx); err != nil {
		return err
	}
	if err := x.file.EndFile(); err != nil {
		return err
	}
	m.e.Logger.Info("exported the data", "target", x.target, "inexact_documents", x.inexact.Load())
	return nil
}

func (x *exporter) writeFunctions(payload []byte) error {
	if len(payload) == 0 {
		return nil
	}
	var d rdb.Decoder
	if err := d.ResetPayload(payload); err != nil {
		return err
	}
	for len(d.Buffered()) > 0 {
		source, err := d.ReadFunction()
		if err != nil {
			return err
		}
		x.file.Function(source)
	}
	return x.file.Err()
}

func (x *exporter) encode(e *rdb.Encoder, key []byte, expireAtMs int64, v values.Value) error {
	if expireAtMs == 0 {
		expireAtMs = rdb.NoExpiry
	}
	e.Key(key, expireAtMs)
	values.Encode(e, v)
	if e.TakeInexact() && x.inexact.Add(1) <= mostWarnings {
		x.e.Logger.Warn("exported a document whose numbers or depth are beyond RedisJSON", "key", fmt.Sprintf("%.200s", key))
	}
	if err := e.Err(); err != nil {
		return fmt.Errorf("cannot export the key %.200q for rdb-target %s: %w", key, x.target, err)
	}
	return nil
}

func (x *exporter) selectDB(db int) {
	if db != x.db {
		x.db = db
		x.file.SelectDB(db)
	}
}

func (x *exporter) AppendKey(dst []byte, shard int, k *cell.Cell) []byte {
	e := &x.shards[shard]
	e.ResetBytes(dst, x.format)
	if err := x.encode(e, k.Key(), k.ExpireAtMs(), values.Of(k)); err != nil {
		x.fail(err)
	}
	return e.Bytes()
}

func (x *exporter) WriteBatch(db, _ int, keys []byte) error {
	x.selectDB(db)
	x.file.Raw(keys)
	return x.file.Err()
}

func (x *exporter) WriteFrozen(db int, key []byte, expireAtMs int64, v values.Value) error {
	x.selectDB(db)
	return x.encode(&x.file, key, expireAtMs, v)
}
