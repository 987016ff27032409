package engine

import (
	"cmp"
	"fmt"
	"strconv"
)

// Describe returns a client's line of CLIENT LIST. Unless it is the caller's own
// client, the command is Exclusive.
func (c *Call) Describe(cl *Client) string {
	watched, broken := cl.Watched()
	flags := ""
	for _, flag := range []struct {
		letter string
		set    bool
	}{
		{"O", cl.Monitoring.Load()}, {"M", cl.Primary}, {"P", cl.Subscriptions.Load() > 0}, {"x", cl.tx.open},
		{"b", cl.Suspension() != nil}, {"d", broken}, {"c", cl.Closing()}, {"e", cl.NoEvict.Load()}, {"T", cl.NoTouch},
	} {
		if flag.set {
			flags += flag.letter
		}
	}
	added := map[string]string{"sub": strconv.Itoa(int(cl.Subscriptions.Load())), "psub": "0", "ssub": "0", "redir": "-1"}
	for _, describe := range c.w.e.DescribeClient {
		describe(cl, func(name, value string) {
			if added[name] = value; name == "flags" {
				flags += value
			}
		})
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
	return fmt.Sprintf("id=%d addr=%s laddr=%s fd=-1 name=%s age=%d idle=%d flags=%s db=%d sub=%s psub=%s ssub=%s multi=%d watch=%d "+
		"qbuf=%d qbuf-free=0 argv-mem=0 multi-mem=%d rbs=0 rbp=0 obl=0 oll=0 omem=%d tot-mem=%d events=r cmd=%s user=%s redir=%s resp=%d lib-name=%s lib-ver=%s",
		cl.ID, cl.Addr, cl.LocalAddr, cl.Name, (c.NowMs()-cl.CreatedAtMs)/1000, max(idleMs, 0)/1000, cmp.Or(flags, "N"), cl.DB,
		added["sub"], added["psub"], added["ssub"], cl.Queued(), watched, len(cl.input)-cl.inputAt, len(cl.tx.bytes),
		cl.Unsent(), cl.buffered.Load(), command, cl.UserName(), added["redir"], protocol, cl.LibName, cl.LibVersion)
}

// Disconnect closes a client: the caller's own after this reply, any other at once.
func (c *Call) Disconnect(cl *Client) {
	if cl == c.Client {
		cl.Quit()
	} else {
		cl.Kill()
	}
}
