package engine

import (
	"cmp"
	"log/slog"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/config"
	"github.com/trellis-store/trellis/internal/keyspace"
	"github.com/trellis-store/trellis/internal/schema"
	"github.com/trellis-store/trellis/internal/types/json"
)

// Options are what an Engine takes from its surroundings. All are optional.
type Options struct {
	Config *config.Config
	// Cores is how many commands may run at once; the default is GOMAXPROCS.
	Cores int
	// NowMs replaces the system's clock for expiry and timestamps. Blocking
	// commands still time out in real time.
	NowMs func() int64
	// Seed, if not 0, makes random choices repeatable.
	Seed   uint64
	Logger *slog.Logger
}

// ShutdownOptions are the keywords given to SHUTDOWN.
type ShutdownOptions struct{ Save, NoSave, Force bool }

// A mode is a reason to refuse commands.
type mode uint8

const (
	loading mode = 1 << iota
	busy
	following
	paused
	closed
)

// An Engine is one store. Its exported fields are set up before Start.
type Engine struct {
	Config *config.Config
	Keys   *keyspace.Keyspace
	// JSON holds what all documents share.
	JSON    *json.Store
	Schemas *schema.Registry
	Logger  *slog.Logger

	// SubscriptionsOf lists what a client subscribes to, shard channels among the channels.
	SubscriptionsOf func(cl *Client) (channels, patterns []string)
	// AfterTracked follows each command of a client that has Tracking, shards still held.
	AfterTracked func(c *Call)
	// ExpireParts, for a kind whose Objects are cell.Expirers, removes the parts of a
	// key that are due. It states its effects and calls PartsExpired. If it stops with
	// many left to remove it says so, and is called again without the usual rest.
	ExpireParts [cell.Kinds]func(c *Call, k *cell.Cell) (behind bool)
	// OnSlow hears of each command that reached slowlog-log-slower-than or latency-monitor-threshold.
	OnSlow func(cl *Client, spec *Spec, args [][]byte, took time.Duration)

	// BeforeShutdown hears the options of a SHUTDOWN command and calls done, at once or
	// later. An error keeps the server running. One gate is held, perhaps while a script overruns.
	BeforeShutdown func(o ShutdownOptions, done func(error))
	// AwaitSettings follows each CONFIG SET. If a change takes time to come into
	// force, it takes over the reply and reports true.
	AwaitSettings func(*Call) (waits bool)
	// Shutdown asks the process to stop. It is nil in a store that is embedded.
	Shutdown func()
	// PasswordRequired says that a new client can do nothing until it authenticates.
	PasswordRequired atomic.Bool
	// Connections are counted by the server.
	Connections struct{ Accepted, Rejected, OutputLimitDisconnects atomic.Int64 }

	commands registry
	gates    []gate
	workers  []*worker
	spares   struct {
		mu   sync.Mutex
		idle []*worker
	}
	clock clock

	// These change only during exclusive work.
	mode      mode
	busyError error
	guards    []Guard
	observers []Observer
	policy    keyspace.Policy

	log      atomic.Pointer[attachedLog]
	logWaits struct {
		mu     sync.Mutex
		next   chan struct{}
		wakers []func()
	}
	chores      []Chore
	states      []State
	infos       []InfoSection
	interests   []interests // By shard.
	watching    atomic.Int64
	peakBytes   atomic.Int64
	blocked     atomic.Int64
	interrupted atomic.Bool
	clients     clientList
	upkeep      upkeep
	stop        chan struct{}
	background  sync.WaitGroup
}

// New returns an engine with no commands. Register them, then call Start.
func New(o Options) (*Engine, error) {
	if o.Config == nil {
		o.Config = config.New()
	}
	cores := cmp.Or(o.Cores, runtime.GOMAXPROCS(0))
	keys, err := keyspace.New(cores, o.Config.Databases.Get())
	if err != nil {
		return nil, err
	}
	e := &Engine{
		Config: o.Config, Keys: keys, Logger: cmp.Or(o.Logger, slog.New(slog.DiscardHandler)),
		interests: make([]interests, keys.Shards()), stop: make(chan struct{}),
	}
	e.JSON = json.StoreFor(&keys.Hooks)
	e.Schemas = schema.NewRegistry(e.JSON)
	e.clock.start(o.NowMs)
	// Several cores get one gate more, so that background work holds none of them up.
	e.gates = make([]gate, cores+min(cores-1, 1))
	seed := cmp.Or(o.Seed, rand.Uint64())
	for i := range e.gates {
		e.gates[i].worker = e.addWorker(rand.New(rand.NewPCG(seed, uint64(i))))
	}
	e.watchMemorySettings()
	return e, nil
}

// Start ends registration and begins background upkeep.
func (e *Engine) Start() {
	for _, w := range e.workers {
		w.stats.Commands = make([]CommandStats, len(e.commands.all))
	}
	e.background.Go(e.keepUp)
}

// Cores returns how many commands can run at once.
func (e *Engine) Cores() int { return max(len(e.gates)-1, 1) }

// Close stops background work and frees all data. Later commands get ErrClosed.
func (e *Engine) Close() error {
	e.Interrupt()
	close(e.stop)
	e.background.Wait()
	for _, cl := range e.Clients() {
		cl.Kill()
	}
	defer e.enterIdle(true).leave()
	e.mode |= closed
	return e.Keys.Space().Close()
}

// A Guard can refuse commands, as authentication does.
type Guard interface {
	// Admit sees each request before it is queued or run, and each command that a
	// transaction or script runs. c has no keys open. To have a request tried again
	// later, Admit calls Call.Suspend and returns ErrRetry.
	Admit(c *Call) error
}

// A Permitter is a Guard that can say, leaving no trace, whether it would admit a command.
type Permitter interface {
	Permits(cl *Client, spec *Spec, args [][]byte) bool
}

// Permitted reports whether every Permitter would let the client run a command.
func (c *Call) Permitted(spec *Spec, args [][]byte) bool {
	return !slices.ContainsFunc(c.w.e.guards, func(g Guard) bool {
		p, ok := g.(Permitter)
		return ok && !p.Permits(c.Client, spec, args)
	})
}

// SetGuard switches a guard on or off, before Start or during exclusive work.
func (e *Engine) SetGuard(g Guard, on bool) { e.guards = toggled(e.guards, g, on) }

// SetObserver switches an observer on or off, before Start or during exclusive work.
func (e *Engine) SetObserver(o Observer, on bool) { e.observers = toggled(e.observers, o, on) }

// toggled never changes list, which its caller's caller may be ranging over.
func toggled[T comparable](list []T, item T, on bool) []T {
	switch i := slices.Index(list, item); {
	case on && i < 0:
		return append(slices.Clip(list), item)
	case !on && i >= 0:
		return slices.Concat(list[:i], list[i+1:])
	}
	return list
}

func (e *Engine) setMode(m mode, on bool) {
	if e.mode &^= m; on {
		e.mode |= m
	}
}

// SetLoading makes most commands answer LOADING, and pauses expiry and eviction.
// Call it before Start or during exclusive work.
func (e *Engine) SetLoading(on bool) { e.setMode(loading, on) }

// SetFollowing makes the store read-only to all but Primary clients, and leaves
// expiry and eviction to them. Call it before Start or during exclusive work.
func (e *Engine) SetFollowing(on bool) { e.setMode(following, on) }

// SetPaused suspends expiry and eviction, so that data stands still while writers
// are held back. Call it during exclusive work.
func (e *Engine) SetPaused(on bool) { e.setMode(paused, on) }

// Loading reports whether data is being loaded. The caller holds a gate.
func (e *Engine) Loading() bool { return e.mode&loading != 0 }

// Following reports whether the store follows a primary. The caller holds a gate.
func (e *Engine) Following() bool { return e.mode&following != 0 }

// A State is stored data other than keys, such as function libraries. Changes to
// it are logged as commands; snapshots use these methods, during exclusive work.
type State interface {
	// Name identifies the state on disk and never changes.
	Name() string
	// AppendTo appends the whole state.
	AppendTo(dst []byte) []byte
	// Restore replaces the state with what AppendTo gave, or with none for no bytes.
	Restore(saved []byte) error
}

// AddState registers a State before Start.
func (e *Engine) AddState(s State) { e.states = append(e.states, s) }

// States returns the registered States.
func (e *Engine) States() []State { return e.states }

// An InfoSection contributes lines to a section of INFO, during exclusive work.
type InfoSection struct {
	// Name is the section's heading, such as "Persistence". Several may share one.
	Name string
	// Report gives the lines. One with the name of an earlier line replaces it.
	Report func(field func(name, value string))
	// Reset, if set, zeroes the section's counters for CONFIG RESETSTAT.
	Reset func()
}

// AddInfo registers an InfoSection before Start.
func (e *Engine) AddInfo(s InfoSection) { e.infos = append(e.infos, s) }

// Infos returns the registered InfoSections.
func (e *Engine) Infos() []InfoSection { return e.infos }
