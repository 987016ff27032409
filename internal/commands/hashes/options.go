package hashes

import (
	"math"

	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/numconv"
	"github.com/trellis-store/trellis/internal/resp"
	"github.com/trellis-store/trellis/internal/types/hash"
)

const (
	fieldsSyntax = "FIELDS numfields field [field ...]"
	expirySyntax = "EX seconds | PX milliseconds | EXAT unix-time-seconds | PXAT unix-time-milliseconds"
)

// openFields opens the key of a command whose only other arguments are fieldsSyntax.
func openFields(c *engine.Call, intent engine.Intent) (k *cell.Cell, fields [][]byte, err error) {
	if fields = c.Args[4:]; intent == engine.ToRead {
		k, err = openToRead(c, fields)
	} else {
		k, err = openToWrite(c, fields, 1)
	}
	switch n, ok := numconv.ParseInt(c.Args[3]); {
	case err != nil:
	case !c.Is(2, "FIELDS"):
		err = resp.Error("ERR Mandatory argument FIELDS is missing or not at the right position")
	case !ok || n < 1:
		err = resp.Error("ERR Number of fields must be a positive integer")
	case n != int64(len(fields)):
		err = resp.Error("ERR The `numfields` parameter must match the number of arguments")
	}
	return k, fields, err
}

// parseDeadline reads argument i as a field's deadline.
func parseDeadline(c *engine.Call, i int, form engine.TimeForm) (int64, error) {
	if n, ok := numconv.ParseInt(c.Args[i]); ok && n < 0 {
		return 0, resp.Error("ERR invalid expire time, must be >= 0")
	}
	atMs, err := c.Deadline(i, form, 0)
	if atMs > hash.MaxDeadlineMs {
		return 0, c.DeadlineError()
	}
	return atMs, err
}

// options are the arguments of HEXPIRE and its relatives, HGETEX and HSETEX,
// which may come in any order.
type options struct {
	fields     [][]byte // For HSETEX, each followed by its value.
	condition  condition
	expireAtMs int64
	// untimed says that the one option about deadlines that gives no time is
	// there: PERSIST for HGETEX, KEEPTTL for HSETEX.
	untimed bool
}

// A condition limits which fields a command changes.
type condition uint8

const (
	always condition = iota
	ifWithout
	ifWith
	ifLater
	ifEarlier
)

const errNoFields resp.Error = "ERR missing FIELDS argument"

// parseFields reads the list whose FIELDS is argument i and whose items are step
// arguments each. It returns the index of the last argument that it took.
func (o *options) parseFields(c *engine.Call, i, step int, badCount resp.Error) (int, error) {
	if o.fields != nil {
		return 0, resp.Error("ERR FIELDS keyword specified multiple times")
	}
	n, err := c.Int(i + 1)
	if err != nil || n < 1 || n > math.MaxInt32 {
		return 0, badCount
	}
	end := i + 2 + int(n)*step
	if end > len(c.Args) {
		return 0, resp.Error("ERR wrong number of arguments")
	}
	o.fields = c.Args[i+2 : end]
	return end - 1, nil
}

func unknownArgument(arg []byte) error { return resp.Errorf("ERR unknown argument: %s", arg) }

// parseExpire reads the arguments of HEXPIRE and its relatives.
func (o *options) parseExpire(c *engine.Call, form engine.TimeForm) (err error) {
	o.expireAtMs, err = parseDeadline(c, 2, form)
	conflict := false
	for i := 3; i < len(c.Args) && err == nil; i++ {
		previous := o.condition
		switch c.Keyword(i) {
		case "FIELDS":
			if o.fields == nil && i+2 >= len(c.Args) {
				return resp.Error("ERR FIELDS requires at least numfields and one field argument")
			}
			i, err = o.parseFields(c, i, 1, "ERR Parameter `numFields` should be greater than 0")
		case "NX":
			o.condition = ifWithout
		case "XX":
			o.condition = ifWith
		case "GT":
			o.condition = ifLater
		case "LT":
			o.condition = ifEarlier
		default:
			err = unknownArgument(c.Args[i])
		}
		conflict = conflict || previous != always && previous != o.condition
	}
	switch {
	case err != nil:
		return err
	case o.fields == nil:
		return errNoFields
	case conflict:
		return resp.Error("ERR Multiple condition flags specified")
	}
	return nil
}

// parseEx reads the arguments of HGETEX (step 1) or HSETEX (step 2), with the
// keyword that stands for options.untimed.
func (o *options) parseEx(c *engine.Call, step int, untimed string) (err error) {
	for i := 2; i < len(c.Args) && err == nil; i++ {
		word := c.Keyword(i)
		switch form := engine.TimeFormOf(word); {
		case word == "FIELDS":
			i, err = o.parseFields(c, i, step, "ERR invalid number of fields")
		case (form != 0 || word == untimed) && (o.untimed || o.expireAtMs != 0):
			err = resp.Errorf("ERR Only one of EX, PX, EXAT, PXAT or %s arguments can be specified", untimed)
		case word == untimed:
			o.untimed = true
		case form != 0 && i+1 == len(c.Args):
			err = resp.Error("ERR missing expire time")
		case form != 0:
			i++
			o.expireAtMs, err = parseDeadline(c, i, form)
		case step == 1 || word != "FNX" && word != "FXX":
			err = unknownArgument(c.Args[i])
		case o.condition != always:
			err = resp.Error("ERR Only one of FXX or FNX arguments can be specified")
		case word == "FNX":
			o.condition = ifWithout
		default:
			o.condition = ifWith
		}
	}
	if err == nil && o.fields == nil {
		return errNoFields
	}
	return err
}
