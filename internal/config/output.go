package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
)

const (
	defaultReplyLimit   = "256mb"
	defaultOutputLimits = "normal 0 0 0 replica 256mb 64mb 60 pubsub 32mb 8mb 60"
)

// The classes of client in client-output-buffer-limit.
const (
	normalClass = iota
	replicaClass
	pubsubClass
)

var classNames = []string{"normal", "slave", "pubsub"}

// A classLimit is a hard limit, a soft limit and the seconds for which that may be passed.
type classLimit [3]int64

// outputLimits is Redis's client-output-buffer-limit. A class's hard limit, or its
// soft one if that is all it has, becomes Trellis's own limit for those clients.
type outputLimits struct {
	config  *Config
	classes atomic.Pointer[[3]classLimit]
}

func (v *outputLimits) String() string {
	var parts []string
	for class, limit := range v.classes.Load() {
		parts = append(parts, fmt.Sprintf("%s %d %d %d", classNames[class], limit[0], limit[1], limit[2]))
	}
	return strings.Join(parts, " ")
}

func (v *outputLimits) parse(text string) error {
	var before [3]classLimit
	if loaded := v.classes.Load(); loaded != nil {
		before = *loaded
	}
	classes, words := before, strings.Fields(strings.ToLower(text))
	if len(words)%4 != 0 {
		return errors.New("Wrong number of arguments in buffer limit configuration") //nolint:staticcheck // Redis's text.
	}
	for entry := range slices.Chunk(words, 4) {
		class := slices.Index(classNames, strings.Replace(entry[0], "replica", "slave", 1))
		if class < 0 {
			return errors.New("Invalid client class specified in buffer limit configuration") //nolint:staticcheck // Redis's text.
		}
		for i, word := range entry[1:] {
			var err error
			if classes[class][i], err = ParseSize(word); err != nil {
				return errors.New("Error in hard, soft or soft_seconds setting in buffer limit configuration") //nolint:staticcheck // Redis's text.
			}
		}
	}
	v.classes.Store(&classes)
	// A class that is restated unchanged leaves Trellis's own setting alone.
	if limit, reply := classes[normalClass], &v.config.ReplyBufferLimit; limit != before[normalClass] {
		fallback, _ := ParseSize(defaultReplyLimit)
		reply.Store(max(cmp.Or(limit[0], limit[1], fallback), reply.least))
	}
	if limit := classes[pubsubClass]; limit != before[pubsubClass] {
		v.config.SubscriberBufferLimit.Store(cmp.Or(limit[0], limit[1]))
	}
	return nil
}
