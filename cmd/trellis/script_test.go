package main

import (
	"context"
	"net"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/trellis-store/trellis/internal/client"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"trellis": main}) }

// TestScripts drives the real binary through the stories in testdata/script. Each
// has a free port in $PORT, which the client commands use by default.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
			if err != nil {
				return err
			}
			_, port, _ := strings.Cut(listener.Addr().String(), ":")
			env.Setenv("PORT", port)
			env.Setenv("TRELLIS_URL", "redis://127.0.0.1:"+port)
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return listener.Close()
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"ready": awaitServer, "bytes": writeBytes},
	})
}

// awaitServer waits until the server at $PORT has loaded its data.
func awaitServer(ts *testscript.TestScript, _ bool, _ []string) {
	target := client.Target{Network: "tcp", Address: "127.0.0.1:" + ts.Getenv("PORT")}
	for start := time.Now(); time.Since(start) < 20*time.Second; time.Sleep(5 * time.Millisecond) {
		if conn, err := target.Dial(context.Background()); err == nil {
			reply, _ := conn.Do("DBSIZE")
			ts.Check(conn.Close())
			if reply != nil && !strings.HasPrefix(reply.Text(), "LOADING") {
				return
			}
		}
	}
	ts.Fatalf("the server did not start")
}

// writeBytes writes a file that an archive cannot hold: bytes FILE TEXT, with Go's escapes.
func writeBytes(ts *testscript.TestScript, _ bool, args []string) {
	text, err := strconv.Unquote(`"` + strings.ReplaceAll(args[1], `"`, `\"`) + `"`)
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(text), 0o600))
}
