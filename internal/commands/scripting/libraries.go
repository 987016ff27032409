package scripting

import (
	"errors"
	"log/slog"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/lua/sandbox"
	"github.com/trellis-store/trellis/internal/rdb"
	"github.com/trellis-store/trellis/internal/resp"
)

// loadTimeout bounds the run of a library's body, during which nobody is served.
const loadTimeout = 500 * time.Millisecond

// libraries are the loaded function libraries.
type libraries struct {
	e         *engine.Engine
	byName    map[string]*sandbox.Library
	functions map[string]registration // By lower-case name.
	sandbox   *sandbox.Functions      // Nil until a library is loaded.
}

type registration struct {
	*sandbox.Function
	library *sandbox.Library
}

// A policy says what becomes of the loaded libraries when others are added.
type policy uint8

const (
	keepOld    policy = iota // A library with a known name is an error.
	replaceOld               // It replaces the one with that name.
	flushOld                 // All old libraries go.
)

func (l *libraries) init(e *engine.Engine) {
	l.e, l.byName, l.functions = e, map[string]*sandbox.Library{}, map[string]registration{}
}

func (l *libraries) sorted() []*sandbox.Library {
	return slices.SortedFunc(maps.Values(l.byName), func(a, b *sandbox.Library) int { return strings.Compare(a.Name, b.Name) })
}

// find returns the function with a name in any letter case, or nil.
func (l *libraries) find(name []byte) *sandbox.Function {
	var room [64]byte
	lower := room[:0]
	for _, c := range name {
		if c >= 'A' && c <= 'Z' {
			c += 'a' - 'A'
		}
		lower = append(lower, c)
	}
	return l.functions[string(lower)].Function
}

// add loads libraries, all or none. Those that were accepted before are exempt from the
// limits, so that stored data always loads.
func (l *libraries) add(sources []string, old policy, accepted bool) error {
	added := &libraries{}
	added.init(l.e)
	for _, source := range sources {
		library, err := l.load(source, accepted)
		if err != nil {
			return err
		}
		if err := added.checkFree(library, nil); err != nil {
			return err
		}
		added.insert(library)
	}
	if old == flushOld {
		l.init(l.e)
	}
	var replaced map[string]*sandbox.Library
	if old == replaceOld {
		replaced = added.byName
	}
	for _, library := range added.sorted() {
		if err := l.checkFree(library, replaced); err != nil {
			return err
		}
	}
	for name := range replaced {
		l.remove(name)
	}
	for _, library := range added.byName {
		l.insert(library)
	}
	return nil
}

func (l *libraries) load(source string, accepted bool) (*sandbox.Library, error) {
	if l.sandbox == nil {
		l.sandbox = sandbox.NewFunctions()
	}
	if accepted {
		return l.sandbox.Load(source, &loadMonitor{e: l.e}, math.MaxInt)
	}
	return l.sandbox.Load(source, &loadMonitor{e: l.e, timed: true}, l.e.Config.LuaMemoryLimit.Get())
}

// checkFree returns an error if library needs a name that is taken, other than by a library
// that is about to be replaced.
func (l *libraries) checkFree(library *sandbox.Library, replaced map[string]*sandbox.Library) error {
	if l.byName[library.Name] != nil && replaced[library.Name] == nil {
		return resp.Errorf("ERR Library %s already exists", library.Name)
	}
	for _, fn := range library.Functions {
		if owner := l.functions[strings.ToLower(fn.Name)].library; owner != nil && replaced[owner.Name] == nil {
			return resp.Errorf("ERR Function %s already exists", fn.Name)
		}
	}
	return nil
}

func (l *libraries) insert(library *sandbox.Library) {
	l.byName[library.Name] = library
	for _, fn := range library.Functions {
		l.functions[strings.ToLower(fn.Name)] = registration{fn, library}
	}
}

// remove drops a library, and reports whether there was one.
func (l *libraries) remove(name string) bool {
	library := l.byName[name]
	if library == nil {
		return false
	}
	for _, fn := range library.Functions {
		delete(l.functions, strings.ToLower(fn.Name))
	}
	delete(l.byName, name)
	return true
}

// Name implements engine.State.
func (*libraries) Name() string { return "functions" }

// AppendTo implements engine.State. The state is what FUNCTION DUMP returns.
func (l *libraries) AppendTo(dst []byte) []byte {
	if len(l.byName) == 0 {
		return dst
	}
	payload, _ := l.dump(rdb.Native()) // That format has functions, so this cannot fail.
	return append(dst, payload...)
}

// Restore implements engine.State.
func (l *libraries) Restore(saved []byte) error {
	if len(saved) == 0 {
		return l.add(nil, flushOld, true)
	}
	return l.restore(saved, flushOld, true)
}

func (l *libraries) dump(format rdb.Format) ([]byte, error) {
	var encoder rdb.Encoder
	encoder.ResetBytes(nil, format)
	for _, library := range l.sorted() {
		encoder.Function([]byte(library.Source))
	}
	return encoder.Payload()
}

func (l *libraries) restore(payload []byte, old policy, accepted bool) error {
	var decoder rdb.Decoder
	if err := decoder.ResetPayload(payload); errors.Is(err, rdb.ErrBadTrailer) {
		return resp.ErrBadPayload
	}
	var sources []string
	for len(decoder.Buffered()) > 0 {
		source, err := decoder.ReadFunction()
		if err != nil {
			return err
		}
		sources = append(sources, string(source))
	}
	return l.add(sources, old, accepted)
}

// loadMonitor watches over the run of a library's body.
type loadMonitor struct {
	e         *engine.Engine
	timed     bool
	startedAt time.Time
}

// Poll implements sandbox.Monitor.
func (m *loadMonitor) Poll() error {
	if m.startedAt.IsZero() {
		m.startedAt = time.Now()
	}
	if m.timed && time.Since(m.startedAt) > loadTimeout {
		return resp.Error("ERR FUNCTION LOAD timeout")
	}
	return nil
}

// Log implements sandbox.Monitor.
func (m *loadMonitor) Log(level slog.Level, message string) { logMessage(m.e, level, message) }
