package jsoncmd_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/trellis-store/trellis/internal/commands/commandtest"
	"github.com/trellis-store/trellis/internal/resp"
)

func TestRESP3Replies(t *testing.T) {
	s := commandtest.New(t, 1)
	s.Do("HELLO", "3")
	s.Do("JSON.SET", "doc", "$", `{"i":1,"f":2.0,"s":"x","wide":18446744073709551615}`)
	for command, want := range map[string]string{
		"JSON.NUMINCRBY doc $.* 0": "*4|:1|,2|_|(18446744073709551615|",
		"JSON.NUMINCRBY doc .no 0": "*0|",
		"JSON.NUMMULTBY doc .s 1":  "*1|_|",
		"JSON.TYPE doc $.f":        "*1|*1|$6|number|",
		"JSON.TYPE missing":        "*1|_|",
		"JSON.RESP doc .f":         ",2|",
		"JSON.GET doc $['f','i']":  "$7|[2.0,1]|",
	} {
		if got := strings.ReplaceAll(string(s.Raw("main", strings.Fields(command)...)), "\r\n", "|"); got != want {
			t.Errorf("%s: got %s, want %s", command, got, want)
		}
	}
}

func TestSmallRequestsCannotAskForHugeResults(t *testing.T) {
	s := commandtest.New(t, 1, "--proto-max-bulk-len", "1mb")
	zeros := "[0" + strings.Repeat(",0", 99_999) + "]"
	s.Do("JSON.SET", "doc", "$", "["+zeros+"]")
	for _, command := range [][]string{
		{"JSON.SET", "doc", "$[0][*]", `"twenty bytes of text"`},
		{"JSON.ARRAPPEND", "doc", "$[0" + strings.Repeat(",0", 9) + "]", zeros},
		{"JSON.GET", "doc", "$[0" + strings.Repeat(",0", 999) + "][*]"},
	} {
		if got := s.Do(command...); !strings.HasPrefix(got, "(error) ERR") {
			t.Errorf("%.30s: got %.60s", command, got)
		}
	}
	if got := string(s.Raw("main", "JSON.GET", "doc", "[0]")); got != fmt.Sprintf("$%d\r\n%s\r\n", len(zeros), zeros) {
		t.Errorf("the document has changed: %.60s", got)
	}
}

// Pipelines make the engine prefetch, while other cores change the same document
// between its stages.
func TestPipelinesLoseNoUpdate(t *testing.T) {
	const clients, rounds, members = 4, 30, 200
	s, g := commandtest.New(t, clients), &generator{}
	var names []string
	for range members {
		names = append(names, g.fill(`"m<seq 0>":0`))
	}
	s.Do("JSON.SET", "doc", "$", `{"log":[],"by":{`+strings.Join(names, ",")+`}}`)
	var group sync.WaitGroup
	for i := range clients {
		client := s.Client(fmt.Sprint(i))
		group.Go(func() {
			for round := range rounds {
				var batch []byte
				for member := range members / 10 {
					extra := fmt.Sprintf("$.by.x%d-%d", i, member)
					batch = resp.AppendRequest(batch, "JSON.NUMINCRBY", "doc", fmt.Sprint("$.by.m", round%10*members/10+member), "1")
					batch = resp.AppendRequest(batch, "JSON.ARRAPPEND", "doc", "$.log", `{"at":1}`)
					batch = resp.AppendRequest(batch, "JSON.SET", "doc", extra, `{"at":2}`)
					batch = resp.AppendRequest(batch, "JSON.DEL", "doc", extra)
				}
				if out := client.Serve(batch, nil); strings.Contains(string(out), "-") || client.HasBacklog() {
					t.Errorf("round %d: %.200q", round, out)
				}
			}
		})
	}
	group.Wait()
	if got := s.Do("JSON.GET", "doc", fmt.Sprintf("$.by[?@ != %d]", clients*rounds/10)); got != "'[]'" {
		t.Errorf("wrong counts: %s", got)
	}
	if got, want := s.Do("JSON.ARRLEN", "doc", ".log"), fmt.Sprint("(integer) ", clients*rounds*members/10); got != want {
		t.Errorf("the log has %s entries, want %s", got, want)
	}
}
