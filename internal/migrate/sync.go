package migrate

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/resp"
)

const (
	errNoReplicas resp.Error = "ERR Trellis feeds no replicas; fetch its data with redis-cli --rdb"
	errExporting  resp.Error = "ERR an export is already in progress"

	// heldBytes of an export are held back, so that a small one can still fail with a reply.
	heldBytes = 1 << 20
	// An export waits for its client once that has this much to read.
	unsentBytes = 4 << 20
	stallLimit  = time.Minute
	markBytes   = 40
)

// A syncRequest is what a client has said with REPLCONF.
type syncRequest struct {
	takesMark     bool
	isReplica     bool
	functionsOnly bool
}

func (m *Migrator) takeRequest(cl *engine.Client) syncRequest {
	m.requests.Lock()
	defer m.requests.Unlock()
	request := m.requests.byClient[cl]
	delete(m.requests.byClient, cl)
	return request
}

func (m *Migrator) runReplConf(c *engine.Call) error {
	if len(c.Args)%2 == 0 {
		return resp.ErrSyntax
	}
	m.requests.Lock()
	defer m.requests.Unlock()
	request := m.requests.byClient[c.Client]
	for i := 1; i < len(c.Args); i += 2 {
		switch c.Keyword(i) {
		case "CAPA":
			request.takesMark = request.takesMark || c.Is(i+1, "EOF")
		case "LISTENING-PORT":
			request.isReplica = true
		case "RDB-FILTER-ONLY":
			if request.functionsOnly = c.Is(i+1, "FUNCTIONS"); !request.functionsOnly {
				return resp.Errorf("ERR Unsupported rdb-filter-only option: %.128s", c.Args[i+1])
			}
		case "RDB-ONLY", "IP-ADDRESS":
		case "ACK", "GETACK":
			return nil // These never get a reply.
		default:
			return resp.Errorf("ERR Unrecognized REPLCONF option: %.128s", c.Args[i])
		}
	}
	m.requests.byClient[c.Client] = request
	c.Reply.OK()
	return nil
}

func (m *Migrator) runSync(c *engine.Call) error {
	request := m.takeRequest(c.Client)
	switch {
	case request.isReplica || !c.CanBlock():
		// A replica would take the file, and then go stale without knowing.
		return errNoReplicas
	case m.exporting.Swap(true):
		return errExporting
	}
	d := &download{client: c.Client, limit: m.e.Config.ReplyBufferLimit.Get()}
	if request.takesMark {
		d.mark = strings.Repeat(rand.Text(), 2)[:markBytes]
	}
	suspension, address := c.Suspend(), c.Client.Addr
	m.running.Go(func() {
		err := m.disk.WithoutSnapshots(m.ctx, func(ctx context.Context) error {
			d.ctx = ctx
			return m.export(ctx, d, request.functionsOnly)
		})
		m.exporting.Store(false)
		if err != nil {
			m.e.Logger.Error("cannot export the data", "client", address, "error", err)
		}
		suspension.Resume(func(w *resp.Writer) { d.finish(w, err) })
	})
	return nil
}

// A download is an RDB file on its way to a client, as "$EOF:mark", a line break,
// the file and the mark. For a client that needs "$length" it is held back whole.
type download struct {
	ctx    context.Context
	client *engine.Client
	mark   string
	limit  int
	// pressed reports that commands will soon wait for the export.
	pressed func() bool

	held    []byte
	started bool
}

func (d *download) Write(piece []byte) (int, error) {
	if !d.started {
		d.held = append(d.held, piece...)
		if d.mark == "" && len(d.held) > d.limit {
			return 0, errors.New("too much data for a client that has not sent REPLCONF capa eof")
		} else if d.mark != "" && len(d.held) > heldBytes {
			d.client.Send(d.opening())
			d.held, d.started = nil, true
		}
		return len(piece), nil
	}
	// A slow client must not slow others down. If it comes to that, the file
	// piles up instead, until the client passes its limit and is closed.
	unsent, movedAt := d.client.Unsent(), time.Now()
	for unsent > unsentBytes && !d.pressed() && !d.client.Closing() && d.ctx.Err() == nil {
		time.Sleep(time.Millisecond)
		if now := d.client.Unsent(); now != unsent {
			unsent, movedAt = now, time.Now()
		} else if time.Since(movedAt) > stallLimit {
			return 0, errors.New("the client has stopped reading")
		}
	}
	if d.client.Closing() {
		return 0, errors.New("the client has gone")
	}
	d.client.Send(piece)
	return len(piece), context.Cause(d.ctx)
}

func (d *download) opening() []byte {
	if d.mark == "" {
		return append(fmt.Appendf(nil, "$%d\r\n", len(d.held)), d.held...)
	}
	return append([]byte("$EOF:"+d.mark+"\r\n"), d.held...)
}

func (d *download) finish(w *resp.Writer, err error) {
	switch {
	case err != nil && d.started:
		d.client.Kill() // The only way left to say that the file is not whole.
	case err != nil:
		w.Error(engine.AsReply(err))
	case d.started:
		w.Buf = append(w.Buf, d.mark...)
	default:
		w.Buf = append(append(w.Buf, d.opening()...), d.mark...)
	}
}
