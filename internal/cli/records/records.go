// Package records reads JSON records from files as people keep them: JSON
// Lines, one array, or documents one after another, plain or gzipped.
//
// A record is one JSON value with the line on which it starts. Memory use
// follows the largest record, not the file. JSON Lines are only split here, so
// that a bad line does not hide the ones after it.
package records

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Format says how an input is divided into records.
type Format string

// The formats.
const (
	Auto     Format = "auto"     // Lines or Array, going by how the input starts.
	Lines    Format = "lines"    // One record on each line.
	Array    Format = "array"    // The elements of top-level arrays, and other top-level values.
	Document Format = "document" // Top-level values, arrays too.
)

const (
	// maxRecordBytes is the largest argument that a server takes by default.
	maxRecordBytes = 512 << 20
	bufferBytes    = 256 << 10
	whitespace     = " \t\r\n"
	gzipMagic      = "\x1f\x8b"
)

var errTooLong = fmt.Errorf("the record is longer than %d MB", maxRecordBytes>>20)

// Record is one value of the input.
type Record struct {
	Line int64
	JSON []byte // Valid until the next record is read.
}

// LineError is a fault at a known line of the input.
type LineError struct {
	Line int64
	Err  error
}

func (e *LineError) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Err) }
func (e *LineError) Unwrap() error { return e.Err }

// Read calls visit for each record of src, until the end or the first error.
func Read(src io.Reader, format Format, visit func(Record) error) error {
	text, err := decode(src)
	if err != nil {
		return err
	}
	line, err := skipBlankLines(text)
	if errors.Is(err, io.EOF) {
		return nil
	} else if err != nil {
		return err
	}
	if format == Lines || format == Auto && looksLikeLines(text) {
		return readLines(text, line, visit)
	}
	return readValues(text, line, format != Document, visit)
}

// decode returns the content of src as UTF-8.
func decode(src io.Reader) (*bufio.Reader, error) {
	raw := bufio.NewReaderSize(src, bufferBytes)
	src = raw
	if magic, _ := raw.Peek(len(gzipMagic)); string(magic) == gzipMagic {
		var err error
		if src, err = gzip.NewReader(raw); err != nil {
			return nil, fmt.Errorf("bad gzip header: %w", err)
		}
	}
	src = transform.NewReader(src, unicode.BOMOverride(transform.Nop))
	return bufio.NewReaderSize(cutShortReader{src}, bufferBytes), nil
}

// cutShortReader names a truncated archive, which would otherwise pass for
// truncated JSON.
type cutShortReader struct{ io.Reader }

func (r cutShortReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the compressed file is cut short")
	}
	return n, err
}

// skipBlankLines advances to the first record and returns its line.
func skipBlankLines(text *bufio.Reader) (int64, error) {
	for line := int64(1); ; {
		c, err := text.ReadByte()
		switch {
		case err != nil:
			return line, err
		case c == '\n':
			line++
		case bytes.IndexByte([]byte(whitespace), c) < 0:
			return line, text.UnreadByte()
		}
	}
}

// looksLikeLines tells JSON Lines, even with a damaged first line, from a value
// that spans lines. It waits for no more input than it needs, as the input may
// be a live stream.
func looksLikeLines(text *bufio.Reader) bool {
	head, err := text.Peek(text.Buffered())
	if head[0] == '[' {
		return false
	}
	for err == nil && bytes.IndexByte(head, '\n') < 0 {
		_, err = text.Peek(len(head) + 1)
		head, _ = text.Peek(text.Buffered())
	}
	first, _, hasBreak := bytes.Cut(head, []byte("\n"))
	if jsontext.Value(first).IsValid(lenient) {
		return true
	}
	head, err = text.Peek(text.Size())
	moreFollows := err == nil
	_, err = jsontext.NewDecoder(bytes.NewBuffer(head), lenient).ReadValue()
	if err == nil {
		return false
	}
	if moreFollows && errors.Is(err, io.ErrUnexpectedEOF) {
		return !hasBreak
	}
	for line := range bytes.Lines(head) {
		if line[0] == '{' && jsontext.Value(line).IsValid(lenient) {
			return true
		}
	}
	return false
}

func readLines(text *bufio.Reader, line int64, visit func(Record) error) error {
	var long []byte // The start of a line that outgrew the buffer.
	for {
		piece, err := text.ReadSlice('\n')
		full, last := errors.Is(err, bufio.ErrBufferFull), errors.Is(err, io.EOF)
		switch {
		case err != nil && !full && !last:
			return &LineError{line, err}
		case len(long)+len(piece) > maxRecordBytes:
			return &LineError{line, errTooLong}
		case full:
			long = append(long, piece...)
			continue
		case len(long) > 0:
			piece = append(long, piece...)
			long = piece[:0]
		}
		if piece = bytes.Trim(piece, whitespace); len(piece) > 0 {
			if err := visit(Record{Line: line, JSON: piece}); err != nil {
				return err
			}
		}
		if last {
			return nil
		}
		line++
	}
}

// readValues reads values that may span lines. It cannot go on after a syntax
// error, since nothing marks where the next value starts.
func readValues(text io.Reader, firstLine int64, openArrays bool, visit func(Record) error) error {
	lines := &lineCounter{src: text, line: firstLine}
	dec := jsontext.NewDecoder(lines, lenient)
	for {
		var value jsontext.Value
		var err error
		if kind := dec.PeekKind(); kind == ']' || kind == '[' && openArrays && dec.StackDepth() == 0 {
			_, err = dec.ReadToken()
		} else {
			value, err = dec.ReadValue()
		}
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			return &LineError{lines.lineAt(syntax.ByteOffset), explain(syntax, dec.UnreadBuffer())}
		}
		line := lines.lineAt(dec.InputOffset() - int64(len(value)))
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return &LineError{line, errors.Unwrap(err)}
		case value != nil:
			if err := visit(Record{Line: line, JSON: value}); err != nil {
				return err
			}
		}
		lines.recordStart = dec.InputOffset()
	}
}

// lineCounter turns offsets in a stream into line numbers, and bounds how far
// one record may reach.
type lineCounter struct {
	src         io.Reader
	offset      int64
	recordStart int64
	line        int64   // The line before the first of breaks.
	breaks      []int64 // Offsets of the line feeds that lineAt has not passed.
}

func (c *lineCounter) Read(p []byte) (int, error) {
	if c.offset-c.recordStart > maxRecordBytes {
		return 0, errTooLong
	}
	n, err := c.src.Read(p)
	for line := range bytes.Lines(p[:n]) {
		if c.offset += int64(len(line)); line[len(line)-1] == '\n' {
			c.breaks = append(c.breaks, c.offset-1)
		}
	}
	return n, err
}

// lineAt returns the line that holds offset. Offsets must not decrease.
func (c *lineCounter) lineAt(offset int64) int64 {
	for len(c.breaks) > 0 && c.breaks[0] < offset {
		c.breaks = c.breaks[1:]
		c.line++
	}
	return c.line
}

// lenient accepts repeated member names, as servers do.
var lenient = jsontext.AllowDuplicateNames(true)

// explain words a syntax error for the user, naming the encoding when the text
// around the error shows that to be the cause.
func explain(err *jsontext.SyntacticError, text []byte) error {
	switch {
	case bytes.Count(text, []byte{0}) > len(text)/4:
		return errors.New("the text is full of NUL bytes, as UTF-32 or UTF-16 without a byte order mark is; convert it to UTF-8")
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("invalid JSON: the value is cut short")
	case !utf8.Valid(text[:bytes.LastIndexAny(text, "\"}]\n")+1]): // The text may stop within a rune.
		return errors.New("the text is not UTF-8; convert it, for example with iconv -f WINDOWS-1252 -t UTF-8")
	case err.JSONPointer != "":
		return fmt.Errorf("invalid JSON near %.100s: %w", err.JSONPointer, err.Err)
	}
	return fmt.Errorf("invalid JSON: %w", err.Err)
}
