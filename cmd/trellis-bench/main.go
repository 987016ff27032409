// Trellis-bench measures Trellis beside other servers on the same machine.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"syscall"
	"time"

	"github.com/trellis-store/trellis/internal/bench"
)

const usage = `Usage: trellis-bench [flags] NAME=COMMAND|NAME=ADDRESS...

Measures servers on the same requests, and gives the first one's lead over the
best of the others. A command is started on one CPU, with {port} and {dir} filled
in. An address must be on loopback and its server empty: it is flushed often.

  flags='--bind 127.0.0.1 --port {port} --dir {dir} --save "" --appendonly no'
  trellis-bench -only '^cpu/hash/' "trellis=trellis $flags" "redis=redis-server $flags"

Rows:
  cpu/DATA/COMMAND/SIZE/PROTOCOL   server CPU time for each request
  fanout/COMMAND/SUBSCRIBERSxSIZE  server CPU time for each message delivered
  eviction/POLICY                  server CPU time for each new key when memory is full
  memory/SHAPE                     resident bytes for each key, or each member of a huge key
  latency/EVENT/PERCENTILE         delay of a client that sends 5,000 requests a second

Flags:
`

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "trellis-bench:", err)
		os.Exit(1)
	}
}

func run() (err error) {
	var b bench.Benchmark
	only := flag.String("only", "", "run the rows whose names match this `regexp`, in any letter case")
	flag.DurationVar(&b.Time, "time", 35*time.Millisecond, "time for each server in one round of a cpu row")
	flag.IntVar(&b.Rounds, "rounds", 1, "rounds of each cpu and fanout row; the median counts")
	flag.Float64Var(&b.Scale, "scale", 1, "factor on the size and length of the eviction, memory and latency rows")
	flag.Usage = func() {
		fmt.Fprint(os.Stderr, usage)
		flag.PrintDefaults()
	}
	flag.Parse()
	if flag.NArg() == 0 || b.Time <= 0 || b.Rounds < 1 || b.Scale <= 0 {
		flag.Usage()
		return errors.New("name at least one server, and keep the flags above zero")
	}
	if b.Only, err = regexp.Compile("(?i)" + *only); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGPIPE)
	defer stop()
	bench.Pin()
	return b.Run(ctx, os.Stdout, flag.Args())
}
