package json

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/trellis-store/trellis/internal/jsonpack"
	"github.com/trellis-store/trellis/internal/types/json/shape"
)

// contextStep spreads the contexts of nested values.
const contextStep = 37

func (p *parser) container(i, o uint16, context uint8) (_, _ uint16) {
	if p.depthLeft--; p.depthLeft < 0 {
		return p.fail(p.offset(i), fmt.Sprintf("nested more than %d deep (json-max-depth)", p.w.limits().Depth)), o
	}
	if p.in[i] == '{' {
		i, o = p.object(p.next(i+1), o, context)
	} else {
		i, o = p.array(p.next(i+1), o, context*contextStep+contextStep/2)
	}
	p.depthLeft++
	return i, o
}

func (p *parser) array(i, o uint16, context uint8) (_, _ uint16) {
	start, count, oversize := p.outBase+int(o), 0, p.oversize
	if o += jsonpack.HeaderSize; p.in[i] != ']' {
		for count = 1; ; i, count = i+1, count+1 {
			if i, o = p.value(i, o, context); i == failed {
				return i, o
			}
			if i = p.next(i); p.in[i] != ',' {
				break
			}
		}
		if p.in[i] != ']' {
			return p.expected(i, "',' or ']'"), o
		}
	}
	if jsonpack.CloseArray(p.packed(o), start, count, p.oversize != oversize) {
		p.oversize++
	}
	return i + 1, o
}

// noShape is the guess that nothing matches.
var noShape = &shape.Shape{Labels: make([]byte, 0, shape.Padding)}

// object guesses that it has the same shape as the last one in its context. While
// the text bears that out, names need no scanning, copying or hashing.
func (p *parser) object(i, o uint16, context uint8) (_, _ uint16) {
	w := p.w
	start, namesAt, count, oversize := p.outBase+int(o), len(w.names), 0, p.oversize
	guess, matched := w.guesses[context], uint16(0) // Bytes of the guess's labels.
	if guess == nil || !w.shapes.Valid(guess) {
		guess = noShape
	}
	number := len(w.parsedShapes)
	w.parsedShapes = append(w.parsedShapes, jsonpack.NoShape)
	if o += jsonpack.HeaderSize; p.in[i] != '}' {
		for count = 1; ; i, count = p.next(i+1), count+1 {
			label := guess.Labels[matched : int(matched)+17]
			if n := label[0]; n-1 < 16 && p.in.hasShort(i, label) || n > 16 && p.in.hasLong(i, guess.Labels[matched:]) {
				i, matched = i+uint16(n), matched+1+uint16(n)
			} else {
				if guess != noShape {
					w.names, guess, matched = appendGuessed(w.names, guess, matched, count-1), noShape, 0
				}
				if i = p.label(i); i == failed {
					return i, o
				}
			}
			if i, o = p.value(i, o, context*contextStep+uint8(count)); i == failed {
				return i, o
			}
			if i = p.next(i); p.in[i] != ',' {
				break
			}
		}
		if p.in[i] != '}' {
			return p.expected(i, "',' or '}'"), o
		}
	}
	packed := p.packed(o)
	canShape := count > 0 && p.oversize == oversize && jsonpack.CanShape(count, len(packed)-start)
	if guess == noShape || int(matched) < len(guess.Labels) || !canShape {
		if guess != noShape {
			w.names, guess = appendGuessed(w.names, guess, matched, count), noShape
		}
		names := w.names[namesAt:]
		if w.names = w.names[:namesAt]; canShape {
			guess = w.shapes.Find(names)
			w.guesses[context] = guess
		}
		if guess == nil || guess == noShape {
			if packed = p.closeUnknownObject(packed, start, names, count, p.oversize != oversize); packed[start] == jsonpack.TagShapedObject {
				w.parsedShapes[number] = jsonpack.ShapeOf(packed[start:])
			}
			return i + 1, p.resume(packed)
		}
	}
	jsonpack.CloseShaped(packed, start, guess.ID)
	w.parsedShapes[number] = guess.ID
	return i + 1, o
}

// labelMasks[n] selects the first n bytes of two words.
var labelMasks = func() (masks [32][2]uint64) {
	for n := range 17 {
		masks[n] = [2]uint64{1<<(8*n) - 1, 1<<(8*max(n-8, 0)) - 1}
	}
	return masks
}()

// hasShort reports whether a label of up to 16 bytes, which starts with its length, is at i.
func (w *window) hasShort(i uint16, label []byte) bool {
	text, masks := w[i:int(i)+16], &labelMasks[label[0]&31]
	return (le.Uint64(text)^le.Uint64(label[1:]))&masks[0]|(le.Uint64(text[8:])^le.Uint64(label[9:]))&masks[1] == 0
}

func (w *window) hasLong(i uint16, label []byte) bool {
	return bytes.HasPrefix(w[i:], label[1:1+label[0]])
}

var le = binary.LittleEndian

// appendGuessed appends the count names that the matched labels of a guess stand for.
func appendGuessed(names []byte, guess *shape.Shape, matched uint16, count int) []byte {
	return append(names, guess.Names[:int(matched)-count*len(`"":`)]...)
}

// closeUnknownObject completes an object whose names have no shape, and so are
// not known to be distinct.
func (p *parser) closeUnknownObject(out []byte, start int, names []byte, count int, oversizeChild bool) []byte {
	if p.w.repeats.any(names, count) {
		out, names, count = dropRepeats(out, start+jsonpack.HeaderSize, names)
		p.dropped = true
	}
	out, oversize := p.w.closeObject(out, start, names, count, oversizeChild)
	if oversize {
		p.oversize++
	}
	return out
}
