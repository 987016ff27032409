package rdb

import (
	"encoding/binary"
	"errors"
)

const (
	payloadTrailerBytes = 10

	// maxPayloadInflation bounds what the compressed parts of one payload may
	// expand to, since any client can send one.
	maxPayloadInflation = 2 << 30
)

// ErrBadTrailer reports a payload with a wrong checksum or an unknown version.
var ErrBadTrailer = errors.New("payload version or checksum are wrong")

// ResetPayload checks the trailer of a DUMP payload and makes d read its value.
func (d *Decoder) ResetPayload(payload []byte) error {
	end := len(payload) - payloadTrailerBytes
	if end < 0 {
		return ErrBadTrailer
	}
	f := Format{Redis, int(littleEndian(payload[end : end+2]))}
	if f.Version >= newestValkey {
		f.Vendor = Valkey
	}
	// Servers with checksums switched off write zero.
	sum := littleEndian(payload[end+2:])
	if !f.readable() || sum != 0 && sum != updateChecksum(0, payload[:end+2]) {
		return ErrBadTrailer
	}
	d.ResetBytes(payload[:end], f)
	d.inflatable = maxPayloadInflation
	return nil
}

// ReadFunction reads the source of the next library in a FUNCTION DUMP payload.
func (d *Decoder) ReadFunction() ([]byte, error) {
	if d.byte() != opFunction {
		return nil, d.Corrupt("not a function library")
	}
	return d.ReadString()
}

// Payload completes the one value written since ResetBytes, onto an empty
// buffer, as a DUMP payload.
func (e *Encoder) Payload() ([]byte, error) {
	e.buf = binary.LittleEndian.AppendUint16(e.buf, uint16(e.format.Version))
	e.uint64(updateChecksum(0, e.buf))
	return e.buf, e.err
}
