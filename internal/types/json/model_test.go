package json_test

import (
	stdjson "encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/trellis-store/trellis/internal/jsonpath"
	"github.com/trellis-store/trellis/internal/types/json"
)

// model is a JSON value as a plain tree.
type model struct {
	// text is a scalar as it prints, or the opening bracket of a container.
	text     string
	names    []string
	children []*model
}

func (m *model) isArray() bool  { return m.text == "[" }
func (m *model) isObject() bool { return m.text == "{" }

func (m *model) String() string {
	var b strings.Builder
	m.write(&b)
	return b.String()
}

func (m *model) write(b *strings.Builder) {
	b.WriteString(m.text)
	for i, child := range m.children {
		if i > 0 {
			b.WriteByte(',')
		}
		if m.isObject() {
			b.WriteString(`"` + m.names[i] + `":`)
		}
		child.write(b)
	}
	if m.isArray() || m.isObject() {
		b.WriteByte(m.text[0] + 2)
	}
}

func (m *model) clone() *model {
	c := &model{text: m.text, names: slices.Clone(m.names)}
	for _, child := range m.children {
		c.children = append(c.children, child.clone())
	}
	return c
}

func (m *model) step(i int) jsonpath.Step {
	if m.isObject() {
		return jsonpath.Step{Name: append([]byte{}, m.names[i]...)}
	}
	return jsonpath.Step{Index: i}
}

func (m *model) remove(i int) {
	if m.children = slices.Delete(m.children, i, i+1); m.isObject() {
		m.names = slices.Delete(m.names, i, i+1)
	}
}

func (m *model) merge(patch *model) {
	if !patch.isObject() {
		*m = *patch.clone()
		return
	}
	if !m.isObject() {
		*m = model{text: "{"}
	}
	for i, name := range patch.names {
		at, isNull := slices.Index(m.names, name), patch.children[i].text == "null"
		if at < 0 {
			at, m.names, m.children = len(m.names), append(m.names, name), append(m.children, &model{})
		}
		if m.children[at].merge(patch.children[i]); isNull {
			m.remove(at)
		}
	}
}

// pick returns a random descendant of m, or m itself, with its location.
func (m *model) pick(r *rand.Rand) (*model, json.Location) {
	var at json.Location
	for len(m.children) > 0 && r.IntN(4) > 0 {
		i := r.IntN(len(m.children))
		m, at = m.children[i], append(at, m.step(i))
	}
	return m, at
}

func randomName(r *rand.Rand) string {
	switch r.IntN(40) {
	case 0:
		return ""
	case 1:
		return strings.Repeat("n", 100+r.IntN(60))
	case 2:
		return `q\"é` + strings.Repeat("w", r.IntN(2)*r.IntN(20_000))
	case 3, 4, 5, 6:
		return "id" + strconv.Itoa(r.IntN(2000))
	}
	return string(rune('a' + r.IntN(5)))
}

func randomText(r *rand.Rand) string {
	length := []int{0, 3, 8, 20, 20, 95, 300, 1024, 4090}[r.IntN(9)*r.IntN(4)/3] + r.IntN(8)
	return strings.Repeat("x", length) + []string{"", "", `\n`, "ü", `\u0001`}[r.IntN(5)]
}

// randomModel returns a value with about size scalars. Its sizes cluster around
// those at which the stored form changes.
func randomModel(r *rand.Rand, size int) *model {
	if size <= 1 {
		return &model{text: []string{
			"null", "true", "false", "[", "{", "0", strconv.Itoa(r.IntN(200) - 50), strconv.FormatInt(r.Int64(), 10),
			fmt.Sprintf("%d.%d5", r.IntN(100), r.IntN(1000)), "1e-7", `"` + randomText(r) + `"`, `"s"`,
		}[r.IntN(12)]}
	}
	m := &model{text: []string{"[", "{"}[r.IntN(2)]}
	count := min(size, []int{1, 2, 3, 5, 20, 63, 126, 254, 600}[r.IntN(9)]+r.IntN(5))
	uniform := r.IntN(4) == 0
	for i := range count {
		if name := randomName(r); m.isObject() && slices.Contains(m.names, name) {
			m.names = append(m.names, "m"+strconv.Itoa(i))
		} else if m.isObject() {
			m.names = append(m.names, name)
		}
		child := &model{text: strconv.Itoa(r.IntN(70_000))}
		if !uniform {
			child = randomModel(r, r.IntN(2*size/count))
		}
		m.children = append(m.children, child)
	}
	return m
}

// decode reads text with the standard library, keeping numbers as text.
func decode(text string) (v any, err error) {
	d := stdjson.NewDecoder(strings.NewReader(text))
	d.UseNumber()
	err = d.Decode(&v)
	return v, err
}
