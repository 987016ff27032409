// Trellis is a Redis-compatible server with JSON as a native type.
package main

import (
	"fmt"
	"os"
)

func main() {
	if err := serve(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "trellis:", err)
		os.Exit(1)
	}
}
