package persist_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/trellis-store/trellis/internal/client"
	"github.com/trellis-store/trellis/internal/vfs/vfstest"
)

var documents = flag.Int("documents", 30_000, "how many documents TestRollingDeploy converts")

const deploySteps = `[{"op":"rename","path":"$.name","to":"nick"},{"op":"remove","path":"$.fax","value":0},{"op":"add","path":"$.stars","value":0}]`

// A program knows one version, and counts in the member that only that version sees.
type program struct {
	version            int
	shape              string // With the document's number and that count.
	own                string
	acknowledged, sent []int64 // The value of own, by document.
}

func must(t *testing.T, conn *client.Conn, args ...string) client.Reply {
	t.Helper()
	reply, err := conn.Do(args...)
	vfstest.Must(t, err)
	vfstest.Must(t, reply.Err())
	return reply
}

// check reads a document, which must have the program's shape and its last write.
func (p *program) check(reply client.Reply, i int) (int64, error) {
	for n := p.acknowledged[i]; n <= p.sent[i]; n++ {
		if reply.Text() == fmt.Sprintf(p.shape, i, n) {
			return n, nil
		}
	}
	return 0, fmt.Errorf("version %d reads %s, having written %d", p.version, reply.Text(), p.acknowledged[i])
}

// work reads and writes, by path and whole, until stop is set or the connection breaks.
func (p *program) work(t *testing.T, conn *client.Conn, stop *atomic.Bool, writes *atomic.Int64) {
	for random := rand.New(rand.NewPCG(uint64(p.version), uint64(writes.Load()))); !stop.Load(); writes.Add(1) {
		i := random.IntN(len(p.sent)) >> random.IntN(16) // Both programs favour the same few.
		key := "user:" + strconv.Itoa(i)
		reply, err := conn.Do("JSON.GET", key)
		if err != nil {
			return
		}
		n, err := p.check(reply, i)
		if err != nil {
			t.Error(err)
			return
		}
		p.acknowledged[i], p.sent[i] = n, n+1
		command := []string{"JSON.NUMINCRBY", key, p.own, "1"}
		if random.IntN(2) == 0 {
			command = []string{"JSON.SET", key, "$", fmt.Sprintf(p.shape, i, n+1)}
		}
		if reply, err = conn.Do(command...); err != nil {
			return
		}
		if reply.Err() != nil {
			t.Error(reply.Err())
			return
		}
		p.acknowledged[i]++
	}
}

// pipeline sends a command for each document and checks the replies.
func pipeline(t *testing.T, conn *client.Conn, command func(key string, i int) []string, check func(client.Reply, int) error) {
	const depth = 1000
	for first := 0; first < *documents; first += depth {
		for i := first; i < min(first+depth, *documents); i++ {
			vfstest.Must(t, conn.Send(command("user:"+strconv.Itoa(i), i)...))
		}
		for i := first; i < min(first+depth, *documents); i++ {
			reply, err := conn.Receive()
			vfstest.Must(t, err)
			vfstest.Must(t, check(reply, i))
		}
	}
}

func TestRollingDeploy(t *testing.T) {
	programs := []*program{
		{version: 1, own: "$.fax", shape: `{"schema":1,"name":"n%d","fax":%d}`},
		{version: 2, own: "$.stars", shape: `{"schema":2,"nick":"n%d","stars":%d}`},
	}
	for _, p := range programs {
		p.acknowledged, p.sent = make([]int64, *documents), make([]int64, *documents)
	}
	dir := t.TempDir()
	server := startServer(t, dir)
	conns := server.dial(3)
	admin := conns[0]
	must(t, admin, "SCHEMA.CREATE", "user", "PREFIX", "user:")
	must(t, admin, "SCHEMA.ADD", "user", "1", `{"required":["name","fax"]}`)
	pipeline(t, admin, func(key string, i int) []string {
		return []string{"JSON.SET", key, "$", fmt.Sprintf(programs[0].shape, i, 0)}
	},
		func(reply client.Reply, _ int) error { return reply.Err() })
	must(t, admin, "SCHEMA.ADD", "user", "2", `{"required":["nick","stars"]}`, "STEPS", deploySteps)

	var stop atomic.Bool
	var writes atomic.Int64
	var working sync.WaitGroup
	deploy := func() {
		for _, p := range programs {
			must(t, conns[p.version], "SCHEMA.USE", "user", strconv.Itoa(p.version))
			working.Go(func() { p.work(t, conns[p.version], &stop, &writes) })
		}
	}
	workAWhile := func() {
		for until := writes.Load() + 300; writes.Load() < until && !t.Failed(); {
			must(t, admin, "PING")
		}
	}
	info := func() string { return strings.ReplaceAll(string(must(t, admin, "SCHEMA.INFO", "user")), "\r\n", " ") }

	deploy()
	workAWhile()
	must(t, admin, "SCHEMA.ACTIVATE", "user", "2")
	must(t, admin, "SCHEMA.BACKFILL", "user", "2")
	progress := info()
	for strings.Contains(progress, "running") && strings.Contains(progress, "converted :0 ") {
		progress = info()
	}
	server.kill()
	t.Logf("killed at%s", progress[strings.Index(progress, "state")+len("state"):])
	working.Wait()

	server = startServer(t, dir)
	defer server.kill()
	conns = server.dial(3)
	admin = conns[0]
	for deploy(); !strings.Contains(info(), "done") && !t.Failed(); {
		workAWhile()
	}
	if got := info(); !strings.Contains(got, "version :1 $9 documents :0 ") || !strings.Contains(got, "failed :0 ") {
		t.Errorf("after the backfill: %s", got)
	}
	must(t, admin, "SCHEMA.ACTIVATE", "user", "1")
	workAWhile()
	stop.Store(true)
	working.Wait()

	// After the rollback, a connection that has not chosen sees version 1.
	for i, conn := range []*client.Conn{admin, conns[2]} {
		pipeline(t, conn, func(key string, _ int) []string { return []string{"JSON.GET", key} }, func(reply client.Reply, n int) error {
			_, err := programs[i].check(reply, n)
			return err
		})
	}
}
