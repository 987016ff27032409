package jsoncmd

import (
	"bytes"
	"slices"

	"github.com/trellis-store/trellis/internal/digest"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/types/json"
)

var digestSpecs = []engine.Spec{
	command(engine.Spec{
		Name: "JSON.DIGEST", Arity: -2, Flags: reads,
		Doc: engine.Doc{Summary: "Hash the matches, for JSON.SET's IFDEQ.", Syntax: "key [path]", Cost: costOfMatches},
	}, runDigest),
}

func runDigest(r request) error {
	if err := r.atMost(3); err != nil {
		return err
	}
	root, path, err := r.readAt(r.Args[1], 2)
	if err != nil {
		return err
	}
	sum, matched, err := r.digest(root, path)
	if matched {
		r.Reply.Bulk(sum[:])
	} else {
		r.Reply.Null()
	}
	return err
}

// digest hashes the compact text of the array of matches, if there are any.
func (r request) digest(root json.Value, path json.Path) (sum digest.Text, matched bool, err error) {
	if !root.Exists() {
		return sum, false, nil
	}
	matches, err := r.w.Select(root, path)
	if len(matches) == 0 {
		return sum, false, err
	}
	// The reply's buffer has room to spare.
	start, p := len(r.Reply.Buf), json.Printer{Limit: r.textLimit(root)}
	text := p.Array(r.Reply.Buf, matches)
	if r.Reply.Buf = text[:start]; p.Err() != nil {
		return sum, false, errTooMuch
	}
	return digest.Of(text[start:]), true, nil
}

// A comparison is JSON.SET's IFEQ or IFDEQ, or neither.
type comparison struct {
	value  json.Value
	digest []byte
}

// compares reports whether a JSON.SET's reply depends on the stored value.
func compares(args [][]byte) bool {
	return slices.ContainsFunc(args[4:], func(arg []byte) bool { return engine.IsKeyword(arg, "IFEQ") || engine.IsKeyword(arg, "IFDEQ") })
}

func (c *comparison) given() bool { return c.value.Exists() || c.digest != nil }

func (r request) holds(c *comparison, root json.Value, path json.Path) (bool, error) {
	if c.digest != nil {
		sum, matched, err := r.digest(root, path)
		return matched && bytes.EqualFold(sum[:], c.digest), err
	}
	if !root.Exists() {
		return false, nil
	}
	matches, err := r.w.Select(root, path)
	for _, v := range matches {
		if !json.Equal(v, c.value) {
			return false, nil
		}
	}
	return len(matches) > 0, err
}
