//go:build !linux || portable

package server

import "net"

// Without epoll there are no event loops, and every connection is a stream.
type loops struct{}

func (*loops) close() error { return nil }

func (*Server) adopt(net.Conn) bool { return false }

func (*Server) watch(net.Listener) {}
