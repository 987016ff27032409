package resp

import (
	"bytes"
	"encoding/hex"
	"strings"
)

func isSpace(c byte) bool { return c == ' ' || c-'\t' <= '\r'-'\t' }

// AppendWords splits a line as inline commands, configuration files and redis-cli
// do: at white space, except within quotes. Double quotes allow C escapes and
// single quotes only \'. It reports false for a quote that is left open or is
// followed by more text. Unquoted words are views of line.
func AppendWords(words [][]byte, line []byte) ([][]byte, bool) {
	for i := 0; i < len(line); {
		if isSpace(line[i]) {
			i++
			continue
		}
		start := i
		for i < len(line) && !isSpace(line[i]) && line[i] != '"' && line[i] != '\'' {
			i++
		}
		word := line[start:i:i]
		if i < len(line) && !isSpace(line[i]) {
			var n int
			if word, n = appendQuoted(bytes.Clone(word), line[i:]); n == 0 {
				return words, false
			}
			i += n
		}
		words = append(words, word)
	}
	return words, true
}

// appendQuoted reads the quoted text at the start of s, and returns its length or 0.
func appendQuoted(word, s []byte) ([]byte, int) {
	quote := s[0]
	for i := 1; i < len(s); i++ {
		c := s[i]
		switch {
		case c == quote:
			if i+1 < len(s) && !isSpace(s[i+1]) {
				return word, 0
			}
			return word, i + 1
		case c != '\\' || i+1 == len(s) || quote == '\'' && s[i+1] != quote:
		case s[i+1] == 'x' && i+3 < len(s):
			var decoded [1]byte
			if _, err := hex.Decode(decoded[:], s[i+2:i+4]); err == nil {
				c, i = decoded[0], i+3
				break
			}
			fallthrough
		default:
			i++
			c = s[i]
			if known := strings.IndexByte(escapeLetters, c); known >= 0 {
				c = escapedBytes[known]
			}
		}
		word = append(word, c)
	}
	return word, 0
}

const escapeLetters, escapedBytes = `nrtba"\`, "\n\r\t\b\a\"\\"

// AppendQuoted appends b in double quotes, as printable ASCII that AppendWords reads back.
func AppendQuoted[T string | []byte](dst []byte, b T) []byte {
	dst = append(dst, '"')
	for i := range len(b) {
		if c, known := b[i], strings.IndexByte(escapedBytes, b[i]); known >= 0 {
			dst = append(dst, '\\', escapeLetters[known])
		} else if c < ' ' || c > '~' {
			dst = hex.AppendEncode(append(dst, `\x`...), []byte{c})
		} else {
			dst = append(dst, c)
		}
	}
	return append(dst, '"')
}
