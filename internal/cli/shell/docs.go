package shell

import (
	"maps"
	"slices"
	"strings"

	"github.com/trellis-store/trellis/internal/cli/terminal"
	"github.com/trellis-store/trellis/internal/client"
)

// manual is the server's COMMAND DOCS by upper-case name. A subcommand goes by
// both its words, as in "CONFIG GET".
type manual map[string]commandDoc

type commandDoc struct {
	summary, group, complexity string
	args                       []argDoc
}

type argDoc struct {
	name, kind, token                 string
	optional, multiple, multipleToken bool
	children                          []argDoc
}

// docText returns a string of the docs, made safe to show.
func docText(reply client.Reply) string { return terminal.Line(reply.Text()) }

func (m manual) add(docs client.Reply) {
	for name, fields := range docs.Pairs() {
		var doc commandDoc
		for field, value := range fields.Pairs() {
			switch field.Text() {
			case "summary":
				doc.summary = docText(value)
			case "group":
				doc.group = docText(value)
			case "complexity":
				doc.complexity = docText(value)
			case "arguments":
				doc.args = parseArgDocs(value)
			case "subcommands":
				m.add(value)
			}
		}
		m[strings.ToUpper(strings.ReplaceAll(docText(name), "|", " "))] = doc
	}
}

func parseArgDocs(list client.Reply) (args []argDoc) {
	for fields := range list.Items() {
		var arg argDoc
		for field, value := range fields.Pairs() {
			switch field.Text() {
			case "name", "display_text": // The second follows the first when present.
				arg.name = docText(value)
			case "type":
				arg.kind = value.Text()
			case "token":
				arg.token = docText(value)
			case "arguments":
				arg.children = parseArgDocs(value)
			case "flags":
				for flag := range value.Items() {
					arg.optional = arg.optional || flag.Text() == "optional"
					arg.multiple = arg.multiple || flag.Text() == "multiple"
					arg.multipleToken = arg.multipleToken || flag.Text() == "multiple_token"
				}
			}
		}
		args = append(args, arg)
	}
	return args
}

// find returns the command that words begin with, and the words after its name.
func (m manual) find(words []string) (name string, rest []string, ok bool) {
	for n := min(len(words), 2); n > 0; n-- {
		name = strings.ToUpper(strings.Join(words[:n], " "))
		if _, ok := m[name]; ok {
			return name, words[n:], true
		}
	}
	return "", nil, false
}

func (m manual) names() []string { return slices.Sorted(maps.Keys(m)) }

// subcommands returns the second words that may follow name.
func (m manual) subcommands(name string) (words []string) {
	for _, full := range m.names() {
		if word, ok := strings.CutPrefix(full, name+" "); ok {
			words = append(words, word)
		}
	}
	return words
}

// nextWords returns the names and keywords that may follow words.
func (m manual) nextWords(words []string) []string {
	if len(words) == 0 {
		return slices.DeleteFunc(m.names(), func(name string) bool { return strings.Contains(name, " ") })
	}
	name, rest, ok := m.find(words)
	switch {
	case !ok:
		return nil
	case len(rest) == 0 && len(m[name].args) == 0:
		return m.subcommands(name)
	}
	return slices.Compact(slices.Sorted(slices.Values(keywords(remaining(m[name].args, rest)))))
}

// hint returns the syntax of what may follow words.
func (m manual) hint(words []string) string {
	name, rest, ok := m.find(words)
	switch {
	case !ok:
		return ""
	case len(rest) == 0 && len(m[name].args) == 0:
		return strings.Join(m.subcommands(name), "|")
	}
	return syntax(remaining(m[name].args, rest), " ")
}

func syntax(args []argDoc, separator string) string {
	parts := make([]string, len(args))
	for i, arg := range args {
		parts[i] = arg.syntax()
	}
	return strings.Join(parts, separator)
}

func (a argDoc) syntax() string {
	value := a.name
	switch a.kind {
	case "pure-token":
		value = ""
	case "block":
		value = syntax(a.children, " ")
	case "oneof":
		value = syntax(a.children, "|")
	}
	text := strings.TrimSpace(a.token + " " + value)
	if a.multipleToken {
		value = text
	}
	if a.multiple {
		text += " [" + value + " ...]"
	}
	if a.optional {
		return "[" + text + "]"
	}
	return text
}

func keywords(args []argDoc) (words []string) {
	for _, arg := range args {
		if arg.token != "" {
			words = append(words, arg.token)
		}
		words = append(words, keywords(arg.children)...)
	}
	return words
}

// remaining returns the arguments still open after words. It is a guide, not a
// parser: keywords match in any order, and other words fill the first gap.
func remaining(args []argDoc, words []string) []argDoc {
	for _, word := range words {
		args = consume(args, word)
	}
	return args
}

func consume(args []argDoc, word string) []argDoc {
	for i, arg := range args {
		if rest, ok := arg.afterKeyword(word); ok {
			return slices.Concat(rest, args[:i], args[i+1:])
		}
		if !arg.optional {
			break
		}
	}
	for i, arg := range args {
		if rest, ok := arg.afterValue(); ok {
			return slices.Concat(rest, args[i+1:])
		}
	}
	return nil
}

// afterKeyword returns what is left of a once word, a keyword, has opened it.
func (a argDoc) afterKeyword(word string) ([]argDoc, bool) {
	switch {
	case a.token == "":
		return a.open(func(child argDoc) ([]argDoc, bool) { return child.afterKeyword(word) })
	case !strings.EqualFold(a.token, word):
		return nil, false
	case a.kind == "pure-token":
		return nil, true
	}
	value := a
	value.token, value.optional = "", false
	if a.multipleToken {
		value.multiple, value.multipleToken = false, false
		return append([]argDoc{value}, a.again()...), true
	}
	return []argDoc{value}, true
}

// afterValue returns what is left of a once a plain word has opened it.
func (a argDoc) afterValue() ([]argDoc, bool) {
	switch {
	case a.token != "":
		return nil, false
	case len(a.children) == 0:
		return a.again(), true
	}
	return a.open(argDoc.afterValue)
}

// open tries enter on the children that a can start with.
func (a argDoc) open(enter func(argDoc) ([]argDoc, bool)) ([]argDoc, bool) {
	for i, child := range a.children {
		rest, ok := enter(child)
		switch {
		case ok && a.kind == "oneof":
			return slices.Concat(rest, a.again()), true
		case ok:
			return slices.Concat(rest, a.children[i+1:], a.again()), true
		case a.kind == "block" && !child.optional:
			return nil, false
		}
	}
	return nil, false
}

// again returns the further uses of an argument that has been given once.
func (a argDoc) again() []argDoc {
	if !a.multiple {
		return nil
	}
	a.optional = true
	return []argDoc{a}
}
