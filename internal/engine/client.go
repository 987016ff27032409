package engine

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/trellis-store/trellis/internal/resp"
	"github.com/trellis-store/trellis/internal/schema"
)

// A Driver moves one client's bytes.
type Driver interface {
	// Wake asks for a call to Serve, because the client has mail or is to be closed.
	// It may come from any goroutine and must not block.
	Wake()
	// ServeOthers serves, without waiting, the other clients that this one's
	// goroutine is responsible for.
	ServeOthers()
	// Unsent returns the bytes of replies that the client has not yet taken.
	Unsent() int64
}

// A Client is one connection's state. Its plain fields belong to its own commands
// and to exclusive work.
type Client struct {
	ID              int64
	Addr, LocalAddr string
	CreatedAtMs     int64
	// ActiveAtMs and LastCommand describe the latest request.
	ActiveAtMs  int64
	LastCommand *Spec

	Name, LibName, LibVersion string

	// User is whom the client acts as; nil is the default user.
	User User
	// Unauthenticated clients may send only NoAuth commands, and only small ones.
	Unauthenticated bool
	// NoEvict exempts the client from the bound on all clients' buffers together.
	NoEvict atomic.Bool

	DB    int
	RESP3 atomic.Bool
	// Versions are those of the schemas that the client has asked for.
	Versions schema.Choices
	// NoTouch keeps the client's reads out of access stamps.
	NoTouch bool
	// Primary marks a source of writes that were decided elsewhere. They pass all
	// guards and limits, and see no key as expired.
	Primary bool
	// Owner marks the program that embeds the store, to which no access rules apply.
	Owner bool
	// Subscriptions counts channels and patterns. While it has any, a RESP2 client
	// may send only Subscribed commands.
	Subscriptions atomic.Int32
	// Subscribed splits that count into channels, patterns and shard channels.
	Subscribed [3]int
	// Tracking is nil unless the client keeps a cache.
	Tracking   *Tracking
	Monitoring atomic.Bool
	// Muted drops replies, and SkipReplies drops that many.
	Muted       bool
	SkipReplies int

	e        *Engine
	driver   Driver
	gate     int
	parser   resp.Parser
	input    []byte // Received, and from inputAt on not yet executed.
	inputAt  int
	backlog  bool // Input holds whole requests.
	waiting  bool
	position uint64
	buffered atomic.Int64
	tx       transaction
	mailbox  mailbox
	closing  atomic.Bool
	killed   atomic.Bool
}

// Tracking is how a client wants to hear of changes to the keys that it caches.
type Tracking struct {
	Broadcast, OptIn, OptOut, NoLoop bool
	// Redirect is the ID of the client that gets the messages, or 0.
	Redirect       int64
	RedirectBroken atomic.Bool
	// Caching says that CLIENT CACHING has reversed OptIn or OptOut for the next command.
	Caching  bool
	Prefixes []string
}

// A User is an identity under access control.
type User interface{ Name() string }

// DefaultUser names the user of a client that has not said who it is.
const DefaultUser = "default"

// UserName returns the name of the client's user.
func (cl *Client) UserName() string {
	if cl.User == nil {
		return DefaultUser
	}
	return cl.User.Name()
}

type clientList struct {
	mu       sync.Mutex
	byID     map[int64]*Client
	lastID   int64
	onOpen   []func(*Client)
	onReset  []func(*Client)
	buffered atomic.Int64
}

// NewClient adds a client. Its driver must call Close when it is done.
func (e *Engine) NewClient(driver Driver, addr, localAddr string) *Client {
	return e.addClient(&Client{driver: driver, Addr: addr, LocalAddr: localAddr})
}

// NewOwner is NewClient for the program that embeds the store.
func (e *Engine) NewOwner(driver Driver) *Client {
	const addr = "in-process:0"
	return e.addClient(&Client{driver: driver, Addr: addr, LocalAddr: addr, Owner: true})
}

func (e *Engine) addClient(cl *Client) *Client {
	nowMs := e.NowMs()
	cl.e, cl.CreatedAtMs, cl.ActiveAtMs = e, nowMs, nowMs
	for _, opened := range e.clients.onOpen {
		opened(cl)
	}
	e.clients.mu.Lock()
	defer e.clients.mu.Unlock()
	if e.clients.byID == nil {
		e.clients.byID = map[int64]*Client{}
	}
	e.clients.lastID++
	cl.ID, cl.gate = e.clients.lastID, int(e.clients.lastID)%e.Cores()
	e.clients.byID[cl.ID] = cl
	return cl
}

// PreferGate makes clients that share a goroutine share a gate.
func (cl *Client) PreferGate(i int) { cl.gate = i % len(cl.e.gates) }

// OnOpen registers, before Start, a function that sets up each new client. No gate is held.
func (e *Engine) OnOpen(fn func(*Client)) { e.clients.onOpen = append(e.clients.onOpen, fn) }

// OnReset registers, before Start, a function that drops what a client has set
// up, at RESET and when it closes. One gate is held, perhaps while a script
// overruns, so the function guards what it touches with a lock of its own.
func (e *Engine) OnReset(fn func(*Client)) { e.clients.onReset = append(e.clients.onReset, fn) }

// Reset returns the client to the state of a new one. The caller holds a gate.
func (cl *Client) Reset() {
	cl.endTransaction()
	for _, reset := range cl.e.clients.onReset {
		reset(cl)
	}
	cl.DB, cl.NoTouch, cl.Muted, cl.SkipReplies = 0, false, false, 0
	cl.Name = ""
	cl.NoEvict.Store(false)
	cl.Versions = schema.Choices{}
	cl.RESP3.Store(false)
}

// Close removes the client. Only its driver calls this.
func (cl *Client) Close() {
	cl.closing.Store(true)
	cl.killed.Store(true)
	if s := cl.Suspension(); s != nil {
		s.Resume(nil)
	}
	e := cl.e
	w := e.enter(&cl.gate)
	cl.Reset()
	cl.dropInput()
	w.leave()
	cl.collectMail(nil)
	cl.Buffer(-cl.buffered.Load())
	e.clients.mu.Lock()
	defer e.clients.mu.Unlock()
	delete(e.clients.byID, cl.ID)
}

// Clients returns the open clients, oldest first.
func (e *Engine) Clients() []*Client {
	e.clients.mu.Lock()
	defer e.clients.mu.Unlock()
	return slices.SortedFunc(maps.Values(e.clients.byID), func(a, b *Client) int { return cmp.Compare(a.ID, b.ID) })
}

// Client returns the open client with an ID, or nil.
func (e *Engine) Client(id int64) *Client {
	e.clients.mu.Lock()
	defer e.clients.mu.Unlock()
	return e.clients.byID[id]
}

// Quit closes the connection once the replies so far are sent.
func (cl *Client) Quit() { cl.closing.Store(true) }

// Kill closes the connection now. Any goroutine may call it.
func (cl *Client) Kill() {
	cl.closing.Store(true)
	if !cl.killed.Swap(true) {
		cl.wake()
	}
}

// KillForUnread is Kill for a client that has been sent more than it may leave unread.
func (cl *Client) KillForUnread() {
	if !cl.Killed() {
		cl.e.Logger.Warn("closing a client that has too much unread output", "client", cl.ID, "addr", cl.Addr, "unsent", cl.Unsent())
		cl.e.Connections.OutputLimitDisconnects.Add(1)
		cl.Kill()
	}
}

func (cl *Client) wake() {
	if cl.driver != nil {
		cl.driver.Wake()
	}
}

// Closing reports whether the client will execute nothing more.
func (cl *Client) Closing() bool { return cl.closing.Load() }

// Killed reports whether even its unsent replies are to be dropped.
func (cl *Client) Killed() bool { return cl.killed.Load() }

// HasBacklog reports whether Serve stopped early, to bound its time and output,
// and should be called again without new input.
func (cl *Client) HasBacklog() bool { return cl.backlog && !cl.waiting && !cl.Closing() }

// Waiting reports whether the client's last request is suspended. Only its driver asks.
func (cl *Client) Waiting() bool { return cl.waiting }

// ExpectsMail reports whether the client has a reason to be silent. Any goroutine may ask.
func (cl *Client) ExpectsMail() bool {
	return cl.Subscriptions.Load() > 0 || cl.Monitoring.Load() || cl.Suspension() != nil
}

// Position returns the log position that must be acknowledged before the output of
// the last Serve or Do may be sent.
func (cl *Client) Position() uint64 { return cl.position }

// Unsent returns the bytes of output that wait for the client to read them.
func (cl *Client) Unsent() int64 {
	if cl.driver == nil {
		return 0
	}
	return cl.driver.Unsent()
}

// Unexecuted returns the bytes of input that wait to be executed.
func (cl *Client) Unexecuted() int { return len(cl.input) - cl.inputAt + cl.tx.sizeBytes }

// Buffer accounts for a change in the memory that the client's buffers hold.
func (cl *Client) Buffer(deltaBytes int64) {
	cl.buffered.Add(deltaBytes)
	cl.e.clients.buffered.Add(deltaBytes)
}

// OverShare reports whether all clients together hold more buffers than they may,
// and this one is part of the cause.
func (cl *Client) OverShare() bool { return cl.overShareWith(0) }

func (cl *Client) overShareWith(moreBytes int) bool {
	const fairShareBytes = 64 << 10
	more := int64(moreBytes)
	return cl.buffered.Load()+more > fairShareBytes && cl.e.Buffered()+more > cl.e.Config.TotalClientBuffer.Load() && !cl.NoEvict.Load()
}

// Buffered returns the memory in all clients' buffers.
func (e *Engine) Buffered() int64 { return e.clients.buffered.Load() }
