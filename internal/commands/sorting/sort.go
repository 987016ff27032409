package sorting

import (
	"bytes"
	"math"
	"slices"

	"github.com/trellis-store/trellis/internal/btree"
	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/commands/collection"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/keysort"
	"github.com/trellis-store/trellis/internal/numconv"
	"github.com/trellis-store/trellis/internal/resp"
	"github.com/trellis-store/trellis/internal/types/list"
	"github.com/trellis-store/trellis/internal/types/set"
	"github.com/trellis-store/trellis/internal/types/zset"
)

const errNotNumeric resp.Error = "ERR One or more scores can't be converted into double"

// A job is a running SORT, with memory that the next one can use again.
type job struct {
	options
	elements, texts, sorted [][]byte
	kept                    collection.Keeper
	sorter                  keysort.Sorter
}

func (j *job) run(c *engine.Call) (err error) {
	if j.options, err = parseOptions(c); err != nil {
		return err
	}
	k := c.Open(c.Client.DB, c.Args[1], engine.ToRead)
	kind := k.Kind()
	if k.Exists() && kind != cell.List && kind != cell.Set && kind != cell.ZSet {
		return resp.ErrWrongType
	}
	if kind == cell.Set && j.unsorted && (j.destinationAt != 0 || c.Caller != nil && c.Caller.Group == engine.GroupScripting) {
		// What is stored or seen by a script must not depend on a table's order.
		j.unsorted, j.alpha, j.by = false, true, nil
	}
	var selected [][]byte
	if j.unsorted {
		selected = j.inOwnOrder(k)
	} else if selected, err = j.sort(c, k); err != nil {
		return err
	}
	if j.destinationAt != 0 {
		return j.store(c, selected)
	}
	c.Reply.Array(len(selected) * max(len(j.gets), 1))
	return j.eachResult(c, selected, func(value []byte, found bool) {
		if found {
			c.Reply.Bulk(value)
		} else {
			c.Reply.Null()
		}
	})
}

func length(k *cell.Cell) int {
	switch k.Kind() {
	case cell.Set:
		return set.Of(k).Len()
	case cell.ZSet:
		return zset.Read(k).Len()
	default:
		return list.Read(k).Len()
	}
}

// load sets the job's elements to those from..to, exclusive, of a collection.
func (j *job) load(k *cell.Cell, from, to int) {
	j.kept.Reset()
	j.elements = slices.Grow(j.elements[:0], to-from)
	switch k.Kind() {
	case cell.Set:
		i := 0
		for member := range set.Of(k).All() {
			if i++; i > to {
				break
			}
			if i > from {
				j.elements = append(j.elements, j.kept.Keep(member))
			}
		}
	case cell.ZSet:
		for member := range zset.Read(k).Range(from, to, false) {
			j.elements = append(j.elements, member)
		}
	default:
		for element := range list.Read(k).Range(from, to) {
			j.elements = append(j.elements, j.kept.Keep(element))
		}
	}
}

// inOwnOrder returns the selected elements without sorting them.
func (j *job) inOwnOrder(k *cell.Cell) [][]byte {
	n := length(k)
	if from, to := j.window(n); !j.descending || k.Kind() == cell.Set {
		j.load(k, from, to)
	} else {
		j.load(k, n-to, n-from)
		slices.Reverse(j.elements)
	}
	return j.elements
}

// sort returns the selected elements in order. Equal numbers go by their elements.
// Equal texts keep the collection's order, unless it has none.
func (j *job) sort(c *engine.Call, k *cell.Cell) ([][]byte, error) {
	byElement := !j.alpha || k.Kind() == cell.Set
	j.load(k, 0, length(k))
	j.sorter.Reset(len(j.elements))
	var texts [][]byte
	if j.alpha {
		texts = j.keyByText(c)
	} else if err := j.keyByNumber(c); err != nil {
		return nil, err
	}
	from, to := j.window(len(j.elements))
	j.sorted = slices.Grow(j.sorted[:0], to-from)
	for _, item := range j.sorter.Sort(from, to, func(a, b int) (order int) {
		if j.descending {
			a, b = b, a
		}
		if texts != nil {
			order = compareTexts(texts[a], texts[b])
		}
		if order == 0 && byElement {
			order = bytes.Compare(j.elements[a], j.elements[b])
		}
		return order
	}) {
		j.sorted = append(j.sorted, j.elements[item.Index])
	}
	return j.sorted, nil
}

// compareTexts puts a missing text, which is nil, before the empty one.
func compareTexts(a, b []byte) int {
	switch {
	case a == nil && b != nil:
		return -1
	case a != nil && b == nil:
		return 1
	}
	return bytes.Compare(a, b)
}

func (j *job) addKey(key uint64) {
	if j.descending {
		key = ^key
	}
	j.sorter.Add(key)
}

func (j *job) keyByNumber(c *engine.Call) error {
	for _, text := range j.elements {
		number, found := 0.0, true
		if j.by != nil {
			text, found = j.by.lookUp(c, text)
		}
		if found {
			var ok bool
			if number, ok = numconv.ParseFloat(text); !ok {
				return errNotNumeric
			}
		}
		j.addKey(keysort.FloatKey(number))
	}
	return nil
}

// keyByText keys the elements by the first bytes in which their texts can differ,
// and returns the texts.
func (j *job) keyByText(c *engine.Call) [][]byte {
	texts := j.elements
	if j.by != nil {
		j.texts = j.texts[:0]
		for _, element := range j.elements {
			text, found := j.by.lookUp(c, element)
			if !found {
				text = nil
			} else if text == nil {
				text = []byte{}
			}
			j.texts = append(j.texts, text)
		}
		texts = j.texts
	}
	shared := math.MaxInt
	for _, text := range texts {
		if shared = min(shared, len(text)); string(text[:shared]) != string(texts[0][:shared]) {
			for shared = 0; text[shared] == texts[0][shared]; {
				shared++
			}
		}
	}
	for _, text := range texts {
		j.addKey(btree.Key(text[shared:]))
	}
	return texts
}

// eachResult visits each element, or what the GET patterns give for it. Patterns
// can multiply the data, so their total is held to the size of a reply.
func (o *options) eachResult(c *engine.Call, elements [][]byte, visit func(value []byte, found bool)) error {
	const leastBytes = len("$-1\r\n")
	budget := resp.MaxReplyBytes - leastBytes*len(elements)*len(o.gets)
	for _, element := range elements {
		if len(o.gets) == 0 {
			visit(element, true)
		}
		for i := range o.gets {
			value, found := o.gets[i].lookUp(c, element)
			if !found {
				value = nil
			}
			if budget -= len(value); budget < 0 {
				return resp.ErrReplyTooBig
			}
			visit(value, found)
		}
	}
	return nil
}

func (o *options) store(c *engine.Call, elements [][]byte) error {
	// The results are copied first, since they may be views of the destination.
	var kept collection.Keeper
	var results [][]byte
	if err := o.eachResult(c, elements, func(value []byte, _ bool) { results = append(results, kept.Keep(value)) }); err != nil {
		return err
	}
	k := c.Overwrite(c.Args[o.destinationAt])
	existed := k.Exists()
	k.Delete()
	k.Expect(cell.List)
	for i, result := range results {
		list.Insert(k, i, result)
	}
	collection.Stored(c, k, existed, "sortstore", len(results))
	return nil
}
