package wal

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/trellis-store/trellis/internal/persist/format"
	"github.com/trellis-store/trellis/internal/vfs"
	"github.com/trellis-store/trellis/internal/vfs/vfstest"
)

const (
	testStore   = 7
	testReserve = 256
	firstPath   = "trellis-0000000001.log"
)

func record(position uint64) []byte {
	return fmt.Appendf(nil, "%d%s", position, strings.Repeat("x", int(position*37%90)))
}

func newSegment(fsys vfs.FS, number uint64) (*Segment, error) {
	return CreateSegment(fsys, ".", format.Header{Store: testStore, Number: number, Linked: number > 1})
}

func start(tb testing.TB, fsys vfs.FS, policy Policy) *Log {
	tb.Helper()
	segment, err := newSegment(fsys, 1)
	vfstest.Must(tb, err)
	return Start(segment, 0, Options{Policy: policy, Reserve: testReserve})
}

// put appends and flushes n records in one frame.
func put(l *Log, n int) {
	for range n {
		l.Append(record(l.Appended() + 1))
	}
	l.Flush()
}

// read checks that the log holds the records that put writes, in order.
func read(fsys vfs.FS) (Source, *End, error) {
	src := Source{FS: fsys, Dir: ".", First: 1}
	names, _ := fsys.List(".")
	for _, name := range names {
		if number, ok := format.Segment.Number(name); ok {
			src.Numbers = append(src.Numbers, number)
		}
	}
	var position uint64
	end, err := Read(src, func(records [][]byte, _ int64) error {
		for _, got := range records {
			if position++; !bytes.Equal(got, record(position)) {
				return fmt.Errorf("record %d is %q", position, got)
			}
		}
		return nil
	})
	return src, end, err
}

// workload writes across three segments until the file system stops, and
// returns what was promised against a kill and against a power loss.
func workload(t *testing.T, mem *vfs.Mem, policy Policy) (acknowledged, synced uint64) {
	t.Helper()
	l := start(t, mem, policy)
	for step := range 12 {
		put(l, step%3+1)
		if step%5 == 4 {
			if next, err := newSegment(mem, uint64(step/5+2)); err == nil {
				_, _ = l.Cut(next)
				put(l, 1)
			}
		}
		time.Sleep(300 * time.Millisecond)
		synctest.Wait()
	}
	_ = l.Close()
	if policy == SyncAlways && l.Acknowledged() > l.Synced() {
		t.Fatalf("acknowledged %d, synced %d", l.Acknowledged(), l.Synced())
	}
	return l.Acknowledged(), l.Synced()
}

func mustHold(t *testing.T, fsys vfs.FS, promised uint64) (Source, *End) {
	t.Helper()
	src, end, err := read(fsys)
	vfstest.Must(t, err)
	if end.Damage != nil || end.Position < promised {
		t.Fatalf("recovered %d of %d promised records; damage: %v", end.Position, promised, end.Damage)
	}
	return src, end
}

func TestCrashAtEveryOperation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const opsToCreate = 5
		for _, policy := range []Policy{SyncEverySecond, SyncAlways, SyncNever} {
			whole := vfs.NewMem(vfs.Faults{})
			workload(t, whole, policy)
			for op := opsToCreate + 1; op <= whole.Ops(); op++ {
				for seed := range uint64(8) {
					mem := vfs.NewMem(vfs.Faults{CrashAtOp: op, Seed: seed<<16 + uint64(op)})
					acknowledged, promised := workload(t, mem, policy)
					if seed%2 == 0 {
						mem = mem.Restart()
						mustHold(t, mem, acknowledged)
					} else {
						mem = mem.Reboot()
					}
					// Recovery crashes at each of its operations in turn, until one gets through.
					for crashAt := 1; ; crashAt++ {
						mem.SetFaults(vfs.Faults{CrashAtOp: crashAt, Seed: seed})
						src, end := mustHold(t, mem, promised)
						_, err := Settle(src, end, ".torn")
						if mem = mem.Reboot(); err == nil {
							if _, again := mustHold(t, mem, end.Position); again.Position != end.Position || again.TailSize != 0 {
								t.Fatalf("settled at %d, then read %+v", end.Position, again)
							}
							break
						}
					}
				}
			}
		}
	})
}

func TestEveryFlippedBitInSyncedDataIsCorruption(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		mem := vfs.NewMem(vfs.Faults{})
		total, _ := workload(t, mem, SyncEverySecond)
		for number := uint64(1); number <= 3; number++ {
			path := format.Segment.Path(".", number)
			size := len(vfstest.Read(t, mem, path))
			for off := range size {
				vfstest.Flip(t, mem, path, off)
				_, end, err := read(mem)
				vfstest.Must(t, err)
				if number == 3 && off >= size-frameHeaderSize { // The closing frame holds no record.
					mustHold(t, mem, total)
				} else if end.Damage == nil || end.Damage.Path != path || end.Damage.Offset > int64(off) {
					t.Fatalf("flip in %s at %d: damage %v", path, off, end.Damage)
				}
				vfstest.Flip(t, mem, path, off)
			}
		}
	})
}

func TestMissingOrForeignSegmentIsCorruption(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for number := uint64(1); number <= 3; number++ {
			mem := vfs.NewMem(vfs.Faults{})
			workload(t, mem, SyncEverySecond)
			vfstest.Must(t, mem.Remove(format.Segment.Path(".", number)))
			if _, end, _ := read(mem); end.Damage == nil {
				t.Errorf("segment %d was not missed", number)
			}
			_, err := CreateSegment(mem, ".", format.Header{Store: testStore + 1, Number: number})
			vfstest.Must(t, err)
			if _, end, _ := read(mem); end.Damage == nil {
				t.Errorf("a foreign segment %d was accepted", number)
			}
		}
	})
}

func TestFullDiskRefusesAheadAndRecovers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		mem := vfs.NewMem(vfs.Faults{Capacity: 2000})
		l := start(t, mem, SyncEverySecond)
		if err := l.MakeRoom(5000); !errors.Is(err, syscall.ENOSPC) || l.Refusal() != nil {
			t.Fatalf("MakeRoom: %v, refusal %v", err, l.Refusal())
		}
		for l.Refusal() == nil {
			put(l, 1)
		}
		if l.Acknowledged() != l.Appended() {
			t.Fatal("the refusal came after a record that did not fit")
		}
		put(l, 20) // Writes that were under way, and outgrow the reserve.
		time.Sleep(3 * time.Second)
		if l.Acknowledged() == l.Appended() || l.Failed() {
			t.Fatalf("acknowledged %d of %d; failed: %v", l.Acknowledged(), l.Appended(), l.Failed())
		}
		mem.SetFaults(vfs.Faults{})
		time.Sleep(2 * tickInterval)
		if l.Refusal() != nil || l.Acknowledged() != l.Appended() {
			t.Fatalf("with room again: acknowledged %d of %d, refusal %v", l.Acknowledged(), l.Appended(), l.Refusal())
		}
		vfstest.Must(t, l.Close())
		mustHold(t, mem.Reboot(), l.Appended())
	})
}

func TestFailedSyncIsFinal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, policy := range []Policy{SyncEverySecond, SyncAlways} {
			mem := vfs.NewMem(vfs.Faults{})
			l := start(t, mem, policy)
			var syncs atomic.Int32
			mem.SetFaults(vfs.Faults{Inject: func(op vfs.Op, _ string) error {
				if op == vfs.OpSync && syncs.Add(1) == 1 {
					return syscall.EIO
				}
				return nil
			}})
			put(l, 2)
			time.Sleep(2 * time.Second)
			before := l.Acknowledged()
			put(l, 1)
			time.Sleep(2 * time.Second)
			if err := l.Close(); !errors.Is(err, syscall.EIO) || !l.Failed() {
				t.Fatalf("Close: %v", err)
			}
			if l.Acknowledged() != before || l.Synced() != 0 || syncs.Load() != 1 {
				t.Fatalf("acknowledged %d after %d, synced %d, %d syncs", l.Acknowledged(), before, l.Synced(), syncs.Load())
			}

			// The next process reads the records from the cache, and must really save them.
			mem = mem.Restart()
			src, end := mustHold(t, mem, 2)
			_, err := Settle(src, end, ".torn")
			vfstest.Must(t, err)
			mustHold(t, mem.Reboot(), 2)
		}
	})
}

func TestAlwaysSyncsInGroups(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		mem := vfs.NewMem(vfs.Faults{})
		l := start(t, mem, SyncAlways)
		var syncs atomic.Int32
		release := make(chan struct{})
		mem.SetFaults(vfs.Faults{Inject: func(op vfs.Op, _ string) error {
			if op == vfs.OpSync {
				syncs.Add(1)
				<-release
			}
			return nil
		}})
		for range 50 {
			put(l, 1)
			synctest.Wait()
		}
		if l.Acknowledged() != 0 {
			t.Error("acknowledged before the sync")
		}
		close(release)
		synctest.Wait()
		if l.Acknowledged() != 50 || syncs.Load() != 2 {
			t.Errorf("acknowledged %d with %d syncs", l.Acknowledged(), syncs.Load())
		}
		vfstest.Must(t, l.Close())
	})
}

func TestConcurrentFlushesAcknowledge(t *testing.T) {
	fsys, dir := vfs.OS{}, t.TempDir()
	segment, err := CreateSegment(fsys, dir, format.Header{Store: testStore, Number: 1})
	vfstest.Must(t, err)
	l := Start(segment, 0, Options{})
	var writers sync.WaitGroup
	for range 4 {
		writers.Go(func() {
			for range 500 {
				position := l.Append([]byte("record"))
				if l.Flush(); l.Acknowledged() < position {
					t.Errorf("record %d was not acknowledged", position)
				}
			}
		})
	}
	writers.Wait()
	vfstest.Must(t, l.Close())
	end, err := Read(Source{FS: fsys, Dir: dir, Numbers: []uint64{1}, First: 1}, func([][]byte, int64) error { return nil })
	if err != nil || end.Position != 2000 || end.TailSize != 0 {
		t.Fatalf("read %+v, error %v", end, err)
	}
}

// FuzzRead seals the first frame's header again, so that changes get past its checksum.
func FuzzRead(f *testing.F) {
	mem := vfs.NewMem(vfs.Faults{})
	l := start(f, mem, SyncNever)
	put(l, 2)
	put(l, 1)
	vfstest.Must(f, l.Close())
	whole := vfstest.Read(f, mem, firstPath)
	f.Add(whole[format.HeaderSize:])
	f.Fuzz(func(t *testing.T, frames []byte) {
		data := append(bytes.Clone(whole[:format.HeaderSize]), frames...)
		if len(frames) >= frameHeaderSize {
			format.Seal(data[format.HeaderSize:][:frameHeaderSize])
		}
		src := Source{FS: vfs.NewMem(vfs.Faults{}), Dir: ".", Numbers: []uint64{1}, First: 1}
		vfstest.Write(t, src.FS, firstPath, data)
		ignore := func([][]byte, int64) error { return nil }
		end, err := Read(src, ignore)
		vfstest.Must(t, err)
		_, err = Settle(src, end, ".torn")
		vfstest.Must(t, err)
		if again, err := Read(src, ignore); err != nil || again.Position != end.Position || again.TailSize != 0 {
			t.Fatalf("read %+v, then %+v, error %v", end, again, err)
		}
	})
}

func BenchmarkAppendAndFlush(b *testing.B) {
	segment, err := CreateSegment(vfs.OS{}, b.TempDir(), format.Header{Store: testStore, Number: 1})
	vfstest.Must(b, err)
	l := Start(segment, 0, Options{})
	record := make([]byte, 64)
	b.ReportAllocs()
	for b.Loop() {
		if l.Append(record)%256 == 0 {
			l.Flush()
		}
	}
	vfstest.Must(b, l.Close())
}

func TestIdleLogKeepsNoLargeBuffer(t *testing.T) {
	segment, err := CreateSegment(vfs.OS{}, t.TempDir(), format.Header{Store: testStore, Number: 1})
	vfstest.Must(t, err)
	l := Start(segment, 0, Options{})
	l.Append(make([]byte, 2*maxIdleBuffer))
	l.Flush()
	put(l, 1)
	l.tidy()
	vfstest.Must(t, l.Close())
	if n := max(cap(l.buffer), cap(l.outgoing)); n > maxIdleBuffer {
		t.Fatalf("a buffer of %d bytes is left", n)
	}
}
