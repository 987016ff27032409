package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"

	"github.com/chzyer/readline"

	"github.com/trellis-store/trellis/internal/cli/terminal"
)

// clearScreen also works on Windows, where the editor interprets such sequences.
const clearScreen = "\x1b[H\x1b[2J"

// prompt is an interactive session on the process's terminal.
type prompt struct {
	*Session
	editor  *readline.Instance
	manual  manual
	history history
	label   string
}

// Interact reads commands from the terminal until the user leaves.
func (s *Session) Interact(ctx context.Context) (err error) {
	if err := s.connect(ctx); err != nil {
		return err
	}
	p := &prompt{Session: s, manual: manual{}, history: userHistory()}
	p.editor, err = readline.NewEx(&readline.Config{
		AutoComplete: p, Painter: p, HistoryLimit: historyLines, HistorySearchFold: true, DisableAutoSaveHistory: true,
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, p.editor.Close()) }()
	for _, line := range p.history.load() {
		_ = p.editor.SaveHistory(line) // It fails only on a file, and the editor has none.
	}
	p.say(p.out.paint(dim, `Tab completes, "help" explains, Ctrl-D leaves.`))
	for {
		p.loadManual()
		p.label = p.describe() + "> "
		p.editor.SetPrompt(p.label)
		line, err := p.editor.Readline()
		switch {
		case errors.Is(err, readline.ErrInterrupt):
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case !p.handle(ctx, line):
			return nil
		}
	}
}

func (p *prompt) say(text string) {
	p.out.line(text)
	_ = p.out.out.Flush()
}

// loadManual fetches the docs if they are missing, as they are until the user
// has logged in.
func (p *prompt) loadManual() {
	if len(p.manual) == 0 && p.conn != nil && !p.inMulti {
		if docs, err := p.conn.Do("COMMAND", "DOCS"); err == nil {
			p.manual.add(docs)
		}
	}
}

func (p *prompt) describe() string {
	label := terminal.Line(p.target.Address)
	if p.target.DB != 0 {
		label += fmt.Sprintf("[%d]", p.target.DB)
	}
	if p.inMulti {
		label += "(TX)"
	}
	return label
}

// handle acts on one line and reports whether to go on.
func (p *prompt) handle(ctx context.Context, line string) bool {
	args, err := splitLine(line)
	if words := strings.Fields(line); len(words) > 0 && !holdsSecret(words) && (len(args) == 0 || !holdsSecret(args)) {
		_ = p.editor.SaveHistory(line)
		p.history.add(line)
	}
	if len(args) > 0 {
		switch strings.ToLower(args[0]) {
		case "exit", "quit":
			return false
		case "clear":
			_, err = io.WriteString(p.editor.Stdout(), clearScreen)
		case "help", "?":
			p.say(p.manual.help(args[1:], p.out.Style))
		default:
			ctx, stop := signal.NotifyContext(ctx, os.Interrupt)
			err = p.Run(ctx, args)
			stop()
		}
	}
	if errors.Is(err, context.Canceled) {
		p.say("")
	} else if err != nil && !errors.Is(err, ErrReply) {
		p.say(p.out.paint(red, terminal.Line(err.Error())))
	}
	return true
}

// Do implements readline.AutoCompleter. It returns the ways to finish the word
// before the cursor, in the letter case that the user began with.
func (p *prompt) Do(line []rune, cursor int) (endings [][]rune, typed int) {
	before := string(line[:cursor])
	start := strings.LastIndexByte(before, ' ') + 1
	words, err := splitLine(before[:start])
	if err != nil {
		return nil, 0
	}
	candidates := p.manual.nextWords(words)
	if len(words) == 0 {
		candidates = append(candidates, "CLEAR", "EXIT", "HELP")
	} else if strings.EqualFold(words[0], "help") {
		candidates = p.manual.nextWords(words[1:])
	}
	word := before[start:]
	for _, candidate := range candidates {
		if ending, ok := strings.CutPrefix(candidate, strings.ToUpper(word)); ok {
			if word != strings.ToUpper(word) {
				ending = strings.ToLower(ending)
			}
			endings = append(endings, []rune(ending+" "))
		}
	}
	return endings, len([]rune(word))
}

// Paint implements readline.Painter. It draws a hint after the cursor, cut to
// fit the row.
func (p *prompt) Paint(line []rune, cursor int) []rune {
	room := readline.GetScreenWidth() - len(p.label) - readline.Runes{}.WidthAll(line) - 1
	if cursor < len(line) || room <= 0 || slices.Contains(line, '\n') {
		return line
	}
	text := string(line)
	words, _ := splitLine(text)
	hint := []rune(p.manual.hint(words))
	if len(hint) == 0 {
		return line
	}
	if !strings.HasSuffix(text, " ") {
		hint = append([]rune{' '}, hint...)
	}
	hint = hint[:min(len(hint), room)]
	return []rune(text + p.out.paint(dim, string(hint)) + strings.Repeat("\b", len(hint)))
}
