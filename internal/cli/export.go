package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/spf13/cobra"

	"github.com/trellis-store/trellis/internal/cli/terminal"
	"github.com/trellis-store/trellis/internal/cli/transfer"
)

const exportBufferBytes = 256 << 10

func newExportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export [flags] [URL]",
		Short: "Write keys as JSON Lines that import restores",
		Long: `Write one line of JSON for each key of a database, with its name, its expiry time
and its value. Documents are written as JSON, and other types as DUMP payloads.`,
		Example: `  trellis export --match 'user:*' > users.jsonl
  trellis export --match 'user:*' | jq .value.name
  trellis export --output everything.jsonl.gz redis://cache.example.com`,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	match := cmd.Flags().StringP("match", "m", "*", "glob `pattern` of the keys to export")
	output := cmd.Flags().StringP("output", "o", "-", "`file` to write, gzipped if its name ends in .gz")
	server := addTargetFlags(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		target, args, err := server.resolve(args)
		if err != nil {
			return err
		}
		if len(args) > 0 {
			return usageError(cmd, fmt.Errorf("unexpected argument %q; give a pattern with --match and a file with --output", args[0]))
		}
		conn, err := target.Dial(cmd.Context())
		if err != nil {
			return err
		}
		defer func() { _ = conn.Close() }()
		var keys int64
		export := func(w io.Writer) (err error) {
			keys, err = transfer.Export(conn, *match, w)
			return err
		}
		switch out := cmd.OutOrStdout(); {
		case *output != "-":
			err = replaceFile(*output, export)
		case terminal.Is(out):
			err = export(jsonTerminal{out})
		default:
			err = buffered(out, export)
		}
		if err == nil && terminal.Is(cmd.ErrOrStderr()) {
			report(cmd.ErrOrStderr(), "Exported "+count(keys, "key")+".")
		}
		return err
	}
	return cmd
}

// jsonTerminal takes whole lines of JSON and shows them safely.
type jsonTerminal struct{ out io.Writer }

func (t jsonTerminal) Write(line []byte) (int, error) {
	_, err := fmt.Fprintln(t.out, terminal.JSON(strings.TrimSuffix(string(line), "\n")))
	return len(line), err
}

func buffered(w io.Writer, write func(io.Writer) error) error {
	buffer := bufio.NewWriterSize(w, exportBufferBytes)
	if err := write(buffer); err != nil {
		return err
	}
	return buffer.Flush()
}

// replaceFile writes a file under another name and then moves it to path, so
// that a failed export neither destroys the last one nor passes for complete.
func replaceFile(path string, write func(io.Writer) error) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file; redirect standard output instead", path)
	}
	file, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*.partial")
	if err != nil {
		return err
	}
	if strings.EqualFold(filepath.Ext(path), ".gz") {
		compressor := gzip.NewWriter(file)
		err = errors.Join(write(compressor), compressor.Close())
	} else {
		err = buffered(file, write)
	}
	if err = errors.Join(err, file.Sync(), file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		_ = os.Remove(file.Name())
	}
	return err
}
