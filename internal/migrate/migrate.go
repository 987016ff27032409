// Package migrate is the way in from Redis and Valkey, and back out. It imports
// their files at the start, follows a live server as a read-only replica, and
// answers SYNC with an RDB file. docs/migration.md is the user's side of it.
//
// Package upstream turns a server's files or stream into data and transactions,
// and a sink puts those into the engine as a Primary client, so that they are
// logged like any other write. Bulk loads bypass the log and end in a snapshot.
//
// Nothing is dropped quietly. A key or change that Trellis cannot take ends the
// migration, unless import-skip-unsupported is set; then it is logged and counted.
package migrate

import (
	"context"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/persist"
)

// A Migrator serves one engine.
type Migrator struct {
	e    *engine.Engine
	disk *persist.Manager

	ctx     context.Context // Ends at Close.
	cancel  context.CancelFunc
	running sync.WaitGroup

	seeded  atomic.Bool // The folder held no Trellis data at the start.
	skipped atomic.Int64

	// These change only during exclusive work.
	follower *follower
	// lastDone is closed once no follower or start-up work can touch the data.
	lastDone chan struct{}

	exporting atomic.Bool
	requests  struct {
		sync.Mutex
		byClient map[*engine.Client]syncRequest
	}
}

// New registers the commands of migration and the import at the start with an
// engine that has not started. Call Start once it has.
func New(e *engine.Engine, disk *persist.Manager) *Migrator {
	m := &Migrator{e: e, disk: disk, lastDone: make(chan struct{})}
	m.ctx, m.cancel = context.WithCancel(context.Background())
	m.requests.byClient = map[*engine.Client]syncRequest{}
	disk.Seed = m.importFiles
	e.AddInfo(engine.InfoSection{Name: "Replication", Report: m.reportReplication})
	e.OnReset(func(cl *engine.Client) { m.takeRequest(cl) })

	const admin = engine.Admin | engine.NoScript
	follow := engine.Doc{Summary: "Follow a Redis or Valkey server, read-only, or stop and accept writes.",
		Syntax: "<host port | NO ONE>", Since: "5.0.0", Cost: "O(1)"}
	e.Register(engine.GroupServer,
		engine.Spec{Name: "REPLICAOF", Arity: 3, Flags: admin | engine.Exclusive, Run: m.runReplicaOf, Doc: follow},
		engine.Spec{Name: "SLAVEOF", Arity: 3, Flags: admin | engine.Exclusive, Run: m.runReplicaOf,
			Doc: engine.Doc{Summary: "The same as REPLICAOF.", Syntax: follow.Syntax, Since: "1.0.0", Cost: follow.Cost}},
		engine.Spec{Name: "ROLE", Arity: 1, Flags: engine.NoScript | engine.Loading | engine.Fast, Run: m.runRole,
			ACL: engine.CatAdmin | engine.CatDangerous,
			Doc: engine.Doc{Summary: "Say whether the server follows another, and how far it has come.", Since: "2.8.12", Cost: "O(1)"}},
		engine.Spec{Name: "SYNC", Arity: 1, Flags: admin | engine.NoMulti, Run: m.runSync,
			Doc: engine.Doc{Summary: "Send all data as an RDB file, as redis-cli --rdb asks. No changes follow.", Since: "1.0.0", Cost: "O(size of the data)"}},
		engine.Spec{Name: "PSYNC", Arity: -3, Flags: admin | engine.NoMulti, Run: func(*engine.Call) error { return errNoReplicas },
			Doc: engine.Doc{Summary: "Refused: Trellis feeds no replicas.", Syntax: "replicationid offset", Since: "2.8.0", Cost: "O(1)"}},
		engine.Spec{Name: "REPLCONF", Arity: -1, Flags: admin | engine.Loading, Run: m.runReplConf,
			Doc: engine.Doc{Summary: "Set options for the SYNC that follows.", Syntax: "[option value [option value ...]]", Since: "3.0.0", Cost: "O(1)"}},
	)
	return m
}

// Start acts on the replicaof setting. The link waits until the stored data is loaded.
func (m *Migrator) Start() error {
	loaded := m.lastDone
	m.running.Go(func() {
		defer close(loaded)
		select {
		case <-m.disk.Loaded():
			m.noteUnusedFiles()
		case <-m.ctx.Done():
		}
	})
	primary := m.e.Config.ReplicaOf.Get()
	if len(primary) == 0 {
		return nil
	}
	return m.e.Exclusively(nil, func(*engine.Call) error {
		port, err := strconv.Atoi(primary[1])
		m.follow(primary[0], port)
		return err
	})
}

// Close ends following and exporting. Call it once no command can run, and
// before the disk and the engine close.
func (m *Migrator) Close() {
	m.cancel()
	m.running.Wait()
}
