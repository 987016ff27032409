// Trellis is a Redis-compatible server with JSON as a native type, and the
// command line for it. Run "trellis --help" for its use.
package main

import (
	"os"

	"github.com/trellis-store/trellis/internal/cli"
	"github.com/trellis-store/trellis/internal/version"
)

func main() {
	root := cli.New(version.Trellis, serve)
	os.Exit(cli.Main(root, os.Args[1:]))
}
