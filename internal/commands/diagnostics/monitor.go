package diagnostics

import (
	"fmt"
	"slices"
	"sync"

	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/resp"
)

// A monitor is the observer that copies commands to MONITOR clients. It is on only while there are any.
type monitor struct {
	e       *engine.Engine
	mu      sync.RWMutex
	clients []*engine.Client
}

func installMonitor(e *engine.Engine) {
	m := &monitor{e: e}
	e.Register(engine.GroupServer, engine.Spec{
		Name: "MONITOR", Arity: 1, Flags: adminFlags | engine.NoScript | engine.Exclusive, Run: m.runMonitor,
		Doc: engine.Doc{Summary: "Receive each command that the server runs.", Since: "1.0.0", Cost: "O(1)"},
	})
	e.OnReset(m.forget)
}

func (m *monitor) runMonitor(c *engine.Call) error {
	if !c.CanBlock() {
		return resp.Error("ERR MONITOR isn't allowed for DENY BLOCKING client")
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if !c.Client.Monitoring.Swap(true) {
		m.clients = append(m.clients, c.Client)
	}
	m.e.SetObserver(m, true)
	c.Reply.OK()
	return nil
}

func (m *monitor) forget(cl *engine.Client) {
	if !cl.Monitoring.Swap(false) {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.clients = slices.DeleteFunc(m.clients, func(other *engine.Client) bool { return other == cl })
	// Switching off takes all gates, and the caller holds one.
	go func() {
		_ = m.e.Exclusively(nil, func(*engine.Call) error { // A closed store has nothing to switch off.
			m.e.SetObserver(m, len(m.clients) > 0)
			return nil
		})
	}()
}

// CommandStarting implements engine.Observer.
func (m *monitor) CommandStarting(c *engine.Call) {
	if c.Spec.Flags&engine.Admin != 0 || c.Engine().Loading() {
		return
	}
	source, now := c.Client.Addr, m.e.Now()
	if c.Caller != nil && c.Caller.Group == engine.GroupScripting {
		source = "lua"
	}
	line := fmt.Appendf(nil, "+%d.%06d [%d %s]", now.Unix(), now.Nanosecond()/1000, c.Client.DB, source)
	for i := range c.Args {
		line = resp.AppendQuoted(append(line, ' '), shownArg(m.e.Config, c.Spec, c.Args, i))
	}
	m.mu.RLock()
	defer m.mu.RUnlock()
	to := m.clients
	if c.Spec.Name == "RESET" {
		// Its line would follow its reply, when the client no longer expects any.
		to = slices.DeleteFunc(slices.Clone(to), func(cl *engine.Client) bool { return cl == c.Client })
	}
	c.Send(append(line, "\r\n"...), to...)
}

// KeyEvent implements engine.Observer.
func (*monitor) KeyEvent(*engine.Call, engine.Event) {}

// Flushed implements engine.Observer.
func (*monitor) Flushed(*engine.Call) {}

func (*monitor) Reinterpreted(*engine.Call, string) {}
