package trellis_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// layers lists the folders from the top down, as docs/architecture.md does. A package
// imports only from its own folder and from later layers.
var layers = [][]string{
	{"cmd", "examples", "test", "trellistest"},
	{"."},
	{"internal/cli", "internal/bench", "internal/httpport", "internal/reference", "internal/logging", "internal/commands/commandtest"},
	{"internal/instance"},
	{"internal/commands", "internal/server", "internal/migrate"},
	{"internal/persist", "internal/acl", "internal/lua"},
	{"internal/engine"},
	{"internal/keyspace", "internal/schema", "internal/config"},
	{"internal/values", "internal/jsonpatch"},
	{"internal/types"},
	{"internal/cell", "internal/jsonpath", "internal/client", "internal/digest"},
	{"internal/btree", "internal/intern", "internal/resp", "internal/jsonpack"},
	{"internal/table", "internal/numconv", "internal/glob"},
	{
		"internal/mem", "internal/bufpool", "internal/epoll", "internal/geo", "internal/keysort",
		"internal/lcs", "internal/process", "internal/rdb", "internal/version", "internal/vfs",
	},
	{"internal/invariants"},
}

// unsafeFolders may import unsafe, in files named for it.
var unsafeFolders = []string{"internal/mem", "internal/epoll", "internal/vfs"}

func folderOf(t *testing.T, pkg string) (folder string, layer int) {
	for folder = pkg; folder != "." || pkg == "."; folder = path.Dir(folder) {
		if layer = slices.IndexFunc(layers, func(folders []string) bool { return slices.Contains(folders, folder) }); layer >= 0 {
			return folder, layer
		}
	}
	t.Fatalf("%s is in no layer", pkg)
	return "", 0
}

func TestImportsPointDown(t *testing.T) {
	const module = "github.com/trellis-store/trellis"
	err := filepath.WalkDir(".", func(file string, entry fs.DirEntry, err error) error {
		if err == nil && (entry.Name() == "node_modules" || entry.Name() == ".git") && entry.IsDir() {
			return filepath.SkipDir
		}
		if err != nil || !strings.HasSuffix(file, ".go") || strings.HasSuffix(file, "_test.go") {
			return err
		}
		source, err := parser.ParseFile(token.NewFileSet(), file, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		folder, layer := folderOf(t, filepath.ToSlash(filepath.Dir(file)))
		for _, spec := range source.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			if imported == "unsafe" && (!slices.Contains(unsafeFolders, folder) || !strings.HasPrefix(entry.Name(), "unsafe")) {
				t.Errorf("%s imports unsafe", file)
			}
			if rest, ours := strings.CutPrefix(imported, module); ours {
				if other, otherLayer := folderOf(t, path.Clean("."+rest)); other != folder && otherLayer <= layer {
					t.Errorf("%s imports %s, which is not below it", file, other)
				}
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
