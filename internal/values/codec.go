package values

import (
	"io"

	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/rdb"
)

// Codec writes and reads single values in the native format. It keeps buffers
// between values, and is for one goroutine. The zero Codec is ready.
type Codec struct {
	// Loader is where a reader of checksummed data sets Trusted.
	Loader Loader

	encoder rdb.Encoder
	decoder rdb.Decoder
}

// Append appends the encoding of v to dst.
func (k *Codec) Append(dst []byte, v Value) []byte {
	k.encoder.ResetBytes(dst, rdb.Native())
	Encode(&k.encoder, v)
	dst = k.encoder.Bytes()
	k.encoder.ResetBytes(nil, rdb.Native())
	return dst
}

// Write writes the encoding of v to w in pieces of at most 128 KB, and stops
// early if w fails.
func (k *Codec) Write(w io.Writer, v Value) error {
	k.encoder.Reset(w, rdb.Native())
	Encode(&k.encoder, v)
	return k.encoder.Flush()
}

// Load reads the value at the start of b into c, a missing key, and returns
// the rest of b. After an error the key is missing still.
func (k *Codec) Load(c *cell.Cell, b []byte) (rest []byte, err error) {
	k.decoder.ResetBytes(b, rdb.Native())
	err = k.load(c)
	return k.decoder.Buffered(), err
}

// Read is Load for a stream. It reads ahead, and returns the bytes that it took
// from r beyond the value, which are valid until the next call.
func (k *Codec) Read(c *cell.Cell, r io.Reader) (ahead []byte, err error) {
	k.decoder.Reset(r, rdb.Native())
	err = k.load(c)
	return k.decoder.Buffered(), err
}

func (k *Codec) load(c *cell.Cell) error {
	t, err := k.decoder.ReadType()
	if err != nil {
		return err
	}
	return k.Loader.Load(&k.decoder, t, c)
}
