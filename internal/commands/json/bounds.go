package jsoncmd

import (
	"github.com/trellis-store/trellis/internal/resp"
	"github.com/trellis-store/trellis/internal/types/json"
)

// bounds are the LBOUND and UBOUND of an arithmetic command; either may be none.
type bounds struct{ lower, upper json.Value }

func (b *bounds) parse(r request) (err error) {
	for i := 4; i < len(r.Args); i += 2 {
		bound := &b.upper
		if r.Is(i, "LBOUND") {
			bound = &b.lower
		} else if !r.Is(i, "UBOUND") {
			return resp.ErrSyntax
		}
		if bound.Exists() || i+1 == len(r.Args) {
			return resp.ErrSyntax
		}
		if *bound, err = r.operand(i+1, numbers, "ERR a bound must be a number"); err != nil {
			return err
		}
	}
	if b.lower.Exists() && b.upper.Exists() && json.CompareNumbers(b.lower, b.upper) > 0 {
		return resp.ErrCrossedBounds
	}
	return nil
}

func (b *bounds) check(result json.Value) error {
	switch {
	case b.lower.Exists() && json.CompareNumbers(result, b.lower) < 0:
		return resp.Errorf("BOUNDS the result %v would be below %v", result, b.lower)
	case b.upper.Exists() && json.CompareNumbers(result, b.upper) > 0:
		return resp.Errorf("BOUNDS the result %v would be above %v", result, b.upper)
	}
	return nil
}
