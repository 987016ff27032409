package rdb

import (
	"fmt"
	"iter"
	"math"
	"strconv"
)

// A module's value is an ID, then tagged fields up to an end tag. The ID holds
// nine characters of six bits, which name the type, and a 10-bit version.
const (
	moduleEnd      = 0
	moduleSigned   = 1
	moduleUnsigned = 2
	moduleFloat    = 3
	moduleDouble   = 4
	moduleString   = 5

	moduleVersionBits = 10
	moduleAlphabet    = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"
)

// RedisJSON and valkey-json both name their type "ReJSON-RL".
const (
	jsonModuleID = 0x45e25238df912c00

	jsonVersionTree    = 0
	jsonVersionIndexed = 2 // Text, and the name of a search index.
	jsonVersionText    = 3
	jsonVersionCBOR    = 4

	// maxJSONDepth keeps recursion in bounds. The store's own limit, which is
	// lower, applies when the text is parsed.
	maxJSONDepth = 10000
)

func moduleName(id uint64) string {
	var name [9]byte
	for i := range name {
		name[i] = moduleAlphabet[id>>(58-6*i)&63]
	}
	return string(name[:])
}

// ReadJSON reads the body of a [KindModule] value and returns it as JSON text,
// which the caller must validate. Other modules' types are unsupported.
func (d *Decoder) ReadJSON(t Type) ([]byte, error) {
	text := d.text
	if t == typeJSONPieces {
		for piece := range d.jsonPieces {
			text = append(text, piece...)
		}
		d.text = reusable(text)
		return text, d.err
	}
	switch id := d.length(); id {
	case jsonModuleID + jsonVersionTree:
		text = d.appendJSONTree(text, 0)
	case jsonModuleID + jsonVersionIndexed, jsonModuleID + jsonVersionText:
		text = append(text, d.moduleString()...)
	case jsonModuleID + jsonVersionCBOR:
		var err error
		if text, err = appendCBORAsJSON(text, d.moduleString()); err != nil {
			_ = d.Corrupt("%v", err)
		}
	default:
		d.skipModuleFields()
		return nil, d.unsupported(fmt.Sprintf("it has the module type %s (version %d), which Trellis lacks",
			moduleName(id), id&(1<<moduleVersionBits-1)))
	}
	d.skipModuleFields()
	d.text = reusable(text)
	return text, d.err
}

// In the native format a document is its text, cut anywhere so that neither
// its length nor all of it is needed at once:
//
//	pieces = (more:u8 string)+     more is 1 on all but the last
const (
	lastPiece  = 0
	morePieces = 1
)

func (d *Decoder) jsonPieces(yield func(piece []byte) bool) {
	for last := false; !last; {
		last = d.byte() == lastPiece
		if piece := d.string(); d.err != nil || !yield(piece) {
			return
		}
	}
}

// ReadLargeJSON reads a document that the native format holds in several pieces,
// and reports false, having read nothing, for any other. load must range over all
// pieces unless it fails, and each is valid until the next.
func (d *Decoder) ReadLargeJSON(t Type, load func(pieces iter.Seq[[]byte]) error) (read bool, err error) {
	if t != typeJSONPieces || d.pos < len(d.buf) && d.buf[d.pos] == lastPiece {
		return false, nil
	}
	if err := load(d.jsonPieces); err != nil {
		return true, d.Corrupt("%v", err)
	}
	return true, d.err
}

func (d *Decoder) expectModuleField(tag uint64) {
	if got := d.length(); got != tag {
		_ = d.Corrupt("module field %d where %d belongs", got, tag)
	}
}

func (d *Decoder) moduleString() []byte {
	d.expectModuleField(moduleString)
	return d.string()
}

// moduleInteger accepts both tags, as Redis tags signed numbers as unsigned.
func (d *Decoder) moduleInteger() uint64 {
	if tag := d.length(); tag != moduleSigned && tag != moduleUnsigned {
		_ = d.Corrupt("module field %d where an integer belongs", tag)
	}
	return d.length()
}

func (d *Decoder) skipModuleFields() {
	for d.err == nil {
		switch tag := d.length(); tag {
		case moduleEnd:
			return
		case moduleSigned, moduleUnsigned:
			d.length()
		case moduleFloat:
			d.take(4)
		case moduleDouble:
			d.take(8)
		case moduleString:
			d.string()
		default:
			_ = d.Corrupt("unknown module field %d", tag)
		}
	}
}

func (d *Decoder) skipKeyMetadata() {
	d.repeat(func() {
		d.take(4) // The class.
		d.skipModuleFields()
	})
	d.drop("metadata that a module attached to keys")
}

// The nodes of RedisJSON 1's tree.
const (
	treeNull    = 0x01
	treeString  = 0x02
	treeDouble  = 0x04
	treeInteger = 0x08
	treeBool    = 0x10
	treeObject  = 0x20
	treeArray   = 0x40
	treeMember  = 0x80
)

func (d *Decoder) appendJSONTree(text []byte, depth int) []byte {
	switch node := d.moduleInteger(); node {
	case treeNull:
		return append(text, "null"...)
	case treeString:
		return appendJSONString(text, d.moduleString())
	case treeDouble:
		d.expectModuleField(moduleDouble)
		return appendJSONFloat(text, math.Float64frombits(d.uint(8)), 64)
	case treeInteger:
		return strconv.AppendInt(text, int64(d.moduleInteger()), 10)
	case treeBool:
		return strconv.AppendBool(text, string(d.moduleString()) == "1")
	case treeObject, treeArray:
		if depth < maxJSONDepth {
			return d.appendTreeContainer(text, node == treeObject, depth)
		}
	}
	_ = d.Corrupt("bad JSON node")
	return text
}

func (d *Decoder) appendTreeContainer(text []byte, isObject bool, depth int) []byte {
	open, end := brackets(isObject)
	text = append(text, open)
	for i, count := uint64(0), d.moduleInteger(); i < count && d.err == nil; i++ {
		if i > 0 {
			text = append(text, ',')
		}
		if isObject {
			if d.moduleInteger() != treeMember {
				_ = d.Corrupt("bad JSON member")
			}
			text = append(appendJSONString(text, d.moduleString()), ':')
		}
		text = d.appendJSONTree(text, depth+1)
	}
	return append(text, end)
}

// JSON writes a small document, which render appends as valid text.
func (e *Encoder) JSON(render func(dst []byte) []byte) {
	text := render(e.text)
	e.text = reusable(text)
	if e.format.Vendor != Trellis {
		e.moduleJSON(text)
		return
	}
	e.begin(typeJSONPieces)
	e.jsonPiece(text, lastPiece)
}

// LargeJSON writes a document that stream passes to write as valid text, in
// pieces. Only the native format passes them on; the others need all at once.
func (e *Encoder) LargeJSON(stream func(pieceBytes int, write func(piece []byte) error) error) {
	if e.format.Vendor != Trellis {
		var text []byte
		collect := func(piece []byte) error {
			text = append(text, piece...)
			return e.err
		}
		if stream(bufferBytes, collect) == nil {
			e.moduleJSON(text)
		}
		return
	}
	e.begin(typeJSONPieces)
	// Its only errors are ours, which Err has.
	_ = stream(bufferBytes, func(piece []byte) error {
		e.jsonPiece(piece, morePieces)
		return e.err
	})
	e.jsonPiece(nil, lastPiece)
}

func (e *Encoder) jsonPiece(piece []byte, more byte) {
	e.buf = append(e.buf, more)
	e.string(piece)
}

func (e *Encoder) moduleJSON(text []byte) {
	// Redis 8.8 rounds some doubles wrongly from text, so it gets CBOR.
	cbor, exact := appendJSONAsCBOR(e.cbor, text)
	e.cbor = reusable(cbor)
	version, body := uint64(jsonVersionText), text
	if exact && e.format.hasRedis(versionRedis88) {
		version, body = jsonVersionCBOR, cbor
	}
	e.inexact = e.inexact || !exact
	e.begin(typeModule)
	e.length(jsonModuleID + version)
	e.length(moduleString)
	e.string(body)
	e.length(moduleEnd)
}
