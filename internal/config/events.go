package config

import (
	"errors"
	"strings"
	"sync/atomic"
)

// The letters of notify-keyspace-events, in the order in which they are printed.
// "A" stands for the first group.
const (
	everydayEvents = "g$lshzxetda"
	eventLetters   = everydayEvents + "nocKEm"
)

// EventClasses is a set of the letters that select keyspace notifications.
type EventClasses struct{ bits atomic.Uint32 }

// Has reports whether a letter is in the set.
func (v *EventClasses) Has(letter byte) bool {
	return v.bits.Load()>>strings.IndexByte(eventLetters, letter)&1 == 1
}

func (v *EventClasses) String() string {
	var letters []byte
	for _, letter := range []byte(eventLetters) {
		if v.Has(letter) {
			letters = append(letters, letter)
		}
	}
	return strings.Replace(string(letters), everydayEvents, "A", 1)
}

func (v *EventClasses) parse(text string) error {
	var bits uint32
	for _, letter := range []byte(strings.ReplaceAll(text, "A", everydayEvents)) {
		i := strings.IndexByte(eventLetters, letter)
		if i < 0 {
			return errors.New("Invalid event class character. Use 'Ag$lshzxeKEtmdnoc'.") //nolint:staticcheck // Redis's text.
		}
		bits |= 1 << i
	}
	v.bits.Store(bits)
	return nil
}
