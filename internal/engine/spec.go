package engine

import (
	"strings"

	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/numconv"
)

// A Spec declares a command.
type Spec struct {
	// Name is in upper case. A subcommand's is two words, such as "CONFIG GET"; its
	// container, with a HELP subcommand, comes into being with it.
	Name string
	// Arity counts the name and any subcommand; -n means at least n.
	Arity int
	Flags Flags
	Keys  []KeySpec
	// ACL lists categories beyond those that follow from the group and Flags.
	ACL Category
	Doc Doc
	Run func(*Call) error

	// ExclusiveIf makes the command Exclusive for some arguments only.
	ExclusiveIf func(args [][]byte) bool
	// OnlyReadsIf, for a MayWrite command, reports that with these arguments it will not. One gate is held.
	OnlyReadsIf func(args [][]byte) bool
	// Prefetch, if set, is called before a batch runs when the first key holds an
	// Object, to start loading what Run will read. It is called with stage 0, 1, ...
	// for as long as it returns true, with other requests' calls in between to give
	// memory time. The arguments are unchecked beyond their number, the Object may
	// be of any kind, and it may change or be replaced between stages; note is the
	// hook's own, for something like a hash.
	Prefetch func(o cell.Object, args [][]byte, stage int, note *uint64) (more bool)

	// Register fills in the rest.

	// Group is the command's family.
	Group Group
	// ID numbers an engine's commands from 0.
	ID int
	// Container is the command that this is a subcommand of, or nil.
	Container   *Spec
	Subcommands []*Spec

	word            string  // The last word of Name.
	lower, caseBits nameKey // Of word, and of the bits in which its letters may differ.
	oneKey          int     // The key's index if there is always exactly one, else 0.
}

// A Doc is what COMMAND DOCS and the reference say of a command.
type Doc struct {
	Summary string
	// Syntax is what follows the name: `key value [NX | XX] [EX seconds] field [field ...]`.
	// Upper case is literal, and <a | b> is a choice that must be made.
	Syntax string
	// Since is the Redis version that brought the command, and empty for Trellis's own.
	Since string
	Cost  string
}

// Flags describe a command. Those up to MayWrite have Redis's meaning.
type Flags uint32

// The flags.
const (
	Write Flags = 1 << iota
	ReadOnly
	DenyOOM // Refused when memory is full.
	Admin
	PubSub
	NoScript
	Blocking
	Loading // Allowed while data loads.
	Fast
	NoAuth    // Allowed before authentication.
	AllowBusy // Allowed while a script overruns; touches no key.
	NoMulti
	// MayWrite marks a command that runs others, which may write.
	MayWrite
	// Exclusive excludes all other work. A command needs it to touch undeclared keys,
	// other clients or engine-wide state.
	Exclusive
	// Immediate commands run at once inside MULTI.
	Immediate
	// Subscribed commands are allowed to a RESP2 subscriber.
	Subscribed
	// Sequenced commands with the same first argument run one at a time, as if it were a key.
	Sequenced
)

// A Category is a set of ACL categories.
type Category uint32

// The ACL categories, in the order of CategoryNames.
const (
	CatKeyspace Category = 1 << iota
	CatRead
	CatWrite
	CatSet
	CatSortedSet
	CatList
	CatHash
	CatString
	CatBitmap
	CatHyperLogLog
	CatGeo
	CatStream
	CatPubSub
	CatAdmin
	CatFast
	CatSlow
	CatBlocking
	CatDangerous
	CatConnection
	CatTransaction
	CatScripting
	CatJSON
	CatSchema
)

// CategoryNames names each bit of a Category.
var CategoryNames = []string{
	"keyspace", "read", "write", "set", "sortedset", "list", "hash", "string", "bitmap", "hyperloglog", "geo",
	"stream", "pubsub", "admin", "fast", "slow", "blocking", "dangerous", "connection", "transaction", "scripting",
	"json", "schema",
}

// Names returns the names of the categories in the set.
func (c Category) Names() (names []string) {
	for i, name := range CategoryNames {
		if c>>i&1 == 1 {
			names = append(names, name)
		}
	}
	return names
}

// A Group is a family of commands, named as in COMMAND DOCS.
type Group string

// The groups.
const (
	GroupGeneric      Group = "generic"
	GroupString       Group = "string"
	GroupList         Group = "list"
	GroupSet          Group = "set"
	GroupSortedSet    Group = "sorted-set"
	GroupHash         Group = "hash"
	GroupStream       Group = "stream"
	GroupBitmap       Group = "bitmap"
	GroupHyperLogLog  Group = "hyperloglog"
	GroupGeo          Group = "geo"
	GroupJSON         Group = "json"
	GroupSchema       Group = "schema"
	GroupPubSub       Group = "pubsub"
	GroupTransactions Group = "transactions"
	GroupScripting    Group = "scripting"
	GroupConnection   Group = "connection"
	GroupServer       Group = "server"
	GroupCluster      Group = "cluster"
)

var groupCategories = map[Group]Category{
	GroupGeneric: CatKeyspace, GroupString: CatString, GroupList: CatList, GroupSet: CatSet,
	GroupSortedSet: CatSortedSet, GroupHash: CatHash, GroupStream: CatStream, GroupBitmap: CatBitmap,
	GroupHyperLogLog: CatHyperLogLog, GroupGeo: CatGeo, GroupJSON: CatJSON, GroupSchema: CatSchema,
	GroupPubSub: CatPubSub, GroupTransactions: CatTransaction, GroupScripting: CatScripting,
	GroupConnection: CatConnection,
}

var flagCategories = [...]struct {
	flag     Flags
	category Category
}{
	{Write, CatWrite}, {ReadOnly, CatRead}, {Admin, CatAdmin | CatDangerous},
	{PubSub, CatPubSub}, {Fast, CatFast}, {Blocking, CatBlocking},
}

func (s *Spec) impliedCategories() Category {
	categories := groupCategories[s.Group]
	if s.Run == nil || s.Group == GroupGeneric && s.ACL&(CatList|CatConnection) != 0 {
		categories = 0 // Containers, SORT and WAITAOF are outside their group's category.
	}
	for _, implied := range flagCategories {
		if s.Flags&implied.flag != 0 {
			categories |= implied.category
		}
	}
	if s.Flags&Fast == 0 {
		categories |= CatSlow
	}
	if s.Group == GroupScripting {
		categories &^= CatRead // A read-only script is still not for a user who may only read.
	}
	return categories
}

// WireName returns the name as replies spell it: "get", "config|get".
func (s *Spec) WireName() string { return strings.ToLower(strings.Replace(s.Name, " ", "|", 1)) }

// Access says what a command does with a key, for ACL rules.
type Access uint8

// The kinds of access. With neither, as for EXISTS, any permission on the key will do.
const (
	Reveal Access = 1 << iota // The reply shows stored data.
	Modify
)

// A KeySpec locates some of a command's keys among its arguments.
type KeySpec struct {
	// First and Last are indexes; a negative Last counts from the end, -1 being the
	// last argument. Step is the distance between keys.
	First, Last, Step int
	// Counted says that the argument before First gives the number of keys.
	Counted bool
	// Find, if set, gives First and Last for the arguments; last < first means none.
	Find   func(args [][]byte) (first, last int)
	Access Access
	// RevealsIf, if set, adds Reveal to Access for some arguments.
	RevealsIf func(args [][]byte) bool
	// ModifiesIf does the same for Modify.
	ModifiesIf func(args [][]byte) bool
}

// KeyAt declares one key.
func KeyAt(i int, access Access) KeySpec { return KeySpec{First: i, Last: i, Step: 1, Access: access} }

// KeysBetween declares a run of keys.
func KeysBetween(first, last int, access Access) KeySpec {
	return KeySpec{First: first, Last: last, Step: 1, Access: access}
}

// KeysCountedAt declares the keys that follow their number, which is argument i.
func KeysCountedAt(i int, access Access) KeySpec {
	return KeySpec{First: i + 1, Step: 1, Counted: true, Access: access}
}

// The key declarations of most commands: one key, the first argument.
var (
	ReadsKey   = []KeySpec{KeyAt(1, Reveal)}
	ChecksKey  = []KeySpec{KeyAt(1, 0)}
	WritesKey  = []KeySpec{KeyAt(1, Modify)}
	UpdatesKey = []KeySpec{KeyAt(1, Reveal|Modify)}
)

// Span returns the indexes of the first and last key among args, Step apart. For
// malformed arguments, which the handler will refuse, there may be none.
func (k *KeySpec) Span(args [][]byte) (first, last int) {
	first, last = k.First, k.Last
	switch {
	case k.Find != nil:
		first, last = k.Find(args)
	case k.Counted:
		n, ok := numconv.ParseInt(args[first-1])
		if !ok || n < 0 || n > int64((len(args)-first)/k.Step) {
			n = 0
		}
		last = first + (int(n)-1)*k.Step
	case last < 0:
		last += len(args)
	}
	return first, min(last, len(args)-1)
}

// EachKey calls visit with each key among args.
func (s *Spec) EachKey(args [][]byte, visit func(key []byte, access Access)) {
	for i := range s.Keys {
		k := &s.Keys[i]
		access := k.Access
		if k.RevealsIf != nil && k.RevealsIf(args) {
			access |= Reveal
		}
		if k.ModifiesIf != nil && k.ModifiesIf(args) {
			access |= Modify
		}
		for at, last := k.Span(args); at <= last; at += max(k.Step, 1) {
			visit(args[at], access)
		}
	}
}
