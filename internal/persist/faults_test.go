package persist_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/trellis-store/trellis/internal/vfs"
	"github.com/trellis-store/trellis/internal/vfs/vfstest"
)

// simulate runs a test on an empty disk, in fake time.
func simulate(t *testing.T, test func(t *testing.T, mem *vfs.Mem)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(t, vfs.NewMem(vfs.Faults{})) })
}

func failing(op vfs.Op, pathPart string, err error) vfs.Faults {
	return vfs.Faults{Inject: func(o vfs.Op, path string) error {
		if o == op && strings.Contains(path, pathPart) {
			return err
		}
		return nil
	}}
}

func TestFullDiskRefusesWritesAndServesReads(t *testing.T) {
	simulate(t, func(t *testing.T, mem *vfs.Mem) {
		s := open(t, mem)
		mem.SetFaults(vfs.Faults{Capacity: 20_000})
		s.want("SET big "+strings.Repeat("x", 40_000), "(error) MISCONF")
		s.want("EXISTS big", "(integer) 0")

		// More keys will expire than the reserve can log.
		count := 0
		for ; s.main.do(fmt.Sprintf("SET key:%d value EX 5\nINCR count", count)) == fmt.Sprintf("OK\n(integer) %d", count+1); count++ {
		}
		s.want("INCR count", "(error) MISCONF")
		s.want("MULTI\nINCR count\nEXEC", "OK\n(error) MISCONF")
		s.nowMs.Add(10_000)
		s.want("GET key:1", "(nil)")
		time.Sleep(time.Second)
		s.want("DBSIZE", "(integer) 1")
		s.want("GET count", fmt.Sprintf(`"%d"`, count))
		s.want("SAVE", "(error) ERR")
		s.wantLogged("until there is room")
		if status := s.info("aof_last_write_status"); status != "err" {
			t.Errorf("aof_last_write_status is %s", status)
		}

		mem.SetFaults(vfs.Faults{})
		time.Sleep(time.Second)
		s.want("INCR count", fmt.Sprintf("(integer) %d", count+1))
		s.wantLogged("writes are accepted")
		same(t, "after a kill", recovered(t, mem.Copy(), 1), s.dump(nil))
	})
}

func TestWriteThatOutgrowsTheReserveIsHeld(t *testing.T) {
	simulate(t, func(t *testing.T, mem *vfs.Mem) {
		s := open(t, mem)
		mem.SetFaults(vfs.Faults{Capacity: 2000})
		woken := make(chan string)
		go func() { woken <- s.connect().do("BLPOP queue 0") }()
		synctest.Wait()
		s.want("RPUSH queue "+strings.Repeat("x", 5000), replyHeld)
		if got := <-woken; got != replyHeld {
			t.Errorf("the waiter got %.40s", got)
		}
		if got := s.connect().do("PING"); got != "PONG" {
			t.Errorf("another client got %s", got)
		}
		mem.SetFaults(vfs.Faults{})
		s.want("PING", "PONG")
	})
}

func TestStartOnAFullDiskServesReads(t *testing.T) {
	simulate(t, func(t *testing.T, mem *vfs.Mem) {
		s := open(t, mem)
		s.want("SET a 1", "OK")
		vfstest.Must(t, s.close())
		mem.SetFaults(vfs.Faults{Capacity: 1})
		s = open(t, mem)
		s.want("GET a\nDEL a", "\"1\"\n(error) MISCONF")
	})
}

func TestNothingIsAcknowledgedAfterAFailedSync(t *testing.T) {
	for policy, firstReply := range map[string]string{"everysec": "OK", "always": replyClosed} {
		simulate(t, func(t *testing.T, mem *vfs.Mem) {
			s := open(t, mem, "--appendfsync", policy)
			s.want("SET a 1", "OK")
			time.Sleep(2 * time.Second)
			mem.SetFaults(failing(vfs.OpSync, ".log", syscall.EIO))
			s.want("SET b 2", firstReply)
			time.Sleep(2 * time.Second)
			mem.SetFaults(vfs.Faults{})
			time.Sleep(2 * time.Second)

			s.main = s.connect()
			s.want("SET c 3", "(error) MISCONF")
			s.want("WAITAOF 1 0 0", "(error) MISCONF")
			s.want("GET a", `"1"`)
			s.wantLogged("until a restart")
			want := s.dump(nil)
			if s.close() == nil {
				t.Error("Close hid the failure")
			}
			same(t, "the final snapshot", recovered(t, mem.Reboot(), 1), want)
		})
	}
}

func TestFailedSnapshotHarmsNothingAndIsRetried(t *testing.T) {
	for _, op := range []vfs.Op{vfs.OpCreate, vfs.OpWrite, vfs.OpSync, vfs.OpRename} {
		simulate(t, func(t *testing.T, mem *vfs.Mem) {
			s := open(t, mem, "--save", "1 1")
			s.main.do(bulkData())
			mem.SetFaults(failing(op, "snapshot", syscall.EIO))
			s.want("SAVE", "(error) ERR cannot save")
			s.want("RPUSH list more", "(integer)")
			want := s.dump(nil)
			same(t, "after the failure", recovered(t, mem.Copy(), 1), want)
			if status := s.info("rdb_last_bgsave_status"); status != "err" {
				t.Errorf("rdb_last_bgsave_status is %s", status)
			}

			mem.SetFaults(vfs.Faults{})
			s.nowMs.Add(2000)
			time.Sleep(3 * time.Second)
			if names, _ := mem.List(testDir); len(names) != 2 || s.info("rdb_last_bgsave_status") != "ok" {
				t.Errorf("after the retry the folder holds %q", names)
			}
			same(t, "after the retry", recovered(t, mem.Reboot(), 1), want)
		})
	}
}

func TestWaitAOFWaitsForTheSync(t *testing.T) {
	simulate(t, func(t *testing.T, mem *vfs.Mem) {
		s := open(t, mem, "--appendfsync", "no")
		var syncs atomic.Int32
		mem.SetFaults(vfs.Faults{Inject: func(op vfs.Op, _ string) error {
			if op == vfs.OpSync {
				time.Sleep(time.Second)
				syncs.Add(1)
			}
			return nil
		}})
		s.want("SET a 1\nWAITAOF 0 0 0", "OK\n1) (integer) 0\n2) (integer) 0")
		s.want("WAITAOF 1 0 100", "1) (integer) 0")
		s.want("WAITAOF 1 0 0", "1) (integer) 1\n2) (integer) 0")
		if syncs.Load() != 1 {
			t.Errorf("%d syncs", syncs.Load())
		}
		s.want("WAITAOF 1 1 100", "1) (integer) 1\n2) (integer) 0")
		same(t, "after a power loss", recovered(t, mem.Reboot(), 1), s.dump(nil))
	})
}
