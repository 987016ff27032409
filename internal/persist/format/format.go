// Package format holds what log segments and snapshots share: their names, the
// header that opens both, the checksum, and the error that reports damage.
// docs/storage-format.md describes every byte.
package format

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"path/filepath"
	"strconv"
	"strings"
)

// Version is the format that this build writes, and the newest that it reads.
const Version = 1

// HeaderSize is the length of an encoded [Header]:
//
//	header = "TRELLIS" kind:u8 version:u32le flags:u32le store:u64le
//	         number:u64le position:u64le time:i64le checksum:u32le
//
// The checksum covers all that precedes it. Later versions keep the size and
// the places of the version and the checksum, which tells newer from damaged.
const HeaderSize = 52

const (
	magic      = "TRELLIS"
	namePrefix = "trellis-"
	flagLinked = 1
)

// ErrCorrupt matches every [Damage].
var ErrCorrupt = errors.New("damaged data")

// Damage says where a file is not what was written.
type Damage struct {
	Path   string
	Offset int64
	Reason string
}

func (d *Damage) Error() string {
	return fmt.Sprintf("%s is damaged at offset %d: %s", d.Path, d.Offset, d.Reason)
}

// Unwrap returns [ErrCorrupt].
func (d *Damage) Unwrap() error { return ErrCorrupt }

// Checksum returns the CRC-32C of b.
func Checksum(b []byte) uint32 {
	return crc32.Checksum(b, crc32.MakeTable(crc32.Castagnoli)) // The table is built once.
}

// Seal fills the last four bytes of b with the checksum of the others.
func Seal(b []byte) {
	binary.LittleEndian.PutUint32(b[len(b)-4:], Checksum(b[:len(b)-4]))
}

// Sealed reports whether b is as [Seal] left it.
func Sealed(b []byte) bool {
	return binary.LittleEndian.Uint32(b[len(b)-4:]) == Checksum(b[:len(b)-4])
}

// Kind tells the two kinds of data file apart.
type Kind byte

// The kinds of data file.
const (
	Segment  Kind = 'L'
	Snapshot Kind = 'S'
)

func (k Kind) name(number uint64) string {
	if k == Segment {
		return fmt.Sprintf(namePrefix+"%010d.log", number)
	}
	return fmt.Sprintf(namePrefix+"%010d.snapshot", number)
}

// Path returns where the file of this kind and number is kept.
func (k Kind) Path(dir string, number uint64) string { return filepath.Join(dir, k.name(number)) }

// Number returns the number in a file's name, if it names a file of this kind.
func (k Kind) Number(name string) (uint64, bool) {
	digits, _, _ := strings.Cut(strings.TrimPrefix(name, namePrefix), ".")
	number, err := strconv.ParseUint(digits, 10, 63)
	return number, err == nil && number > 0 && name == k.name(number)
}

// Header opens a data file.
type Header struct {
	Kind Kind
	// Linked says that a segment goes on from the segment before it. Any other
	// segment but the first makes sense only after the snapshot of its number.
	Linked bool
	// Store is a random number that all files of one folder share.
	Store uint64
	// Number is the number in the file's name.
	Number uint64
	// Position is the last log record that a snapshot includes.
	Position uint64
	// TimeMs is when the file was begun, in Unix milliseconds.
	TimeMs int64
}

// Marker returns the value that opens each frame or block of the file. Clients
// cannot know it, so nothing that they store can pass for one.
func (h Header) Marker() uint64 {
	const spread = 0x9e3779b97f4a7c15
	return (h.Store ^ h.Number*spread) | 1 // Never zero, which is unused space.
}

// Encode returns the header's bytes.
func (h Header) Encode() []byte {
	var flags uint32
	if h.Linked {
		flags = flagLinked
	}
	b := append([]byte(magic), byte(h.Kind))
	b = binary.LittleEndian.AppendUint32(b, Version)
	b = binary.LittleEndian.AppendUint32(b, flags)
	for _, field := range []uint64{h.Store, h.Number, h.Position, uint64(h.TimeMs)} {
		b = binary.LittleEndian.AppendUint64(b, field)
	}
	b = append(b, 0, 0, 0, 0)
	Seal(b)
	return b
}

// ReadHeader reads the header of the file at path and checks it against the file's name.
func ReadHeader(file io.ReaderAt, path string) (Header, error) {
	b := make([]byte, HeaderSize)
	if n, err := file.ReadAt(b, 0); errors.Is(err, io.EOF) && n < len(b) {
		return Header{}, &Damage{path, int64(n), "the file ends inside its header"}
	} else if n < len(b) {
		return Header{}, err
	}
	if string(b[:len(magic)]) != magic || !Sealed(b) {
		return Header{}, &Damage{path, 0, "the file header fails its checksum"}
	}
	if version := binary.LittleEndian.Uint32(b[8:]); version != Version {
		return Header{}, fmt.Errorf("%s has format version %d and this build reads version %d: use a newer Trellis",
			path, version, Version)
	}
	h := Header{
		Kind:     Kind(b[7]),
		Linked:   binary.LittleEndian.Uint32(b[12:])&flagLinked != 0,
		Store:    binary.LittleEndian.Uint64(b[16:]),
		Number:   binary.LittleEndian.Uint64(b[24:]),
		Position: binary.LittleEndian.Uint64(b[32:]),
		TimeMs:   int64(binary.LittleEndian.Uint64(b[40:])),
	}
	if name := h.Kind.name(h.Number); name != filepath.Base(path) {
		return Header{}, &Damage{path, 0, "the file was written as " + name}
	}
	return h, nil
}
