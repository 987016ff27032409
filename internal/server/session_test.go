package server

import (
	"strings"
	"testing"

	"github.com/trellis-store/trellis/internal/bufpool"
	"github.com/trellis-store/trellis/internal/engine"
)

func TestShortRepliesShareBuffers(t *testing.T) {
	e, err := engine.New(engine.Options{Cores: 1})
	if err != nil {
		t.Fatal(err)
	}
	const replies, reply = 1000, "+OK\r\n"
	se := &session{server: &Server{e: e}, client: e.NewClient(nil, "", "")}
	for range replies {
		se.enqueue(bufpool.Append(nil, []byte(reply)), 0)
	}
	if len(se.queue) > replies/50 {
		t.Errorf("%d buffers", len(se.queue))
	}
	var got []byte
	for bytes := se.sendable(); bytes != nil; bytes = se.sendable() {
		got = append(got, bytes...)
		se.sent(len(bytes))
	}
	if string(got) != strings.Repeat(reply, replies) || se.Unsent() != 0 || e.Buffered() != 0 {
		t.Errorf("sent %d bytes, with %d unsent and %d buffered", len(got), se.Unsent(), e.Buffered())
	}
	if err := e.Close(); err != nil {
		t.Error(err)
	}
}
