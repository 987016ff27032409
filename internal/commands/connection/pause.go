package connection

import (
	"sync"
	"time"

	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/resp"
)

// A pause is the guard that holds requests back after CLIENT PAUSE.
type pause struct {
	e *engine.Engine
	// These change only during exclusive work.
	allUntil, writesUntil time.Time
	all                   bool
	timer                 *time.Timer

	mu   sync.Mutex
	held []*engine.Suspension
}

func installPause(e *engine.Engine) {
	p := &pause{e: e}
	e.Register(engine.GroupConnection,
		engine.Spec{Name: "CLIENT PAUSE", Arity: -3, Flags: otherClients, Run: p.runClientPause,
			Doc: engine.Doc{Summary: "Hold back all commands, or writes, for some milliseconds.", Syntax: "timeout [WRITE | ALL]", Since: "3.0.0", Cost: "O(1)"}},
		engine.Spec{Name: "CLIENT UNPAUSE", Arity: 2, Flags: otherClients, Run: p.runClientUnpause,
			Doc: engine.Doc{Summary: "End a pause of writes early.", Since: "6.2.0", Cost: "O(N) in the number of paused clients"}},
	)
}

// Admit implements engine.Guard.
func (p *pause) Admit(c *engine.Call) error {
	writes := mayWrite(c.Spec, c.Args) || c.Spec.Name == "EXEC" && c.Client.AnyQueued(mayWrite)
	if !c.CanBlock() || !p.all && !writes {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.held = append(p.held, c.Suspend())
	return engine.ErrRetry
}

func mayWrite(spec *engine.Spec, args [][]byte) bool {
	switch spec.Name {
	case "PUBLISH", "SPUBLISH", "PFCOUNT":
		return true // Redis counts these as writes, because its replicas receive them.
	}
	return spec.Flags&(engine.Write|engine.MayWrite) != 0 && (spec.OnlyReadsIf == nil || !spec.OnlyReadsIf(args))
}

func (p *pause) runClientPause(c *engine.Call) error {
	if len(c.Args) > 4 {
		return c.Spec.ArityError()
	}
	if len(c.Args) == 4 && !c.Is(3, "WRITE") && !c.Is(3, "ALL") {
		return resp.Error("ERR CLIENT PAUSE mode must be WRITE or ALL")
	}
	length, err := c.TimeoutMs(2)
	if err != nil {
		return err
	}
	end := time.Now().Add(length)
	if end.After(p.writesUntil) {
		p.writesUntil = end
	}
	if end.After(p.allUntil) && !c.Is(3, "WRITE") {
		p.allUntil = end
	}
	p.update()
	c.Reply.OK()
	return nil
}

func (p *pause) runClientUnpause(c *engine.Call) error {
	p.allUntil, p.writesUntil = time.Time{}, time.Time{}
	p.update()
	c.Reply.OK()
	return nil
}

// update brings the guard in line with the deadlines, and has the held requests try again.
func (p *pause) update() {
	all, writes := time.Until(p.allUntil), time.Until(p.writesUntil)
	p.all = all > 0
	p.e.SetGuard(p, writes > 0)
	p.e.SetPaused(writes > 0)
	for _, request := range p.held {
		request.Resume(nil)
	}
	if p.held = nil; p.timer != nil {
		p.timer.Stop()
	}
	next := writes
	if p.all {
		next = all
	}
	if next > 0 {
		p.timer = time.AfterFunc(next, func() {
			// It fails only if the store has closed, and the pause with it.
			_ = p.e.Exclusively(nil, func(*engine.Call) error { p.update(); return nil })
		})
	}
}
