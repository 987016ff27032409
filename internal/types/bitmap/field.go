package bitmap

import "encoding/binary"

// Overflow says what becomes of a value that a field cannot hold.
type Overflow uint8

// The overflow policies of BITFIELD.
const (
	Wrap     Overflow = iota // Keep the low bits.
	Saturate                 // Take the nearest value that fits.
	Fail                     // Leave the field as it is.
)

// Field is an integer stored most significant bit first at any bit offset.
type Field struct {
	Offset int64
	Width  uint8 // 1 to 64 if Signed, else 1 to 63.
	Signed bool
}

// EndByte returns the length that a string needs to hold f.
func (f Field) EndByte() int64 { return (f.Offset + int64(f.Width) + 7) / 8 }

// window copies the nine bytes that f can touch, padded with zeros.
func (f Field) window(b []byte) (window [9]byte) {
	if at := f.Offset / 8; at < int64(len(b)) {
		copy(window[:], b[at:])
	}
	return window
}

// extend returns the value whose bits are the top Width bits of x.
func (f Field) extend(x uint64) int64 {
	if f.Signed {
		return int64(x) >> (64 - f.Width)
	}
	return int64(x >> (64 - f.Width))
}

// Get returns the value of f in b.
func (f Field) Get(b []byte) int64 {
	window, skip := f.window(b), f.Offset&7
	return f.extend(binary.BigEndian.Uint64(window[:])<<skip | uint64(window[8])>>(8-skip))
}

// Put writes the low bits of value to f, which b must hold.
func (f Field) Put(b []byte, value int64) {
	window, skip := f.window(b), f.Offset&7
	mask, x := ^uint64(0)<<(64-f.Width), uint64(value)<<(64-f.Width)
	binary.BigEndian.PutUint64(window[:], binary.BigEndian.Uint64(window[:])&^(mask>>skip)|x>>skip)
	window[8] = window[8]&^byte(mask<<(8-skip)) | byte(x<<(8-skip))
	copy(b[f.Offset/8:f.EndByte()], window[:])
}

func (f Field) limits() (lowest, highest int64) {
	if f.Signed {
		lowest = -1 << (f.Width - 1)
		return lowest, ^lowest
	}
	return 0, int64(uint64(1)<<f.Width - 1)
}

// Add returns what f holds once delta is added to old, which fits it. The
// result is false if the sum does not fit and the policy is Fail.
func (f Field) Add(old, delta int64, policy Overflow) (int64, bool) {
	lowest, highest := f.limits()
	// Both distances fit a uint64, where the sum may not fit an int64.
	above := delta > 0 && uint64(delta) > uint64(highest-old)
	below := delta < 0 && uint64(-delta) > uint64(old-lowest)
	switch {
	case !above && !below:
		return old + delta, true
	case policy == Wrap:
		return f.extend(uint64(old+delta) << (64 - f.Width)), true
	case above:
		return highest, policy == Saturate
	default:
		return lowest, policy == Saturate
	}
}

// Fit returns what f holds once it is set to value, as Add does. Like Redis,
// an unsigned field takes a negative value for a very large one.
func (f Field) Fit(value int64, policy Overflow) (int64, bool) {
	if !f.Signed && value < 0 && policy == Saturate {
		_, value = f.limits()
	}
	return f.Add(0, value, policy)
}
