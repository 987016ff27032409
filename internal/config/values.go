package config

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
)

// A Value is a setting's current value. Reading one is an atomic load.
type Value interface {
	// String returns text that parse accepts.
	String() string
	parse(text string) error
}

// An Int is a whole number within bounds.
type Int struct {
	atomic.Int64
	least, most int64
	units       bool
}

func (v *Int) between(least, most int64) *Int {
	v.least, v.most = least, most
	return v
}

// bytesFrom makes v a size, which may be written with a unit such as "mb".
func (v *Int) bytesFrom(least int64) *Int {
	v.units = true
	return v.between(least, math.MaxInt64)
}

// Get returns the value as an int.
func (v *Int) Get() int { return int(v.Load()) }

func (v *Int) String() string { return strconv.FormatInt(v.Load(), 10) }

func (v *Int) parse(text string) error {
	n, err := strconv.ParseInt(text, 10, 64)
	if v.units {
		if n, err = ParseSize(text); err != nil {
			return err
		}
	}
	if err != nil {
		return errors.New("argument couldn't be parsed into an integer")
	}
	if n < v.least || n > v.most {
		return fmt.Errorf("argument must be between %d and %d inclusive", v.least, v.most)
	}
	v.Store(n)
	return nil
}

// ParseSize reads a number of bytes. As in redis.conf, "1k" is 1000 and "1kb" 1024.
func ParseSize(text string) (int64, error) {
	lower := strings.ToLower(text)
	digits := strings.TrimRight(lower, "kmgb")
	unit, known := map[string]int64{
		"": 1, "b": 1, "k": 1e3, "kb": 1 << 10, "m": 1e6, "mb": 1 << 20, "g": 1e9, "gb": 1 << 30,
	}[lower[len(digits):]]
	n, err := strconv.ParseInt(digits, 10, 64)
	if err != nil || !known || n < 0 || n > math.MaxInt64/unit {
		return 0, errors.New("argument must be a memory value")
	}
	return n * unit, nil
}

// A Bool is "yes" or "no".
type Bool struct{ atomic.Bool }

func (v *Bool) String() string {
	if v.Load() {
		return "yes"
	}
	return "no"
}

func (v *Bool) parse(text string) error {
	yes := strings.EqualFold(text, "yes")
	if !yes && !strings.EqualFold(text, "no") {
		return errors.New("argument must be 'yes' or 'no'")
	}
	v.Store(yes)
	return nil
}

// An Enum is one of a list of names.
type Enum struct {
	index atomic.Int32
	names []string
}

func (v *Enum) oneOf(names ...string) *Enum {
	v.names = names
	return v
}

// Names returns the values that v can take.
func (v *Enum) Names() []string { return v.names }

// Index returns the position of the value among the names.
func (v *Enum) Index() int { return int(v.index.Load()) }

func (v *Enum) String() string { return v.names[v.Index()] }

func (v *Enum) parse(text string) error {
	i := slices.Index(v.names, strings.ToLower(text))
	if i < 0 {
		return fmt.Errorf("argument(s) must be one of the following: %s", strings.Join(v.names, ", "))
	}
	v.index.Store(int32(i))
	return nil
}

// A Text is any string that its check, if it has one, accepts.
type Text struct {
	text  atomic.Pointer[string]
	check func(string) error
}

func (v *Text) checkedBy(check func(string) error) *Text {
	v.check = check
	return v
}

func (v *Text) String() string { return *v.text.Load() }

func (v *Text) parse(text string) error {
	if v.check != nil {
		if err := v.check(text); err != nil {
			return err
		}
	}
	v.text.Store(&text)
	return nil
}

// Words is a list, written with spaces between its words.
type Words struct {
	words atomic.Pointer[[]string]
	check func([]string) error
}

func (v *Words) checkedBy(check func([]string) error) *Words {
	v.check = check
	return v
}

// Get returns the words, which the caller must not change.
func (v *Words) Get() []string { return *v.words.Load() }

func (v *Words) String() string { return strings.Join(v.Get(), " ") }

func (v *Words) parse(text string) error {
	words := strings.Fields(text)
	if v.check != nil {
		if err := v.check(words); err != nil {
			return err
		}
	}
	v.words.Store(&words)
	return nil
}
