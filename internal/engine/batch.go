package engine

import (
	"slices"
	"strings"

	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/keyspace"
	"github.com/trellis-store/trellis/internal/mem"
	"github.com/trellis-store/trellis/internal/resp"
	"github.com/trellis-store/trellis/internal/table"
)

const (
	batchRequests = 64
	batchKeys     = 128

	// One call of Serve stops at about this much input or output, so that one
	// client neither starves the others nor outruns the bound on its replies.
	turnBytes = 256 << 10

	// What a client may send, and leave unread, before it has authenticated.
	strangerArgs, strangerArgBytes, strangerUnsentBytes = 10, 16 << 10, 1 << 20
)

type request struct {
	spec   *Spec
	err    error // Why the request cannot run.
	args   [][]byte
	keys   []hashedKey
	shards keyspace.Mask
	end    int  // Offset in the input.
	ran    bool // Neither refused nor queued.
}

type hashedKey struct {
	arg  int
	hash uint64
	// What prefetching took for the key's record, if anything, and where and when.
	ref     mem.Ref
	store   *cell.Store
	version uint64
}

type batch struct {
	requests []request
	args     [][]byte
	hashes   []hashedKey
	deep     []deepPrefetch
	// prefetchDB is the database to prefetch from while parsing, or -1.
	prefetchDB int
}

// recycled empties a scratch slice, and drops it if one large job has inflated it.
func recycled[T any](s []T) []T {
	const keep = 1 << 16
	if cap(s) > keep {
		return nil
	}
	return s[:0]
}

// Serve executes the requests that input completes, and appends their replies and
// any mail to out. The client keeps a copy of what it could not execute yet. Calls
// for one client must not overlap.
func (cl *Client) Serve(input, out []byte) []byte {
	w := cl.begin(out)
	w.stats.InputBytes += int64(len(input))
	kept := len(cl.input) > 0
	if kept {
		cl.keep(input)
		input = cl.input[cl.inputAt:]
	}
	done := 0
	for more := true; more && !cl.waiting && !cl.Closing(); {
		if cl.backlog = done > turnBytes || len(w.reply.Buf)-len(out) > turnBytes; cl.backlog {
			break
		}
		var n int
		n, more = w.runBatch(cl, input[done:], len(out)+turnBytes)
		done += n
	}
	if !kept {
		cl.keep(input[done:])
	} else if cl.inputAt += done; cl.inputAt == len(cl.input) {
		cl.dropInput()
	}
	if len(cl.input) > 0 {
		cl.expectRest()
	}
	if len(cl.input)+cl.tx.sizeBytes > 0 && (int64(cl.Unexecuted()) > cl.e.Config.QueryBufferLimit.Load() || cl.OverShare()) {
		cl.e.Logger.Warn("closing a client that has sent too much unexecuted input", "client", cl.ID, "addr", cl.Addr)
		w.stats.InputLimitDisconnects++
		cl.Kill()
	}
	if cl.Unauthenticated && cl.Unsent() > strangerUnsentBytes {
		cl.Kill()
	}
	return w.finish(cl, len(out))
}

// Do executes one command and appends its reply, and any mail, to out. If the
// client is then Waiting, the reply comes from Serve after the driver is woken.
func (cl *Client) Do(args [][]byte, out []byte) []byte { return cl.DoSpec(nil, args, out) }

// DoSpec is Do for a caller that has the command from Engine.Lookup already.
func (cl *Client) DoSpec(spec *Spec, args [][]byte, out []byte) []byte {
	w := cl.begin(out)
	w.prefetchDB = -1
	w.requests, w.hashes = w.requests[:1], recycled(w.hashes)
	r := &w.requests[0]
	if r.args = args; spec == nil {
		w.prepare(r)
	} else {
		w.hashKeys(r, spec)
	}
	if w.runRequests(cl, 0) == 0 {
		cl.keep(resp.AppendRequest(nil, args...))
	}
	return w.finish(cl, len(out))
}

func (cl *Client) begin(out []byte) *worker {
	w := cl.e.enter(&cl.gate)
	w.reply = resp.Writer{Buf: out}
	if cl.mailbox.full.Load() {
		cl.collectMail(&w.reply)
	}
	return w
}

func (w *worker) finish(cl *Client, start int) []byte {
	out := w.reply.Buf
	w.reply.Buf = nil
	w.stats.OutputBytes += int64(len(out) - start)
	// A reply waits for every write that it may have seen. While the log is in
	// trouble that could be for ever, so then it waits only for those that it reports.
	if cl.position = max(cl.position, w.wroteAt); w.log != nil && w.log.Refusal() == nil {
		cl.position = w.log.Appended()
	}
	if len(w.cells) > batchKeys {
		w.cells = nil
	}
	if w.inflated {
		w.forgetInput()
	}
	w.leave()
	return out
}

// forgetInput drops the scratch space's views of what may be a huge buffer, and
// the parts of it that have grown huge themselves.
func (w *worker) forgetInput() {
	w.clearBatch()
	clear(w.requests[:cap(w.requests)])
	clear(w.args[:cap(w.args)])
	for _, k := range w.cells {
		*k = cell.Cell{}
	}
	w.call.Args, w.call.hashes, w.nested, w.inflated = nil, nil, nil, false
}

// runBatch parses, prefetches and executes some requests. It returns how much
// input they took, and whether more may be ready.
func (w *worker) runBatch(cl *Client, input []byte, outputLimit int) (done int, more bool) {
	limits := resp.Limits{Args: resp.MaxArgs, ArgBytes: w.e.Config.ProtoMaxBulkLen.Get()}
	if cl.Unauthenticated {
		limits = resp.Limits{Args: strangerArgs, ArgBytes: strangerArgBytes}
	}
	w.clearBatch()
	if w.prefetchDB = cl.DB; w.e.mode&^following != 0 {
		w.prefetchDB = -1
	}
	for more = true; more && len(w.requests) < batchRequests && len(w.hashes) < batchKeys; {
		first := len(w.args)
		args, n, err := cl.parser.Next(w.args, input[done:], limits)
		if err != nil {
			// The requests before it run first, and may change the limits.
			if cl.parser = (resp.Parser{}); len(w.requests) == 0 {
				if cl.Unauthenticated {
					err = resp.Error(strings.Replace(err.Error(), "invalid", "unauthenticated", 1))
				}
				w.writeError(&w.reply, err)
				cl.Quit()
			}
			break
		}
		w.args, done = args, done+n
		if more = n > 0 && done < len(input); len(args) > first {
			i := len(w.requests)
			w.requests = w.requests[:i+1]
			r := &w.requests[i]
			r.args, r.end = args[first:], done
			w.prepare(r)
		}
	}
	w.inflated = w.inflated || done > turnBytes
	if len(w.hashes) > 1 && w.prefetchDB >= 0 {
		w.prefetch(cl.DB)
	}
	ran := w.runRequests(cl, outputLimit)
	if ran == len(w.requests) {
		return done, more
	}
	cl.parser = resp.Parser{}
	if ran == 0 {
		return 0, true
	}
	return w.requests[ran-1].end, true
}

// prepare finds a request's command, and hashes its keys.
func (w *worker) prepare(r *request) {
	spec := w.e.commands.find(r.args[0])
	if spec == nil || spec.Subcommands != nil || !spec.takes(len(r.args)) {
		var err error
		if spec, err = w.e.Lookup(r.args); err != nil {
			*r = request{spec: spec, err: err, args: r.args, end: r.end}
			return
		}
	}
	w.hashKeys(r, spec)
}

func (w *worker) hashKeys(r *request, spec *Spec) {
	first := len(w.hashes)
	r.spec, r.err, r.ran = spec, nil, false
	if spec.oneKey > 0 {
		r.shards = w.addKey(r.args, spec.oneKey)
	} else {
		r.shards = w.addKeys(spec, r.args)
	}
	r.keys = w.hashes[first:]
}

func (w *worker) addKeys(spec *Spec, args [][]byte) (shards keyspace.Mask) {
	for i := range spec.Keys {
		k := &spec.Keys[i]
		for at, last := k.Span(args); at <= last; at += max(k.Step, 1) {
			shards |= w.addKey(args, at)
		}
	}
	if spec.Flags&Sequenced != 0 {
		shards |= 1 << w.keys.ShardOf(table.Hash(args[1]))
	}
	return shards
}

// addKey notes the key at an argument, starts loading its bucket, and returns its shard.
func (w *worker) addKey(args [][]byte, arg int) keyspace.Mask {
	hash, n := table.Hash(args[arg]), len(w.hashes)
	if n == cap(w.hashes) {
		w.hashes = slices.Grow(w.hashes, batchKeys)
	}
	w.hashes = w.hashes[:n+1]
	h, shard := &w.hashes[n], w.keys.ShardOf(hash)
	h.arg, h.hash, h.ref = arg, hash, 0
	if w.prefetchDB >= 0 && (n == 0 || w.hashes[n-1].hash != hash) && w.borrow(shard) {
		w.keys.Store(shard, w.prefetchDB).Table.PrefetchBucket(hash)
		w.giveBack(shard)
	}
	return 1 << (shard & 63)
}
