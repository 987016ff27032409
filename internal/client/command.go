package client

import "strconv"

// AppendCommand appends the wire form of a command.
func AppendCommand[T ~string | ~[]byte](dst []byte, args ...T) []byte {
	dst = AppendHeader(dst, len(args))
	for _, arg := range args {
		dst = AppendArg(dst, arg)
	}
	return dst
}

// AppendHeader opens a command of n arguments, which AppendArg then supplies.
func AppendHeader(dst []byte, n int) []byte {
	return appendLength(dst, Array, n)
}

// AppendArg appends one argument of a command.
func AppendArg[T ~string | ~[]byte](dst []byte, arg T) []byte {
	dst = append(appendLength(dst, Bulk, len(arg)), arg...)
	return append(dst, crlf...)
}

func appendLength(dst []byte, kind Kind, n int) []byte {
	dst = strconv.AppendInt(append(dst, byte(kind)), int64(n), 10)
	return append(dst, crlf...)
}
