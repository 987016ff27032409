// Package cli defines the trellis command: its subcommands, flags and help.
// The work is done by its subpackages and by the server.
package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/trellis-store/trellis/internal/cli/shell"
	"github.com/trellis-store/trellis/internal/cli/terminal"
)

// New returns the trellis command. Without a subcommand it hands its arguments
// to serve, which reads them as redis-server would.
func New(version string, serve func(args []string) error) *cobra.Command {
	root := &cobra.Command{
		Use:   "trellis [CONFIG-FILE] [--SETTING VALUE]...",
		Short: "A Redis-compatible server with JSON as a native type",
		Long: `Trellis is a Redis-compatible server with JSON as a native type.

Without a command it runs the server. Every setting of the configuration file is
also a flag, as with redis-server; "trellis cli CONFIG GET '*'" lists them all.

  --port N                6379
  --bind ADDRESS...       127.0.0.1
  --dir FOLDER            where the data is kept; ./trellis-data
  --appendfsync WHEN      everysec, or always to sync before each reply
  --maxmemory SIZE        no limit
  --requirepass SECRET    no password, and so only clients on this machine`,
		Example: `  trellis                                        serve on port 6379
  trellis --port 7000 --dir data --maxmemory 2gb
  trellis /etc/trellis/trellis.conf
  trellis import --key 'user:{id}' users.jsonl   load your data
  trellis cli JSON.GET user:1 '$.name'           and query it`,
		Version:               version,
		Args:                  cobra.ArbitraryArgs,
		DisableFlagParsing:    true,
		DisableFlagsInUseLine: true,
		SilenceErrors:         true,
		SilenceUsage:          true,
		RunE: func(root *cobra.Command, args []string) error {
			switch {
			case slices.Contains(args, "--help"), slices.Contains(args, "-h"):
				return root.Help()
			case len(args) == 1 && slices.Contains([]string{"--version", "-v", "version"}, args[0]):
				_, err := fmt.Fprintln(root.OutOrStdout(), "trellis", version)
				return err
			}
			if err := checkFirstWord(root, args); err != nil {
				return err
			}
			return serve(args)
		},
		SuggestionsMinimumDistance: 2,
	}
	root.SetFlagErrorFunc(flagError)
	root.AddCommand(newCLICommand(), newImportCommand(), newExportCommand(), newCheckCommand())
	return root
}

// Main runs root on args, reports its error and returns the exit status.
func Main(root *cobra.Command, args []string) int {
	var err error
	if len(args) > 0 && isServerFlag(args[0]) {
		// Cobra would take a value for a subcommand, as in --save 60 1 --dir export.
		root.InitDefaultHelpCmd()
		root.InitDefaultCompletionCmd()
		root.InitDefaultHelpFlag()
		root.InitDefaultVersionFlag()
		err = root.RunE(root, args)
	} else {
		root.SetArgs(append([]string{}, args...)) // Nil would mean the process's own.
		err = root.Execute()
	}
	if err == nil {
		return 0
	}
	if !errors.Is(err, shell.ErrReply) {
		report(root.ErrOrStderr(), "trellis: "+err.Error())
	}
	return 1
}

func isServerFlag(arg string) bool { return len(arg) > 1 && arg[0] == '-' }

// report shows a message that may quote the user's data.
func report(w io.Writer, message string) {
	_, _ = fmt.Fprintln(w, terminal.Lines(message))
}
