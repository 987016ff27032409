package cli

import (
	"errors"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/trellis-store/trellis/internal/cli/shell"
	"github.com/trellis-store/trellis/internal/cli/terminal"
)

func newCLICommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cli [flags] [URL] [COMMAND [ARG]...]",
		Short: "Run a command, or open a prompt",
		Long: `Run one command, or those on standard input, or open a prompt with history,
completion and hints.

On a terminal replies are formatted, and JSON is indented and coloured. In a pipe
they are raw, one value to a line. An error reply makes the exit status 1.`,
		Example: `  trellis cli
  trellis cli --port 7000 JSON.SET user:1 '$' '{"name":"Ada"}'
  trellis cli JSON.GET user:1 | jq .name
  trellis cli -x JSON.SET settings '$' < settings.json
  trellis cli rediss://cache.example.com:6380/2 < commands.txt`,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false) // The -1 of LRANGE key 0 -1 is no flag.
	raw := flags.Bool("raw", false, "print bare values, even on a terminal")
	noRaw := flags.Bool("no-raw", false, "format replies, even in a pipe")
	resp3 := flags.BoolP("resp3", "3", false, "use version 3 of the protocol")
	lastFromStdin := flags.BoolP("stdin", "x", false, "read the command's last argument from standard input")
	cmd.MarkFlagsMutuallyExclusive("raw", "no-raw")
	server := addTargetFlags(cmd)

	styleFor := func(w io.Writer) shell.Style {
		isTerminal := terminal.Is(w)
		return shell.Style{
			Raw:      *raw || !isTerminal && !*noRaw,
			Color:    isTerminal && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb",
			Terminal: isTerminal,
		}
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		target, args, err := server.resolve(args)
		if err != nil {
			return err
		}
		target.RESP3 = *resp3
		out, errOut := cmd.OutOrStdout(), cmd.ErrOrStderr()
		session := shell.NewSession(target, out, errOut, styleFor(out), styleFor(errOut))
		defer session.Close()
		switch {
		case *lastFromStdin && len(args) == 0:
			return usageError(cmd, errors.New("-x needs a command"))
		case *lastFromStdin:
			last, err := io.ReadAll(cmd.InOrStdin())
			if err != nil {
				return err
			}
			return session.Run(cmd.Context(), append(args, string(last)))
		case len(args) > 0:
			return session.Run(cmd.Context(), args)
		case terminal.Is(os.Stdin) && terminal.Is(out):
			return session.Interact(cmd.Context())
		}
		return session.RunScript(cmd.Context(), cmd.InOrStdin())
	}
	return cmd
}
