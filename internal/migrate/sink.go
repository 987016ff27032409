package migrate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync/atomic"
	"time"

	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/migrate/upstream"
)

const (
	// mostWarnings bounds what one import, or one primary, may add to the server's log.
	mostWarnings = 1000
	// refusalRetry is how often a change is tried again while the disk is full.
	refusalRetry = 100 * time.Millisecond

	skipAdvice = "set import-skip-unsupported yes to go on without it"
)

// A sink puts Redis's data and changes into the engine, until its context ends.
// It implements upstream.Sink.
type sink struct {
	ctx    context.Context
	e      *engine.Engine
	client *engine.Client
	// dropExpired leaves out keys that are past their deadline. That is safe only
	// if no changes follow.
	dropExpired bool

	skipped  *atomic.Int64
	warnings map[string]bool
}

func (m *Migrator) newSink(ctx context.Context, source string) *sink {
	s := &sink{ctx: ctx, e: m.e, client: m.e.NewClient(nil, source, ""), skipped: &m.skipped, warnings: map[string]bool{}}
	_ = m.e.Exclusively(nil, func(*engine.Call) error { // If the engine is closed, so is all that follows.
		s.client.Primary = true
		return nil
	})
	return s
}

func (s *sink) close() { s.client.Close() }

// exclusively runs fn as the primary, unless the sink has been stopped. Whoever
// stops it during exclusive work can thus be sure that no change follows.
func (s *sink) exclusively(fn func(*engine.Call) error) error {
	return s.e.Exclusively(s.client, func(c *engine.Call) error {
		if err := s.ctx.Err(); err != nil {
			return err
		}
		return fn(c)
	})
}

// warn logs each loss once.
func (s *sink) warn(message, what string) {
	if s.warnings[what] || len(s.warnings) == mostWarnings {
		return
	}
	s.warnings[what] = true
	if s.e.Logger.Warn(message, "what", what); len(s.warnings) == mostWarnings {
		s.e.Logger.Warn("further losses are only counted, as import_skipped in INFO")
	}
}

// refuse decides about something that Trellis cannot take: it returns the error
// that ends the migration, or nil if the settings say to go on.
func (s *sink) refuse(what error) error {
	if !s.e.Config.ImportSkip.Load() {
		return fmt.Errorf("%w; %s", what, skipAdvice)
	}
	s.skipped.Add(1)
	s.warn("skipped", what.Error())
	return nil
}

// Load reads an RDB file into the empty engine.
func (s *sink) Load(r io.Reader, _ bool) (upstream.Loaded, error) {
	return (&fileLoader{sink: s}).load(r)
}

var errLogFull = errors.New("the log refuses writes")

// Apply runs one transaction as one record of the log.
func (s *sink) Apply(commands []upstream.Command) error {
	for {
		err := s.exclusively(func(c *engine.Call) error {
			if c.WriteRefusal() != nil {
				return errLogFull
			}
			return s.run(c, commands)
		})
		if !errors.Is(err, errLogFull) {
			return err
		}
		time.Sleep(refusalRetry)
	}
}

func (s *sink) run(c *engine.Call, commands []upstream.Command) error {
	// A transaction with a command that is known to fail must not begin.
	if len(commands) > 1 && !s.e.Config.ImportSkip.Load() {
		for _, command := range commands {
			if _, _, err := s.prepare(command); err != nil {
				return s.refuse(commandError(command, err))
			}
		}
	}
	for _, command := range commands {
		spec, args, err := s.prepare(command)
		if spec != nil {
			s.client.DB, c.Reply.Buf = command.DB, c.Reply.Buf[:0]
			err = c.Run(spec, args, c.Reply)
		}
		if err != nil {
			if err := s.refuse(commandError(command, err)); err != nil {
				return err
			}
		}
	}
	return nil
}

func commandError(command upstream.Command, err error) error {
	return fmt.Errorf("cannot apply %.200q in database %d: %w", command.Args[:min(len(command.Args), 2)], command.DB, err)
}

// prepare returns how to run a command here, or no spec if there is nothing to do.
func (s *sink) prepare(command upstream.Command) (*engine.Spec, [][]byte, error) {
	if command.Is("PING") || command.Is("REPLCONF") {
		return nil, nil, nil
	}
	if args := withoutProducers(command); len(args) < len(command.Args) {
		s.warn("not imported", "the state of idempotent stream producers")
		if command.Args = args; args == nil {
			return nil, nil, nil
		}
	}
	if command.Is("RESTORE-ASKING") { // From a cluster node that takes over a slot.
		command.Args = append([][]byte{[]byte("RESTORE")}, command.Args[1:]...)
	}
	if err := checkDB(s.e, command.DB); err != nil {
		return nil, nil, err
	}
	spec, err := s.e.Lookup(command.Args)
	switch {
	case err != nil:
		return nil, nil, errors.New("unknown command, or wrong number of arguments")
	case spec.Flags&(engine.Write|engine.ReadOnly) == 0 && spec.Group != engine.GroupScripting && !command.Is("PUBLISH") && !command.Is("SPUBLISH"):
		// A primary has a say over the data, and not over this server. Reads count
		// because PFCOUNT updates a cache.
		return nil, nil, errors.New("it is not a change to data")
	}
	return spec, command.Args, nil
}

// withoutProducers drops what a command says about idempotent stream producers,
// which may be all of it.
func withoutProducers(command upstream.Command) [][]byte {
	args := command.Args
	if command.Is("XIDMPRECORD") || command.Is("XCFGSET") {
		return nil
	}
	if !command.Is("XADD") {
		return args
	}
	from, to := 0, 0 // The producer's option.
	for i := 2; i < len(args); i++ {
		switch is := func(word string) bool { return i < len(args) && engine.IsKeyword(args[i], word) }; {
		case is("IDMP"):
			from, to, i = i, i+3, i+2
		case is("IDMPAUTO"):
			from, to, i = i, i+2, i+1
		case is("MAXLEN"), is("MINID"), is("LIMIT"):
			if i++; is("=") || is("~") {
				i++
			}
		case is("NOMKSTREAM"), is("KEEPREF"), is("DELREF"), is("ACKED"):
		case to == 0:
			return args
		case is("*"): // Redis passes on a repeat too, but fills in an ID only if it added an entry.
			return nil
		default:
			return slices.Concat(args[:from], args[to:])
		}
	}
	return args
}

func checkDB(e *engine.Engine, db int) error {
	if db >= e.Keys.Databases() {
		return fmt.Errorf("it needs a databases setting above %d", db)
	}
	return nil
}

// Settle waits until the log holds what was applied.
func (s *sink) Settle() error {
	if log := s.e.Log(); log != nil && !s.e.AwaitLog(log.Appended(), s.ctx.Done()) {
		return s.ctx.Err()
	}
	return nil
}
