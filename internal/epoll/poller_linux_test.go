package epoll

import (
	"runtime"
	"testing"

	"golang.org/x/sys/unix"
)

// Nudge looks at the same events as Wait, and must not take a Wake away from it.
func TestNudgeLosesNoWake(t *testing.T) {
	p, err := New()
	if err != nil {
		t.Fatal(err)
	}
	events := make([]unix.EpollEvent, 4)
	for range 500 {
		returned := make(chan struct{})
		go func() {
			p.Wait(events, Park)
			close(returned)
		}()
		runtime.Gosched()
		p.Wake()
		p.Nudge()
		<-returned
	}
	if err := p.Close(); err != nil {
		t.Fatal(err)
	}
	p.Nudge()
}
