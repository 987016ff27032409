package catalog

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/resp"
	"github.com/trellis-store/trellis/internal/version"
)

func runDocs(c *engine.Call) error {
	seen := map[*engine.Spec]bool{nil: true}
	return writeDocs(c.Reply, slices.DeleteFunc(named(c), func(s *engine.Spec) (repeated bool) {
		repeated, seen[s] = seen[s], true
		return repeated
	}))
}

func writeDocs(w *resp.Writer, specs []*engine.Spec) error {
	w.Map(len(specs))
	for _, s := range specs {
		args, err := parseSyntax(s.Doc.Syntax)
		if err != nil {
			return fmt.Errorf("%s: %w", s.Name, err)
		}
		w.BulkString(s.WireName())
		fields := beginFields(w)
		fields.text("summary", s.Doc.Summary)
		fields.text("since", cmp.Or(s.Doc.Since, version.Redis))
		fields.text("group", string(s.Group))
		fields.text("complexity", s.Doc.Cost)
		if len(args) > 0 {
			fields.name("arguments")
			(&argumentWriter{w: w, keySpecs: len(s.Keys)}).write(args)
		}
		if len(s.Subcommands) > 0 {
			fields.name("subcommands")
			if err := writeDocs(w, s.Subcommands); err != nil {
				return err
			}
		}
		fields.end()
	}
	return nil
}

// fields is a map whose size is not known when it is begun.
type fields struct {
	w     *resp.Writer
	mark  resp.Mark
	count int
}

func beginFields(w *resp.Writer) *fields { return &fields{w: w, mark: w.Begin()} }

func (f *fields) name(name string) {
	f.w.BulkString(name)
	f.count++
}

// text adds a field unless it is empty.
func (f *fields) text(name, text string) {
	if text != "" {
		f.name(name)
		f.w.BulkString(text)
	}
}

func (f *fields) end() { f.w.EndMap(f.mark, f.count) }

type argumentWriter struct {
	w              *resp.Writer
	keySpecs, keys int
}

func (aw *argumentWriter) write(args []argument) {
	aw.w.Array(len(args))
	for _, arg := range args {
		if arg.kind == "key" && aw.keySpecs == 0 {
			arg.kind = "string"
		}
		fields := beginFields(aw.w)
		fields.text("name", arg.name)
		fields.text("type", arg.kind)
		if arg.children == nil {
			fields.text("display_text", arg.name)
		}
		if arg.kind == "key" {
			fields.name("key_spec_index")
			aw.w.Int(min(aw.keys, aw.keySpecs-1))
			aw.keys++
		}
		fields.text("token", arg.token)
		var flags []string
		for i, set := range []bool{arg.optional, arg.multiple, arg.repeatsToken} {
			if set {
				flags = append(flags, []string{"optional", "multiple", "multiple_token"}[i])
			}
		}
		if flags != nil {
			fields.name("flags")
			writeStatuses(aw.w, flags)
		}
		if arg.children != nil {
			fields.name("arguments")
			aw.write(arg.children)
		}
		fields.end()
	}
}
