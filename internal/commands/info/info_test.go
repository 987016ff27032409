package info_test

import (
	"strings"
	"testing"

	"github.com/trellis-store/trellis/internal/commands/commandtest"
)

func TestTrackingClientsAreCounted(t *testing.T) {
	s := commandtest.New(t, 1)
	for _, step := range []struct{ client, mode, want string }{{"a", "ON", "1"}, {"b", "ON", "2"}, {"a", "OFF", "1"}} {
		s.Raw(step.client, "CLIENT", "TRACKING", step.mode)
		if got := string(s.Raw("main", "INFO", "clients")); !strings.Contains(got, "\ntracking_clients:"+step.want+"\r") {
			t.Errorf("after %+v: %s", step, got)
		}
	}
}
