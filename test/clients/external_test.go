package clients

import (
	"flag"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/trellis-store/trellis/internal/commands/commandtest"
)

var external = flag.Bool("external", false, "also test the clients and tools that are not written in Go")

// serveExternal starts a store for a test that needs -external, and returns its port.
func serveExternal(t *testing.T) string {
	t.Helper()
	if !*external {
		t.Skip("needs -external")
	}
	_, port, err := net.SplitHostPort(serve(t))
	check(t, err)
	t.Setenv("TRELLIS_PORT", port)
	return port
}

// tool returns the path of the first of some programs that is installed, or skips the test.
func tool(t *testing.T, names ...string) string {
	t.Helper()
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Skipf("%s is not on PATH", names[0])
	return ""
}

// run runs a program in a folder with the given input, and returns its output.
func run(t *testing.T, dir, input, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Stdin = dir, strings.NewReader(input)
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, output)
	}
	return string(output)
}

func contains(t *testing.T, output string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(output, part) {
			t.Errorf("%q is missing from:\n%s", part, output)
		}
	}
}

func TestNode(t *testing.T) {
	serveExternal(t)
	run(t, "node", "", "npm", "install", "--ignore-scripts", "--no-audit", "--no-fund")
	t.Log(run(t, "node", "", "node", "--test", "--test-reporter=spec", "--test-timeout=60000"))
}

func TestPython(t *testing.T) {
	serveExternal(t)
	python := must(filepath.Abs("python/.venv/bin/python"))(t)
	if _, err := os.Stat(python); err != nil {
		run(t, "python", "", "python3", "-m", "venv", ".venv")
	}
	run(t, "python", "", python, "-m", "pip", "install", "--quiet", "--requirement", "requirements.txt")
	t.Log(run(t, "python", "", python, "-m", "unittest", "--verbose"))
}

func TestRedisCLI(t *testing.T) {
	port, program := serveExternal(t), tool(t, "redis-cli")
	cli := func(input string, args ...string) string {
		return run(t, "", input, program, append([]string{"-p", port}, args...)...)
	}
	contains(t, cli("SET text hello\r\nRPUSH list a b c\r\nJSON.SET doc $ [1]\r\n", "--pipe"), "errors: 0, replies: 3")
	contains(t, cli("", "--scan"), "text", "list", "doc")
	contains(t, cli("", "--bigkeys"), `"list" has 3 items`, `"text" has 5 bytes`)
	contains(t, cli("", "--memkeys"), "Sampled 3 keys", "1 ReJSON-RLs with")
	contains(t, cli("", "-3", "LRANGE", "list", "0", "-1"), "a\nb\nc\n")
}

func TestRedisBenchmark(t *testing.T) {
	port, program := serveExternal(t), tool(t, "redis-benchmark")
	output := run(t, "", "", program, "-p", port, "-n", "500", "--csv")
	contains(t, output, `"PING_INLINE"`, `"ZPOPMIN"`, `"MSET (10 keys)"`)
	if strings.Contains(output, "WARNING") || strings.Contains(output, "Error") {
		t.Error(output)
	}
}

func TestPrometheusExporter(t *testing.T) {
	port, program := serveExternal(t), tool(t, "redis_exporter", "prometheus-redis-exporter")
	spare := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	check(t, spare.Close())
	exporter := exec.Command(program, "-redis.addr", "127.0.0.1:"+port, "-web.listen-address", spare.Addr().String())
	check(t, exporter.Start())
	t.Cleanup(func() {
		check(t, exporter.Process.Kill())
		_ = exporter.Wait() // It reports the signal.
	})
	var metrics []byte
	commandtest.Await(t, "the exporter answers", func() bool {
		response, err := http.Get("http://" + spare.Addr().String() + "/metrics")
		if err == nil {
			metrics = must(io.ReadAll(response.Body))(t)
			check(t, response.Body.Close())
		}
		return err == nil
	})
	contains(t, string(metrics), "\nredis_up 1\n", `redis_exporter_last_scrape_error{err=""} 0`, "redis_memory_used_bytes ",
		"redis_connected_clients 1", "redis_commands_total{", "redis_db_keys{", "redis_config_maxmemory ", "redis_slowlog_length ")
}
