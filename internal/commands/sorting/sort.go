package sorting

import (
	"bytes"
	"cmp"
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

func runSort(c *engine.Call) error {
	o, err := parseOptions(c)
	if err != nil {
		return err
	}
	k := c.Open(c.Client.DB, c.Args[1], engine.ToRead)
	kind := k.Kind()
	if k.Exists() && kind != cell.List && kind != cell.Set && kind != cell.ZSet {
		return resp.ErrWrongType
	}
	if kind == cell.Set && o.unsorted && (o.destinationAt != 0 || c.Caller != nil && c.Caller.Group == engine.GroupScripting) {
		// What is stored or seen by a script must not depend on a table's order.
		o.unsorted, o.alpha, o.by = false, true, nil
	}
	var elements [][]byte
	if o.unsorted {
		elements = o.inOwnOrder(k)
	} else if elements, err = o.sort(c, load(k, 0, length(k)), kind == cell.Set); err != nil {
		return err
	}
	if len(o.gets) == 0 {
		o.gets = []pattern{{self: true}}
	}
	if o.destinationAt != 0 {
		return o.store(c, elements)
	}
	c.Reply.Array(len(elements) * len(o.gets))
	return o.eachResult(c, elements, func(value []byte, found bool) {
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

// load returns the elements from..to, exclusive, of a collection.
func load(k *cell.Cell, from, to int) [][]byte {
	var kept collection.Keeper
	elements := make([][]byte, 0, to-from)
	switch k.Kind() {
	case cell.Set:
		i := 0
		for member := range set.Of(k).All() {
			if i++; i > to {
				break
			}
			if i > from {
				elements = append(elements, kept.Keep(member))
			}
		}
	case cell.ZSet:
		for member := range zset.Read(k).Range(from, to, false) {
			elements = append(elements, member)
		}
	default:
		for element := range list.Read(k).Range(from, to) {
			elements = append(elements, kept.Keep(element))
		}
	}
	return elements
}

// inOwnOrder returns the selected elements without sorting them.
func (o *options) inOwnOrder(k *cell.Cell) [][]byte {
	n := length(k)
	from, to := o.window(n)
	if !o.descending || k.Kind() == cell.Set {
		return load(k, from, to)
	}
	elements := load(k, n-to, n-from)
	slices.Reverse(elements)
	return elements
}

// sort returns the selected elements in order. Equal numbers go by their elements.
// Equal texts keep the collection's order, unless it has none.
func (o *options) sort(c *engine.Call, elements [][]byte, unordered bool) ([][]byte, error) {
	items := make([]keysort.Item, len(elements))
	tie := func(i, j int) int { return bytes.Compare(elements[i], elements[j]) }
	if o.alpha {
		byElement, byText := tie, o.keyByText(c, elements, items)
		if tie = byText; unordered {
			tie = func(i, j int) int { return cmp.Or(byText(i, j), byElement(i, j)) }
		}
	} else if err := o.keyByNumber(c, elements, items); err != nil {
		return nil, err
	}
	if ascending := tie; o.descending {
		tie = func(i, j int) int { return ascending(j, i) }
		for i := range items {
			items[i].Key = ^items[i].Key
		}
	}
	from, to := o.window(len(elements))
	keysort.SortRange(items, from, to, tie)
	sorted := make([][]byte, to-from)
	for i := range sorted {
		sorted[i] = elements[items[from+i].Index]
	}
	return sorted, nil
}

func (o *options) keyByNumber(c *engine.Call, elements [][]byte, items []keysort.Item) error {
	for i, text := range elements {
		number, found := 0.0, true
		if o.by != nil {
			text, found = o.by.lookUp(c, text)
		}
		if found {
			var ok bool
			if number, ok = numconv.ParseFloat(text); !ok {
				return errNotNumeric
			}
		}
		items[i] = keysort.Item{Key: keysort.FloatKey(number), Index: i}
	}
	return nil
}

// keyByText keys items by the first bytes in which their texts can differ, and
// returns the full comparison. A missing text comes before the empty one.
func (o *options) keyByText(c *engine.Call, elements [][]byte, items []keysort.Item) func(i, j int) int {
	texts := elements
	var missing []byte
	if o.by != nil {
		texts, missing = make([][]byte, len(elements)), make([]byte, len(elements))
		for i, element := range elements {
			if text, found := o.by.lookUp(c, element); found {
				texts[i] = text
			} else {
				missing[i] = 1
			}
		}
	}
	shared := 0
	for i, text := range texts {
		if i == 0 {
			shared = len(text)
		}
		for shared = min(shared, len(text)); string(text[:shared]) != string(texts[0][:shared]); {
			shared /= 2
		}
	}
	for i, text := range texts {
		items[i] = keysort.Item{Key: btree.Key(text[shared:]), Index: i}
	}
	return func(i, j int) int {
		if missing != nil && missing[i] != missing[j] {
			return int(missing[j]) - int(missing[i])
		}
		return bytes.Compare(texts[i], texts[j])
	}
}

// eachResult visits what the GET patterns give for each element. Patterns can
// multiply the data, so their total is held to the size of a reply.
func (o *options) eachResult(c *engine.Call, elements [][]byte, visit func(value []byte, found bool)) error {
	const leastBytes = len("$-1\r\n")
	budget := resp.MaxReplyBytes - leastBytes*len(elements)*len(o.gets)
	for _, element := range elements {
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
