package trellis

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// Documents is where the JSON functions read and write: a *DB or a *Tx.
type Documents interface {
	getJSON(ctx context.Context, key, path string) Result
	setJSON(ctx context.Context, key, path string, value []byte) error
}

// GetJSON returns the value at a JSONPath, such as "$" or "$.address.city", decoded
// as by [json.Unmarshal]. It returns ErrNotFound if the key or the path does not
// exist. For a path that may match several values, use [QueryJSON].
func GetJSON[T any](ctx context.Context, from Documents, key, path string) (T, error) {
	var value T
	text, err := from.getJSON(ctx, key, rooted(path)).Text()
	if err != nil || decodeScalar(text[1:len(text)-1], &value) {
		return value, err
	}
	switch matches, err := decodeMatches[json.RawMessage](text); {
	case err != nil:
		return value, err
	case len(matches) == 0:
		return value, ErrNotFound
	case len(matches) > 1:
		return value, fmt.Errorf("trellis: %s matches %d values; use QueryJSON", path, len(matches))
	default:
		decoded := new(T)
		err := json.Unmarshal(matches[0], decoded)
		return *decoded, err
	}
}

// QueryJSON returns all the values that a JSONPath matches, such as
// "$.items[?@.price<10].name". It returns ErrNotFound if the key does not exist.
func QueryJSON[T any](ctx context.Context, from Documents, key, path string) ([]T, error) {
	text, err := from.getJSON(ctx, key, rooted(path)).Text()
	if err != nil {
		return nil, err
	}
	return decodeMatches[T](text)
}

// SetJSON stores value, encoded by [json.Marshal], at a JSONPath; "$" is the whole
// document. It returns ErrNotFound if the path's parent does not exist in the
// document. In a transaction, the write is queued.
func SetJSON[T any](ctx context.Context, to Documents, key, path string, value T) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return to.setJSON(ctx, key, rooted(path), text)
}

// rooted turns a legacy path, such as ".a" or "a[0]", into a JSONPath, whose reply
// is always an array of matches.
func rooted(path string) string {
	switch {
	case strings.HasPrefix(path, "$"):
		return path
	case path == "" || path == ".":
		return "$"
	case path[0] == '.' || path[0] == '[':
		return "$" + path
	}
	return "$." + path
}

func decodeMatches[T any](text string) (matches []T, err error) {
	err = json.Unmarshal([]byte(text), &matches)
	return matches, err
}

// decodeScalar decodes the commonest values, for which package json would take
// longer than the read itself. It reports false, and leaves dst alone, for others.
func decodeScalar(text string, dst any) bool {
	switch dst := dst.(type) {
	case *string:
		const quotes = 2
		plain := len(text) >= quotes && text[0] == '"' && strings.IndexByte(text[1:], '"') == len(text)-quotes && strings.IndexByte(text, '\\') < 0
		return plain && assign(dst, text[1:len(text)-1])
	case *bool:
		return (text == "true" || text == "false") && assign(dst, text == "true")
	case *int:
		n, err := strconv.Atoi(text)
		return err == nil && assign(dst, n)
	case *int64:
		n, err := strconv.ParseInt(text, 10, 64)
		return err == nil && assign(dst, n)
	case *float64:
		n, err := strconv.ParseFloat(text, 64)
		return err == nil && assign(dst, n)
	}
	return false
}

func assign[T any](dst *T, value T) bool {
	*dst = value
	return true
}

func (db *DB) getJSON(ctx context.Context, key, path string) Result {
	return db.Do(ctx, "JSON.GET", key, path)
}

func (db *DB) setJSON(ctx context.Context, key, path string, value []byte) error {
	_, err := db.Do(ctx, "JSON.SET", key, path, value).Text()
	return err
}

func (tx *Tx) getJSON(ctx context.Context, key, path string) Result {
	return tx.Do(ctx, "JSON.GET", key, path)
}

func (tx *Tx) setJSON(_ context.Context, key, path string, value []byte) error {
	if err := tx.Queue("JSON.SET", key, path, value).err; !errors.Is(err, errNotCommitted) {
		return err
	}
	tx.queue[len(tx.queue)-1].mustApply = true
	return nil
}
