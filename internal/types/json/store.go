package json

import (
	"sync"
	"sync/atomic"

	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/jsonpack"
	"github.com/trellis-store/trellis/internal/jsonpath"
	"github.com/trellis-store/trellis/internal/types/json/shape"
)

// Limits bounds what one request may ask for.
type Limits struct {
	// Depth is how deeply containers may nest, up to MaxDepth.
	Depth int
	// PathWork is how many steps a path may take for each byte of the document,
	// on top of a fixed allowance.
	PathWork int
}

// The default and the highest limits.
const (
	DefaultDepth    = 512
	MaxDepth        = 10_000
	DefaultPathWork = 16
	MaxPathWork     = 1 << 20
)

// Store holds what documents share. It is safe for concurrent use.
type Store struct {
	shapes     *shape.Registry
	packed     source // Of all documents that have no nodes.
	paths      *jsonpath.Cache
	limits     atomic.Pointer[Limits]
	workspaces sync.Pool
}

// NewStore returns a Store with the default limits.
func NewStore() *Store {
	s := &Store{shapes: shape.NewRegistry(), paths: jsonpath.NewCache()}
	s.packed.shapes = &s.shapes.Table
	s.SetLimits(Limits{DefaultDepth, DefaultPathWork})
	s.workspaces.New = func() any { return s.NewWorkspace() }
	return s
}

// StoreFor returns the Store of the cells that have these hooks. The first call
// creates it and sets the release hook.
func StoreFor(hooks *cell.Hooks) *Store {
	return cell.Shared(hooks, cell.JSON, func(hooks *cell.Hooks) *Store {
		s := NewStore()
		hooks.Release[cell.JSON] = s.Release
		return s
	})
}

// Limits returns the current limits.
func (s *Store) Limits() Limits { return *s.limits.Load() }

// SetLimits changes the limits. Documents that exceed them stay readable.
func (s *Store) SetLimits(limits Limits) { s.limits.Store(&limits) }

// Shapes returns the number of shapes, and how many of them are in use.
func (s *Store) Shapes() (total, used int) { return s.shapes.Len() }

// Root returns the document in an existing JSON cell.
func (s *Store) Root(c *cell.Cell) Value {
	if o := c.Object(); o != nil {
		return FrozenRoot(o)
	}
	return Value{c.Bytes(), &s.packed}
}

// FrozenRoot returns the document in a JSON cell's Object or in its frozen twin.
// The twin's can be read without locks, whatever happens to the original.
func FrozenRoot(o cell.Object) Value {
	l := asLarge(o)
	return l.resolve(l.root)
}

// Load makes c hold the document in text, whatever it held before. It is meant
// for data that was accepted once, and so applies the highest limits.
func (s *Store) Load(c *cell.Cell, text []byte) error {
	w := s.Acquire()
	defer w.Release()
	w.LiftLimits()
	v, err := w.Parse(text)
	if err != nil {
		return err
	}
	return w.overwrite(c, v)
}

// Copy makes dst hold a copy of the document in src, whatever it held before.
func (s *Store) Copy(dst, src *cell.Cell) error {
	w := s.Acquire()
	defer w.Release()
	w.LiftLimits()
	return w.overwrite(dst, s.Root(src))
}

func (w *Workspace) overwrite(c *cell.Cell, v Value) error {
	v, err := w.admit(0, v)
	if err != nil {
		return err
	}
	c.Reset(cell.JSON, 1)[0] = jsonpack.TagNull
	return w.Open(c).Replace(nil, v)
}

// Release gives up the shapes of a packed document that is being dropped.
func (s *Store) Release(packed []byte) {
	releaseShapes(s.shapes, packed)
	s.shapes.Tidy()
}

// releaseShapes gives up the shapes in a run, without following its links.
func releaseShapes(shapes *shape.Registry, run []byte) {
	var room [32]shape.ID
	ids, _ := jsonpack.AppendShapes(room[:0], jsonpack.Trim(run))
	shapes.Adjust(ids, -1)
}
