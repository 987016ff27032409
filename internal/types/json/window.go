package json

import (
	"encoding/binary"

	"github.com/trellis-store/trellis/internal/jsonpack"
)

// A window is a buffer in which any 16-bit offset has some bytes after it. The
// compiler can see that, so the parser's and the printer's loops over windows have
// no bounds checks and no lengths to carry.
type window [1<<16 + 256]byte

// Short text is copied in whole blocks, which is several times faster than
// copying its exact length.
type block = [16]byte

// copyBlocks copies 32 bytes from one window to another.
func copyBlocks(to *window, o uint16, from *window, i uint16) {
	dst, src := to[o:int(o)+32], from[i:int(i)+32]
	*(*block)(dst) = block(src)
	*(*block)(dst[16:]) = block(src[16:])
}

func (w *window) uint16(i uint16) uint16 { return binary.LittleEndian.Uint16(w[i : int(i)+2]) }
func (w *window) uint64(i uint16) uint64 { return binary.LittleEndian.Uint64(w[i : int(i)+8]) }

func (w *window) binary(i uint16) *jsonpack.Binary {
	return (*jsonpack.Binary)(w[i : int(i)+len(jsonpack.Binary{})])
}

func (w *window) numberText(i uint16) *jsonpack.NumberText {
	return (*jsonpack.NumberText)(w[i : int(i)+len(jsonpack.NumberText{})])
}
