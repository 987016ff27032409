package tracking_test

import (
	"strings"
	"testing"

	"github.com/trellis-store/trellis/internal/commands/commandtest"
)

func TestLoweringTheLimitInvalidatesKeys(t *testing.T) {
	s := commandtest.New(t, 2)
	s.Do("HELLO", "3")
	s.Do("CLIENT", "TRACKING", "ON")
	s.Do("MGET", "a", "b", "c")
	heard := s.Do("CONFIG", "SET", "tracking-table-max-keys", "1")
	commandtest.Await(t, "two keys are invalidated", func() bool {
		heard += s.Do("PING")
		return strings.Count(heard, "invalidate") == 2
	})
}
