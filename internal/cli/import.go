package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/trellis-store/trellis/internal/cli/records"
	"github.com/trellis-store/trellis/internal/cli/terminal"
	"github.com/trellis-store/trellis/internal/cli/transfer"
)

func newImportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import [flags] [URL] [FILE]",
		Short: "Load JSON documents, or an export",
		Long: `Load JSON Lines, a JSON array or one document from FILE or standard input, plain
or gzipped. --key names each record's key; without it the input is an export.

In a key, {id} is the record's member "id", {user.id} and {tags.0} reach deeper,
{#} is the record's number, and {{ and }} are braces. A key without fields takes
the whole input as one document.

Each record that is malformed, lacks a key field or meets an existing key is
reported with its line. The others are stored, and the exit status is 1.`,
		Example: `  trellis import --key 'user:{id}' users.jsonl
  trellis import --key 'order:{shop.id}:{number}' --replace orders.json.gz
  trellis import --key settings settings.json
  trellis export --port 6379 | trellis import --port 7000`,
	}
	formats := []string{string(records.Auto), string(records.Lines), string(records.Array), string(records.Document)}
	flags := cmd.Flags()
	key := flags.StringP("key", "k", "", "`template` of each record's key, such as 'user:{id}'")
	replace := flags.Bool("replace", false, "overwrite existing keys")
	skip := flags.Bool("skip-existing", false, "leave existing keys alone and only count them")
	format := flags.String("format", string(records.Auto), "how records are laid out: auto, lines, array or document")
	cmd.MarkFlagsMutuallyExclusive("replace", "skip-existing")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp)))
	server := addTargetFlags(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		target, args, err := server.resolve(args)
		switch {
		case err != nil:
			return err
		case len(args) > 1:
			return usageError(cmd, errors.New("import takes one file at a time"))
		case len(args) == 0 && terminal.Is(os.Stdin):
			return usageError(cmd, errors.New("name a file to import, or - for standard input"))
		case !slices.Contains(formats, *format):
			return usageError(cmd, fmt.Errorf("unknown format %q", *format))
		}
		job := transfer.Import{Dial: target.Dial, Format: records.Format(*format)}
		if *replace {
			job.Existing = transfer.Replace
		} else if *skip {
			job.Existing = transfer.Skip
		}
		if *key != "" {
			if job.Key, err = transfer.ParseTemplate(*key); err != nil {
				return err
			}
		}
		if len(args) == 0 || args[0] == "-" {
			return runImport(cmd, job, os.Stdin)
		}
		file, err := os.Open(args[0])
		if err != nil {
			return err
		}
		return errors.Join(runImport(cmd, job, file), file.Close())
	}
	return cmd
}

func runImport(cmd *cobra.Command, job transfer.Import, file *os.File) error {
	size := int64(-1)
	if info, err := file.Stat(); err == nil && info.IsDir() {
		return fmt.Errorf("%s is a directory", file.Name())
	} else if err == nil && info.Size() > 0 && info.Mode().IsRegular() {
		size = info.Size()
	}
	bar := newProgressBar(cmd.ErrOrStderr(), size)
	job.Problem = func(problem *records.LineError) {
		_ = bar.Clear()
		report(cmd.ErrOrStderr(), terminal.Line(problem.Error()))
	}
	summary, err := job.Run(cmd.Context(), io.TeeReader(file, bar))
	_ = bar.Finish()
	if err == nil || summary != (transfer.Summary{}) {
		report(cmd.OutOrStdout(), describeImport(summary))
	}
	if err == nil && summary.Problems > 0 {
		err = fmt.Errorf("%s had problems", count(summary.Problems, "record"))
	}
	return err
}

func describeImport(summary transfer.Summary) string {
	text := "Imported " + count(summary.Stored, "record")
	if summary.Skipped > 0 {
		text += fmt.Sprintf(", skipped %d whose key exists", summary.Skipped)
	}
	if summary.Expired > 0 {
		text += fmt.Sprintf(", left out %d that had expired", summary.Expired)
	}
	return text + "."
}

func count(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// newProgressBar returns a bar for size bytes, or a spinner if size is -1. It
// shows only on a terminal.
func newProgressBar(w io.Writer, size int64) *progressbar.ProgressBar {
	if !terminal.Is(w) {
		return progressbar.DefaultBytesSilent(size)
	}
	return progressbar.NewOptions64(size,
		progressbar.OptionSetWriter(w),
		progressbar.OptionShowBytes(true),
		progressbar.OptionShowCount(),
		progressbar.OptionShowTotalBytes(size > 0),
		progressbar.OptionSetWidth(24),
		progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionSetSpinnerChangeInterval(0),
		progressbar.OptionClearOnFinish(),
	)
}
