// Package tracking is client-side caching: it tells clients when keys that they
// have read, or that have a prefix they asked for, change.
package tracking

import (
	"slices"
	"strconv"

	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/resp"
)

// Install registers the family.
func Install(e *engine.Engine) {
	const flags = engine.NoScript | engine.Loading
	t := &tracker{e: e, clients: map[int64]*engine.Client{}, readers: map[string][]int64{}, broadcasts: map[string]*broadcast{}}
	e.Register(engine.GroupConnection,
		engine.Spec{Name: "CLIENT TRACKING", Arity: -3, Flags: flags | engine.Exclusive, Run: t.runTracking,
			Doc: engine.Doc{Summary: "Start or stop being told of changes to cached keys.", Since: "6.0.0", Cost: "O(1)",
				Syntax: "<ON | OFF> [REDIRECT client-id] [PREFIX prefix [PREFIX prefix ...]] [BCAST] [OPTIN] [OPTOUT] [NOLOOP]"}},
		engine.Spec{Name: "CLIENT CACHING", Arity: 3, Flags: flags, Run: runCaching,
			Doc: engine.Doc{Summary: "Say whether the next command's keys are cached.", Syntax: "<YES | NO>", Since: "6.0.0", Cost: "O(1)"}},
		engine.Spec{Name: "CLIENT GETREDIR", Arity: 2, Flags: flags, Run: runGetRedir,
			Doc: engine.Doc{Summary: "Give the ID of the client that receives this one's invalidations.", Since: "6.0.0", Cost: "O(1)"}},
		engine.Spec{Name: "CLIENT TRACKINGINFO", Arity: 2, Flags: flags, Run: runTrackingInfo,
			Doc: engine.Doc{Summary: "Describe the connection's tracking.", Since: "6.2.0", Cost: "O(1)"}},
	)
	e.AfterTracked = t.afterCommand
	e.OnReset(t.stop)
	e.AddChore(t)
	e.AddInfo(engine.InfoSection{Name: "Stats", Report: t.report})
}

func (t *tracker) report(field func(name, value string)) {
	items := 0
	for _, ids := range t.readers {
		items += len(ids)
	}
	field("tracking_total_keys", strconv.Itoa(len(t.readers)))
	field("tracking_total_items", strconv.Itoa(items))
	field("tracking_total_prefixes", strconv.Itoa(len(t.broadcasts)))
}

func parseOptions(c *engine.Call) (o *engine.Tracking, prefixes []string, err error) {
	o = &engine.Tracking{}
	for i := 3; i < len(c.Args); i++ {
		switch word, hasValue := c.Keyword(i), i+1 < len(c.Args); {
		case word == "REDIRECT" && hasValue:
			if i++; o.Redirect != 0 {
				return nil, nil, resp.Error("ERR A client can only redirect to a single other client")
			}
			if o.Redirect, err = c.Int(i); err != nil {
				return nil, nil, err
			}
			if c.Engine().Client(o.Redirect) == nil {
				return nil, nil, resp.Error("ERR The client ID you want redirect to does not exist")
			}
		case word == "PREFIX" && hasValue:
			i++
			prefixes = append(prefixes, string(c.Args[i]))
		case word == "BCAST":
			o.Broadcast = true
		case word == "OPTIN":
			o.OptIn = true
		case word == "OPTOUT":
			o.OptOut = true
		case word == "NOLOOP":
			o.NoLoop = true
		default:
			return nil, nil, resp.ErrSyntax
		}
	}
	return o, prefixes, nil
}

func checkOptions(o, before *engine.Tracking, prefixes []string) error {
	const viaOff = " before disabling tracking for this client, and then re-enabling it with a different mode."
	switch {
	case len(prefixes) > 0 && !o.Broadcast:
		return resp.Error("ERR PREFIX option requires BCAST mode to be enabled")
	case before != nil && before.Broadcast != o.Broadcast:
		return resp.Error("ERR You can't switch BCAST mode on/off" + viaOff)
	case o.Broadcast && (o.OptIn || o.OptOut):
		return resp.Error("ERR OPTIN and OPTOUT are not compatible with BCAST")
	case o.OptIn && o.OptOut:
		return resp.Error("ERR You can't use both OPTIN and OPTOUT")
	case before != nil && (o.OptIn && before.OptOut || o.OptOut && before.OptIn):
		return resp.Error("ERR You can't switch OPTIN/OPTOUT mode" + viaOff)
	}
	const refusal = "ERR Prefix '%s' overlaps with %s prefix '%s'. Prefixes for a single client must not overlap."
	for i, prefix := range prefixes {
		overlaps := func(other string) bool { return overlap(prefix, other) }
		if j := slices.IndexFunc(o.Prefixes, overlaps); j >= 0 {
			return resp.Errorf(refusal, prefix, "an existing", o.Prefixes[j])
		}
		if j := slices.IndexFunc(prefixes[i+1:], overlaps); j >= 0 {
			return resp.Errorf(refusal, prefix, "another provided", prefixes[i+1+j])
		}
	}
	return nil
}

// maxPrefixes bounds one client's prefixes, each of which is checked against the others.
const maxPrefixes = 4096

func (t *tracker) runTracking(c *engine.Call) error {
	cl := c.Client
	o, prefixes, err := parseOptions(c)
	switch {
	case err != nil:
		return err
	case c.Is(2, "OFF"):
		t.stop(cl)
	case !c.Is(2, "ON"):
		return resp.ErrSyntax
	default:
		if cl.Tracking != nil {
			o.Prefixes = cl.Tracking.Prefixes
		}
		if len(o.Prefixes)+len(prefixes) > maxPrefixes {
			return resp.Errorf("ERR a client can track at most %d prefixes", maxPrefixes)
		}
		if err := checkOptions(o, cl.Tracking, prefixes); err != nil {
			return err
		}
		if o.Broadcast && len(prefixes) == 0 {
			prefixes = []string{""}
		}
		t.mu.Lock()
		cl.Tracking = o
		t.start(cl, prefixes)
		t.mu.Unlock()
	}
	t.e.SetObserver(t, t.active.Load())
	c.Reply.OK()
	return nil
}

func runCaching(c *engine.Call) error {
	switch o := c.Client.Tracking; {
	case o == nil:
		return resp.Error("ERR CLIENT CACHING can be called only when the client is in tracking mode with OPTIN or OPTOUT mode enabled")
	case c.Is(2, "YES") && !o.OptIn:
		return resp.Error("ERR CLIENT CACHING YES is only valid when tracking is enabled in OPTIN mode.")
	case c.Is(2, "NO") && !o.OptOut:
		return resp.Error("ERR CLIENT CACHING NO is only valid when tracking is enabled in OPTOUT mode.")
	case !c.Is(2, "YES") && !c.Is(2, "NO"):
		return resp.ErrSyntax
	}
	c.Client.Tracking.Caching = true
	c.Reply.OK()
	return nil
}

func runGetRedir(c *engine.Call) error {
	if o := c.Client.Tracking; o != nil {
		c.Reply.Int64(o.Redirect)
	} else {
		c.Reply.Int(-1)
	}
	return nil
}

func runTrackingInfo(c *engine.Call) error {
	o, w := c.Client.Tracking, c.Reply
	on := o != nil
	if !on {
		o = &engine.Tracking{Redirect: -1}
	}
	w.Map(3)
	w.BulkString("flags")
	mark, n := w.Begin(), 0
	for _, flag := range []struct {
		name string
		set  bool
	}{
		{"on", on}, {"off", !on}, {"bcast", o.Broadcast}, {"optin", o.OptIn}, {"caching-yes", o.OptIn && o.Caching},
		{"optout", o.OptOut}, {"caching-no", o.OptOut && o.Caching}, {"noloop", o.NoLoop}, {"broken_redirect", o.RedirectBroken.Load()},
	} {
		if flag.set {
			w.BulkString(flag.name)
			n++
		}
	}
	w.EndSet(mark, n)
	w.BulkString("redirect")
	w.Int64(o.Redirect)
	w.BulkString("prefixes")
	w.Array(len(o.Prefixes))
	for _, prefix := range slices.Sorted(slices.Values(o.Prefixes)) {
		w.BulkString(prefix)
	}
	return nil
}
