package engine

import "github.com/trellis-store/trellis/internal/bufpool"

// keep holds on to input that cannot be executed yet.
func (cl *Client) keep(input []byte) {
	if len(input) == 0 {
		return
	}
	before := len(cl.input)
	if room := cl.input[before:cap(cl.input)]; len(room) > 0 && &room[0] == &input[0] {
		cl.input = cl.input[:before+len(input)]
	} else {
		if cl.inputAt > before/2 {
			cl.input, cl.inputAt = cl.input[:copy(cl.input, cl.input[cl.inputAt:])], 0
		}
		cl.input = bufpool.Append(cl.input, input)
	}
	cl.Buffer(int64(len(cl.input) - before))
}

// largeArgBytes is how much of an argument must be missing for it to be read in place.
const largeArgBytes = 32 << 10

// expectRest makes room for the rest of a large argument, so that it is not copied
// as it grows. An announcement counts only in proportion to what has arrived.
func (cl *Client) expectRest() {
	const trust = 16
	have := len(cl.input) - cl.inputAt
	if missing := min(cl.parser.Announced()-have, trust*have); missing >= largeArgBytes && cap(cl.input)-len(cl.input) < min(missing, have) {
		cl.input = bufpool.Grow(cl.input, missing)
	}
}

// Room returns where the client would like its next input to be read, or nil. Passing
// the start of it to Serve spares a copy.
func (cl *Client) Room() []byte {
	if missing := cl.parser.Announced() - (len(cl.input) - cl.inputAt); missing >= largeArgBytes && cap(cl.input)-len(cl.input) >= largeArgBytes {
		return cl.input[len(cl.input):min(cap(cl.input), len(cl.input)+missing)]
	}
	return nil
}

func (cl *Client) dropInput() {
	cl.Buffer(-int64(len(cl.input)))
	bufpool.Put(cl.input)
	cl.input, cl.inputAt = nil, 0
}
