package transfer

import (
	"fmt"
	"io"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/trellis-store/trellis/internal/client"
	"github.com/trellis-store/trellis/internal/resp"
)

const (
	scanCount = "500"
	jsonType  = "ReJSON-RL"
)

// Export writes a line to out for each key that matches the glob pattern, and
// returns how many. Each key is read atomically, but not all at one moment.
func Export(conn *client.Conn, pattern string, out io.Writer) (int64, error) {
	if _, err := useStoredForm(conn); err != nil {
		return 0, err
	}
	x := &exporter{conn: conn, out: out, seen: make(map[xxh3.Uint128]struct{})}
	for cursor := "0"; ; {
		reply, err := conn.Do("SCAN", cursor, "MATCH", pattern, "COUNT", scanCount)
		if err != nil {
			return x.count, err
		}
		var keys []string
		cursor = "0"
		for next, page := range reply.Pairs() {
			cursor, keys = next.Text(), x.unseen(page)
		}
		if err := x.write(keys); err != nil || cursor == "0" {
			return x.count, err
		}
	}
}

type exporter struct {
	conn  *client.Conn
	out   io.Writer
	seen  map[xxh3.Uint128]struct{} // SCAN may return a key twice.
	line  []byte
	count int64
}

func (x *exporter) unseen(page client.Reply) (keys []string) {
	for key := range page.Items() {
		hash := xxh3.Hash128(key.Bytes())
		if _, seen := x.seen[hash]; !seen {
			x.seen[hash] = struct{}{}
			keys = append(keys, key.Text())
		}
	}
	slices.Sort(keys) // A small export then comes out the same every time.
	return keys
}

func (x *exporter) write(keys []string) error {
	types, err := x.types(keys)
	if err != nil {
		return err
	}
	var request []byte
	for i, key := range keys {
		read := "DUMP"
		if types[i] == jsonType {
			read = "JSON.GET"
		}
		request = resp.AppendRequest(request, "MULTI")
		request = resp.AppendRequest(request, read, key)
		request = resp.AppendRequest(request, "PEXPIRETIME", key)
		request = resp.AppendRequest(request, "EXEC")
	}
	x.send(request)
	for i, key := range keys {
		if err := x.writeKey(key, types[i]); err != nil {
			return fmt.Errorf("key %q: %w", key, err)
		}
	}
	return nil
}

// send writes a pipeline in the background, as a server may stop reading until
// its replies are taken. A failed write shows as a failed receive.
func (x *exporter) send(request []byte) {
	go func() {
		if _, err := x.conn.Write(request); err != nil {
			_ = x.conn.Close()
		}
	}()
}

func (x *exporter) types(keys []string) ([]string, error) {
	var request []byte
	for _, key := range keys {
		request = resp.AppendRequest(request, "TYPE", key)
	}
	x.send(request)
	types := make([]string, len(keys))
	for i := range types {
		reply, err := x.conn.Receive()
		if err == nil {
			err = reply.Err()
		}
		if err != nil {
			return nil, fmt.Errorf("key %q: %w", keys[i], err)
		}
		types[i] = reply.Text()
	}
	return types, nil
}

func (x *exporter) writeKey(key, typeName string) error {
	value, expiry, err := receiveTransaction(x.conn)
	if err == nil {
		err = value.Err()
	}
	if err != nil || value.Kind() == client.Null { // Null: deleted since the scan.
		return err
	}
	expireAtMs, err := expiry.Int()
	if err != nil {
		return err
	}
	e := entry{key: []byte(key), expireAtMs: max(expireAtMs, 0)}
	if typeName == jsonType {
		e.document = value.Bytes()
	} else {
		e.dump = value.Bytes()
	}
	x.line = e.appendLine(x.line[:0], typeName)
	x.count++
	_, err = x.out.Write(x.line)
	return err
}
