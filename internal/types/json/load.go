package json

import (
	"bytes"
	"errors"
	"iter"

	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/jsonpath"
)

var errUnbalanced = errors.New("invalid JSON: the pieces do not make one document")

// LoadPieces is Load for compact text that Value.Stream gave. It keeps only about
// windowBytes of it at a time, so a document that was built by edits loads in
// little more memory than it takes, even if it is too large to be parsed whole.
// After an error the cell may hold part of the document.
func (s *Store) LoadPieces(c *cell.Cell, pieces iter.Seq[[]byte], windowBytes int) error {
	l := pieceLoader{store: s, cell: c, levels: []level{{placed: true}}}
	for piece := range pieces {
		if l.text = append(l.text, piece...); len(l.text) < windowBytes {
			continue
		}
		if err := l.scan(); err != nil {
			return err
		}
		if err := l.spill(); err != nil {
			return err
		}
	}
	if l.levels[0].count == 0 {
		return s.Load(c, l.text)
	}
	if err := l.scan(); err != nil {
		return err
	}
	if len(l.levels) > 1 || l.levels[0].start < len(l.text) {
		return errUnbalanced
	}
	return nil
}

// A pieceLoader finds where containers open and close. When its window is full it
// places those that are open in the document, and from then on adds their children in runs.
type pieceLoader struct {
	store *Store
	cell  *cell.Cell

	text              []byte
	scanned           int
	inString, escaped bool
	levels            []level  // The first stands for the cell, and holds the root.
	at                Location // Of the innermost placed container.
	run               []byte
}

// A level is an open container.
type level struct {
	opener byte
	placed bool
	// The children from start on are not stored yet, and those before complete are whole.
	start, complete int
	count           int // Children stored.
}

func closerOf(opener byte) byte { return opener + 2 } // In ASCII, for both kinds.

func (l *pieceLoader) scan() error {
	for i := l.scanned; i < len(l.text); i++ {
		switch b := l.text[i]; {
		case l.escaped:
			l.escaped = false
		case l.inString:
			l.inString, l.escaped = b != '"', b == '\\'
		case b == '"':
			l.inString = true
		case b == ',':
			l.levels[len(l.levels)-1].complete = i
		case b == '[' || b == '{':
			l.levels = append(l.levels, level{opener: b, start: i + 1, complete: i + 1})
		case b == ']' || b == '}':
			if err := l.closeLevel(i); err != nil {
				return err
			}
		}
	}
	l.scanned = len(l.text)
	return nil
}

func (l *pieceLoader) closeLevel(at int) error {
	depth := len(l.levels) - 1
	closed := &l.levels[depth]
	if depth == 0 || l.text[at] != closerOf(closed.opener) {
		return errUnbalanced
	}
	if l.levels = l.levels[:depth]; !closed.placed {
		return nil
	}
	parent := &l.levels[depth-1]
	parent.start, parent.complete = at+1, at+1
	_, err := l.add(closed, l.text[closed.start:at], "")
	l.at = l.at[:max(depth-2, 0)]
	return err
}

// spill places all open containers, stores their whole children, and drops that text.
func (l *pieceLoader) spill() error {
	for depth := 1; depth < len(l.levels); depth++ {
		parent, inner := &l.levels[depth-1], &l.levels[depth]
		if inner.placed {
			continue
		}
		step, err := l.add(parent, l.text[parent.start:inner.start], string(closerOf(inner.opener)))
		if err != nil {
			return err
		}
		if inner.placed = true; depth > 1 {
			l.at = append(l.at, step)
		}
	}
	last := &l.levels[len(l.levels)-1]
	if last.complete == 0 {
		return nil
	}
	_, err := l.add(last, l.text[last.start:last.complete], "")
	l.text = l.text[:copy(l.text, l.text[last.complete:])]
	l.scanned, last.start, last.complete = len(l.text), 0, 0
	return err
}

// add stores a run of children, given as text and its end, in the innermost
// placed container. It returns the step to the last of them.
func (l *pieceLoader) add(to *level, children []byte, end string) (last jsonpath.Step, err error) {
	if to.count > 0 {
		children = bytes.TrimPrefix(children, []byte(","))
	}
	if len(children) == 0 {
		return last, nil
	}
	if to.opener == 0 {
		if to.count++; to.count > 1 {
			return last, errUnbalanced
		}
		return last, l.store.Load(l.cell, append(bytes.Clone(children), end...))
	}
	w := l.store.Acquire()
	defer w.Release()
	w.LiftLimits()
	l.run = append(append(append(append(l.run[:0], to.opener), children...), end...), closerOf(to.opener))
	run, err := w.Parse(l.run)
	if err != nil {
		return last, err
	}
	doc, stored := w.Open(l.cell), to.count
	to.count += run.Len()
	if to.opener == '[' {
		elements := make([]Value, 0, run.Len())
		for _, element := range run.Children {
			elements = append(elements, element)
		}
		return jsonpath.Step{Index: to.count - 1}, doc.Splice(l.at, stored, 0, elements...)
	}
	for step, member := range run.Children {
		if doc.At(l.at).Member(step.Name).Exists() {
			return last, errUnbalanced
		}
		if last, err = step, doc.AddMember(l.at, step.Name, member); err != nil {
			return last, err
		}
	}
	return jsonpath.Step{Name: append([]byte{}, last.Name...)}, nil
}
