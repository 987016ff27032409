package rdb

import (
	"errors"
	"fmt"
)

// Vendor is the program whose numbering of types and versions applies.
type Vendor uint8

// The vendors.
const (
	Redis Vendor = iota
	Valkey
	Trellis
)

// Format is one vendor's version of RDB.
type Format struct {
	Vendor  Vendor
	Version int
}

// The first versions with a feature that the Encoder uses, and the newest
// versions that the Decoder reads.
const (
	versionChecksum     = 5
	versionStreamCounts = 10 // Also functions.
	versionActiveTime   = 11
	versionFieldTTL     = 12
	versionRedis88      = 14 // Released stream entries, JSON as CBOR.
	newestRedis         = 14
	newestValkey        = 80
)

// Native returns the format of Trellis's own snapshots: Redis's version 14,
// with JSON as text in pieces. Stored data depends on it, so it must not follow
// later versions of Redis.
func Native() Format { return Format{Trellis, versionRedis88} }

// TargetNames lists the names that Target accepts, the default first.
func TargetNames() []string {
	return []string{"redis-8.8", "redis-7.4", "redis-7.2", "redis-7.0", "redis-6.2", "valkey-9", "valkey-8"}
}

// Target returns the format that the named server and its successors load.
func Target(name string) (Format, bool) {
	switch name {
	case "redis-8.8":
		return Format{Redis, 14}, true
	case "redis-7.4":
		return Format{Redis, 12}, true
	case "redis-7.2", "valkey-8":
		return Format{Redis, 11}, true
	case "redis-7.0":
		return Format{Redis, 10}, true
	case "redis-6.2":
		return Format{Redis, 9}, true
	case "valkey-9":
		return Format{Valkey, 80}, true
	}
	return Format{}, false
}

// String returns the header of a file in this format.
func (f Format) String() string {
	if f.Vendor == Valkey {
		return fmt.Sprintf("VALKEY%03d", f.Version)
	}
	return fmt.Sprintf("REDIS%04d", f.Version)
}

func (f Format) readable() bool {
	if f.Vendor == Valkey {
		return f.Version == newestValkey
	}
	return f.Version >= 1 && f.Version <= newestRedis
}

// hasRedis reports whether f has what Redis added in the given version.
func (f Format) hasRedis(version int) bool {
	if f.Vendor == Valkey {
		return version <= versionActiveTime // The last that they share.
	}
	return f.Version >= version
}

// Type is a kind of value in one of its encodings. Up to 255 it is Redis's
// type byte.
type Type uint16

const (
	typeString           Type = 0
	typeList             Type = 1
	typeSet              Type = 2
	typeZSetText         Type = 3
	typeHash             Type = 4
	typeZSet             Type = 5
	typeModule           Type = 7
	typeHashZipmap       Type = 9
	typeListZiplist      Type = 10
	typeSetIntset        Type = 11
	typeZSetZiplist      Type = 12
	typeHashZiplist      Type = 13
	typeListZiplists     Type = 14
	typeStream           Type = 15
	typeHashListpack     Type = 16
	typeZSetListpack     Type = 17
	typeListListpacks    Type = 18
	typeStreamCounts     Type = 19 // Adds entries-added, entries-read and two IDs.
	typeSetListpack      Type = 20
	typeStreamActiveTime Type = 21 // Adds each consumer's active time.
	typeHashTTLDraft     Type = 22 // From 7.4's release candidates, as is the next.
	typeHashPackTTLDraft Type = 23
	typeHashTTL          Type = 24
	typeHashPackTTL      Type = 25
	typeStreamProducers  Type = 26 // Adds idempotent producers.
	typeStreamReleased   Type = 27 // Adds pending entries that no consumer owns.
	typeArray            Type = 28

	// Other vendors' types keep their byte in the low bits.
	typeValkeyHashTTL = Type(Valkey)<<8 | 22
	typeJSONPieces    = Type(Trellis)<<8 | 200
)

// Opcodes, which stand where a type byte could.
const (
	opKeyMetadata   = 243 // In Redis.
	opSlotImport    = 243 // In Valkey.
	opSlotInfo      = 244
	opFunction      = 245
	opFunctionDraft = 246
	opModuleAux     = 247
	opIdle          = 248
	opFrequency     = 249
	opAux           = 250
	opResizeDB      = 251
	opExpireMs      = 252
	opExpireSeconds = 253
	opSelectDB      = 254
	opEnd           = 255
)

// Kind is a data type, whatever its encoding.
type Kind uint8

// The kinds. KindModule covers JSON and the types of every other module.
const (
	KindUnknown Kind = iota
	KindString
	KindList
	KindSet
	KindZSet
	KindHash
	KindStream
	KindModule
	KindArray
)

// Kind tells which of the Decoder's methods reads the body.
func (t Type) Kind() Kind {
	switch t {
	case typeString:
		return KindString
	case typeList, typeListZiplist, typeListZiplists, typeListListpacks:
		return KindList
	case typeSet, typeSetIntset, typeSetListpack:
		return KindSet
	case typeZSet, typeZSetText, typeZSetZiplist, typeZSetListpack:
		return KindZSet
	case typeHash, typeHashZipmap, typeHashZiplist, typeHashListpack, typeHashTTLDraft,
		typeHashPackTTLDraft, typeHashTTL, typeHashPackTTL, typeValkeyHashTTL:
		return KindHash
	case typeStream, typeStreamCounts, typeStreamActiveTime, typeStreamProducers, typeStreamReleased:
		return KindStream
	case typeModule, typeJSONPieces:
		return KindModule
	case typeArray:
		return KindArray
	}
	return KindUnknown
}

// typeOf returns what a type byte means in f.
func (f Format) typeOf(b byte) Type {
	if Type(b) <= typeStreamActiveTime {
		return Type(b)
	}
	own := Type(f.Vendor)<<8 | Type(b)
	if f.Vendor == Trellis && own != typeJSONPieces {
		return Type(b)
	}
	return own
}

// ErrCorrupt marks input that breaks the format.
var ErrCorrupt = errors.New("damaged RDB data")

// UnsupportedError reports a well-formed value that its destination cannot
// hold. A Decoder that returns one has read past the value and can go on.
type UnsupportedError struct {
	What string
}

func (e *UnsupportedError) Error() string { return e.What }
