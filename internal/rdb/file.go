package rdb

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"strconv"
)

const headerBytes = 9

// NoExpiry is the deadline of a key that has none.
const NoExpiry = -1

// Key is what a file holds ahead of a value's body.
type Key struct {
	DB         int
	Name       []byte
	ExpireAtMs int64 // Unix milliseconds, or NoExpiry.
	Type       Type
}

// FileHandler receives the contents of a file. An error ends the reading.
type FileHandler interface {
	// Key must read the value's body from d.
	Key(d *Decoder, key Key) error
	// Function receives the source of a function library.
	Function(source []byte) error
	// Aux receives a named piece of metadata, such as "redis-ver".
	Aux(name, value []byte) error
}

// HasHeader reports whether b starts as an RDB file does.
func HasHeader(b []byte) bool {
	_, ok := parseHeader(b[:min(len(b), headerBytes)])
	return ok
}

func parseHeader(header []byte) (Format, bool) {
	f := Format{Vendor: Redis}
	digits, ok := bytes.CutPrefix(header, []byte("REDIS"))
	if !ok {
		f.Vendor = Valkey
		digits, ok = bytes.CutPrefix(header, []byte("VALKEY"))
	}
	version, err := strconv.ParseUint(string(digits), 10, 16)
	f.Version = int(version)
	return f, ok && err == nil
}

// ReadFile reads one file from r. The checksum comes last, so the caller must
// discard what it was handed if there is an error. What follows the file in r
// begins with Buffered.
func (d *Decoder) ReadFile(r io.Reader, h FileHandler) error {
	d.Reset(r, Format{})
	d.summing = true
	f, ok := parseHeader(d.take(headerBytes))
	if !ok {
		return d.Corrupt("not an RDB file")
	}
	if !f.readable() {
		return fmt.Errorf("cannot read %s files: the newest known are %s (Redis 8.8) and %s (Valkey 9.1)",
			f, Format{Redis, newestRedis}, Format{Valkey, newestValkey})
	}
	d.format = f
	key := Key{ExpireAtMs: NoExpiry}
	for d.err == nil {
		switch op := d.byte(); op {
		case opEnd:
			return d.checkChecksum()
		case opSelectDB:
			key.DB = int(min(d.length(), math.MaxInt32))
		case opExpireMs:
			key.ExpireAtMs = max(int64(d.uint(8)), 0)
		case opExpireSeconds:
			key.ExpireAtMs = int64(d.uint(4)) * 1000
		case opAux:
			if name, value := d.heldString(), d.string(); d.err == nil {
				_ = d.fail(h.Aux(name, value))
			}
		case opFunction:
			if source := d.string(); d.err == nil {
				_ = d.fail(h.Function(source))
			}
		default:
			if d.skipOpcode(op) {
				continue
			}
			key.Type, _ = d.checkType(op)
			if key.Name = append(reusable(key.Name), d.string()...); d.err == nil {
				_ = d.fail(h.Key(d, key))
			}
			key.ExpireAtMs = NoExpiry
		}
	}
	return d.err
}

// skipOpcode reads past metadata that Trellis has no use for. It reports false
// if op is not such an opcode.
func (d *Decoder) skipOpcode(op byte) bool {
	switch {
	case op == opResizeDB:
		d.skipLengths(2)
	case op == opSlotInfo:
		d.skipLengths(3)
	case op == opIdle:
		d.length()
	case op == opFrequency:
		d.byte()
	case op == opModuleAux:
		name := moduleName(d.length())
		d.skipModuleFields()
		d.drop("the global data of module type " + name)
	case op == opFunctionDraft:
		d.err = fmt.Errorf("offset %d: cannot read functions saved by a release candidate of Redis 7.0", d.Offset())
	case op == opSlotImport && d.format.Vendor == Valkey:
		d.err = fmt.Errorf("offset %d: saved in the middle of a slot migration; save again once it has ended", d.Offset())
	case op == opKeyMetadata:
		d.skipKeyMetadata()
	default:
		return false
	}
	return true
}

func (d *Decoder) checkChecksum() error {
	if d.format.Version < versionChecksum {
		return d.err
	}
	want := updateChecksum(d.checksum, d.buf[:d.pos])
	// Servers with checksums switched off write zero.
	if got := d.uint(8); got != 0 && got != want {
		return d.Corrupt("the checksum does not match")
	}
	return d.err
}

// BeginFile starts a file on w. Values follow, each after a call of Key, and
// EndFile ends it.
func (e *Encoder) BeginFile(w io.Writer, f Format) {
	e.Reset(w, f)
	e.summing = true
	e.buf = append(e.buf, f.String()...)
}

// Aux writes a named piece of metadata.
func (e *Encoder) Aux(name, value string) {
	e.buf = append(e.buf, opAux)
	e.string([]byte(name))
	e.string([]byte(value))
}

// Function writes the source of a function library.
func (e *Encoder) Function(source []byte) {
	if !e.format.hasRedis(versionStreamCounts) && e.err == nil {
		e.err = &UnsupportedError{What: "functions need Redis 7.0"}
	}
	e.buf = append(e.buf, opFunction)
	e.string(source)
}

// SelectDB names the database of the keys that follow.
func (e *Encoder) SelectDB(db int) {
	e.buf = append(e.buf, opSelectDB)
	e.length(uint64(db))
}

// Key gives the next value its name, which must stay unchanged until that is
// written, and its deadline or NoExpiry.
func (e *Encoder) Key(name []byte, expireAtMs int64) {
	if expireAtMs != NoExpiry {
		e.buf = append(e.buf, opExpireMs)
		e.uint64(uint64(expireAtMs))
	}
	e.key, e.hasKey = name, true
}

// EndFile writes the checksum and flushes.
func (e *Encoder) EndFile() error {
	e.buf = append(e.buf, opEnd)
	e.uint64(updateChecksum(e.checksum, e.buf))
	return e.Flush()
}
