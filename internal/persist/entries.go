package persist

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/persist/capture"
	"github.com/trellis-store/trellis/internal/persist/snapshot"
	"github.com/trellis-store/trellis/internal/values"
)

// The chunks of a snapshot hold:
//
//	State = nameLen:uvarint name bytes
//	Keys  = entry+
//	entry = keyLen:uvarint key expireAtMs:uvarint valueLen:uvarint value
//
//	"id" -> "ab" = 02 69 64 | 00 | 04 | 00 02 61 62
//
// A value is in the encoding of package values. valueLen lets a loader sort a
// chunk's entries by shard without decoding them; 0 means the rest of the chunk,
// for a value that is written before its length is known.

var errBadEntry = errors.New("malformed entry")

type entry struct {
	key, value []byte
	expireAtMs int64
	hash       uint64
}

func appendCounted(dst, b []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(b))), b...)
}

func cutCounted(b []byte) (counted, rest []byte, ok bool) {
	size, n := binary.Uvarint(b)
	if n <= 0 || size > uint64(len(b)-n) {
		return nil, nil, false
	}
	return b[n : n+int(size)], b[n+int(size):], true
}

// appendEntryHead appends an entry up to its value, with a valueLen of 0.
func appendEntryHead(dst, key []byte, expireAtMs int64) []byte {
	return append(binary.AppendUvarint(appendCounted(dst, key), uint64(expireAtMs)), 0)
}

func cutEntry(b []byte) (e entry, rest []byte, err error) {
	e.key, rest, _ = cutCounted(b)
	expireAtMs, n := binary.Uvarint(rest)
	if n <= 0 {
		return e, nil, errBadEntry
	}
	var ok bool
	if e.value, rest, ok = cutCounted(rest[n:]); !ok {
		return e, nil, errBadEntry
	}
	if e.expireAtMs = int64(expireAtMs); len(e.value) == 0 {
		e.value, rest = rest, nil
	}
	return e, rest, nil
}

// readEntryHead reads the only entry of a chunk of size bytes, up to its value.
func readEntryHead(in *bufio.Reader, size int64) (e entry, err error) {
	keyLen, err := binary.ReadUvarint(in)
	if err != nil {
		return e, err
	}
	if keyLen > uint64(size) {
		return e, errBadEntry
	}
	e.key = make([]byte, keyLen)
	if _, err := io.ReadFull(in, e.key); err != nil {
		return e, err
	}
	expireAtMs, err := binary.ReadUvarint(in)
	if e.expireAtMs = int64(expireAtMs); err == nil {
		_, err = binary.ReadUvarint(in)
	}
	return e, err
}

// An image is the whole store at one moment, on its way into a snapshot.
type image struct {
	ctx     context.Context
	out     *snapshot.Writer
	capture *capture.Capture
	yield   func()
	sizes   []byte
	states  [][]byte
	codecs  []values.Codec // One for each shard.
	codec   values.Codec
}

// begin marks the moment, during exclusive work. write must follow.
func (im *image) begin(e *engine.Engine) {
	keysByDB := make([]int, e.Keys.Databases())
	for db := range keysByDB {
		keysByDB[db], _ = e.Keys.Count(db)
	}
	im.sizes = snapshot.AppendSizes(nil, keysByDB)
	for _, state := range e.States() {
		name := appendCounted(nil, []byte(state.Name()))
		if body := state.AppendTo(name); len(body) > len(name) {
			im.states = append(im.states, body)
		}
	}
	im.codecs = make([]values.Codec, e.Keys.Shards())
	im.capture, im.yield = capture.Begin(e, im), e.Yield
}

func (im *image) write(ctx context.Context, out *snapshot.Writer) error {
	im.ctx, im.out = ctx, out
	// The writer keeps any error, and the capture has to run in any case.
	_ = out.Chunk(snapshot.Label{Kind: snapshot.Sizes}, im.sizes)
	for _, body := range im.states {
		_ = out.Chunk(snapshot.Label{Kind: snapshot.State}, body)
	}
	run := im.capture
	im.capture = nil
	return run.Run(ctx)
}

// abandon ends the capture if write was never called.
func (im *image) abandon() {
	if im.capture != nil {
		ctx, cancel := context.WithCancel(context.Background())
		cancel()
		_ = im.capture.Run(ctx) // It fails by design.
	}
}

func (im *image) AppendKey(dst []byte, shard int, k *cell.Cell) []byte {
	dst = appendEntryHead(dst, k.Key(), k.ExpireAtMs())
	start := len(dst)
	dst = im.codecs[shard].Append(dst, values.Of(k))
	if size := len(dst) - start; size < 0x80 {
		dst[start-1] = byte(size)
		return dst
	}
	var room [binary.MaxVarintLen64]byte
	return slices.Replace(dst, start-1, start, binary.AppendUvarint(room[:0], uint64(len(dst)-start))...)
}

func (im *image) WriteBatch(db, count int, keys []byte) error {
	return im.out.Chunk(snapshot.Label{Kind: snapshot.Keys, DB: db, Count: count}, keys)
}

func (im *image) WriteFrozen(db int, key []byte, expireAtMs int64, v values.Value) error {
	im.out.Begin(snapshot.Label{Kind: snapshot.Keys, DB: db, Count: 1})
	if _, err := im.Write(appendEntryHead(nil, key, expireAtMs)); err != nil {
		return err
	}
	if err := im.codec.Write(im, v); err != nil {
		return err
	}
	return im.out.End()
}

// Write adds to the current chunk, unless the snapshot was called off.
func (im *image) Write(p []byte) (int, error) {
	if err := context.Cause(im.ctx); err != nil {
		return 0, err
	}
	im.yield() // A huge value takes seconds to write.
	return im.out.Write(p)
}
