package migrate

import (
	"context"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/trellis-store/trellis/internal/client"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/migrate/upstream"
	"github.com/trellis-store/trellis/internal/persist"
	"github.com/trellis-store/trellis/internal/resp"
)

const errUnblocked resp.Error = "UNBLOCKED force unblock from blocking operation, instance state changed (master -> replica?)"

// A follower is one spell of following one primary.
type follower struct {
	host   string
	port   int
	link   upstream.Link
	cancel context.CancelFunc
	done   chan struct{}
}

// follow starts following a primary, in place of any other. It is exclusive work.
func (m *Migrator) follow(host string, port int) {
	m.stopFollowing()
	m.e.SetFollowing(true)
	// A client that waits to pop would take elements that the primary still has.
	for _, cl := range m.e.Clients() {
		if s := cl.Suspension(); s != nil && s.CanTimeOut() {
			s.Resume(func(w *resp.Writer) { w.Error(errUnblocked) })
		}
	}

	ctx, cancel := context.WithCancel(m.ctx)
	f, earlier := &follower{host: host, port: port, cancel: cancel, done: make(chan struct{})}, m.lastDone
	m.follower, m.lastDone = f, f.done
	cfg, address := m.e.Config, net.JoinHostPort(host, strconv.Itoa(port))
	f.link.Log, f.link.ListeningPort = m.e.Logger.With("primary", address), cfg.Port.Get()
	f.link.Dial = func(ctx context.Context) (*client.Conn, error) {
		return client.Target{Network: "tcp", Address: address, User: cfg.MasterUser.String(), Password: cfg.MasterAuth.String()}.Dial(ctx)
	}
	m.running.Go(func() {
		defer close(f.done)
		<-earlier
		s := m.newSink(ctx, address)
		defer s.close()
		f.link.Sink = followerSink{s, m.disk}
		f.link.Run(ctx)
	})
}

// stopFollowing is exclusive work. No change from the primary comes after it.
func (m *Migrator) stopFollowing() {
	if m.follower != nil {
		m.follower.cancel()
		m.follower = nil
	}
	m.e.SetFollowing(false)
}

// A followerSink has data of its own to make way for the primary's.
type followerSink struct {
	*sink
	disk *persist.Manager
}

// Load sets the data at hand aside, unless the file is a later state of it. That
// also protects against a primary that has restarted empty.
func (s followerSink) Load(r io.Reader, sameHistory bool) (loaded upstream.Loaded, err error) {
	if !sameHistory {
		dir, err := s.disk.SetAside(s.ctx)
		if err != nil {
			return loaded, fmt.Errorf("cannot set the earlier data aside: %w", err)
		} else if dir != "" {
			s.e.Logger.Warn("set the earlier data aside; start a server on that folder to get it back", "dir", dir)
		} else if cfg := s.e.Config; !cfg.AppendOnly.Load() && len(cfg.Save.Get()) == 0 {
			s.e.Logger.Warn("a pure cache sets nothing aside: the primary's data replaces any keys that it had")
		}
	}
	err = s.disk.Replace(s.ctx, func(context.Context) (err error) {
		loaded, err = s.sink.Load(r, sameHistory)
		return err
	})
	return loaded, err
}

func (m *Migrator) runReplicaOf(c *engine.Call) error {
	if c.Is(1, "NO") && c.Is(2, "ONE") {
		if f := m.follower; f != nil {
			if status := f.link.Status(); status.State == upstream.Following {
				f.link.Log.Info("no longer following; accepting writes", "offset", status.Offset)
			} else {
				f.link.Log.Warn("no longer following, but the link was down: recent changes may be missing", "offset", status.Offset)
			}
		}
		m.stopFollowing()
		c.Reply.OK()
		return m.e.Config.Set("replicaof", "")
	}
	host := string(c.Args[1])
	port, err := strconv.ParseUint(string(c.Args[2]), 10, 16)
	if err != nil {
		return resp.Error("ERR Invalid master port")
	}
	if host == "" || slices.ContainsFunc(c.Args[1], func(b byte) bool { return b <= ' ' || b > '~' }) {
		return resp.Error("ERR Invalid master host")
	}
	if f := m.follower; f != nil && f.host == host && f.port == int(port) && f.link.Status().State != upstream.Stopped {
		c.Reply.Status("OK Already connected to specified master")
		return nil
	}
	m.follow(host, int(port))
	c.Reply.OK()
	return m.e.Config.Set("replicaof", host+" "+string(c.Args[2]))
}

// runRole needs only one gate, since the follower changes only under all of them.
func (m *Migrator) runRole(c *engine.Call) error {
	f := m.follower
	if f == nil {
		c.Reply.Array(3)
		c.Reply.BulkString("master")
		c.Reply.Int(0)
		c.Reply.Array(0)
		return nil
	}
	status := f.link.Status()
	if status.State != upstream.Following {
		status.Offset = -1
	}
	c.Reply.Array(5)
	c.Reply.BulkString("slave")
	c.Reply.BulkString(f.host)
	c.Reply.Int(f.port)
	c.Reply.BulkString(string(status.State))
	c.Reply.Int64(status.Offset)
	return nil
}

// reportReplication adds to, and overrides, what INFO says of a lone server.
func (m *Migrator) reportReplication(field func(name, value string)) {
	number := func(name string, n int64) { field(name, strconv.FormatInt(n, 10)) }
	number("import_skipped", m.skipped.Load())
	f := m.follower
	if f == nil {
		return
	}
	status := f.link.Status()
	link, silence, syncing := "down", int64(-1), "0"
	switch status.State {
	case upstream.Following:
		link, silence = "up", int64(time.Since(status.LastHeard).Seconds())
	case upstream.Loading:
		syncing = "1"
	}
	field("master_host", f.host)
	number("master_port", int64(f.port))
	field("master_link_status", link)
	if status.Err != nil {
		field("master_link_error", status.Err.Error())
	}
	number("master_last_io_seconds_ago", silence)
	field("master_sync_in_progress", syncing)
	number("slave_repl_offset", status.Offset)
	number("master_repl_offset", status.Offset)
	if status.ID != "" {
		field("master_replid", status.ID)
	}
	field("slave_priority", "0") // Sentinel must never promote a server that cannot feed replicas.
	field("slave_read_only", "1")
}
