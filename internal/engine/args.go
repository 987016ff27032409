package engine

import (
	"math"
	"time"

	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/mem"
	"github.com/trellis-store/trellis/internal/numconv"
	"github.com/trellis-store/trellis/internal/resp"
)

// Is reports whether there is an argument i and it is the upper-case keyword, in any case.
func (c *Call) Is(i int, keyword string) bool {
	return i < len(c.Args) && IsKeyword(c.Args[i], keyword)
}

// IsKeyword reports whether arg is the upper-case keyword, in any case.
func IsKeyword(arg []byte, keyword string) bool {
	if len(arg) != len(keyword) {
		return false
	}
	for i, c := range arg {
		if c != keyword[i] && (c-'a' > 'z'-'a' || c-0x20 != keyword[i]) {
			return false
		}
	}
	return true
}

// Keyword returns argument i in upper case, to switch on, or "" if it is missing
// or too long to be a keyword. The result is valid until the next call.
func (c *Call) Keyword(i int) string {
	if i >= len(c.Args) || len(c.Args[i]) > len(c.w.keyword) {
		return ""
	}
	word := c.w.keyword[:len(c.Args[i])]
	for j, letter := range c.Args[i] {
		if letter-'a' <= 'z'-'a' {
			letter -= 'a' - 'A'
		}
		word[j] = letter
	}
	return mem.ViewString(word)
}

// SubcommandError returns the error for a subcommand whose arguments pass its arity
// but fit none of its forms.
func (c *Call) SubcommandError() error {
	return resp.Errorf("ERR unknown subcommand or wrong number of arguments for '%s'. Try %s HELP.", c.Args[1], c.Spec.Container.Name)
}

// Int returns argument i as an integer. A missing argument is a syntax error.
func (c *Call) Int(i int) (int64, error) {
	if i >= len(c.Args) {
		return 0, resp.ErrSyntax
	}
	n, ok := numconv.ParseInt(c.Args[i])
	if !ok {
		return 0, resp.ErrNotInteger
	}
	return n, nil
}

// IntAtLeast returns argument i as an integer from least on, and otherwise the given error.
func (c *Call) IntAtLeast(i int, least int64, otherwise error) (int64, error) {
	n, err := c.Int(i)
	if i < len(c.Args) && (err != nil || n < least) {
		return 0, otherwise
	}
	return n, err
}

// Float returns argument i as a float. A missing argument is a syntax error.
func (c *Call) Float(i int) (float64, error) {
	if i >= len(c.Args) {
		return 0, resp.ErrSyntax
	}
	f, ok := numconv.ParseFloat(c.Args[i])
	if !ok {
		return 0, resp.ErrNotFloat
	}
	return f, nil
}

// DBIndex returns argument i as the number of a database.
func (c *Call) DBIndex(i int) (int, error) {
	n, err := c.Int(i)
	switch {
	case err != nil:
		return 0, err
	case n != int64(int32(n)):
		return 0, resp.Error("ERR value is out of range, value must between -2147483648 and 2147483647")
	case n < 0 || n >= int64(c.w.keys.Databases()):
		return 0, resp.ErrDBIndex
	}
	return int(n), nil
}

// TimeoutSeconds returns argument i as a blocking time-out in fractional seconds; 0 is none.
func (c *Call) TimeoutSeconds(i int) (time.Duration, error) {
	seconds, err := c.Float(i)
	if err != nil {
		return 0, resp.Error("ERR timeout is not a float or out of range")
	}
	return c.timeout(math.Ceil(seconds * 1000))
}

// TimeoutMs returns argument i as a blocking time-out in whole milliseconds; 0 is none.
func (c *Call) TimeoutMs(i int) (time.Duration, error) {
	ms, err := c.Int(i)
	if err != nil {
		return 0, resp.Error("ERR timeout is not an integer or out of range")
	}
	return c.timeout(float64(ms))
}

func (c *Call) timeout(ms float64) (time.Duration, error) {
	const centuryMs = 100 * 365 * 24 * 3600e3 // As good as any longer wait, and fits a Duration.
	switch {
	case ms < 0:
		return 0, resp.Error("ERR timeout is negative")
	case ms+float64(c.NowMs()) >= math.MaxInt64:
		return 0, resp.Error("ERR timeout is out of range")
	}
	return time.Duration(min(ms, centuryMs)) * time.Millisecond, nil
}

// A TimeForm is one of the four ways in which commands give a deadline.
type TimeForm uint8

// The forms, named for their keywords. The zero TimeForm is none.
const (
	EX TimeForm = iota + 1
	PX
	EXAT
	PXAT
)

// TimeFormOf returns the form that an upper-case keyword names, or 0.
func TimeFormOf(keyword string) TimeForm {
	switch keyword {
	case "EX":
		return EX
	case "PX":
		return PX
	case "EXAT":
		return EXAT
	case "PXAT":
		return PXAT
	}
	return 0
}

// Deadline returns argument i as a Unix time in milliseconds. An argument below
// least, or a time that overflows, is an "invalid expire time" error.
func (c *Call) Deadline(i int, form TimeForm, least int64) (int64, error) {
	n, err := c.Int(i)
	if err != nil {
		return 0, err
	}
	ok := n >= least
	if form == EX || form == EXAT {
		ok = ok && n <= math.MaxInt64/1000 && n >= math.MinInt64/1000
		n *= 1000
	}
	if ok && (form == EX || form == PX) {
		n, ok = numconv.AddInt(n, c.NowMs())
	}
	if !ok {
		return 0, c.DeadlineError()
	}
	// The earliest deadline is 1, since 0 stands for none.
	return max(n, 1), nil
}

// DeadlineError returns the error for a deadline that is out of range.
func (c *Call) DeadlineError() error {
	return resp.Errorf("ERR invalid expire time in '%s' command", c.Spec.WireName())
}

// CheckStringEnd refuses, before any memory is spent, to make a string reach to
// offset+n if that is too long, or would take a full store far past maxmemory.
func (c *Call) CheckStringEnd(k *cell.Cell, offset int64, n int) error {
	cfg := c.w.e.Config
	switch limit, growth := cfg.MaxMemory.Load(), offset-int64(len(k.Bytes())); {
	case c.Client.Primary && offset < math.MaxUint32-int64(n):
		return nil
	case offset > min(cfg.ProtoMaxBulkLen.Load(), math.MaxUint32)-int64(n):
		return resp.ErrTooLong
	case limit > 0 && growth > max(limit/8, unremarkableWriteBytes) && c.w.keys.Space().Used()+growth > limit+limit/8:
		return ErrOOM
	}
	return nil
}

// SampleCount returns argument i as the count of a command like SRANDMEMBER, where
// a negative one allows repeats and each pick is width elements of the reply. It
// is to be followed by CheckRepeats once the key is known to exist.
func (c *Call) SampleCount(i, width int) (int64, error) {
	n, err := c.Int(i)
	switch {
	case n == math.MinInt64:
		return 0, resp.Error("ERR value is out of range, value must between -9223372036854775807 and 9223372036854775807")
	case max(n, -n) > math.MaxInt64/int64(width):
		return 0, resp.Error("ERR value is out of range")
	}
	return n, err
}

// CheckRepeats refuses, before any memory is spent, to repeat picks until they
// make n elements if no reply could hold as many.
func CheckRepeats(n int64) error {
	if n > resp.MaxReplyBytes/int64(len("$0\r\n\r\n")) {
		return resp.ErrReplyTooBig
	}
	return nil
}
