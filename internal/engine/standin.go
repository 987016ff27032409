package engine

import (
	"math/rand/v2"
	"runtime"
)

// A worker that lets go of its gate in the middle of a batch keeps its scratch
// space, and leaves another worker at the gate.

// stepAside puts a spare worker at w's gate, which is held, and then calls release.
func (w *worker) stepAside(release func()) {
	e := w.e
	e.spares.mu.Lock()
	if len(e.spares.idle) == 0 {
		e.spares.idle = append(e.spares.idle, e.addWorker(rand.New(rand.NewPCG(w.random.Uint64(), 0))))
	}
	n := len(e.spares.idle) - 1
	e.gates[w.gate].worker, e.spares.idle = e.spares.idle[n], e.spares.idle[:n]
	e.spares.mu.Unlock()
	release()
}

// stepBack takes all gates and puts w back at its own.
func (w *worker) stepBack() {
	e := w.e
	e.lockGates()
	e.spares.mu.Lock()
	e.spares.idle = append(e.spares.idle, e.gates[w.gate].worker)
	e.spares.mu.Unlock()
	e.gates[w.gate].worker = w
}

// addWorker runs before Start, or with a gate and the spares' lock held.
func (e *Engine) addWorker(random *rand.Rand) *worker {
	w := newWorker(e, random)
	w.stats.Commands = make([]CommandStats, len(e.commands.all))
	e.workers = append(e.workers, w)
	return w
}

// Overrun is for an Exclusive command, such as a script, that has run too long and
// should call it every millisecond or so. It lets waiting clients in for a moment,
// but only for AllowBusy commands; the rest get refusal. The caller stands still
// meanwhile, so those commands may look at its state.
func (c *Call) Overrun(refusal error) {
	w, e := c.w, c.w.e
	e.busyError = refusal
	e.setMode(busy, true)
	w.stepAside(e.unlockGates)
	if driver := c.Client.driver; driver != nil {
		driver.ServeOthers()
	} else {
		runtime.Gosched()
	}
	w.stepBack()
	e.setMode(busy, false)
}

// Interrupt asks a command that overruns, now or later, to give up, because the
// store is about to close. Any goroutine may call it.
func (e *Engine) Interrupt() { e.interrupted.Store(true) }

// Interrupted reports whether Interrupt was called.
func (e *Engine) Interrupted() bool { return e.interrupted.Load() }

// Abandon is for an Exclusive command that gives up after changing data. Its
// effects are not logged and its messages not sent. Memory then holds half of an
// atomic step, so the store refuses all further work, snapshots included.
func (c *Call) Abandon() {
	w := c.w
	w.record, w.readyKeys, w.outbox, w.log = nil, nil, outbox{}, nil
	w.e.setMode(closed, true)
	c.Client.Kill() // A transaction around the command must not be acknowledged.
}

// Busy reports whether a command is overrunning. The caller holds a gate.
func (e *Engine) Busy() bool { return e.mode&busy != 0 }
