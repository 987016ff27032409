package stdlib

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/trellis-store/trellis/internal/lua"
)

const (
	maxIntegerBytes = 32
	nativeAlignment = 8
)

// structLibrary converts between values and the binary layouts of C structs.
func structLibrary() Members {
	return Members{
		"pack":   lua.NewBuiltin(structPack),
		"size":   lua.NewBuiltin(structSize),
		"unpack": lua.NewBuiltin(structUnpack),
	}
}

// layout walks over the items of a format.
type layout struct {
	thread    *lua.Thread
	format    string
	bigEndian bool
	alignment int

	code byte // The current item.
	size int
}

func newLayout(t *lua.Thread, args lua.Args) layout {
	return layout{thread: t, format: args.String(t, 0), alignment: 1}
}

// next moves to the next item that stands for data.
func (l *layout) next() bool {
	for l.format != "" {
		l.thread.Burn(1)
		l.code, l.format = l.format[0], l.format[1:]
		switch l.code {
		case ' ':
		case '<', '>':
			l.bigEndian = l.code == '>'
		case '!':
			if l.alignment = l.count(nativeAlignment); l.alignment == 0 || l.alignment&(l.alignment-1) != 0 {
				l.thread.Failf("alignment %d is not a power of 2", l.alignment)
			}
		default:
			l.size = l.itemSize()
			return true
		}
	}
	return false
}

func (l *layout) itemSize() int {
	switch l.code {
	case 's':
		return 0
	case 'b', 'B', 'x':
		return 1
	case 'h', 'H':
		return 2
	case 'f':
		return 4
	case 'l', 'L', 'T', 'd':
		return 8
	case 'c':
		return l.count(1)
	case 'i', 'I':
		size := l.count(4)
		if size > maxIntegerBytes {
			l.thread.Failf("integral size %d is larger than limit of %d", size, maxIntegerBytes)
		}
		return size
	}
	l.thread.FailArg(0, "invalid format option '"+string(l.code)+"'")
	return 0
}

// count reads the number that may follow a code.
func (l *layout) count(fallback int) int {
	rest := strings.TrimLeft(l.format, "0123456789")
	digits := l.format[:len(l.format)-len(rest)]
	if l.format = rest; digits == "" {
		return fallback
	}
	n, err := strconv.ParseInt(digits, 10, 32)
	if err != nil {
		l.thread.Failf("integral size overflow")
	}
	return int(n)
}

// padding returns how many bytes align the current item after offset.
func (l *layout) padding(offset int) int {
	if l.size == 0 || l.code == 'c' {
		return 0
	}
	unit := min(l.size, l.alignment)
	return (unit - offset&(unit-1)) & (unit - 1)
}

func structPack(t *lua.Thread, args lua.Args) lua.Value {
	l, buf := newLayout(t, args), t.Buffer()
	for arg := 1; l.next(); arg++ {
		buf = append(t.Grow(buf, 2*maxIntegerBytes), make([]byte, l.padding(len(buf)))...)
		switch l.code {
		case 'x':
			buf = append(buf, 0)
			arg--
		case 'c':
			text := args.String(t, arg)
			if len(text) < l.size {
				t.FailArg(arg+1, "string too short")
			} else if l.size > 0 {
				text = text[:l.size]
			}
			buf = t.AppendString(buf, text)
		case 's':
			buf = t.AppendString(t.AppendString(buf, args.String(t, arg)), "\x00")
		default:
			buf = l.appendNumber(buf, args.Number(t, arg))
		}
	}
	return t.Finish(buf)
}

func (l *layout) appendNumber(buf []byte, n float64) []byte {
	bits := toUnsigned(n)
	switch l.code {
	case 'f':
		bits = uint64(math.Float32bits(float32(n)))
	case 'd':
		bits = math.Float64bits(n)
	}
	for range l.size {
		buf, bits = append(buf, byte(bits)), bits>>8
	}
	if l.bigEndian {
		slices.Reverse(buf[len(buf)-l.size:])
	}
	return buf
}

func (l *layout) number(data string) float64 {
	var bits uint64
	for i := range len(data) {
		if !l.bigEndian {
			i = len(data) - 1 - i
		}
		bits = bits<<8 | uint64(data[i])
	}
	switch l.code {
	case 'f':
		return float64(math.Float32frombits(uint32(bits)))
	case 'd':
		return math.Float64frombits(bits)
	case 'b', 'h', 'i', 'l':
		return float64(signExtend(bits, min(len(data), 8)))
	}
	return float64(bits)
}

// signExtend reads the low size bytes of bits as a signed integer.
func signExtend(bits uint64, size int) int64 {
	unused := 64 - 8*size
	return int64(bits<<unused) >> unused
}

func structUnpack(t *lua.Thread, args lua.Args) lua.Value {
	l, data, at, mark := newLayout(t, args), args.String(t, 1), args.OptInt(t, 2, 1)-1, t.Top()
	if at < 0 {
		t.FailArg(2, "offset must be 1 or greater")
	}
	for l.next() {
		at += l.padding(at)
		if l.code == 'c' && l.size == 0 {
			l.size = popSize(t, mark)
		}
		if l.size < 0 || l.size > len(data)-at {
			t.FailArg(1, "data string too short")
		}
		if t.Top()-mark >= lua.MaxResults {
			t.Failf("stack overflow (too many results)")
		}
		switch l.code {
		case 'x':
		case 'c':
			t.Push(t.Substring(data, data[at:at+l.size]))
		case 's':
			text, _, ended := strings.Cut(data[at:], "\x00")
			if !ended {
				t.Failf("unfinished string in data")
			}
			t.Push(t.Substring(data, text))
			at += len(text) + 1
		default:
			t.Push(lua.Number(l.number(data[at : at+l.size])))
		}
		at += l.size
	}
	t.Push(lua.Int(at + 1))
	return t.Results(mark)
}

// popSize takes back the last result, which gives the length of a c0 item.
func popSize(t *lua.Thread, mark int) int {
	size, ok := lua.Args(t.Pop(max(mark, t.Top()-1))).At(0).ToNumber()
	if !ok {
		t.Failf("format 'c0' needs a previous size")
	}
	return int(lua.Truncate(size))
}

func structSize(t *lua.Thread, args lua.Args) lua.Value {
	size := 0
	for l := newLayout(t, args); l.next(); {
		if l.code == 's' {
			t.FailArg(0, "option 's' has no fixed size")
		} else if l.code == 'c' && l.size == 0 {
			t.FailArg(0, "option 'c0' has no fixed size")
		}
		size += l.padding(size) + l.size
	}
	return lua.Int(size)
}
