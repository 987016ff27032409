package snapshot

import (
	"bytes"
	"errors"
	"io"
	"reflect"
	"testing"

	"github.com/trellis-store/trellis/internal/persist/format"
	"github.com/trellis-store/trellis/internal/vfs"
	"github.com/trellis-store/trellis/internal/vfs/vfstest"
)

const testPath = "trellis-0000000002.snapshot"

type content struct {
	Label
	body string
}

func write(tb testing.TB, sizes ...int) (*vfs.Mem, []content) {
	tb.Helper()
	mem := vfs.NewMem(vfs.Faults{})
	var chunks []content
	_, err := Write(mem, ".", format.Header{Store: 7, Number: 2}, func(w *Writer) error {
		for i, size := range sizes {
			body := bytes.Repeat([]byte{byte('a' + i)}, size)
			chunks = append(chunks, content{Label{Keys, i, size}, string(body)})
			vfstest.Must(tb, w.Chunk(chunks[i].Label, body))
		}
		return nil
	})
	vfstest.Must(tb, err)
	return mem, chunks
}

// salvage returns the sound chunks and the first error.
func salvage(fsys vfs.FS) (chunks []content, first error) {
	file, err := Open(fsys, testPath)
	if err != nil {
		return nil, err
	}
	var reader Reader
	for {
		chunk, err := file.Next()
		if errors.Is(err, io.EOF) {
			return chunks, first
		}
		var body []byte
		if err == nil {
			reader.Reset(chunk)
			body, err = io.ReadAll(&reader)
		}
		if err == nil {
			chunks = append(chunks, content{chunk.Label, string(body)})
		} else if first == nil {
			first = err
		}
	}
}

func TestChunksOfAnySizeComeBack(t *testing.T) {
	mem, want := write(t, 0, 1, BlockSize-1, BlockSize, BlockSize+1, 3*BlockSize)
	if got, err := salvage(mem.Reboot()); err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("read %d of %d chunks, error %v", len(got), len(want), err)
	}
}

func TestEveryFlippedBitAndCutIsNoticed(t *testing.T) {
	mem, want := write(t, 10, 20, 30)
	whole := vfstest.Read(t, mem, testPath)
	for off := range whole {
		vfstest.Flip(t, mem, testPath, off)
		got, err := salvage(mem)
		var damage *format.Damage
		if !errors.As(err, &damage) || damage.Offset > int64(off) {
			t.Fatalf("flip at %d: %v", off, err)
		}
		if off >= format.HeaderSize && len(got) < len(want)-1 {
			t.Fatalf("flip at %d left only %d chunks", off, len(got))
		}
		vfstest.Write(t, mem, testPath, whole[:off])
		if _, err := salvage(mem); !errors.Is(err, format.ErrCorrupt) {
			t.Fatalf("cut at %d: %v", off, err)
		}
		vfstest.Write(t, mem, testPath, whole)
	}
}

func TestDamageInALongChunkCostsOnlyThatChunk(t *testing.T) {
	for block := range 3 {
		mem, chunks := write(t, 3*BlockSize, 5)
		vfstest.Flip(t, mem, testPath, format.HeaderSize+block*(blockHeaderSize+BlockSize)+9)
		if got, err := salvage(mem); err == nil || !reflect.DeepEqual(got, chunks[1:]) {
			t.Errorf("block %d: read %d chunks, error %v", block, len(got), err)
		}
	}
}

// FuzzRead seals the first block's header again, so that changes get past its checksum.
func FuzzRead(f *testing.F) {
	mem, _ := write(f, 10, 0, 30)
	whole := vfstest.Read(f, mem, testPath)
	f.Add(whole[format.HeaderSize:])
	f.Fuzz(func(t *testing.T, blocks []byte) {
		data := append(bytes.Clone(whole[:format.HeaderSize]), blocks...)
		if len(blocks) >= blockHeaderSize {
			format.Seal(data[format.HeaderSize:][:blockHeaderSize])
		}
		mem := vfs.NewMem(vfs.Faults{})
		vfstest.Write(t, mem, testPath, data)
		if _, err := salvage(mem); err != nil && !errors.Is(err, format.ErrCorrupt) {
			t.Fatal(err)
		}
	})
}
