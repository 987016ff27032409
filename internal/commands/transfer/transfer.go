// Package transfer is the commands that copy one key's value, whatever its
// type: to another key, to a client, or back from one.
package transfer

import (
	"bytes"
	"errors"
	"math"
	"sync"

	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/keyspace"
	"github.com/trellis-store/trellis/internal/rdb"
	"github.com/trellis-store/trellis/internal/resp"
	"github.com/trellis-store/trellis/internal/types/json"
	"github.com/trellis-store/trellis/internal/values"
)

// Install registers the family.
func Install(e *engine.Engine) {
	f := &family{workspaces: sync.Pool{New: func() any { return new(workspace) }}}
	e.Register(engine.GroupGeneric, f.specs()...)
}

// family is what the commands of one engine share.
type family struct {
	workspaces sync.Pool
}

// A workspace holds the buffers of DUMP and RESTORE between commands.
type workspace struct {
	encoder rdb.Encoder
	decoder rdb.Decoder
	loader  values.Loader
	draft   values.Draft
}

// maxKeptPayload is the size past which a payload's workspace is not kept.
const maxKeptPayload = 1 << 20

func (f *family) borrow() *workspace {
	w, _ := f.workspaces.Get().(*workspace)
	return w
}

func (f *family) giveBack(w *workspace, payload []byte) {
	if len(payload) <= maxKeptPayload {
		w.decoder.ResetBytes(nil, rdb.Native())
		f.workspaces.Put(w)
	}
}

func (f *family) specs() []engine.Spec {
	return []engine.Spec{
		{Name: "COPY", Arity: -3, Flags: engine.Write | engine.DenyOOM, Run: runCopy,
			Keys: []engine.KeySpec{engine.KeyAt(1, engine.Reveal), engine.KeyAt(2, engine.Modify)},
			Doc: engine.Doc{Summary: "Give another key the same value and time to live.",
				Syntax: "source destination [DB destination-db] [REPLACE]", Since: "6.2.0", Cost: "O(size of the value)"}},
		{Name: "DUMP", Arity: 2, Flags: engine.ReadOnly, Keys: engine.ReadsKey, Run: f.runDump,
			Doc: engine.Doc{Summary: "Encode a value for RESTORE, here or on the server that rdb-target names.",
				Syntax: "key", Since: "2.6.0", Cost: "O(size of the value)"}},
		{Name: "RESTORE", Arity: -4, Flags: engine.Write | engine.DenyOOM, Keys: engine.WritesKey, ACL: engine.CatDangerous, Run: f.runRestore,
			Doc: engine.Doc{Summary: "Create a key from what DUMP gave in Trellis, Redis or Valkey.",
				Syntax: "key ttl serialized-value [REPLACE] [ABSTTL] [IDLETIME seconds] [FREQ frequency]", Since: "2.6.0", Cost: "O(size of the value)"}},
	}
}

const (
	errBusyKey resp.Error = "BUSYKEY Target key name already exists."
	errBadData resp.Error = "ERR Bad data format"
	errBadTTL  resp.Error = "ERR Invalid TTL value, must be >= 0"
	errBadIdle resp.Error = "ERR Invalid IDLETIME value, must be >= 0"
	errBadFreq resp.Error = "ERR Invalid FREQ value, must be >= 0 and <= 255"
)

func runCopy(c *engine.Call) (err error) {
	db, replace := c.Client.DB, false
	for i := 3; i < len(c.Args); i++ {
		switch c.Keyword(i) {
		case "REPLACE":
			replace = true
		case "DB":
			i++
			if db, err = c.DBIndex(i); err != nil {
				return err
			}
		default:
			return resp.ErrSyntax
		}
	}
	if db == c.Client.DB && bytes.Equal(c.Args[1], c.Args[2]) {
		return resp.ErrSameObject
	}
	from := c.Open(c.Client.DB, c.Args[1], engine.ToRead)
	to := c.Open(db, c.Args[2], engine.ToWrite)
	if !from.Exists() || to.Exists() && !replace {
		c.Reply.Flag(false)
		return nil
	}
	if err := c.Admit(db, c.Args[2], from); err != nil {
		return err
	}
	if err := values.Replace(to, from); err != nil {
		return err
	}
	to.SetAccess(to.FirstAccess)
	c.ChangedIn(db, to, engine.ClassGeneric, "copy_to")
	c.Reply.Flag(true)
	return nil
}

func (f *family) runDump(c *engine.Call) error {
	k := c.Open(c.Client.DB, c.Args[1], engine.ToRead)
	if !k.Exists() {
		c.Reply.Null()
		return nil
	}
	target := c.Engine().Config.RDBTarget.String()
	format, _ := rdb.Target(target)
	w := f.borrow()
	w.encoder.ResetBytes(w.encoder.Bytes()[:0], format)
	values.Encode(&w.encoder, values.Of(k))
	payload, err := w.encoder.Payload()
	defer f.giveBack(w, payload)
	if err != nil {
		return resp.Errorf("ERR cannot dump the key for rdb-target %s: %v", target, err)
	}
	c.Reply.Bulk(payload)
	return nil
}

type restoreOptions struct {
	replace, absolute bool
	idleSeconds       int64 // -1 if not given, as is frequency.
	frequency         int64
}

func parseRestoreOptions(c *engine.Call) (o restoreOptions, err error) {
	o.idleSeconds, o.frequency = -1, -1
	for i := 4; i < len(c.Args) && err == nil; i++ {
		switch word := c.Keyword(i); {
		case word == "REPLACE":
			o.replace = true
		case word == "ABSTTL":
			o.absolute = true
		case word == "IDLETIME" && o.frequency < 0:
			i++
			if o.idleSeconds, err = c.Int(i); o.idleSeconds < 0 {
				err = errBadIdle
			}
		case word == "FREQ" && o.idleSeconds < 0:
			i++
			if o.frequency, err = c.Int(i); o.frequency < 0 || o.frequency > math.MaxUint8 {
				err = errBadFreq
			}
		default:
			err = resp.ErrSyntax
		}
	}
	return o, err
}

// deadline returns when the restored key expires, or 0.
func (o restoreOptions) deadline(c *engine.Call) (int64, error) {
	switch ttl, err := c.Int(2); {
	case err != nil:
		return 0, err
	case ttl < 0:
		return 0, errBadTTL
	case ttl == 0 || o.absolute:
		return ttl, nil
	}
	return c.Deadline(2, engine.PX, 1)
}

// stamp returns the restored key's access stamp. An option that does not suit the
// eviction policy is ignored, as in Redis.
func (o restoreOptions) stamp(c *engine.Call) uint32 {
	switch policy := c.Policy(); {
	case policy.Ranking != keyspace.ByFrequency:
		const longestIdleSeconds = 19 * 24 * 3600 // Stamps wrap around soon after.
		return policy.FirstStamp(c.NowMs() - 1000*min(max(o.idleSeconds, 0), longestIdleSeconds))
	case o.frequency >= 0:
		return keyspace.FrequencyStamp(c.NowMs(), int(o.frequency))
	default:
		return policy.FirstStamp(c.NowMs())
	}
}

func (f *family) runRestore(c *engine.Call) error {
	o, err := parseRestoreOptions(c)
	if err != nil {
		return err
	}
	key, payload := c.Args[1], c.Args[3]
	k := c.Overwrite(key)
	if k.Exists() && !o.replace {
		return errBusyKey
	}
	atMs, err := o.deadline(c)
	if err != nil {
		return err
	}
	w := f.borrow()
	defer f.giveBack(w, payload)
	draft := &w.draft
	draft.Begin(k.Heap(), k.Hooks())
	defer draft.Discard()
	if err := w.loadPayload(c, payload); err != nil {
		return err
	}
	if err := c.Admit(c.Client.DB, key, &draft.Cell); err != nil {
		return err
	}
	switch {
	case atMs == 0 || !c.Expired(atMs):
		draft.SetExpireAtMs(atMs)
		draft.SetAccess(o.stamp(c))
		draft.MoveTo(k)
		c.Effect("RESTORE").Bytes(key).Int(atMs).Bytes(payload).String("ABSTTL").String("REPLACE")
		c.ChangedKey(k, "restore")
	case k.Exists():
		k.Delete()
		c.Effect("DEL").Bytes(key)
		c.ChangedKey(k, "del")
	}
	c.Reply.OK()
	return nil
}

// loadPayload builds the value in the draft.
func (w *workspace) loadPayload(c *engine.Call, payload []byte) error {
	d, k := &w.decoder, &w.draft.Cell
	if d.ResetPayload(payload) != nil {
		return resp.ErrBadPayload
	}
	t, err := d.ReadType()
	if err == nil {
		err = w.loader.Load(d, t, k)
	}
	if unsupported, ok := errors.AsType[*rdb.UnsupportedError](err); ok {
		return resp.Errorf("%s: %v", errBadData, unsupported)
	}
	if err != nil {
		return errBadData
	}
	if k.Kind() == cell.JSON && !c.Client.Primary {
		store := json.StoreFor(k.Hooks())
		if limit := store.Limits().Depth; store.Root(k).Depth() > limit {
			return json.DepthError{Limit: limit}
		}
	}
	return nil
}
