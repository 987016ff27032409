package persist_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/trellis-store/trellis/internal/persist/wal"
	"github.com/trellis-store/trellis/internal/vfs"
	"github.com/trellis-store/trellis/internal/vfs/vfstest"
)

const crashSteps = 12

// crashStep is a transaction that leaves a different store each time it runs.
func crashStep(i int) string {
	return fmt.Sprintf("MULTI\nINCR count\nRPUSH list %d\nAPPEND text:%d %s\nEXEC", i, i%3, strings.Repeat("x", 10*i))
}

// history is what a run of the steps showed and promised.
type history struct {
	dumps                []string // After each number of steps.
	acknowledged, synced int
}

// runSteps runs as many steps as it can, with two snapshots among them.
func runSteps(t *testing.T, mem *vfs.Mem, policy string) history {
	t.Helper()
	h := history{dumps: []string{""}}
	s, err := tryOpen(t, mem, 2, "--appendfsync", policy)
	if err != nil {
		return h
	}
	log := s.Engine.Log().(*wal.Log)
	positions := []uint64{0}
	for i := 1; i <= crashSteps; i++ {
		if i%5 == 0 {
			s.main.do("BGSAVE")
		}
		reply := s.main.do(crashStep(i))
		h.dumps, positions = append(h.dumps, s.dump(nil)), append(positions, log.Appended())
		if reply == replyHeld || reply == replyClosed || strings.Contains(reply, "(error)") {
			break
		}
		if h.acknowledged = i; i%5 > 1 {
			time.Sleep(400 * time.Millisecond)
		}
	}
	_ = s.close() // It fails if the crash has come.
	for i, position := range positions[:h.acknowledged+1] {
		if policy == "always" || position <= log.Synced() {
			h.synced = i
		}
	}
	return h
}

func (h history) check(t *testing.T, what, dump string, promised int) {
	t.Helper()
	if !slices.Contains(h.dumps[promised:], dump) {
		t.Fatalf("%s: %d steps were promised, and the store holds\n%s", what, promised, dump)
	}
}

func TestCrashAtEveryFileOperation(t *testing.T) {
	for _, policy := range []string{"everysec", "always"} {
		t.Run(policy, func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				for op := 1; ; op++ {
					what := fmt.Sprintf("crash at operation %d", op)
					mem := vfs.NewMem(vfs.Faults{CrashAtOp: op, Seed: uint64(op)})
					h := runSteps(t, mem, policy)
					if !mem.Crashed() {
						h.check(t, "clean stop", recovered(t, mem.Reboot(), 1), crashSteps)
						return
					}
					h.check(t, what+", then a kill", recovered(t, mem.Copy(), 1), h.acknowledged)
					h.check(t, what+", then a power loss", recovered(t, mem.Reboot(), 1), h.synced)
					if op%4 == 0 { // Package wal tries every pair of crashes.
						crashRecovery(t, mem.Restart(), h, what)
					}
				}
			})
		})
	}
}

// crashRecovery cuts the power at each operation of recovery in turn, until one gets through.
func crashRecovery(t *testing.T, mem *vfs.Mem, h history, what string) {
	t.Helper()
	for op := 1; ; op++ {
		mem.SetFaults(vfs.Faults{CrashAtOp: op, Seed: uint64(op)})
		s, err := tryOpen(t, mem, 1)
		if err != nil && !mem.Crashed() {
			t.Fatalf("%s, and at %d of recovery: %v", what, op-1, err)
		}
		if mem = mem.Reboot(); err == nil {
			served := s.dump(nil)
			_ = s.close() // Its disk is gone.
			h.check(t, what+", and during recovery", served, h.synced)
			same(t, what+": what recovery had served", recovered(t, mem, 1), served)
			return
		}
	}
}

// The commands are not idempotent, so a snapshot that holds one change too many or
// too few for its place in the log gives other data.
func TestSnapshotIsOfOneMoment(t *testing.T) {
	for _, cores := range []int{1, 4} {
		mem := vfs.NewMem(vfs.Faults{})
		s, err := tryOpen(t, mem, cores)
		vfstest.Must(t, err)
		for round := range uint64(4) {
			s.main.do(bulkData())
			ctx, stop := context.WithCancel(context.Background())
			var writers sync.WaitGroup
			for i := range uint64(3) {
				c, random := s.connect(), rand.New(rand.NewPCG(round, i))
				writers.Go(func() {
					for ctx.Err() == nil {
						c.do(randomWrites(random))
						time.Sleep(time.Microsecond)
					}
				})
			}
			// A slow disk gives the writers time to get ahead of the walker.
			mem.SetFaults(vfs.Faults{Inject: func(op vfs.Op, path string) error {
				if op == vfs.OpWrite && strings.Contains(path, "snapshot") {
					time.Sleep(100 * time.Microsecond)
				}
				return nil
			}})
			vfstest.Must(t, s.Disk.Save(ctx))
			stop()
			writers.Wait()
			same(t, fmt.Sprintf("%d cores, round %d", cores, round), recovered(t, mem.Copy(), 5-cores), s.dump(nil))
			if pinned := s.Engine.Keys.Space().Pinned(); pinned != 0 {
				t.Errorf("%d bytes are still pinned", pinned)
			}
		}
		vfstest.Must(t, s.close())
	}
}

// bulkData makes many small keys, and a value of each type that is large enough to be frozen.
func bulkData() string {
	var b strings.Builder
	b.WriteString("FLUSHALL\nJSON.SET doc $ '{\"items\":[]}'\nXGROUP CREATE stream group 0 MKSTREAM\n")
	padding := strings.Repeat("p", 100)
	for i := range 600 {
		fmt.Fprintf(&b, "MSET n:%[1]d 1 n:1%03[1]d 1 n:2%03[1]d 1\nRPUSH list %[1]d%[2]s\nHSET hash %[1]d 1 %[1]d%[2]s 1\nSADD set %[1]d%[2]s\n"+
			"ZADD zset %[1]d %[1]d%[2]s\nXADD stream * f %[2]s\nJSON.ARRAPPEND doc $.items '{\"n\":%[1]d,\"p\":\"%[2]s\"}'\n", i, padding)
	}
	return b.String() + "SETRANGE blob 600000 x"
}

func randomWrites(random *rand.Rand) string {
	commands := []string{
		"INCR n:#", "INCR n:1#", "INCR n:2#", "RENAME n:# n:1#", "MOVE n:# 1", "PEXPIRE n:# 9000000#", "DEL n:2#",
		"LPOP list", "RPUSH list #", "LSET list # changed", "HINCRBY hash # 1", "HPEXPIRE hash 9000000# FIELDS 1 #",
		"SPOP set", "SADD set #", "ZINCRBY zset 1 #", "ZPOPMIN zset", "XADD stream MAXLEN 590 * f #",
		"XREADGROUP GROUP group c# COUNT 1 STREAMS stream >", "JSON.NUMINCRBY doc $.items[#].n 1", "JSON.ARRPOP doc $.items #",
		"JSON.SET doc $.items[#].f# 1", "APPEND blob #",
	}
	if random.IntN(40) == 0 {
		commands = []string{"SWAPDB 0 1", "SWAPDB 0 1", "RENAME list other", "UNLINK zset", "SELECT 1\nFLUSHDB\nSELECT 0"}
		return commands[random.IntN(len(commands))]
	}
	var b strings.Builder
	for range 20 {
		b.WriteString(strings.ReplaceAll(commands[random.IntN(len(commands))], "#", fmt.Sprint(100+random.IntN(400))) + "\n")
	}
	return b.String()
}
