package bench

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/trellis-store/trellis/internal/resp"
)

// shape is the size of a data set.
type shape struct{ keys, members, valueBytes int }

func parseShape(text string) (s shape, err error) {
	_, err = fmt.Sscanf(text, "%dx%dx%d", &s.keys, &s.members, &s.valueBytes)
	return s, err
}

// A template is a command whose words hold placeholders. Requests are numbered
// from 0, and the first keys × members of them all differ in key or member.
//
//	<i>      the request's number
//	<k>      a key's number, in scattered order; <k+1> to <k+7> are the keys after it
//	<m>      a member's number, in scattered order; <m+k> adds the key's number
//	<n>      the number of members
//	<v>      a value of the shape's size
//	<doc>    a JSON document with <n> items
//	<place>  two words: the longitude and latitude of the member
//	<dump>   the server's DUMP of the first key
//	( ... )  the words once for each member, whose number is <j>; <j+k> adds the key's
type template []word

// A word is literal text, with a placeholder's name at each odd index.
type word []string

var placeholder = regexp.MustCompile(`<(i|k|k\+[1-7]|[mj](?:\+k)?|n|v|doc|dump|lon|lat)>`)

func parseTemplate(text string) (t template) {
	for field := range strings.FieldsSeq(strings.ReplaceAll(text, "<place>", "<lon> <lat>")) {
		t = append(t, strings.Split(placeholder.ReplaceAllString(field, "\x00$1\x00"), "\x00"))
	}
	return t
}

func (t template) name() string { return t[0][0] }

func (t template) uses(name string) bool {
	return slices.ContainsFunc(t, func(w word) bool { return slices.Contains(w[1:], name) })
}

// generator makes the requests of a template for one shape.
type generator struct {
	template
	shape
	inOrder bool // Members count up, as loading a stream needs.
	value   string
	dump    string

	number, key, member int
	word                []byte
}

func newGenerator(t template, s shape) *generator {
	value := make([]byte, s.valueBytes)
	for i := range value {
		value[i] = 'a' + byte(hash(i)%26)
	}
	return &generator{template: t, shape: s, value: string(value)}
}

// newLoader is like newGenerator, and also returns how many requests fill the shape.
func newLoader(t template, s shape) (g *generator, count int) {
	g = newGenerator(t, s)
	if g.inOrder = t.uses("m"); g.inOrder {
		return g, s.keys * s.members
	}
	return g, s.keys
}

// scatter permutes the numbers below n, as its factor is a prime above any n.
func scatter(i, n int) int { return i * 1_000_000_007 % n }

// hash is a fixed, well-mixed function of i.
func hash(i int) uint64 {
	const odd = 0x9e3779b97f4a7c15
	h := uint64(i+1) * odd
	return (h ^ h>>29) * odd >> 32
}

func (g *generator) appendRequest(dst []byte, number int) []byte {
	g.number, g.key, g.member = number, scatter(number, g.keys), number/g.keys%g.members
	if !g.inOrder {
		g.member = scatter(g.member+g.key, g.members)
	}
	w := resp.Writer{Buf: dst}
	start, count := w.Begin(), 0
	emit := func(words template) {
		for _, parts := range words {
			g.word = g.word[:0]
			for i, part := range parts {
				if i%2 == 0 {
					g.word = append(g.word, part...)
				} else {
					g.word = g.expand(g.word, part)
				}
			}
			w.Bulk(g.word)
		}
		count += len(words)
	}
	rest := g.template
	if open := rest.index("("); open >= 0 {
		emit(rest[:open])
		for g.member = range g.members {
			emit(rest[open+1 : rest.index(")")])
		}
		rest = rest[rest.index(")")+1:]
	}
	emit(rest)
	w.EndArray(start, count)
	return w.Buf
}

func (t template) index(literal string) int {
	return slices.IndexFunc(t, func(w word) bool { return w[0] == literal })
}

func (g *generator) expand(dst []byte, name string) []byte {
	const placesPerDegree = 100_000
	var n int
	switch name {
	case "v":
		return append(dst, g.value...)
	case "dump":
		return append(dst, g.dump...)
	case "doc":
		return g.appendDocument(dst)
	case "lon":
		return fmt.Appendf(dst, "13.%05d", hash(2*g.member)%placesPerDegree)
	case "lat":
		return fmt.Appendf(dst, "52.%05d", hash(2*g.member+1)%placesPerDegree)
	case "i":
		n = g.number
	case "n":
		n = g.members
	case "k":
		n = g.key
	case "m", "j":
		n = g.member
	case "m+k", "j+k":
		n = g.member + g.key
	default: // k+1 to k+7.
		n = (g.key + int(name[2]-'0')) % g.keys
	}
	return strconv.AppendInt(dst, int64(n), 10)
}

func (g *generator) appendDocument(dst []byte) []byte {
	dst = fmt.Appendf(dst, `{"id":%d,"owner":{"name":"user %d","active":true},"items":[`, g.key, hash(g.key))
	for j := range g.members {
		dst = fmt.Appendf(dst, `{"name":"%d%s","price":%d.25,"stock":%d,"sold":false},`, j, g.value, hash(j+g.key)%500, j)
	}
	dst = append(dst[:len(dst)-1], `],"numbers":[`...)
	for j := range g.members {
		dst = fmt.Appendf(dst, "%d,", j)
	}
	return append(dst[:len(dst)-1], "]}"...)
}
