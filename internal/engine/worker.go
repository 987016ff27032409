package engine

import (
	"math/rand/v2"
	"sync"
	"time"

	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/keyspace"
	"github.com/trellis-store/trellis/internal/resp"
	"github.com/trellis-store/trellis/internal/schema"
	"github.com/trellis-store/trellis/internal/types/json"
)

type gate struct {
	mu     sync.Mutex
	worker *worker
	_      [112]byte // Keeps neighbouring locks off one pair of cache lines.
}

const allShards = ^keyspace.Mask(0)

// A worker is the state of whoever holds its gate.
type worker struct {
	e    *Engine
	keys *keyspace.Keyspace
	gate int
	// exclusive means that all gates are held, and so no shard needs locking.
	exclusive bool
	held      keyspace.Mask

	tickedAt   time.Duration
	nowMs      int64
	firstStamp uint32
	// sampled is the latest measured time of an in-process command, untimedCalls ago.
	sampled      time.Duration
	untimedCalls int
	log          Log
	random       *rand.Rand
	stats        Stats

	call         Call
	nested       []*Call
	depth        int
	cells        []*cell.Cell
	cellsOpen    int
	mayBeSlow    bool // The running command has several keys or none, or has opened a large value.
	inflated     bool // The scratch space has held a large request.
	mayHaveGrown bool // The last request could write, under a memory limit.
	outOfMemory  bool
	record       []byte
	// admittedWrite says that the client being served was let write, and wroteAt is its last record.
	admittedWrite bool
	wroteAt       uint64
	readyKeys     []dbKey
	outbox        outbox
	atCommit      []func(*Call)

	batch
	reply      resp.Writer
	replyAt    int // Where the current request's reply starts.
	asideReply resp.Writer
	unknownKey hashedKey // For a key that no request declared.
	keyword    [32]byte
	system     Client // Stands in for a client in background work.
	nowhere    *cell.Store
	workspace  *json.Workspace
	views      *schema.Session
}

func newWorker(e *Engine, random *rand.Rand) *worker {
	w := &worker{e: e, keys: e.Keys, random: random, nowhere: cell.NewStore(e.Keys.Space().Heap(0), nil)}
	w.workspace = e.JSON.NewWorkspace()
	w.views = schema.NewSession(w.workspace)
	w.call.w, w.system.e, w.requests = w, e, make([]request, 0, batchRequests)
	return w
}

// enter takes a free gate, starting with the one at *preferred, which it updates
// so that a caller tends to keep its worker's memory in its own cache.
func (e *Engine) enter(preferred *int) *worker {
	i := *preferred
	for !e.gates[i].mu.TryLock() {
		if i = (i + 1) % len(e.gates); i == *preferred {
			e.gates[i].mu.Lock()
			break
		}
	}
	*preferred = i
	w := e.gates[i].worker
	w.gate, w.exclusive = i, len(e.gates) == 1
	w.admittedWrite, w.wroteAt = false, 0
	w.refresh()
	return w
}

// refresh reads what may have changed while no gate was held.
func (w *worker) refresh() {
	w.log = w.e.Log()
	w.tick()
}

// tick reads the clock and returns the time since the last reading.
func (w *worker) tick() time.Duration {
	before := w.tickedAt
	w.tickedAt = w.e.clock.elapsed()
	w.nowMs = w.e.clock.unixMs(w.tickedAt)
	w.firstStamp = w.e.policy.FirstStamp(w.nowMs)
	return w.tickedAt - before
}

func (w *worker) leave() {
	if w.exclusive {
		w.e.unlockGates()
	} else {
		w.e.gates[w.gate].mu.Unlock()
	}
}

func (e *Engine) lockGates() {
	for i := range e.gates {
		e.gates[i].mu.Lock()
	}
}

func (e *Engine) unlockGates() {
	for i := range e.gates {
		e.gates[i].mu.Unlock()
	}
}

// exclude trades the worker's gate for all of them. It must let go of its own to
// take them in order, so the gate gets a stand-in worker meanwhile.
func (w *worker) exclude() {
	if w.exclusive {
		return
	}
	if w.gate == 0 {
		for i := 1; i < len(w.e.gates); i++ {
			w.e.gates[i].mu.Lock()
		}
	} else {
		w.stepAside(func() { w.e.gates[w.gate].mu.Unlock() })
		w.stepBack()
	}
	w.exclusive = true
	w.refresh()
}

// lock takes a command's shards, and those that serving their blocked clients will need.
func (w *worker) lock(shards keyspace.Mask) {
	if w.held = allShards; !w.exclusive {
		w.lockShards(shards)
	}
}

func (w *worker) lockShards(shards keyspace.Mask) {
	w.keys.Lock(shards)
	for w.e.blocked.Load() > 0 {
		needed := shards
		for shard := range shards.Shards() {
			needed |= keyspace.Mask(w.e.interests[shard].waiterShards.Load())
		}
		if needed == shards {
			break
		}
		w.keys.Unlock(shards)
		shards = needed
		w.keys.Lock(shards)
	}
	w.held = shards
}

func (w *worker) unlock() {
	if !w.exclusive {
		w.keys.Unlock(w.held)
	}
	w.held = 0
}

// commit ends a unit of work that is atomic to all others.
func (w *worker) commit() {
	if len(w.readyKeys) > 0 {
		w.serveWaiters()
	}
	if len(w.atCommit) > 0 {
		w.runAtCommit()
	}
	if len(w.record) > 0 {
		w.appendRecord()
	}
	if len(w.outbox.letters) > 0 {
		w.outbox.deliver(w.wroteAt)
	}
	w.cellsOpen = 0
	w.unlock()
}

// Exclusively runs fn with all other work excluded, as one log record, on behalf
// of cl or, if that is nil, of the store itself in database 0. It waits for a
// script that overruns. fn may open any key and run commands.
func (e *Engine) Exclusively(cl *Client, fn func(*Call) error) error {
	return e.WithShards(allShards, cl, fn)
}

// WithShards is Exclusively for work that touches only some shards.
func (e *Engine) WithShards(shards keyspace.Mask, cl *Client, fn func(*Call) error) error {
	w := e.enterIdle(shards == allShards)
	defer w.leave()
	if e.mode&closed != 0 {
		return ErrClosed
	}
	defer w.commit()
	w.lock(shards)
	return fn(w.backgroundCall(cl))
}

func (e *Engine) enterIdle(exclusive bool) *worker {
	for {
		preferred := len(e.gates) - 1
		w := e.enter(&preferred)
		if exclusive {
			w.exclude()
		}
		if e.mode&busy == 0 {
			return w
		}
		w.leave()
		time.Sleep(time.Millisecond)
	}
}

func (w *worker) backgroundCall(cl *Client) *Call {
	if cl == nil {
		cl = &w.system
		cl.DB = 0
	}
	w.asideReply = resp.Writer{Buf: w.asideReply.Buf[:0]}
	w.call = Call{w: w, Client: cl, Reply: &w.asideReply}
	w.depth, w.outOfMemory = 0, false
	return &w.call
}
