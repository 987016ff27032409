package commandtest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/trellis-store/trellis/internal/resp"
)

// Format shows replies as text, each ending in a line break. If sorted is set, the
// elements of each outermost aggregate are sorted.
func Format(replies []byte, sorted bool) string {
	var out strings.Builder
	for len(replies) > 0 {
		var text string
		text, replies = format(replies, sorted)
		out.WriteString(text + "\n")
	}
	return out.String()
}

func format(replies []byte, sorted bool) (text string, rest []byte) {
	e, rest, ok := resp.NextElement(replies)
	switch {
	case !ok:
		return fmt.Sprintf("(malformed) %q", replies), nil
	case e.Type == '$' && len(e.Text) > 0 && strings.ContainsAny(string(e.Text[:1]), `{["`) && isPlain(e.Text):
		return "'" + string(e.Text) + "'", rest // JSON reads better without escapes.
	case e.Type == '$' || e.Type == '=':
		return string(resp.AppendQuoted(nil, e.Text)), rest
	case !e.IsAggregate():
		labels := map[byte]string{'-': "(error) ", ':': "(integer) ", ',': "(double) ", '_': "(nil)", '#': "(boolean) ", '(': "(big number) "}
		return labels[e.Type] + string(e.Text), rest
	}
	var items []string
	for i := range e.Len {
		if text, rest = format(rest, false); e.Type == '%' && i%2 == 1 {
			items[len(items)-1] += " => " + text
		} else {
			items = append(items, text)
		}
	}
	if len(items) == 0 {
		return "(empty " + map[byte]string{'*': "array", '~': "set", '%': "map", '>': "push"}[e.Type] + ")", rest
	}
	if sorted {
		slices.Sort(items)
	}
	for i, item := range items {
		label := fmt.Sprintf("%d%s ", i+1, map[byte]string{'*': ")", '~': "~", '%': "#", '>': ">"}[e.Type])
		items[i] = label + strings.ReplaceAll(item, "\n", "\n"+strings.Repeat(" ", len(label)))
	}
	return strings.Join(items, "\n"), rest
}

func isPlain(text []byte) bool {
	return !strings.ContainsFunc(string(text), func(r rune) bool { return r < ' ' || r == '\uFFFD' })
}
