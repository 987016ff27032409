package diagnostics_test

import (
	"strings"
	"testing"
	"time"

	"github.com/trellis-store/trellis/internal/commands/commandtest"
)

func TestSlowLogHoldsNoSecrets(t *testing.T) {
	s := commandtest.New(t, 1, "--slowlog-log-slower-than", "0")
	requests := []string{
		"AUTH hunter2", "AUTH app hunter2", "HELLO 2 AUTH app hunter2", "HELLO 2 AUTH hunter2", "HELLO 2 app hunter2",
		"ACL SETUSER app >hunter2", "ACL DRYRUN app AUTH hunter2", "CONFIG SET timeout 0 masterauth hunter2",
		"CONFIG SET requirpass hunter2", "CONFIG SET timeout requirepass hunter2", "CONFIG SET requirepass hunter2",
	}
	for _, request := range requests {
		s.Do(strings.Fields(request)...)
	}
	log := s.Do("SLOWLOG", "GET", "-1")
	if strings.Contains(log, "hunter2") || strings.Count(log, "127.0.0.1") != len(requests) {
		t.Error(log)
	}
}

func TestSlowLogIsBounded(t *testing.T) {
	s := commandtest.New(t, 1, "--slowlog-log-slower-than", "0", "--slowlog-max-len", "2", "--slowlog-entry-max-argc", "3", "--slowlog-entry-max-string-len", "4")
	for range 5 {
		s.Do("DEL", "abcdef", "b", "c")
	}
	log := s.Do("SLOWLOG", "GET")
	if strings.Count(log, `"abcd... (2 more bytes)"`) != 2 || strings.Count(log, `"... (2 more arguments)"`) != 2 {
		t.Error(log)
	}
}

func TestLatencyKeepsTheWorstOfEachSecond(t *testing.T) {
	s := commandtest.New(t, 1, "--latency-monitor-threshold", "1000")
	for i, took := range []time.Duration{5 * time.Second, 2 * time.Second, 3 * time.Second, time.Millisecond} {
		if i == 2 {
			s.Advance(time.Second)
		}
		s.Engine.OnSlow(s.Client("main"), s.Engine.Command("keys"), nil, took)
	}
	const history = "*2\r\n*2\r\n:1800000000\r\n:5000\r\n*2\r\n:1800000001\r\n:3000\r\n"
	if got := string(s.Raw("main", "LATENCY", "HISTORY", "command")); got != history {
		t.Errorf("history: %q", got)
	}
	if got := string(s.Raw("main", "LATENCY", "LATEST")); !strings.HasSuffix(got, ":1800000001\r\n:3000\r\n:5000\r\n") {
		t.Errorf("latest: %q", got)
	}
}
