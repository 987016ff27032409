package jsoncmd

import (
	"errors"
	"slices"

	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/jsonpack"
	"github.com/trellis-store/trellis/internal/resp"
	"github.com/trellis-store/trellis/internal/types/json"
)

var getSpecs = []engine.Spec{
	command(engine.Spec{
		Name: "JSON.GET", Arity: -2, Flags: reads,
		Doc: engine.Doc{
			Summary: "Read a document, or parts of it, as JSON text.", Since: "8.0.0", Cost: costOfMatches,
			Syntax: "key [INDENT indent] [NEWLINE newline] [SPACE space] [path [path ...]]",
		},
	}, runGet),
	command(engine.Spec{
		Name: "JSON.MGET", Arity: -3, Flags: reads, Keys: []engine.KeySpec{engine.KeysBetween(1, -2, engine.Reveal)},
		Doc: engine.Doc{
			Summary: "Read the same path in several documents.", Since: "8.0.0", Cost: "That of JSON.GET for each key",
			Syntax: "key [key ...] path",
		},
	}, runMGet),
}

const (
	costOfPath    = "O(1) for each value that the path visits"
	costOfMatches = costOfPath + ", plus the size of the matches"
	costOfValue   = costOfPath + ", plus the size of what is stored or removed"
)

func runGet(r request) error {
	if len(r.Args) == 2 || len(r.Args) == 3 && isPunctuated(r.Args[2]) {
		return r.getCompact()
	}
	var printer json.Printer
	var room [4]int
	paths, err := r.getOptions(&printer, room[:0])
	if err != nil {
		return err
	}
	root, err := r.read(r.Args[1])
	switch {
	case err != nil:
		return err
	case !root.Exists():
		r.Reply.Null()
		return nil
	}
	mark := r.Reply.BeginBulk()
	printer.Limit = r.textLimit(root)
	if len(paths) > 1 {
		err = r.printByPath(&printer, root, paths)
	} else {
		pathAt := append(paths, len(r.Args))[0]
		err = r.printPath(&printer, root, pathAt, r.isLegacy(pathAt))
	}
	if err == nil {
		r.Reply.EndBulk(mark)
	}
	return err
}

// isPunctuated reports whether an argument starts as a path may and no keyword does.
func isPunctuated(arg []byte) bool { return len(arg) > 0 && arg[0] < 'A' }

// getCompact is a short way to the reply for at most one path and no options.
func (r request) getCompact() error {
	root, path, err := r.readAt(r.Args[1], 2)
	if !root.Exists() {
		r.Reply.Null()
		return err
	}
	return r.showCompact(root, path, r.isLegacy(2))
}

// quickBytes is the size of a reply that takes no time worth measuring.
const quickBytes = 8 << 10

// showCompact writes a path's matches as a string.
func (r request) showCompact(root json.Value, path json.Path, legacy bool) (err error) {
	var mark resp.Mark
	if path.IsRoot() {
		mark = r.Reply.BeginBulkNear(root.DocumentSize() * 3 / 2) // Text is longer than the packed form.
	} else {
		mark = r.Reply.BeginBulk()
	}
	var v json.Value
	if path.IsPlain() {
		v = root.At(path.Steps)
	}
	// One value may fill the whole reply: shapes can make its text many times longer
	// than the document.
	fits := true
	switch {
	case !v.Exists():
		err = r.printMatches(&json.Printer{Limit: r.textLimit(root)}, root, path, legacy)
	case legacy:
		r.Reply.Buf, fits = v.AppendUpTo(r.Reply.Buf, resp.MaxReplyBytes)
	default:
		var buf []byte
		buf, fits = v.AppendUpTo(append(r.Reply.Buf, '['), resp.MaxReplyBytes)
		r.Reply.Buf = append(buf, ']')
	}
	if !fits {
		return resp.ErrReplyTooBig
	}
	if v.Exists() && len(r.Reply.Buf)-int(mark) < quickBytes {
		r.Quick()
	}
	r.Reply.EndBulk(mark)
	return err
}

// getOptions sets the printer's layout, and appends the positions of the paths.
func (r request) getOptions(printer *json.Printer, paths []int) ([]int, error) {
	for i := 2; i < len(r.Args); i++ {
		if arg := r.Args[i]; isPunctuated(arg) {
			paths = append(paths, i)
			continue
		}
		var option *[]byte
		switch r.Keyword(i) {
		case "INDENT":
			option = &printer.Indent
		case "NEWLINE":
			option = &printer.Newline
		case "SPACE":
			option = &printer.Space
		case "NOESCAPE":
			continue
		case "FORMAT":
			return nil, resp.Error("ERR FORMAT argument is not supported")
		default:
			paths = append(paths, i)
			continue
		}
		if i++; i == len(r.Args) {
			return nil, r.Spec.ArityError()
		}
		*option = r.Args[i]
	}
	return paths, nil
}

// textLimit returns how long the reply buffer may grow with text from a document.
func (r request) textLimit(root json.Value) int {
	return min(len(r.Reply.Buf)+allowance(root), resp.MaxReplyBytes)
}

// printPath is printMatches for the path at argument i.
func (r request) printPath(p *json.Printer, root json.Value, i int, legacy bool) error {
	path, err := r.path(i)
	if err != nil {
		return err
	}
	return r.printMatches(p, root, path, legacy)
}

// printMatches appends a path's first match if legacy, and otherwise an array of all.
func (r request) printMatches(p *json.Printer, root json.Value, path json.Path, legacy bool) error {
	matches, err := r.matches(root, path, legacy)
	switch {
	case err != nil:
		return err
	case !legacy:
		r.Reply.Buf = p.Array(r.Reply.Buf, matches)
	case len(matches) == 0:
		return errNoPath
	default:
		r.Reply.Buf = p.Value(r.Reply.Buf, matches[0])
	}
	switch {
	case p.Err() == nil:
		return nil
	case p.Limit == resp.MaxReplyBytes:
		return resp.ErrReplyTooBig
	}
	return errTooMuch
}

// printByPath appends an object with a member for each distinct path.
func (r request) printByPath(p *json.Printer, root json.Value, paths []int) error {
	legacy := !slices.ContainsFunc(paths, func(i int) bool { return !r.isLegacy(i) })
	r.Reply.Buf = p.Open(r.Reply.Buf, '{')
	var seen argumentSet
	var room [64]byte
	for _, i := range paths {
		if _, repeated := seen.add(r.Args, i); repeated {
			continue
		}
		r.Reply.Buf = p.Next(r.Reply.Buf, jsonpack.AppendEscaped(room[:0], r.Args[i]))
		if err := r.printPath(p, root, i, legacy); err != nil {
			return err
		}
	}
	r.Reply.Buf = p.Close(r.Reply.Buf, '}')
	return nil
}

// argumentSet numbers the distinct arguments among those added to it.
type argumentSet struct {
	count int
	few   [16]int // Positions of the first ones, which need no map.
	more  map[string]int
}

// add returns the number of argument i, and whether an equal one came before.
func (s *argumentSet) add(args [][]byte, i int) (number int, repeated bool) {
	for number, at := range s.few[:min(s.count, len(s.few))] {
		if string(args[at]) == string(args[i]) {
			return number, true
		}
	}
	if number, repeated = s.more[string(args[i])]; repeated {
		return number, true
	}
	switch {
	case s.count < len(s.few):
		s.few[s.count] = i
	case s.more == nil:
		s.more = map[string]int{string(args[i]): s.count}
	default:
		s.more[string(args[i])] = s.count
	}
	s.count++
	return s.count - 1, false
}

func runMGet(r request) error {
	pathAt := len(r.Args) - 1
	if _, err := r.path(pathAt); err != nil {
		return err
	}
	r.Reply.Array(pathAt - 1)
	for _, key := range r.Args[1:pathAt] {
		root, path, err := r.readAt(key, pathAt)
		start := len(r.Reply.Buf)
		if root.Exists() {
			err = r.showCompact(root, path, r.isLegacy(pathAt))
		}
		if err != nil && !errors.Is(err, errNoPath) && !errors.Is(err, resp.ErrWrongType) {
			return err
		}
		if err != nil || !root.Exists() {
			r.Reply.Buf = r.Reply.Buf[:start]
			r.Reply.Null()
		}
		r.Done()
		r.w.Reset()
	}
	return nil
}
