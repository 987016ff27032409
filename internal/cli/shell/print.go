package shell

import (
	"bufio"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/trellis-store/trellis/internal/cli/terminal"
	"github.com/trellis-store/trellis/internal/client"
)

// Style says how replies are shown.
type Style struct {
	Raw      bool // Bare values, one to a line, for other programs to read.
	Color    bool
	Terminal bool // Control characters are escaped even if Raw is set.
}

// colour is the parameter of an ANSI "select graphic rendition" sequence.
type colour string

const (
	bold    colour = "1"
	dim     colour = "2"
	red     colour = "31"
	green   colour = "32"
	magenta colour = "35"
	cyan    colour = "36"
	blue    colour = "1;34"
)

func (s Style) paint(c colour, text string) string {
	if !s.Color || text == "" {
		return text
	}
	return "\x1b[" + string(c) + "m" + text + "\x1b[0m"
}

// content says what the strings in a reply hold, which only the command tells.
type content struct {
	json, prose bool
	items       []content // For EXEC, that of each result.
}

func contentOf(args []string) content {
	name := strings.ToUpper(args[0])
	switch name {
	case "JSON.GET", "JSON.MGET", "JSON.PICK", "JSON.ARRPOP", "JSON.NUMINCRBY", "JSON.NUMMULTBY":
		return content{json: true}
	case "INFO", "LOLWUT":
		return content{prose: true}
	case "CLIENT", "CLUSTER", "MEMORY", "LATENCY":
		reports := []string{"INFO", "LIST", "NODES", "DOCTOR", "GRAPH", "MALLOC-STATS"}
		return content{prose: len(args) > 1 && slices.Contains(reports, strings.ToUpper(args[1]))}
	}
	return content{}
}

func (c content) item(i int) content {
	if i < len(c.items) {
		return c.items[i]
	}
	return c
}

// printer writes replies. Its writer keeps the first error for Flush.
type printer struct {
	Style
	out *bufio.Writer
}

func (p printer) line(text string) {
	_, _ = p.out.WriteString(text)
	_ = p.out.WriteByte('\n')
}

func (p printer) print(reply client.Reply, c content) {
	if p.Raw {
		p.raw(reply)
	} else {
		p.formatted(reply, c, "")
	}
}

func (p printer) raw(reply client.Reply) {
	switch {
	case reply.Kind().IsAggregate():
		for item := range reply.Items() {
			p.raw(item)
		}
	case p.Terminal:
		p.line(terminal.Lines(reply.Text()))
	default:
		p.line(reply.Text())
	}
}

// formatted writes a reply from the cursor on; its later lines start with indent.
func (p printer) formatted(reply client.Reply, c content, indent string) {
	kind := reply.Kind()
	if !kind.IsAggregate() {
		p.line(strings.ReplaceAll(p.scalar(reply, c), "\n", "\n"+indent))
		return
	}
	items, step, mark := slices.Collect(reply.Items()), 1, ")"
	if len(items) == 0 {
		p.line(p.paint(dim, "(empty array)"))
	}
	if kind == client.Map {
		step, mark = 2, "#"
	}
	width := len(strconv.Itoa(len(items) / step))
	for i := 0; i < len(items); i += step {
		label := fmt.Sprintf("%*d%s ", width, i/step+1, mark)
		inner := indent + strings.Repeat(" ", len(label))
		if i > 0 {
			label = indent + label
		}
		_, _ = p.out.WriteString(p.paint(dim, label))
		if kind == client.Map {
			_, _ = p.out.WriteString(p.scalar(items[i], content{}) + " =>")
			if items[i+1].Kind().IsAggregate() {
				_, _ = p.out.WriteString("\n" + inner)
			} else {
				_ = p.out.WriteByte(' ')
			}
		}
		p.formatted(items[i+step-1], c.item(i), inner)
	}
}

func (p printer) scalar(reply client.Reply, c content) string {
	text := reply.Text()
	switch kind := reply.Kind(); {
	case kind == client.Null:
		return p.paint(dim, "(nil)")
	case reply.Err() != nil:
		return p.paint(red, "(error) "+terminal.Line(text))
	case kind == client.Integer, kind == client.BigNumber:
		return "(integer) " + terminal.Line(text)
	case kind == client.Double:
		return "(double) " + terminal.Line(text)
	case kind == client.Boolean:
		return "(" + strconv.FormatBool(text == "t") + ")"
	case kind == client.Status:
		return terminal.Line(text)
	case kind == client.Verbatim, c.prose:
		return strings.TrimRight(terminal.Lines(text), "\n")
	}
	if c.json {
		if value := jsontext.Value(text); value.Indent(jsontext.WithIndent("  ")) == nil {
			return jsonToken.ReplaceAllStringFunc(string(value), p.jsonToken)
		}
	}
	return terminal.Quote(text)
}

// jsonToken matches a member name with its colon, or a scalar, in valid JSON.
var jsonToken = regexp.MustCompile(`"(?:[^"\\]|\\.)*":?|[-\w.+]+`)

func (p printer) jsonToken(token string) string {
	switch token[0] {
	case 't', 'f', 'n':
		return p.paint(magenta, token)
	case '"':
		if name, ok := strings.CutSuffix(token, ":"); ok {
			return p.paint(blue, terminal.JSON(name)) + ":"
		}
		return p.paint(green, terminal.JSON(token))
	}
	return p.paint(cyan, token)
}
