package transfer

import (
	"strconv"
	"strings"

	"github.com/trellis-store/trellis/internal/client"
	"github.com/trellis-store/trellis/internal/resp"
)

// setScript does on Redis what JSON.SET's expiry options do on Trellis. Its
// arguments are the document, the expiry time or 0, and "NX" or nothing.
const setScript = `local reply = redis.pcall('JSON.SET', KEYS[1], '$', ARGV[1], unpack(ARGV, 3))
if reply and not reply.err then
	if ARGV[2] == '0' then redis.call('PERSIST', KEYS[1]) else redis.call('PEXPIREAT', KEYS[1], ARGV[2]) end
end
return reply`

// dialect chooses the one command that stores an entry, value and expiry
// together, on a given server.
type dialect struct {
	isTrellis bool
	replace   bool
}

// appendCommand also returns where in the result the value is.
func (d dialect) appendCommand(dst []byte, e entry) ([]byte, span) {
	expiry := "0"
	if e.expireAtMs != 0 {
		expiry = strconv.FormatInt(e.expireAtMs, 10)
	}
	options := make([]string, 0, 3)
	switch {
	case e.document == nil:
		options = append(options, "ABSTTL")
		if d.replace {
			options = append(options, "REPLACE")
		}
		return appendStore(dst, []string{"RESTORE"}, e.key, expiry, e.dump, options)
	case !d.isTrellis && (d.replace || e.expireAtMs != 0):
		options = append(options, expiry)
		if !d.replace {
			options = append(options, "NX")
		}
		return appendStore(dst, []string{"EVAL", setScript, "1"}, e.key, "", e.document, options)
	case e.expireAtMs != 0:
		options = append(options, "PXAT", expiry)
	case d.replace:
		options = append(options, "PERSIST")
	}
	if !d.replace {
		options = append(options, "NX")
	}
	return appendStore(dst, []string{"JSON.SET"}, e.key, "$", e.document, options)
}

// appendStore appends the command: name... key [beforeValue] value options...
func appendStore(dst []byte, name []string, key []byte, beforeValue string, value []byte, options []string) ([]byte, span) {
	count := len(name) + 2 + len(options)
	if beforeValue != "" {
		count++
	}
	w := resp.Writer{Buf: dst}
	w.Array(count)
	for _, word := range name {
		w.BulkString(word)
	}
	w.Bulk(key)
	if beforeValue != "" {
		w.BulkString(beforeValue)
	}
	w.Bulk(value)
	end := len(w.Buf) - len("\r\n")
	for _, option := range options {
		w.BulkString(option)
	}
	return w.Buf, span{end - len(value), end}
}

// outcome is what became of one entry.
type outcome int

const (
	stored    outcome = iota
	exists            // The key was there and is unchanged.
	otherType         // The key is there and is not a JSON document.
	rejected          // The server refused this entry.
	hopeless          // The server would refuse the entries after it too.
)

func classify(reply client.Reply) outcome {
	if reply.Kind() == client.Null {
		return exists
	}
	err := reply.Err()
	if err == nil {
		return stored
	}
	text := err.Error()
	switch code, _, _ := strings.Cut(text, " "); code {
	case "BUSYKEY":
		return exists
	case "WRONGTYPE":
		return otherType
	case "OOM", "NOAUTH", "NOPERM", "READONLY", "MISCONF", "LOADING", "BUSY", "MOVED", "MASTERDOWN", "NOREPLICAS":
		return hopeless
	}
	switch text = strings.ToLower(text); {
	case strings.Contains(text, "wrong redis type"): // RedisJSON's wording.
		return otherType
	case strings.HasPrefix(text, "err unknown"):
		return hopeless
	}
	return rejected
}
