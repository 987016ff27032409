package commandtest

import (
	"testing"
	"time"
)

// Await polls until a condition holds, for work that runs in the background on real
// time. It is patient, so that a crowded machine does not fail the test.
func Await(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !condition(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
