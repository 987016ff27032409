package trellis

import (
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"time"
)

// setArgs copies a command into the session. Nothing in it may escape to the heap,
// or every caller would allocate its arguments there.
func (s *session) setArgs(args []any) error {
	s.args, s.bytes = s.args[:0], s.bytes[:0]
	for i, arg := range args {
		switch arg := arg.(type) {
		case string:
			s.addArg(append(s.bytes, arg...))
		case []string:
			for _, text := range arg {
				s.addArg(append(s.bytes, text...))
			}
		case time.Duration:
			return fmt.Errorf("trellis: argument %d is a time.Duration; pass whole seconds or milliseconds, as the command wants", i)
		default:
			bytes, ok := appendScalar(s.bytes, reflect.ValueOf(arg))
			if !ok {
				return fmt.Errorf("trellis: argument %d has type %v; pass text or a number, or use SetJSON", i, reflect.TypeOf(arg))
			}
			s.addArg(bytes)
		}
	}
	if len(s.args) == 0 {
		return errors.New("trellis: no command")
	}
	return nil
}

// addArg takes s.bytes with one more argument appended. Growing leaves earlier
// arguments in the old array, which is as good.
func (s *session) addArg(bytes []byte) {
	s.args, s.bytes = append(s.args, bytes[len(s.bytes):len(bytes):len(bytes)]), bytes
}

func appendScalar(dst []byte, v reflect.Value) ([]byte, bool) {
	switch kind := v.Kind(); {
	case v.CanInt():
		return strconv.AppendInt(dst, v.Int(), 10), true
	case v.CanUint():
		return strconv.AppendUint(dst, v.Uint(), 10), true
	case v.CanFloat():
		return strconv.AppendFloat(dst, v.Float(), 'f', -1, v.Type().Bits()), true
	case kind == reflect.String:
		return append(dst, v.String()...), true
	case kind == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8:
		return append(dst, v.Bytes()...), true
	case kind == reflect.Bool && v.Bool():
		return append(dst, '1'), true
	case kind == reflect.Bool:
		return append(dst, '0'), true
	}
	return dst, false
}
