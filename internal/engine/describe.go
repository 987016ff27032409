package engine

import (
	"cmp"
	"fmt"
)

// Describe returns a client's line of CLIENT LIST. Unless it is the caller's own
// client, the command is Exclusive.
func (c *Call) Describe(cl *Client) string {
	watched, broken := cl.Watched()
	flags, tracking := "", cmp.Or(cl.Tracking, &Tracking{Redirect: -1})
	for _, flag := range []struct {
		letter string
		set    bool
	}{
		{"O", cl.Monitoring.Load()}, {"M", cl.Primary}, {"P", cl.Subscriptions.Load() > 0}, {"x", cl.tx.open},
		{"b", cl.Suspension() != nil}, {"t", cl.Tracking != nil}, {"R", tracking.RedirectBroken.Load()}, {"B", tracking.Broadcast},
		{"d", broken}, {"c", cl.Closing()}, {"e", cl.NoEvict.Load()}, {"T", cl.NoTouch},
	} {
		if flag.set {
			flags += flag.letter
		}
	}
	command, protocol, idleMs := "NULL", 2, c.NowMs()-cl.ActiveAtMs
	if cl.LastCommand != nil {
		command = cl.LastCommand.WireName()
	}
	if cl.RESP3.Load() {
		protocol = 3
	}
	if cl == c.Client {
		idleMs = 0
	}
	// Clients parse this line and expect each of Redis's fields. Those that describe
	// buffers which Trellis lacks are 0.
	return fmt.Sprintf("id=%d addr=%s laddr=%s fd=-1 name=%s age=%d idle=%d flags=%s db=%d sub=%d psub=%d ssub=%d multi=%d watch=%d "+
		"qbuf=%d qbuf-free=0 argv-mem=0 multi-mem=%d rbs=0 rbp=0 obl=0 oll=0 omem=%d tot-mem=%d events=r cmd=%s user=%s redir=%d resp=%d lib-name=%s lib-ver=%s",
		cl.ID, cl.Addr, cl.LocalAddr, cl.Name, (c.NowMs()-cl.CreatedAtMs)/1000, max(idleMs, 0)/1000, cmp.Or(flags, "N"), cl.DB,
		cl.Subscribed[0], cl.Subscribed[1], cl.Subscribed[2], cl.Queued(), watched, len(cl.input)-cl.inputAt, cl.tx.sizeBytes,
		cl.Unsent(), cl.buffered.Load(), command, cl.UserName(), tracking.Redirect, protocol, cl.LibName, cl.LibVersion)
}

// Disconnect closes a client: the caller's own after this reply, any other at once.
func (c *Call) Disconnect(cl *Client) {
	if cl == c.Client {
		cl.Quit()
	} else {
		cl.Kill()
	}
}
