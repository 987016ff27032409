package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// usageError is a mistake in the arguments, with a pointer to the help.
func usageError(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w\nRun '%s --help' for usage", err, cmd.CommandPath())
}

// flagError lets a bare -h ask for help, although -h HOST names the server as
// it does for redis-cli.
func flagError(cmd *cobra.Command, err error) error {
	if missing, ok := errors.AsType[*pflag.ValueRequiredError](err); ok && missing.GetSpecifiedName() == "h" {
		return pflag.ErrHelp
	}
	return usageError(cmd, err)
}

// checkFirstWord tells a mistyped subcommand from a configuration file.
func checkFirstWord(root *cobra.Command, args []string) error {
	if len(args) == 0 || strings.HasPrefix(args[0], "-") || strings.ContainsAny(args[0], `./\`) {
		return nil
	}
	if _, err := os.Stat(args[0]); err == nil {
		return nil
	}
	message := fmt.Sprintf("%q is neither a command nor a configuration file", args[0])
	if similar := root.SuggestionsFor(args[0]); len(similar) > 0 {
		message += fmt.Sprintf("; did you mean %q?", similar[0])
	}
	return usageError(root, errors.New(message))
}
