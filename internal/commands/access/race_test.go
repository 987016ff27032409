package access_test

import (
	"bytes"
	"strings"
	"sync"
	"testing"

	"github.com/trellis-store/trellis/internal/commands/commandtest"
)

// Administration goes on beside requests; the race detector watches too.
func TestRulesHoldWhileTheyChange(t *testing.T) {
	s := commandtest.New(t, 4, "--slowlog-log-slower-than", "0", "--user", "app on nopass ~a +@all")
	s.Do("SET", "b", "classified")
	var clients sync.WaitGroup
	for _, requests := range []string{
		"AUTH app x\nGET b\nINCR a\nMULTI\nGET b\nEXEC\nCLIENT SETNAME n\nCLIENT INFO\nRESET\n",
		"AUTH app x\nMGET a b\nSUBSCRIBE c\nAUTH nobody x\n",
		"ACL SETUSER app reset on nopass ~a +@all\nACL SETUSER other\nACL DELUSER other\nACL LOG\n",
		"MONITOR\nRESET\nSLOWLOG GET\nCLIENT LIST\nINFO all\nCONFIG RESETSTAT\nMEMORY DOCTOR\n",
	} {
		clients.Go(func() {
			for range 100 {
				cl := s.Engine.NewClient(nil, "", "")
				if replies := cl.Serve([]byte(requests), nil); bytes.Contains(replies, []byte("$10\r\nclassified")) && strings.HasPrefix(requests, "AUTH") {
					t.Errorf("a forbidden key was read: %q", replies)
				}
				cl.Close()
			}
		})
	}
	clients.Wait()
	expect(t, s, "GET a", `"100"`)
}
