package mem

import "unsafe"

// ViewString lends b as a string without copying, for calls such as
// strconv.ParseFloat. The string must not outlive the bytes or see them change.
func ViewString(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// ViewBytes lends s as bytes without copying. They must not be written.
func ViewBytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }
