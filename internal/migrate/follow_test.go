package migrate_test

import (
	"fmt"
	"io"
	"net"
	"path/filepath"
	"strings"
	"testing"

	"github.com/trellis-store/trellis/internal/client"
	"github.com/trellis-store/trellis/internal/commands/commandtest"
)

// A primary plays Redis's part, as the test dictates.
type primary struct {
	t        *testing.T
	listener net.Listener
	address  string // As REPLICAOF takes it.
	conn     *client.Conn
}

func newPrimary(t *testing.T) *primary {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return &primary{t: t, listener: listener, address: strings.Replace(listener.Addr().String(), ":", " ", 1)}
}

// accept takes the next connection up to the start of a transfer of size bytes,
// and returns the follower's greeting.
func (p *primary) accept(id string, size int) (greeting string) {
	p.t.Helper()
	socket, err := p.listener.Accept()
	if err != nil {
		p.t.Fatal(err)
	}
	p.t.Cleanup(func() { _ = socket.Close() })
	for p.conn = client.NewConn(socket); ; p.send("+OK\r\n") {
		request, err := p.conn.Receive()
		if err != nil {
			p.t.Fatal(err)
		}
		if greeting += string(request); strings.Contains(greeting, "PSYNC") {
			p.send(fmt.Sprintf("+FULLRESYNC %s 0\r\n$%d\r\n", id, size))
			return greeting
		}
	}
}

func (p *primary) transfer(id, file string) {
	p.t.Helper()
	p.accept(id, len(file))
	p.send(file)
}

func (p *primary) send(s string) {
	p.t.Helper()
	if _, err := io.WriteString(p.conn, s); err != nil {
		p.t.Fatal(err)
	}
}

func foldersSetAside(dir string) []string {
	folders, _ := filepath.Glob(filepath.Join(dir, "set-aside-*"))
	return folders
}

func TestFollowAndTakeOver(t *testing.T) {
	onOneAndManyCores(t, func(t *testing.T, cores int) {
		p, dir := newPrimary(t), t.TempDir()
		s := commandtest.Open(t, cores, durable(dir)...)
		s.Raw("waiter", "BLPOP", "jobs", "0")
		expect(t, s, "SET mine 1", "OK", "REPLICAOF "+p.address, "OK", "SLAVEOF "+p.address, "Already", "SET mine 2", "READONLY")
		if got := string(s.Client("waiter").Serve(nil, nil)); !strings.HasPrefix(got, "-UNBLOCKED") {
			t.Errorf("the waiting client got %q", got)
		}

		p.transfer("one", oneKey("a", "1"))
		changes := wire("SET old 1 PXAT 5", "INCR old", "RPUSH jobs j", "MULTI", "INCR a", "INCR a", "EXEC")
		p.send(changes)
		await(t, s, "ROLE", fmt.Sprint("\"connected\"\n5) (integer) ", len(changes)))
		// An expired key is hidden, but only the primary may delete it.
		expect(t, s, "GET a", `"3"`, "GET mine", "(nil)", "GET old", "(nil)", "DBSIZE", "3", "INFO replication", "master_link_status:up")
		p.send(wire("PERSIST old"))
		await(t, s, "GET old", `"2"`)

		expect(t, s, "REPLICAOF NO ONE", "OK", "ROLE", "master", "INCR a", "4", "CONFIG GET replicaof", `2) ""`)
		closeStore(t, s)
		expect(t, commandtest.New(t, cores, durable(dir)...), "GET a", `"4"`, "GET old", `"2"`, "LLEN jobs", "1")
		expect(t, commandtest.New(t, cores, durable(foldersSetAside(dir)[0])...), "GET mine", `"1"`)
	})
}

func TestBrokenTransferKeepsTheEarlierData(t *testing.T) {
	onOneAndManyCores(t, func(t *testing.T, cores int) {
		p, dir, file := newPrimary(t), t.TempDir(), oneKey("a", strings.Repeat("x", 200_000))
		s := commandtest.New(t, cores, durable(dir, "--masteruser", "me", "--masterauth", "secret")...)
		expect(t, s, "SET mine 1", "OK", "REPLICAOF "+p.address, "OK")
		if greeting := p.accept("one", len(file)); !strings.HasPrefix(greeting, wire("AUTH me secret")) {
			t.Errorf("greeting %q", greeting)
		}
		p.send(file[:len(file)/2])
		await(t, s, "GET mine", "LOADING")
		expect(t, s, "INFO replication", "master_sync_in_progress:1") // Answered in the middle of a value.
		_ = p.conn.Close()
		await(t, s, "GET mine", `"1"`)

		p.transfer("one", file)
		await(t, s, "ROLE", "connected")
		_ = p.conn.Close()
		p.transfer("restarted", oneKey("b", "1"))
		await(t, s, "GET b", `"1"`)
		if folders := foldersSetAside(dir); len(folders) != 2 {
			t.Errorf("set aside %q, want one folder for each history", folders)
		}
	})
}

func TestFollowerStopsAtWhatItCannotTake(t *testing.T) {
	p := newPrimary(t)
	s := commandtest.New(t, 2, durable(t.TempDir(), "--replicaof", p.address)...)
	expect(t, s, "SET a 0", "READONLY")
	p.transfer("one", withModuleKey())
	await(t, s, "INFO replication", "bloom")

	expect(t, s, "REPLICAOF "+p.address, "OK")
	p.transfer("one", oneKey("a", "1"))
	change := wire("MULTI", "INCR a", "BF.ADD bloom x", "EXEC")
	p.send(change)
	await(t, s, "INFO replication", "BF.ADD")
	expect(t, s, "GET a", `"1"`, "SET a 0", "READONLY", "CONFIG SET import-skip-unsupported yes", "OK", "REPLICAOF "+p.address, "OK")

	p.transfer("one", withModuleKey())
	p.send(change)
	await(t, s, "GET a", `"2"`)
	expect(t, s, "INFO replication", "import_skipped:2")
}
