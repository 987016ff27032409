package catalog

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// The types of argument that have no value of their own.
const (
	keywordType = "pure-token"
	blockType   = "block"
	choiceType  = "oneof"
)

// An argument is a node of the tree that COMMAND DOCS gives for a Doc.Syntax.
type argument struct {
	name, kind, token                string
	optional, multiple, repeatsToken bool
	children                         []argument
}

// syntaxParser reads this grammar, in which a group that ends in "..." repeats the items before it:
//
//	choice   = sequence ("|" sequence)*
//	sequence = (word | "[" choice "]" | "<" choice ">" | "...")+
type syntaxParser struct {
	words []string
	err   error
}

var syntaxWord = regexp.MustCompile(`[\[\]<>|]|[^\[\]<>|\s]+`)

func parseSyntax(syntax string) ([]argument, error) {
	p := syntaxParser{words: syntaxWord.FindAllString(syntax, -1)}
	args, _ := p.sequence()
	if len(p.words) > 0 {
		p.fail()
	}
	return attachTokens(args), p.err
}

func (p *syntaxParser) fail() {
	p.err = cmp.Or(p.err, fmt.Errorf("bad syntax before %q", strings.Join(p.words, " ")))
}

func (p *syntaxParser) take(word string) bool {
	found := len(p.words) > 0 && p.words[0] == word
	if found {
		p.words = p.words[1:]
	}
	return found
}

// sequence leaves keywords apart from their values, so that a repeat can be matched item by item.
func (p *syntaxParser) sequence() (args []argument, repeats bool) {
	for len(p.words) > 0 && !strings.ContainsAny(p.words[0], "]>|") {
		switch word := p.words[0]; {
		case p.take("..."):
			repeats = true
		case p.take("<"):
			args = p.group(args, ">")
		case p.take("["):
			args = p.group(args, "]")
		case p.take(word) && word == strings.ToUpper(word):
			args = append(args, argument{name: strings.ToLower(word), kind: keywordType, token: word})
		default:
			args = append(args, argument{name: word, kind: kindOf(word)})
		}
	}
	return args, repeats
}

// group appends what stands before the closing bracket to args.
func (p *syntaxParser) group(args []argument, closing string) []argument {
	items, repeats := p.sequence()
	choices := []argument{joined(items)}
	for p.take("|") {
		other, otherRepeats := p.sequence()
		choices, repeats = append(choices, joined(other)), repeats || otherRepeats
	}
	if !p.take(closing) || len(items) == 0 {
		p.fail()
	}
	arg := choices[0]
	if len(choices) > 1 {
		arg = argument{name: namesOf(choices, "-or-"), kind: choiceType, children: choices}
	}
	arg.optional = arg.optional || closing == "]"
	if repeats {
		arg.multiple, arg.repeatsToken = true, arg.token != "" && arg.kind != keywordType
		if from := len(args) - len(items); from >= 0 && slices.EqualFunc(args[from:], items, func(a, b argument) bool { return a.name == b.name }) {
			args, arg.optional = args[:from], false
		}
	}
	return append(args, arg)
}

// attachTokens makes each keyword the token of the plain value that follows it.
func attachTokens(items []argument) (args []argument) {
	for _, item := range items {
		if last := len(args) - 1; last >= 0 && args[last].kind == keywordType && !args[last].optional && item.token == "" && !item.optional {
			item.token, args = args[last].token, args[:last]
		}
		args = append(args, item)
	}
	return args
}

func joined(items []argument) argument {
	args := attachTokens(items)
	if len(args) == 1 {
		return args[0]
	}
	block := argument{name: namesOf(args, "-"), kind: blockType, children: args}
	if len(args) > 0 && args[0].kind != keywordType && !args[0].optional && !args[0].repeatsToken {
		block.token, args[0].token = args[0].token, ""
	}
	return block
}

func namesOf(args []argument, separator string) string {
	var names []string
	for _, arg := range args {
		names = append(names, arg.name)
	}
	return strings.Join(names, separator)
}

var valueKinds = []struct {
	kind  string
	names *regexp.Regexp
}{
	{"key", regexp.MustCompile(`^(key\d?|newkey|(dest|source|src)key|source|destination|src|dst)$`)},
	{"pattern", regexp.MustCompile(`pattern$`)},
	{"unix-time", regexp.MustCompile(`^unix-time`)},
	{"integer", regexp.MustCompile(`^(count|num(keys|fields|ids|replicas|local)|(milli)?seconds|offset|index\d?|cursor|limit|db|bits|client-id|protover)$`)},
	{"double", regexp.MustCompile(`^(score|weight|longitude|latitude|radius|width|height)$`)},
}

// kindOf tells a value's type from the name that syntax lines give it.
func kindOf(name string) string {
	for _, v := range valueKinds {
		if v.names.MatchString(name) {
			return v.kind
		}
	}
	return "string"
}
