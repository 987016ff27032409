package catalog

import (
	"strings"
	"testing"
)

// outline shows a tree with each argument's token, name and flags: ? optional, * multiple, ** with its token.
func outline(args []argument) string {
	var parts []string
	for _, arg := range args {
		text := arg.name + ":" + arg.kind
		switch arg.kind {
		case keywordType:
			text = ""
		case blockType, choiceType:
			text = arg.kind + "(" + outline(arg.children) + ")"
		}
		text = strings.TrimSpace(arg.token + " " + text)
		for i, set := range []bool{arg.optional, arg.multiple, arg.repeatsToken} {
			if set {
				text += "?**"[i : i+1]
			}
		}
		parts = append(parts, text)
	}
	return strings.Join(parts, ", ")
}

func TestParseSyntax(t *testing.T) {
	for syntax, want := range map[string]string{
		"":                                     "",
		"key [key ...] timeout":                "key:key*, timeout:string",
		"[channel [channel ...]]":              "channel:string?*",
		"field value [field value ...]":        "block(field:string, value:string)*",
		"[NX | EX seconds] [GET]":              "oneof(NX, EX seconds:integer)?, GET?",
		"[LIMIT offset count]":                 "LIMIT block(offset:integer, count:integer)?",
		"[GET pattern [GET pattern ...]]":      "GET pattern:pattern?**",
		"[WEIGHTS weight [weight ...]]":        "WEIGHTS weight:double?*",
		"[AGGREGATE <SUM | MIN>]":              "AGGREGATE oneof(SUM, MIN)?",
		"[COUNT count [ANY]] <* | id> [a ...]": "COUNT block(count:integer, ANY?)?, oneof(*, id:string), a:string?*",
	} {
		if args, err := parseSyntax(syntax); err != nil || outline(args) != want {
			t.Errorf("%s: got %s, %v; want %s", syntax, outline(args), err, want)
		}
	}
	for _, syntax := range []string{"[a", "a]", "<a | b]", "[]", "a | b"} {
		if _, err := parseSyntax(syntax); err == nil {
			t.Errorf("%s was accepted", syntax)
		}
	}
}
