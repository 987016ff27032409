package streams

import (
	"bytes"
	"math"

	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/resp"
	"github.com/trellis-store/trellis/internal/types/stream"
)

const trimSyntax = "<MAXLEN | MINID> [= | ~] threshold [LIMIT count]"

var addSpecs = []engine.Spec{
	{Name: "XADD", Arity: -5, Flags: update | engine.DenyOOM, Keys: engine.WritesKey, Run: runXAdd,
		Doc: engine.Doc{Summary: "Append an entry, and perhaps trim the oldest.", Since: "5.0.0", Cost: "O(1), and the trim",
			Syntax: "key [NOMKSTREAM] " + refsSyntax + " [" + trimSyntax + "] <* | id> field value [field value ...]"}},
	{Name: "XTRIM", Arity: -4, Flags: engine.Write, Keys: engine.WritesKey, Run: runXTrim,
		Doc: engine.Doc{Summary: "Remove the oldest entries.", Since: "5.0.0", Cost: "O(N) in the entries removed", Syntax: "key " + trimSyntax + " " + refsSyntax}},
	{Name: "XSETID", Arity: -3, Flags: update | engine.DenyOOM, Keys: engine.WritesKey, Run: runXSetID,
		Doc: engine.Doc{Summary: "Set the last id and the counters of a stream.", Since: "5.0.0", Cost: "O(1)",
			Syntax: "key last-id [ENTRIESADDED entries-added] [MAXDELETEDID max-deleted-id]"}},
}

var refPolicyNames = [...]string{stream.KeepRefs: "KEEPREF", stream.DeleteRefs: "DELREF", stream.OnlyAcked: "ACKED"}

// refPolicyOf returns the policy that a keyword names, if it does.
func refPolicyOf(keyword string) (stream.RefPolicy, bool) {
	for policy, name := range refPolicyNames {
		if keyword == name {
			return stream.RefPolicy(policy), true
		}
	}
	return stream.KeepRefs, false
}

// addOptions are the options of XADD and XTRIM.
type addOptions struct {
	trim                       stream.Trim
	trims, hasLimit, hasPolicy bool
	noCreate                   bool
}

// parse reads options for as long as there are any, and returns the index of the next argument.
func (o *addOptions) parse(c *engine.Call, adding bool) (i int, err error) {
	for i = 2; i < len(c.Args) && err == nil; i++ {
		if arg := c.Args[i]; len(arg) == 0 || arg[0] <= '9' { // An id, most likely.
			break
		}
		word, hasValue := c.Keyword(i), i+1 < len(c.Args)
		switch policy, isPolicy := refPolicyOf(word); {
		case (word == "MAXLEN" || word == "MINID") && hasValue:
			i, err = o.parseThreshold(c, i+1, word == "MINID")
		case word == "LIMIT" && hasValue:
			i++
			if o.trim.Limit, err = c.Int(i); o.trim.Limit < 0 {
				err = resp.Error("ERR The LIMIT argument must be >= 0.")
			}
			o.hasLimit = true
		case isPolicy && !o.hasPolicy:
			o.trim.Refs, o.hasPolicy = policy, true
		case adding && word == "NOMKSTREAM":
			o.noCreate = true
		case adding && (word == "IDMP" || word == "IDMPAUTO"):
			err = resp.Error("ERR idempotent producers (IDMP, IDMPAUTO) are not supported")
		default:
			return i, nil
		}
	}
	return i, err
}

// parseThreshold reads what follows MAXLEN or MINID, and returns the index of its last argument.
func (o *addOptions) parseThreshold(c *engine.Call, i int, byID bool) (_ int, err error) {
	if o.trims {
		return i, resp.Error("ERR syntax error, MAXLEN and MINID options at the same time are not compatible")
	}
	if sign := string(c.Args[i]); i+1 < len(c.Args) && (sign == "~" || sign == "=") {
		o.trim.Approximate = sign == "~"
		i++
	}
	if o.trims, o.trim.ByID = true, byID; byID {
		o.trim.MinID, err = parseID(c.Args[i])
	} else if o.trim.MaxLen, err = c.Int(i); o.trim.MaxLen < 0 {
		err = resp.Error("ERR The MAXLEN argument must be >= 0.")
	}
	return i, err
}

// settle checks the options against each other and fills in the default limit.
func (o *addOptions) settle(c *engine.Call, adding bool) error {
	const limitBlocks, largestLimit = 100, 1_000_000
	switch {
	case o.trim.Limit > 0 && !o.trims:
		return resp.Error("ERR syntax error, LIMIT cannot be used without specifying a trimming strategy")
	case !adding && !o.trims:
		return resp.Error("ERR syntax error, XTRIM must be called with a trimming strategy")
	case c.Client.Primary:
		o.trim.Limit = 0 // A primary has turned its trim into an exact one, whatever it leaves of LIMIT.
	case o.hasLimit && !o.trim.Approximate:
		return resp.Error("ERR syntax error, LIMIT cannot be used without the special ~ option")
	case !o.hasLimit && o.trim.Approximate:
		if o.trim.Limit = min(limitBlocks*c.Engine().Config.StreamNodeMaxEntries.Load(), largestLimit); o.trim.Limit == 0 {
			o.trim.Limit = limitBlocks * stream.DefaultBlockEntries
		}
	}
	return nil
}

func (o *addOptions) applyTrim(c *engine.Call, t target) int {
	removed := t.s.Trim(&o.trim)
	if removed > 0 {
		c.Effect("XTRIM").Bytes(t.k.Key()).String("MAXLEN").Int(int64(t.s.Len())).String(refPolicyNames[o.trim.Refs])
		c.Changed(t.k, "xtrim")
	}
	return removed
}

// A newID is the id argument of XADD.
type newID struct {
	id              stream.ID
	autoMs, autoSeq bool
}

func parseNewID(arg []byte) (n newID, err error) {
	if string(arg) == "*" {
		return newID{autoMs: true, autoSeq: true}, nil
	}
	if arg, n.autoSeq = bytes.CutSuffix(arg, []byte("-*")); n.autoSeq && bytes.IndexByte(arg, '-') >= 0 {
		return n, errBadID
	}
	n.id, err = parseID(arg)
	return n, err
}

// after returns the id for an entry that follows last.
func (n newID) after(last stream.ID, nowMs int64) (stream.ID, error) {
	next, ok := last.Next()
	if !ok {
		return next, resp.Error("ERR The stream has exhausted the last possible ID, unable to add more items")
	}
	switch {
	case n.autoMs && uint64(nowMs) > last.Ms:
		return stream.ID{Ms: uint64(nowMs)}, nil
	case n.autoMs || n.autoSeq && n.id.Ms == last.Ms && last.Seq < math.MaxUint64:
		return next, nil
	case !last.Less(n.id):
		return next, resp.Error("ERR The ID specified in XADD is equal or smaller than the target stream top item")
	}
	return n.id, nil
}

// parseAdd reads the arguments of XADD.
func (o *addOptions) parseAdd(c *engine.Call) (n newID, fields [][]byte, err error) {
	i, err := o.parse(c, true)
	if err == nil && i < len(c.Args) {
		n, err = parseNewID(c.Args[i])
		fields = c.Args[i+1:]
	}
	if err == nil {
		err = o.settle(c, true)
	}
	size := 0
	for _, field := range fields {
		size += len(field)
	}
	switch {
	case err != nil:
	case len(fields) == 0 || len(fields)%2 != 0:
		err = c.Spec.ArityError()
	case n == newID{}:
		err = resp.Error("ERR The ID specified in XADD must be greater than 0-0")
	case size > stream.MaxEntryBytes:
		err = resp.Error("ERR Elements are too large to be stored")
	}
	return n, fields, err
}

func runXAdd(c *engine.Call) error {
	var o addOptions
	n, fields, err := o.parseAdd(c)
	if err != nil {
		return err
	}
	t, err := openToWrite(c, c.Args[1])
	switch {
	case err != nil:
		return err
	case t.s == nil && o.noCreate:
		c.Reply.Null()
		return nil
	case t.s == nil:
		t.s = stream.Create(t.k) // Any id that got this far suits a new stream.
	}
	id, err := n.after(t.s.LastID, c.NowMs())
	if err != nil {
		return err
	}
	t.s.Append(id, fields, c.Engine().Config.StreamNodeMaxEntries.Get())
	var room [maxIDBytes]byte
	text := id.Append(room[:0])
	c.Effect("XADD").Bytes(t.k.Key(), text).Bytes(fields...)
	c.Changed(t.k, "xadd")
	if o.trims {
		o.applyTrim(c, t)
	}
	c.Reply.Bulk(text)
	return nil
}

func runXTrim(c *engine.Call) error {
	var o addOptions
	i, err := o.parse(c, false)
	switch {
	case err != nil:
		return err
	case i < len(c.Args):
		return resp.ErrSyntax
	}
	if err := o.settle(c, false); err != nil {
		return err
	}
	t, err := openToWrite(c, c.Args[1])
	if t.s == nil {
		c.Reply.Int(0)
	} else {
		c.Reply.Int(o.applyTrim(c, t))
	}
	return err
}

func runXSetID(c *engine.Call) error {
	var maxDeleted stream.ID
	added := int64(stream.UnknownCount)
	id, err := parseID(c.Args[2])
	for i := 3; i < len(c.Args) && err == nil; i += 2 {
		switch hasValue := i+1 < len(c.Args); {
		case hasValue && c.Is(i, "ENTRIESADDED"):
			if added, err = c.Int(i + 1); added < 0 {
				err = resp.Error("ERR entries_added must be positive")
			}
		case hasValue && c.Is(i, "MAXDELETEDID"):
			if maxDeleted, err = parseID(c.Args[i+1]); id.Less(maxDeleted) {
				err = resp.Error("ERR The ID specified in XSETID is smaller than the provided max_deleted_entry_id")
			}
		default:
			err = resp.ErrSyntax
		}
	}
	if err != nil {
		return err
	}
	t, err := openToWrite(c, c.Args[1])
	switch {
	case err != nil:
		return err
	case t.s == nil:
		return resp.ErrNoSuchKey
	case id.Less(t.s.MaxDeletedID):
		return resp.Error("ERR The ID specified in XSETID is smaller than current max_deleted_entry_id")
	case id.Less(t.s.TopID()):
		return resp.Error("ERR The ID specified in XSETID is smaller than the target stream top item")
	case added != stream.UnknownCount && added < int64(t.s.Len()):
		return resp.Error("ERR The entries_added specified in XSETID is smaller than the target stream length")
	}
	if t.s.LastID = id; added != stream.UnknownCount {
		t.s.EntriesAdded = added
	}
	if maxDeleted != (stream.ID{}) {
		t.s.MaxDeletedID = maxDeleted
	}
	c.Noted(t.k, "xsetid")
	c.Reply.OK()
	return nil
}
