// Package resp reads requests and writes replies in Redis's protocol, RESP2 and RESP3.
package resp

import (
	"fmt"
	"strings"
)

// An Error is an error reply. It starts with its code, such as "ERR" or "WRONGTYPE".
type Error string

func (e Error) Error() string { return string(e) }

// Code returns the error's first word.
func (e Error) Code() string {
	code, _, _ := strings.Cut(string(e), " ")
	return code
}

// Errorf formats an Error. The format starts with the code.
func Errorf(format string, args ...any) Error { return Error(fmt.Sprintf(format, args...)) }

// Errors that several command families share. Clients match on these texts.
const (
	ErrSyntax        Error = "ERR syntax error"
	ErrWrongType     Error = "WRONGTYPE Operation against a key holding the wrong kind of value"
	ErrNotInteger    Error = "ERR value is not an integer or out of range"
	ErrNotFloat      Error = "ERR value is not a valid float"
	ErrNotPositive   Error = "ERR value is out of range, must be positive"
	ErrOverflow      Error = "ERR increment or decrement would overflow"
	ErrNotFinite     Error = "ERR increment would produce NaN or Infinity"
	ErrNoSuchKey     Error = "ERR no such key"
	ErrDBIndex       Error = "ERR DB index is out of range"
	ErrTooLong       Error = "ERR string exceeds maximum allowed size (proto-max-bulk-len)"
	ErrReplyTooBig   Error = "ERR reply would exceed the limit of 2 GB"
	ErrSameObject    Error = "ERR source and destination objects are the same"
	ErrNoKeys        Error = "ERR numkeys should be greater than 0"
	ErrMissingKeys   Error = "ERR Number of keys can't be greater than number of args"
	ErrNegativeLimit Error = "ERR LIMIT can't be negative"
	ErrCountBelowOne Error = "ERR COUNT must be > 0"
	ErrCrossedBounds Error = "ERR LBOUND can't be greater than UBOUND"
	ErrBadPayload    Error = "ERR DUMP payload version or checksum are wrong"
	ErrScriptBusy    Error = "BUSY Redis is busy running a script. You can only call SCRIPT KILL or SHUTDOWN NOSAVE."
)
