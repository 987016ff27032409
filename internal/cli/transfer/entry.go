// Package transfer moves keys between a server and JSON files.
//
// An entry is one key on its way. Export writes each as a line, in one of two
// forms, and Import reads those lines back:
//
//	{"key":"user:1","expire_at_ms":1800000000000,"value":{"name":"Ada"}}
//	{"key":"visits","type":"hash","dump":"<DUMP payload in base64>"}
//
// "expire_at_ms" is absent for a key that does not expire, and "key_base64"
// stands for "key" when the name is not UTF-8. Import can also make an entry of
// any JSON record, given a Template for its key.
package transfer

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/trellis-store/trellis/internal/cli/records"
	"github.com/trellis-store/trellis/internal/client"
)

// entry is a key with either a JSON document or a DUMP payload.
type entry struct {
	key        []byte
	document   []byte
	dump       []byte
	expireAtMs int64 // Zero if the key does not expire.
}

// entryParser makes an entry of a record. The entry is valid until the next call.
type entryParser func(record []byte) (entry, error)

// appendLine appends the entry's exported form. typeName is for the reader;
// a dump carries its own type.
func (e entry) appendLine(dst []byte, typeName string) []byte {
	if utf8.Valid(e.key) {
		dst, _ = jsontext.AppendQuote(append(dst, `{"key":`...), e.key)
	} else {
		dst = appendBase64(append(dst, `{"key_base64":`...), e.key)
	}
	if e.expireAtMs != 0 {
		dst = strconv.AppendInt(append(dst, `,"expire_at_ms":`...), e.expireAtMs, 10)
	}
	if e.document != nil {
		dst = append(append(dst, `,"value":`...), e.document...)
	} else {
		dst, _ = jsontext.AppendQuote(append(dst, `,"type":`...), typeName)
		dst = appendBase64(append(dst, `,"dump":`...), e.dump)
	}
	return append(dst, "}\n"...)
}

func appendBase64(dst, data []byte) []byte {
	return append(base64.StdEncoding.AppendEncode(append(dst, '"'), data), '"')
}

var errNotExported = errors.New(`the record is not one that export writes; to import other JSON, name its keys with --key, such as --key 'user:{id}'`)

// exportedParser reads the lines that appendLine writes.
func exportedParser() entryParser {
	fields := records.NewFields("key", "key_base64", "value", "dump", "expire_at_ms")
	var e entry
	return func(record []byte) (entry, error) {
		values, err := fields.Pick(record)
		if err != nil {
			return entry{}, err
		}
		key, key64, value, dump, expiry := values[0], values[1], values[2], values[3], values[4]
		if (key == nil) == (key64 == nil) || (value == nil) == (dump == nil) {
			return entry{}, errNotExported
		}
		e = entry{key: e.key[:0], document: value}
		if key != nil {
			if e.key, err = jsontext.AppendUnquote(e.key, key); err != nil {
				return entry{}, errors.New(`"key" is not a string`)
			}
		} else if e.key, err = decodeBase64(key64); err != nil {
			return entry{}, errors.New(`"key_base64" is not base64`)
		}
		if dump != nil {
			if e.dump, err = decodeBase64(dump); err != nil {
				return entry{}, errors.New(`"dump" is not base64`)
			}
		}
		if expiry != nil && expiry.Kind() != 'n' {
			if e.expireAtMs, err = strconv.ParseInt(string(expiry), 10, 64); err != nil || e.expireAtMs <= 0 {
				return entry{}, errors.New(`"expire_at_ms" is not a positive whole number`)
			}
		}
		return e, nil
	}
}

func decodeBase64(value jsontext.Value) ([]byte, error) {
	text, err := jsontext.AppendUnquote(nil, value)
	if err != nil {
		return nil, err
	}
	return base64.StdEncoding.AppendDecode(nil, text)
}

// useStoredForm makes conn read and write documents as they are stored, not as
// a schema shows them. It reports whether the server is Trellis; other servers
// have no schemas.
func useStoredForm(conn *client.Conn) (isTrellis bool, err error) {
	_, err = conn.Do("SCHEMA.USE", "*", "STORED")
	switch {
	case err == nil:
		return true, nil
	case strings.HasPrefix(err.Error(), "ERR unknown command"):
		return false, nil
	}
	return false, fmt.Errorf("the server refused SCHEMA.USE * STORED: %w", err)
}
