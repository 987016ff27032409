package transfer

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/maphash"
	"os"
)

const (
	keyLogParts      = 256
	keyLogBlockBytes = 8 << 10
)

// keyLog finds the repeated keys of an input without holding them all in
// memory. It deals the keys into parts by their hash, moves each part to a
// temporary file block by block, and at the end checks one part at a time.
//
//	block = (line:uvarint length:uvarint key)*
type keyLog struct {
	seed      maphash.Seed
	parts     [keyLogParts]keyLogPart
	file      *os.File // Nil until a block fills.
	fileBytes int64
}

type keyLogPart struct {
	blocks []extent
	tail   []byte
}

type extent struct{ offset, size int64 }

func newKeyLog() *keyLog { return &keyLog{seed: maphash.MakeSeed()} }

func (l *keyLog) add(key []byte, line int64) error {
	part := &l.parts[maphash.Bytes(l.seed, key)%keyLogParts]
	part.tail = binary.AppendUvarint(part.tail, uint64(line))
	part.tail = append(binary.AppendUvarint(part.tail, uint64(len(key))), key...)
	if len(part.tail) < keyLogBlockBytes {
		return nil
	}
	if err := l.spill(part); err != nil {
		return fmt.Errorf("cannot keep track of repeated keys: %w", err)
	}
	return nil
}

func (l *keyLog) spill(part *keyLogPart) (err error) {
	if l.file == nil {
		if l.file, err = os.CreateTemp("", "trellis-import-*"); err != nil {
			return err
		}
		_ = os.Remove(l.file.Name()) // Where an open file can be removed, even a kill leaves nothing behind.
	}
	if _, err := l.file.Write(part.tail); err != nil {
		return err
	}
	part.blocks = append(part.blocks, extent{l.fileBytes, int64(len(part.tail))})
	l.fileBytes += int64(len(part.tail))
	part.tail = part.tail[:0]
	return nil
}

// repeats calls visit for every use of a key after its first.
func (l *keyLog) repeats(visit func(key []byte, line, firstLine int64)) error {
	firstLines := make(map[string]int64)
	scan := func(block []byte) {
		for len(block) > 0 {
			line, n := binary.Uvarint(block)
			length, m := binary.Uvarint(block[n:])
			key := block[n+m:][:length]
			block = block[n+m+len(key):]
			if first, seen := firstLines[string(key)]; seen {
				visit(key, int64(line), first)
			} else {
				firstLines[string(key)] = int64(line)
			}
		}
	}
	for _, part := range &l.parts {
		clear(firstLines)
		for _, at := range part.blocks {
			block := make([]byte, at.size)
			if _, err := l.file.ReadAt(block, at.offset); err != nil {
				return fmt.Errorf("cannot check for repeated keys: %w", err)
			}
			scan(block)
		}
		scan(part.tail)
	}
	return nil
}

func (l *keyLog) close() error {
	if l.file == nil {
		return nil
	}
	err := l.file.Close()
	if removeErr := os.Remove(l.file.Name()); !errors.Is(removeErr, os.ErrNotExist) {
		err = errors.Join(err, removeErr)
	}
	return err
}
