package rules

import (
	"hash/maphash"
	"math/bits"
)

// A property is a member that a schema describes or requires.
type property struct {
	name     string // In canonical form.
	rule     *rule  // Nil if it is only required.
	required bool
}

// properties is an open-addressed table. A handful of names is the usual case, and
// for those it beats a map by hashing only three of a name's bytes.
type properties struct {
	slots []*property
	seed  *maphash.Seed // Set if there are too many names for that.
}

func newProperties(all []*property) (p properties) {
	const few = 32
	if len(all) == 0 {
		return p
	}
	if p.slots = make([]*property, 4<<bits.Len(uint(len(all)))); len(all) > few {
		p.seed = new(maphash.MakeSeed())
	}
	for _, each := range all {
		*p.slot([]byte(each.name)) = each
	}
	return p
}

func (p *properties) slot(name []byte) **property {
	var i int
	if n := len(name); p.seed != nil {
		i = int(maphash.Bytes(*p.seed, name) >> 32)
	} else if n > 0 {
		i = n*7 + int(name[0])*3 + int(name[n-1])*5 + int(name[n/2])
	}
	for ; ; i++ {
		if slot := &p.slots[i&(len(p.slots)-1)]; *slot == nil || (*slot).name == string(name) {
			return slot
		}
	}
}

func (p *properties) find(name []byte) *property {
	if p.slots == nil {
		return nil
	}
	return *p.slot(name)
}
