package engine

import "math/rand/v2"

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

// Overrun is for an Exclusive command, such as a script, that has run too long.
// It lets other clients in, but only for AllowBusy commands; the rest get refusal.
// The store is still the caller's alone. It should now call ServeOthers every
// millisecond or so, and must call the returned function before it returns.
func (c *Call) Overrun(refusal error) (end func()) {
	w, e := c.w, c.w.e
	e.busyError = refusal
	e.setMode(busy, true)
	w.stepAside(e.unlockGates)
	return func() {
		w.stepBack()
		e.setMode(busy, false)
	}
}

// ServeOthers gives a turn to the clients that share an event loop with an
// overrunning command.
func (c *Call) ServeOthers() {
	if driver := c.Client.driver; driver != nil {
		driver.ServeOthers()
	}
}

// Busy reports whether a command is overrunning. The caller holds a gate.
func (e *Engine) Busy() bool { return e.mode&busy != 0 }
