package persist_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/trellis-store/trellis/internal/commands/commandtest"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/persist/format"
	"github.com/trellis-store/trellis/internal/vfs"
	"github.com/trellis-store/trellis/internal/vfs/vfstest"
)

var pureCache = []string{"--appendonly", "no", "--save", ""}

func TestPureCacheWritesNothingAndHidesNothing(t *testing.T) {
	simulate(t, func(t *testing.T, mem *vfs.Mem) {
		s := open(t, mem, pureCache...)
		s.want("SET a 1\nWAITAOF 1 0 0", "OK\n(error) ERR WAITAOF cannot")
		time.Sleep(5 * time.Second)
		if vfstest.Must(t, s.close()); mem.Ops() != 0 {
			t.Errorf("%d file operations", mem.Ops())
		}

		vfstest.Must(t, open(t, mem).close())
		vfstest.Must(t, open(t, mem, pureCache...).close()) // An empty log hides nothing.
		s = open(t, mem)
		s.want("SET a 1", "OK")
		if _, err := tryOpen(t, mem, 1); !errors.Is(err, vfs.ErrLocked) {
			t.Errorf("a second store: %v", err)
		}
		vfstest.Must(t, s.close())
		if _, err := tryOpen(t, mem, 1, pureCache...); err == nil || !strings.Contains(err.Error(), "holds data") {
			t.Errorf("a pure cache on stored data: %v", err)
		}
	})
}

func TestRestartsWithOtherSettingsKeepTheData(t *testing.T) {
	simulate(t, func(t *testing.T, mem *vfs.Mem) {
		logOnly, snapshotsOnly := []string{"--save", ""}, []string{"--appendonly", "no"}
		for i, flags := range [][]string{snapshotsOnly, logOnly, snapshotsOnly, snapshotsOnly, nil, {"--appendfsync", "no"}, logOnly} {
			s := open(t, mem, flags...)
			s.want("INCR starts", fmt.Sprintf("(integer) %d", i+1))
			if len(flags) > 0 && flags[1] == "no" {
				s.wantLogged("loses")
			}
			vfstest.Must(t, s.close())
			mem = mem.Reboot()
		}
	})
}

func TestLogIsSwitchedLive(t *testing.T) {
	// Each run crashes one operation later, until one gets through.
	for op, finished := 1, false; !finished; op++ {
		simulate(t, func(t *testing.T, mem *vfs.Mem) {
			s := open(t, mem, pureCache...)
			mem.SetFaults(vfs.Faults{CrashAtOp: op, Seed: uint64(op)})
			h := history{dumps: []string{""}}
			for _, setting := range []string{"no", "yes", "yes", "no", "yes", "yes"} {
				s.set("appendonly", setting)
				for _, wait := range []bool{false, true} {
					s.main.do(crashStep(len(h.dumps)))
					h.dumps = append(h.dumps, s.dump(nil))
					if wait && strings.HasPrefix(s.main.do("WAITAOF 1 0 1000"), "1) (integer) 1") {
						h.synced = len(h.dumps) - 1
					}
					synctest.Wait()
				}
			}
			if finished = !mem.Crashed(); finished && h.synced != len(h.dumps)-1 {
				t.Fatalf("only %d steps were synced", h.synced)
			}
			h.check(t, fmt.Sprintf("crash at operation %d", op), recovered(t, mem.Reboot(), 1), h.synced)
		})
	}
}

func TestLogStaysBounded(t *testing.T) {
	simulate(t, func(t *testing.T, mem *vfs.Mem) {
		s := open(t, mem, "--save", "", "--auto-aof-rewrite-min-size", "10kb")
		mem.SetFaults(vfs.Faults{Capacity: 40_000})
		for range 300 {
			s.want("SET key "+strings.Repeat("x", 1000), "OK")
			time.Sleep(100 * time.Millisecond)
		}
	})
}

func TestSavePointsAndLastSave(t *testing.T) {
	simulate(t, func(t *testing.T, mem *vfs.Mem) {
		s := open(t, mem, "--appendonly", "no", "--save", "100 1 10 3")
		lastSave := func(seconds int, changes string) {
			t.Helper()
			time.Sleep(time.Second)
			s.want("LASTSAVE", fmt.Sprintf("(integer) %d", commandtest.StartMs/1000+seconds))
			if got := s.info("rdb_changes_since_last_save"); got != changes {
				t.Errorf("%s changes since the last save, want %s", got, changes)
			}
		}
		s.main.do("INCR a\nINCR a")
		s.nowMs.Add(20_000)
		lastSave(0, "2")
		s.main.do("INCR a")
		lastSave(20, "0")
		s.nowMs.Add(200_000)
		lastSave(20, "0")
		s.main.do("INCR a")
		lastSave(220, "0")
	})
}

func TestBackgroundSaveShowsInInfo(t *testing.T) {
	simulate(t, func(t *testing.T, mem *vfs.Mem) {
		s := open(t, mem)
		release := make(chan struct{})
		mem.SetFaults(vfs.Faults{Inject: func(op vfs.Op, _ string) error {
			if op == vfs.OpRename {
				<-release
			}
			return nil
		}})
		progress := func() string { return s.info("rdb_bgsave_in_progress") + s.info("aof_rewrite_in_progress") }
		s.want("BGSAVE", "Background saving started")
		s.want("BGSAVE", "(error) ERR Background save already in progress")
		s.want("BGREWRITEAOF", "Background append only file rewriting scheduled")
		during := progress()
		close(release)
		synctest.Wait()
		if after := progress(); during != "11" || after != "00" || s.info("aof_rewrites") != "1" {
			t.Errorf("in progress: %s, then %s", during, after)
		}
	})
}

func TestLoadAnswersLoadingAndRefusesDamage(t *testing.T) {
	simulate(t, func(t *testing.T, mem *vfs.Mem) {
		s := open(t, mem)
		s.want("SELECT 9\nSET a 1\nSAVE", "OK\nOK\nOK")
		vfstest.Must(t, s.close())

		s, err := create(t, mem, 1)
		vfstest.Must(t, err)
		s.want("GET a", "(error) LOADING")
		if s.info("loading") != "1" || s.info("loading_loaded_perc") == "" {
			t.Error("INFO does not show the load")
		}
		vfstest.Must(t, s.close())

		if _, err := tryOpen(t, mem, 1, "--databases", "4"); err == nil || !strings.Contains(err.Error(), "raise the databases") {
			t.Errorf("with too few databases: %v", err)
		}
		path := format.Snapshot.Path(testDir, 2)
		for off := range vfstest.Read(t, mem, path) {
			damaged := mem.Copy()
			vfstest.Flip(t, damaged, path, off)
			damaged.SetFaults(vfs.Faults{Inject: func(op vfs.Op, path string) error {
				if op != vfs.OpMkdir && op != vfs.OpSyncDir {
					t.Errorf("a refused start did %s to %s", op, path)
				}
				return nil
			}})
			if _, err := tryOpen(t, damaged, 2); !errors.Is(err, format.ErrCorrupt) || !strings.Contains(err.Error(), path) {
				t.Fatalf("flip at %d: %v", off, err)
			}
		}
	})
}

// fill returns a bulk load that sets one key and then gives err.
func (s *store) fill(key string, err error) func(context.Context) error {
	return func(context.Context) error {
		s.want("GET "+key, "(error) LOADING")
		loader := s.connect()
		loader.Primary = true
		loader.do("SET " + key + " loaded")
		return err
	}
}

func TestSeedRunsOnlyOnAnEmptyFolder(t *testing.T) {
	simulate(t, func(t *testing.T, mem *vfs.Mem) {
		for _, key := range []string{"failed", "first", "second"} {
			s, err := create(t, mem, 1)
			vfstest.Must(t, err)
			var failure error
			if key == "failed" {
				failure = errors.New("bad file")
			}
			s.Disk.Seed = func(ctx context.Context) (bool, error) { return true, s.fill(key, failure)(ctx) }
			if err := s.Disk.Load(context.Background()); !errors.Is(err, failure) {
				t.Fatal(err)
			}
			if failure == nil {
				s.want("KEYS *\nPERSIST first", "1) \"first\"\n(integer) 0")
				mem = mem.Reboot()
			}
			_ = s.close() // Its disk may be gone.
		}
	})
}

func TestReplaceIsAllOrNothing(t *testing.T) {
	simulate(t, func(t *testing.T, mem *vfs.Mem) {
		s, ctx := open(t, mem), context.Background()
		s.want("SET old 1", "OK")
		old := s.dump(nil)
		aside, err := s.Disk.SetAside(ctx)
		vfstest.Must(t, err)

		if err := s.Disk.Replace(ctx, s.fill("half", engine.ErrOOM)); !errors.Is(err, engine.ErrOOM) {
			t.Fatal(err)
		}
		same(t, "after a failed load", s.dump(nil), old)
		s.want("INCR old", "(integer) 2")
		same(t, "the folder after a failed load", recovered(t, mem.Copy(), 1), s.dump(nil))

		vfstest.Must(t, s.Disk.Replace(ctx, s.fill("new", nil)))
		s.want("APPEND new !\nKEYS *", "(integer) 7\n1) \"new\"")
		same(t, "the folder", recovered(t, mem.Copy(), 1), s.dump(nil))
		same(t, "what was set aside", recovered(t, mem.Reboot(), 1, "--dir", aside), old)
	})
}

func TestConfigSetAnswersOnceTheLogIsInForce(t *testing.T) {
	simulate(t, func(t *testing.T, mem *vfs.Mem) {
		s := open(t, mem, pureCache...)
		s.want("SET before 1\nCONFIG SET appendonly yes appendfsync always\nSET after 2", "OK\nOK\nOK")
		same(t, "after a power loss", recovered(t, mem.Reboot(), 1), s.dump(nil))
	})
}

func TestFailingSnapshotsStopWritesAndShutdown(t *testing.T) {
	simulate(t, func(t *testing.T, mem *vfs.Mem) {
		s, stopped := open(t, mem, "--appendonly", "no"), false
		s.Engine.Shutdown = func() { stopped = true }
		s.want("SET a 1", "OK")
		mem.SetFaults(vfs.Faults{Capacity: 1})
		s.want("SHUTDOWN", "(error) ERR Errors trying to SHUTDOWN")
		s.want("GET a\nSET b 2", "\"1\"\n(error) MISCONF")
		s.want("CONFIG SET stop-writes-on-bgsave-error no\nSET b 2\nCONFIG SET stop-writes-on-bgsave-error yes", "OK\nOK\nOK")
		mem.SetFaults(vfs.Faults{})
		s.want("SAVE\nSET c 3", "OK\nOK")
		s.main.do("SHUTDOWN")
		if synctest.Wait(); !stopped {
			t.Error("SHUTDOWN did not stop the server")
		}
		same(t, "after SHUTDOWN", recovered(t, mem.Reboot(), 1), s.dump(nil))
	})
}
