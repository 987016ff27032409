package format

import (
	"bytes"
	"encoding/binary"
	"io"
)

const searchStep = 256 << 10

// FindMarker returns the first offset in [from, size) at which file holds
// marker, or size. It is how a reader finds its way again after damage.
func FindMarker(file io.ReaderAt, marker uint64, from, size int64) (int64, error) {
	want := binary.LittleEndian.AppendUint64(nil, marker)
	// The window starts small because the next marker is usually near.
	for step := int64(512); size-from >= int64(len(want)); step = min(2*step, searchStep) {
		window := make([]byte, min(step, size-from))
		if _, err := file.ReadAt(window, from); err != nil {
			return 0, err
		}
		if i := bytes.Index(window, want); i >= 0 {
			return from + int64(i), nil
		}
		from += int64(len(window) - len(want) + 1)
	}
	return size, nil
}

// EndOfData returns the offset after the last byte in [from, size) that is not
// zero, or from if there is none.
func EndOfData(file io.ReaderAt, from, size int64) (int64, error) {
	buf := make([]byte, min(searchStep, size-from))
	for size > from {
		window := buf[:min(int64(len(buf)), size-from)]
		size -= int64(len(window))
		if _, err := file.ReadAt(window, size); err != nil {
			return 0, err
		}
		if n := len(bytes.TrimRight(window, "\x00")); n > 0 {
			return size + int64(n), nil
		}
	}
	return from, nil
}
