package strings

import (
	"math"
	"strconv"

	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/numconv"
	"github.com/trellis-store/trellis/internal/resp"
)

// incrExOptions holds the arguments of INCREX, as indexes where they need parsing.
type incrExOptions struct {
	options
	by, lower, upper         int
	float, saturate, onlyNew bool
}

func (o *incrExOptions) parse(c *engine.Call) error {
	for i := 2; i < len(c.Args); i++ {
		var value *int
		word, hasExpiry := c.Keyword(i), o.form != 0 || o.persist
		switch form := engine.TimeFormOf(word); {
		case word == "BYINT" || word == "BYFLOAT":
			value, o.float = &o.by, word == "BYFLOAT"
		case word == "LBOUND":
			value = &o.lower
		case word == "UBOUND":
			value = &o.upper
		case form != 0 && !hasExpiry:
			value, o.form = &o.timeArg, form
		case word == "PERSIST" && !hasExpiry && !o.onlyNew:
			o.persist = true
		case word == "ENX" && !o.onlyNew && !o.persist:
			o.onlyNew = true
		case word == "SATURATE" && !o.saturate:
			o.saturate = true
		default:
			return resp.ErrSyntax
		}
		if value != nil {
			if i++; *value != 0 || i == len(c.Args) {
				return resp.ErrSyntax
			}
			*value = i
		}
	}
	if o.onlyNew && o.form == 0 {
		return resp.Error("ERR ENX flag requires an expiration")
	}
	return nil
}

// operands parses the increment and the bounds, keeping the defaults for those not given.
func operands[T int64 | numconv.LongDouble](c *engine.Call, o *incrExOptions, numbers [3]T, parse func([]byte) (T, bool), kind string) ([3]T, error) {
	for i, arg := range [3]int{o.by, o.lower, o.upper} {
		if arg == 0 {
			continue
		}
		var ok bool
		if numbers[i], ok = parse(c.Args[arg]); !ok {
			return numbers, resp.Errorf("ERR %s is not %s", [3]string{"Increment", "LBOUND", "UBOUND"}[i], kind)
		}
	}
	return numbers, nil
}

func runIncrEx(c *engine.Call) error {
	var o incrExOptions
	if err := o.parse(c); err != nil {
		return err
	}
	atMs, err := o.deadline(c)
	if err != nil {
		return err
	}
	add, event := addWithinInt, "incrby"
	if o.float {
		add, event = addWithinFloat, "incrbyfloat"
	}
	c.Reply.Array(2)
	k, sum, err := add(c, &o)
	if sum == nil {
		return err
	}
	replaceText(k, sum)
	c.Changed(k, event)
	c.Effect("SET").Bytes(k.Key(), sum).String("KEEPTTL")
	if o.persist {
		c.PersistKey(k)
	} else if atMs != 0 && (!o.onlyNew || k.ExpireAtMs() == 0) {
		c.ExpireKey(k, atMs)
	}
	return nil
}

// addWithinInt replies with the result and the increment that was applied. It
// returns the new text, or nil if the result would be out of bounds.
func addWithinInt(c *engine.Call, o *incrExOptions) (*cell.Cell, []byte, error) {
	numbers, err := operands(c, o, [3]int64{1, math.MinInt64, math.MaxInt64}, numconv.ParseInt, "an integer or out of range")
	if err != nil {
		return nil, nil, err
	}
	by, lower, upper := numbers[0], numbers[1], numbers[2]
	if lower > upper {
		return nil, nil, resp.ErrCrossedBounds
	}
	k, err := c.Write(c.Args[1], cell.String)
	if err != nil {
		return nil, nil, err
	}
	old, ok := numconv.ParseInt(numberText(k))
	if !ok {
		return nil, nil, resp.ErrNotInteger
	}
	sum, fits := numconv.AddInt(old, by)
	if !fits {
		sum = math.MaxInt64 ^ by>>63
	}
	bounded := min(max(sum, lower), upper)
	if (!fits || bounded != sum) && !o.saturate {
		c.Reply.Int64(old)
		c.Reply.Int(0)
		return k, nil, nil
	}
	if applied := bounded - old; (applied < 0) != (bounded < old) {
		return nil, nil, resp.Error("ERR applied increment would overflow")
	}
	c.Reply.Int64(bounded)
	c.Reply.Int64(bounded - old)
	return k, strconv.AppendInt(nil, bounded, 10), nil
}

// addWithinFloat is addWithinInt for BYFLOAT.
func addWithinFloat(c *engine.Call, o *incrExOptions) (*cell.Cell, []byte, error) {
	numbers, err := operands(c, o, [3]numconv.LongDouble{}, numconv.ParseLongDouble, "a valid float")
	by, lower, upper := numbers[0], numbers[1], numbers[2]
	switch {
	case err != nil:
		return nil, nil, err
	case by.IsInf():
		return nil, nil, resp.Error("ERR BYFLOAT increment cannot be Infinity")
	case o.lower != 0 && o.upper != 0 && lower.Compare(upper) > 0:
		return nil, nil, resp.ErrCrossedBounds
	}
	k, err := c.Write(c.Args[1], cell.String)
	if err != nil {
		return nil, nil, err
	}
	old, ok := numconv.ParseLongDouble(numberText(k))
	if !ok {
		return nil, nil, resp.ErrNotFloat
	}
	sum, inBounds := old.Add(by), false
	switch {
	case o.lower != 0 && sum.Compare(lower) < 0:
		sum = lower
	case o.upper != 0 && sum.Compare(upper) > 0:
		sum = upper
	default:
		inBounds = true
	}
	if sum.IsInf() || old.IsInf() {
		return nil, nil, resp.ErrNotFinite
	}
	if !inBounds && !o.saturate {
		c.Reply.DoubleText(old.Append(nil))
		c.Reply.DoubleText(zero)
		return k, nil, nil
	}
	text := sum.Append(nil)
	c.Reply.DoubleText(text)
	c.Reply.DoubleText(sum.Add(old.Negate()).Append(nil))
	return k, text, nil
}
