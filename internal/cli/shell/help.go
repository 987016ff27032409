package shell

import (
	"fmt"
	"slices"
	"strings"

	"github.com/trellis-store/trellis/internal/cli/terminal"
)

const overview = `Type a command. Put JSON, or anything else with spaces, in single quotes:
  JSON.SET user:1 $ '{"name": "Ada"}'

  help COMMAND   what a command does, such as: help json.set
  help @GROUP    the commands of a group
  clear, exit    clear the screen, leave
  Tab            complete a command or keyword
  Up, Ctrl-R     recall or search earlier commands
  Ctrl-C         drop the line, or stop waiting for a reply`

// help explains a command or a group, or the prompt itself if topic is empty.
func (m manual) help(topic []string, style Style) string {
	if len(topic) == 0 {
		var groups []string
		for _, doc := range m {
			groups = append(groups, "@"+doc.group)
		}
		slices.Sort(groups)
		return strings.TrimSpace(overview + "\n\n" + strings.Join(slices.Compact(groups), " "))
	}
	var entries []string
	found, _, _ := m.find(topic)
	for _, name := range m.names() {
		doc := m[name]
		if name != found && !strings.HasPrefix(name, found+" ") && !strings.EqualFold("@"+doc.group, topic[0]) {
			continue
		}
		entry := strings.TrimSpace(style.paint(bold, name)+" "+syntax(doc.args, " ")) + "\n  " + doc.summary
		if name == found && doc.complexity != "" {
			entry += "\n  " + style.paint(dim, "Cost: "+doc.complexity)
		}
		entries = append(entries, entry)
	}
	if len(entries) == 0 {
		return fmt.Sprintf("The server has no help on %s.", terminal.Quote(strings.Join(topic, " ")))
	}
	return strings.Join(entries, "\n")
}
