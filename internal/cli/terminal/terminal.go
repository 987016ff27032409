// Package terminal keeps text from files and servers from acting on the user's
// terminal.
package terminal

import (
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"
)

// Is reports whether w is a terminal.
func Is(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// isUnsafe reports whether r could move the cursor, start an escape sequence or
// reorder the text around it.
func isUnsafe(r rune) bool {
	return unicode.IsControl(r) || r >= '\u061c' && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Line returns text as one line, with escapes for unsafe runes and for bytes
// that are not UTF-8.
func Line(text string) string { return escape(text, "", "") }

// Lines is like Line but keeps line breaks and tabs.
func Lines(text string) string {
	return escape(strings.ReplaceAll(text, "\r\n", "\n"), "\n\t", "")
}

// Quote returns text in double quotes, in a form that the prompt reads back.
func Quote(text string) string { return `"` + escape(text, "", `"\`) + `"` }

// JSON escapes the unsafe runes that JSON allows in strings. The text must have
// no line breaks or tabs between its tokens.
func JSON(text string) string {
	var out strings.Builder
	for _, r := range text {
		if isUnsafe(r) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

func escape(text, keep, backslashed string) string {
	const named, names = "\n\r\t", "nrt"
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		switch invalid := r == utf8.RuneError && size == 1; {
		case strings.ContainsRune(backslashed, r):
			out.WriteString(`\` + text[:size])
		case !invalid && !isUnsafe(r), strings.ContainsRune(keep, r):
			out.WriteString(text[:size])
		case strings.ContainsRune(named, r):
			out.WriteString(`\` + string(names[strings.IndexRune(named, r)]))
		default:
			for _, b := range []byte(text[:size]) {
				fmt.Fprintf(&out, `\x%02x`, b)
			}
		}
		text = text[size:]
	}
	return out.String()
}
