package bench

import (
	"context"
	"time"

	"github.com/trellis-store/trellis/internal/client"
)

// batchBytes keeps a batch within the socket's buffers, so that writing it
// never waits on replies that have not been read.
const batchBytes = 64 << 10

// source appends the request with the given number.
type source func(dst []byte, number int) []byte

// remembered returns a source that makes each of next's requests only once, so
// that the servers are not kept waiting for them.
func remembered(next source) source {
	var requests [][]byte
	return func(dst []byte, number int) []byte {
		for len(requests) <= number {
			requests = append(requests, next(nil, len(requests)))
		}
		return append(dst, requests[number]...)
	}
}

// pool is a set of connections to one server.
type pool []*client.Conn

func (s *server) dialPool(ctx context.Context, size int, resp3 bool) (p pool, err error) {
	for range size {
		conn, err := s.dial(ctx, resp3)
		if err == nil {
			p = append(p, conn)
			_, err = conn.Do("PING") // The server has then paid for accepting it.
		}
		if err != nil {
			p.close()
			return nil, err
		}
	}
	return p, nil
}

func (p pool) close() {
	for _, conn := range p {
		_ = conn.Close()
	}
}

// send runs the first count requests of next, up to depth at a time on each
// connection. It reads every reply, and returns the first that is an error.
func (p pool) send(next source, count, depth int) (refusal error) {
	inFlight := make([]int, len(p))
	var batch []byte
	for sent, answered := 0, 0; answered < count; {
		for i, conn := range p {
			for ; inFlight[i] > 0; inFlight[i]-- {
				reply, err := conn.Receive()
				if err != nil {
					return err
				}
				if answered++; refusal == nil {
					refusal = reply.Err()
				}
			}
			for batch = batch[:0]; sent < count && inFlight[i] < depth && len(batch) < batchBytes; sent++ {
				batch = next(batch, sent)
				inFlight[i]++
			}
			if len(batch) == 0 {
				continue
			}
			_ = conn.SetDeadline(time.Now().Add(replyTimeout)) // The write reports a closed connection.
			if _, err := conn.Write(batch); err != nil {
				return err
			}
		}
	}
	return refusal
}

// load sends requests in order, as fast as the server takes them.
func (s *server) load(next source, count int) error {
	const depth = 512
	return pool{s.control}.send(next, count, depth)
}

// fill loads a data set from a template.
func (s *server) fill(t template, size shape) error {
	g, count := newLoader(t, size)
	return s.load(g.appendRequest, count)
}
