package strings

import (
	"bytes"

	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/digest"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/resp"
)

const (
	expirySyntax     = "EX seconds | PX milliseconds | EXAT unix-time-seconds | PXAT unix-time-milliseconds"
	comparisonSyntax = "IFEQ value | IFNE value | IFDEQ digest | IFDNE digest"
)

// A condition decides whether a write happens.
type condition uint8

const (
	always condition = iota
	ifMissing
	ifExists
	ifEqual
	ifNotEqual
	ifDigestEqual
	ifDigestNotEqual
)

func comparisonOf(keyword string) condition {
	switch keyword {
	case "IFEQ":
		return ifEqual
	case "IFNE":
		return ifNotEqual
	case "IFDEQ":
		return ifDigestEqual
	case "IFDNE":
		return ifDigestNotEqual
	}
	return always
}

func (test condition) holds(k *cell.Cell, operand []byte) (bool, error) {
	switch {
	case test == always:
		return true, nil
	case !k.Exists():
		return test == ifMissing || test == ifNotEqual || test == ifDigestNotEqual, nil
	case test == ifMissing || test == ifExists:
		return test == ifExists, nil
	case k.Kind() != cell.String:
		return false, resp.ErrWrongType
	case test == ifEqual || test == ifNotEqual:
		return bytes.Equal(k.Bytes(), operand) == (test == ifEqual), nil
	}
	if err := digest.Check(operand); err != nil {
		return false, err
	}
	sum := digest.Of(k.Bytes())
	return bytes.EqualFold(sum[:], operand) == (test == ifDigestEqual), nil
}

// options are those of SET and its relatives.
type options struct {
	test    condition
	operand []byte
	get     bool
	form    engine.TimeForm
	timeArg int
	keepTTL bool
	persist bool
}

type allowed uint8

const (
	allowExistence  allowed = 1 << iota // NX, XX and KEEPTTL
	allowComparison                     // IFEQ and the like, and GET
	allowPersist
)

// parse reads the options from argument i on. As in Redis, one may be repeated.
func (o *options) parse(c *engine.Call, i int, allow allowed) error {
	for ; i < len(c.Args); i++ {
		word, hasValue := c.Keyword(i), i+1 < len(c.Args)
		form, test := engine.TimeFormOf(word), comparisonOf(word)
		switch {
		case form != 0 && hasValue && (o.form == 0 || o.form == form) && !o.keepTTL && !o.persist:
			i++
			o.form, o.timeArg = form, i
		case test != always && hasValue && allow&allowComparison != 0 && o.accepts(test):
			i++
			o.test, o.operand = test, c.Args[i]
		case word == "NX" && allow&allowExistence != 0 && o.accepts(ifMissing):
			o.test = ifMissing
		case word == "XX" && allow&allowExistence != 0 && o.accepts(ifExists):
			o.test = ifExists
		case word == "GET" && allow&allowComparison != 0:
			o.get = true
		case word == "KEEPTTL" && allow&allowExistence != 0 && o.form == 0:
			o.keepTTL = true
		case word == "PERSIST" && allow&allowPersist != 0 && o.form == 0:
			o.persist = true
		default:
			return resp.ErrSyntax
		}
	}
	return nil
}

func (o *options) accepts(test condition) bool { return o.test == always || o.test == test }

// deadline returns the time that the options give, or 0.
func (o *options) deadline(c *engine.Call) (int64, error) {
	if o.form == 0 {
		return 0, nil
	}
	return c.Deadline(o.timeArg, o.form, 1)
}
