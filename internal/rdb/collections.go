package rdb

import (
	"math"
	"strconv"
)

// The nodes of a list are listpacks, or single elements too large for one.
const (
	listNodePlain  = 1
	listNodePacked = 2
)

// ReadType reads the type byte that starts a value.
func (d *Decoder) ReadType() (Type, error) {
	b := d.byte()
	if b == opKeyMetadata && d.format.Vendor == Redis {
		d.skipKeyMetadata()
		b = d.byte()
	}
	return d.checkType(b)
}

func (d *Decoder) checkType(b byte) (Type, error) {
	t := d.format.typeOf(b)
	d.announced = 0
	if t.Kind() == KindUnknown {
		return 0, d.Corrupt("unknown value type %d", b)
	}
	return t, d.err
}

// SizeHint guesses how many elements the collection being read has, from the count
// that it announced. It is bounded, so that a false count wastes little memory.
func (d *Decoder) SizeHint() int {
	const mostUnseen = 16 << 20
	if d.src == nil {
		return int(min(d.announced, uint64(len(d.buf))))
	}
	return int(min(d.announced, mostUnseen))
}

// ReadString reads the body of a string.
func (d *Decoder) ReadString() ([]byte, error) {
	s := d.string()
	return s, d.err
}

// ReadElements reads the body of a list or set and calls add with each element.
func (d *Decoder) ReadElements(t Type, add func(element []byte) error) error {
	plain := func() {
		if s := d.string(); d.err == nil {
			_ = d.fail(add(s))
		}
	}
	packed := func(l layout) {
		for p := d.openPack(l); p.more(); {
			if it := p.next(); d.err == nil {
				_ = d.fail(add(it.view(d.digits[:])))
			}
		}
	}
	switch t {
	case typeListZiplist:
		packed(ziplist)
	case typeSetIntset:
		packed(intset)
	case typeSetListpack:
		packed(listpack)
	case typeListZiplists:
		d.repeat(func() { packed(ziplist) })
	case typeListListpacks:
		d.repeat(func() {
			switch container := d.length(); container {
			case listNodePlain:
				plain()
			case listNodePacked:
				packed(listpack)
			default:
				_ = d.Corrupt("unknown list node %d", container)
			}
		})
	default:
		d.repeat(plain)
	}
	return d.err
}

// ReadMembers reads the body of a sorted set and calls add with each member,
// in any order. No score is NaN.
func (d *Decoder) ReadMembers(t Type, add func(member []byte, score float64) error) error {
	emit := func(member []byte, score float64) {
		if math.IsNaN(score) {
			_ = d.Corrupt("a score is not a number")
		} else if d.err == nil {
			_ = d.fail(add(member, score))
		}
	}
	switch t {
	case typeZSet:
		d.repeat(func() { emit(d.heldString(), math.Float64frombits(d.uint(8))) })
	case typeZSetText:
		d.repeat(func() { emit(d.heldString(), d.textScore()) })
	default:
		l := listpack
		if t == typeZSetZiplist {
			l = ziplist
		}
		for p := d.openPack(l); p.more(); {
			member, score := p.next().view(d.digits[:]), p.next()
			if score.isNumber {
				emit(member, float64(score.number))
			} else {
				emit(member, parseScore(score.text))
			}
		}
	}
	return d.err
}

// textScore reads a length byte and as many digits. The top lengths stand for
// the scores that have none.
func (d *Decoder) textScore() float64 {
	switch length := d.byte(); length {
	case 253:
		return math.NaN()
	case 254:
		return math.Inf(1)
	case 255:
		return math.Inf(-1)
	default:
		return parseScore(d.take(int(length)))
	}
}

func parseScore(text []byte) float64 {
	score, err := strconv.ParseFloat(string(text), 64)
	if err != nil {
		return math.NaN()
	}
	return score
}

// ReadFields reads the body of a hash and calls add with each field. Its
// deadline is in Unix milliseconds, or 0 if it has none.
func (d *Decoder) ReadFields(t Type, add func(field, value []byte, expireAtMs int64) error) error {
	emit := func(field, value []byte, expireAtMs int64) {
		if expireAtMs < 0 {
			_ = d.Corrupt("a field's deadline is out of range")
		} else if d.err == nil {
			_ = d.fail(add(field, value, expireAtMs))
		}
	}
	packed := func(l layout, hasDeadlines bool) {
		for p := d.openPack(l); p.more(); {
			field := append(d.held[:0], p.next().view(d.digits[:])...)
			d.held = reusable(field)
			value, expireAtMs := p.next().view(d.digits[:]), int64(0)
			if hasDeadlines {
				expireAtMs = p.nextInt()
			}
			emit(field, value, expireAtMs)
		}
	}
	switch t {
	case typeHashZipmap:
		packed(zipmap, false)
	case typeHashZiplist:
		packed(ziplist, false)
	case typeHashListpack:
		packed(listpack, false)
	case typeHashPackTTL:
		d.take(8) // The earliest deadline.
		packed(listpack, true)
	case typeHashPackTTLDraft:
		packed(listpack, true)
	case typeHashTTL, typeHashTTLDraft:
		earliest := uint64(1)
		if t == typeHashTTL {
			earliest = d.uint(8)
		}
		d.repeat(func() {
			deadline := d.length()
			if deadline != 0 {
				deadline += earliest - 1
			}
			emit(d.heldString(), d.string(), int64(deadline))
		})
	case typeValkeyHashTTL:
		d.repeat(func() {
			field := d.heldString()
			value := append(d.text, d.string()...)
			d.text = reusable(value)
			switch deadline := int64(d.uint(8)); deadline {
			case -1:
				emit(field, value, 0)
			case 0: // Long past, rather than none.
				emit(field, value, 1)
			default:
				emit(field, value, deadline)
			}
		})
	default:
		d.repeat(func() { emit(d.heldString(), d.string(), 0) })
	}
	return d.err
}

// SkipArray reads past the body of one of Redis 8.8's sparse arrays and
// returns an [UnsupportedError].
func (d *Decoder) SkipArray() error {
	const text, integer, double, shortText = 0, 1, 2, 3
	count := d.length()
	if hasInsertIndex := d.length(); hasInsertIndex != 0 {
		d.length()
	}
	for ; count > 0 && d.err == nil; count-- {
		d.length() // The index.
		switch tag := d.length(); tag {
		case text, shortText:
			d.string()
		case integer, double:
			d.take(8)
		default:
			_ = d.Corrupt("unknown array element %d", tag)
		}
	}
	return d.unsupported("it is an array, a type that Trellis lacks")
}

func (d *Decoder) unsupported(what string) error {
	if d.err != nil {
		return d.err
	}
	return &UnsupportedError{What: what}
}
