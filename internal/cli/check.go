package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/trellis-store/trellis/internal/persist/folder"
	"github.com/trellis-store/trellis/internal/vfs"
)

func newCheckCommand() *cobra.Command {
	var repair bool
	command := &cobra.Command{
		Use:   "check DIR",
		Short: "Verify a data folder, or salvage a damaged one",
		Long: `Verify every checksum in the data folder of a stopped server, and say what is
damaged and where. The exit status is 0 if a server can start on the folder.

With --repair, first copy the files to a subfolder, then keep only what is
provably good, and say what was dropped.`,
		Example: `  trellis check trellis-data
  trellis check --repair trellis-data`,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			var findings strings.Builder
			err := folder.Check(vfs.OS{}, args[0], repair, &findings)
			if findings.Len() > 0 {
				report(command.OutOrStdout(), strings.TrimSuffix(findings.String(), "\n"))
			}
			return err
		},
	}
	command.Flags().BoolVar(&repair, "repair", false, "keep a copy, then drop what is damaged")
	return command
}
