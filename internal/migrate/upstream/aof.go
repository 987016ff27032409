package upstream

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/trellis-store/trellis/internal/rdb"
	"github.com/trellis-store/trellis/internal/resp"
)

// ErrTornTail reports an append-only file that ends within a command or a
// transaction, as the last one does after a crash. All before it was applied.
var ErrTornTail = errors.New("the file ends in the middle of a write")

// ParseManifest returns the files that the manifest of an append-only folder
// (Redis 7 and later) puts in use, in the order of replay. Each line is pairs of
// words, such as "file appendonly.aof.1.base.rdb seq 1 type b".
func ParseManifest(manifest []byte) ([]string, error) {
	var base, increments []string
	for i, line := range bytes.Split(manifest, []byte{'\n'}) {
		if line = bytes.TrimSpace(line); len(line) == 0 || line[0] == '#' {
			continue
		}
		words, ok := resp.AppendWords(nil, line)
		if !ok || len(words)%2 != 0 {
			return nil, fmt.Errorf("line %d: expected pairs of words", i+1)
		}
		values := map[string]string{}
		for pair := range slices.Chunk(words, 2) {
			values[string(pair[0])] = string(pair[1])
		}
		switch name, kind := values["file"], values["type"]; {
		case !filepath.IsLocal(name) || name != filepath.Base(name):
			return nil, fmt.Errorf("line %d: %q is not the name of a file in the folder", i+1, name)
		case kind == "b" && base == nil:
			base = []string{name}
		case kind == "i":
			increments = append(increments, name)
		case kind != "h": // History, which a rewrite has replaced.
			return nil, fmt.Errorf("line %d: unexpected file type %q", i+1, kind)
		}
	}
	if len(base)+len(increments) == 0 {
		return nil, errors.New("it lists no files")
	}
	return append(base, increments...), nil
}

// ReplayFile feeds one append-only file to sink. Only the first of a folder may
// start with an RDB file.
func ReplayFile(r io.Reader, first bool, sink Sink) error {
	in := bufio.NewReader(r)
	changes := stream{src: in}
	// A read error comes again with the first command.
	if header, _ := in.Peek(len("REDIS0000")); first && rdb.HasHeader(header) {
		loaded, err := sink.Load(in, true)
		if err != nil {
			return err
		}
		changes.src, changes.offset = io.MultiReader(bytes.NewReader(loaded.Ahead), in), loaded.Bytes
	}
	for {
		offset := changes.offset
		commands, err := changes.next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, io.ErrUnexpectedEOF):
			err = ErrTornTail
		case len(commands) > 0:
			err = sink.Apply(commands)
		}
		if err != nil {
			return fmt.Errorf("offset %d: %w", offset, err)
		}
	}
}
