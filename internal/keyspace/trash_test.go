package keyspace

import (
	"testing"
	"time"
)

// A slowFreer takes two steps, the first of which lasts until it is released.
type slowFreer struct {
	started, release chan struct{}
	steps            int
}

func (f *slowFreer) Free() bool {
	if f.steps++; f.steps == 1 {
		close(f.started)
		<-f.release
	}
	return f.steps == 2
}

func TestTrashIsNotEmptyWhileAnotherCoreFreesIt(t *testing.T) {
	var k Keyspace
	f := &slowFreer{started: make(chan struct{}), release: make(chan struct{})}
	k.trash.add(f)
	go k.FreeTrash()
	<-f.started
	time.AfterFunc(20*time.Millisecond, func() { close(f.release) })
	if !k.FreeTrash() {
		t.Fatal("eviction would take live keys now")
	}
}
