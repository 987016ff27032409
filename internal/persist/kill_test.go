package persist_test

import (
	"bufio"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/trellis-store/trellis/internal/client"
	"github.com/trellis-store/trellis/internal/config"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/instance"
	"github.com/trellis-store/trellis/internal/vfs/vfstest"
)

var kills = flag.Int("kills", 5, "how often TestKillsLoseNothing kills the server")

// serverDirVariable makes the test binary a server with default settings on that folder.
const serverDirVariable = "TRELLIS_TEST_SERVER_DIR"

func TestMain(m *testing.M) {
	if dir := os.Getenv(serverDirVariable); dir != "" {
		fmt.Fprintln(os.Stderr, runServer(dir))
		os.Exit(1)
	}
	m.Run()
}

// runServer prints its address and serves until it is killed or its parent is gone.
func runServer(dir string) error {
	cfg := config.New()
	if err := cfg.Set("dir", dir); err != nil {
		return err
	}
	in, err := instance.Open(instance.Options{Options: engine.Options{Config: cfg}})
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	fmt.Println(listener.Addr())
	go func() { _ = in.Server.Serve(listener) }() // The parent notices if this fails.
	_, err = io.Copy(io.Discard, os.Stdin)
	return err
}

type process struct {
	*exec.Cmd
	t      *testing.T
	output io.Reader
}

func startServer(t *testing.T, dir string) process {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), os.Args[0])
	cmd.Env, cmd.Stderr = append(os.Environ(), serverDirVariable+"="+dir), os.Stderr
	_, err := cmd.StdinPipe()
	vfstest.Must(t, err)
	output, err := cmd.StdoutPipe()
	vfstest.Must(t, err)
	vfstest.Must(t, cmd.Start())
	return process{cmd, t, output}
}

func (p process) dial(count int) (conns []*client.Conn) {
	addr, err := bufio.NewReader(p.output).ReadString('\n')
	vfstest.Must(p.t, err)
	for range count {
		conn, err := net.Dial("tcp", strings.TrimSpace(addr))
		vfstest.Must(p.t, err)
		conns = append(conns, client.NewConn(conn))
	}
	return conns
}

func (p process) kill() {
	vfstest.Must(p.t, p.Process.Kill())
	_ = p.Wait() // It reports the kill.
}

// A counter is one writer's keys. Each transaction adds 1 to all of them.
type counter struct {
	name               string
	sent, acknowledged int64
}

const keptElements = 5000

// write sends pipelines of transactions until the connection breaks.
func (c *counter) write(conn *client.Conn, depth int) {
	for {
		for range depth {
			c.sent++
			for _, command := range [][]string{
				{"MULTI"}, {"INCR", c.name}, {"RPUSH", c.name + ":list", strconv.FormatInt(c.sent, 10)},
				{"LTRIM", c.name + ":list", strconv.Itoa(-keptElements), "-1"},
				{"JSON.NUMINCRBY", c.name + ":doc", ".n", "1"}, {"EXEC"},
			} {
				if conn.Send(command...) != nil {
					return
				}
			}
		}
		for i := range depth * 6 {
			reply, err := conn.Receive()
			if err != nil {
				return
			}
			if i%6 == 5 && reply.Err() == nil {
				c.acknowledged++
			}
		}
	}
}

func (c *counter) verify(t *testing.T, conn *client.Conn) {
	t.Helper()
	number := func(command ...string) int64 {
		reply, err := conn.Do(command...)
		vfstest.Must(t, err)
		n, _ := strconv.ParseInt(reply.Text(), 10, 64)
		return n
	}
	if c.acknowledged == 0 {
		number("JSON.SET", c.name+":doc", "$", `{"n":0}`, "NX")
	}
	n := number("GET", c.name)
	if n < c.acknowledged || n > c.sent {
		t.Fatalf("%s is %d, with %d acknowledged and %d sent", c.name, n, c.acknowledged, c.sent)
	}
	last, length, inDoc := number("LINDEX", c.name+":list", "-1"), number("LLEN", c.name+":list"), number("JSON.GET", c.name+":doc", ".n")
	if last != n || length != min(n, keptElements) || inDoc != n {
		t.Fatalf("%s is %d, but its list has %d elements up to %d and its document says %d", c.name, n, length, last, inDoc)
	}
	c.sent, c.acknowledged = n, n
}

func TestKillsLoseNothing(t *testing.T) {
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	counters := []*counter{{name: "a"}, {name: "b"}, {name: "c"}, {name: "d"}}
	for round := range *kills + 1 {
		if round%4 == 3 { // An extra kill, which may fall into recovery.
			server := startServer(t, dir)
			time.Sleep(time.Duration(random.IntN(30)) * time.Millisecond)
			server.kill()
		}
		server := startServer(t, dir)
		conns := server.dial(len(counters) + 1)
		var writers sync.WaitGroup
		for i, c := range counters {
			c.verify(t, conns[i])
			writers.Go(func() { c.write(conns[i], 1+i*i) })
		}
		time.Sleep(time.Duration(20+random.IntN(100)) * time.Millisecond)
		if round%2 == 1 { // The kill falls before, into or after a snapshot.
			_, err := conns[len(counters)].Do("BGSAVE")
			vfstest.Must(t, err)
			time.Sleep(time.Duration(random.IntN(40)) * time.Millisecond)
		}
		server.kill()
		writers.Wait()
		for _, conn := range conns {
			_ = conn.Close() // Its server is gone.
		}
	}
	total := int64(0)
	for _, c := range counters {
		total += c.acknowledged
	}
	if t.Logf("%d transactions were acknowledged", total); total == 0 {
		t.Error("there was no load")
	}
}
