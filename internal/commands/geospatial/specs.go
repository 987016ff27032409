// Package geospatial holds the commands of the geo group, which work on sorted
// sets whose scores are positions.
package geospatial

import (
	"github.com/trellis-store/trellis/internal/commands/collection"
	"github.com/trellis-store/trellis/internal/commands/sortedsets"
	"github.com/trellis-store/trellis/internal/engine"
)

// Install registers the family.
func Install(e *engine.Engine) { e.Register(engine.GroupGeo, specs()...) }

func specs() []engine.Spec {
	const (
		grows     = engine.Write | engine.DenyOOM
		radius    = "radius <M | KM | FT | MI>"
		area      = "<FROMMEMBER member | FROMLONLAT longitude latitude> <BYRADIUS " + radius + " | BYBOX width height <M | KM | FT | MI>>"
		selection = " [ASC | DESC] [COUNT count [ANY]]"
		details   = " [WITHCOORD] [WITHDIST] [WITHHASH]"
		store     = " [STORE key | STOREDIST key]"
	)
	pool := new(collection.Pool[workspace])
	return []engine.Spec{
		{
			Name: "GEOADD", Arity: -5, Flags: grows, Keys: engine.WritesKey, Run: runGeoAdd,
			Doc: engine.Doc{Summary: "Add members with their positions to a sorted set.", Syntax: "key [NX | XX] [CH] longitude latitude member [longitude latitude member ...]", Since: "3.2.0", Cost: "O(log N) per member"},
		},
		{
			Name: "GEOPOS", Arity: -2, Flags: engine.ReadOnly, Keys: engine.ReadsKey, Run: runGeoPos, Prefetch: sortedsets.PrefetchMembers,
			Doc: engine.Doc{Summary: "Read the positions of members.", Syntax: "key [member [member ...]]", Since: "3.2.0", Cost: "O(1) per member"},
		},
		{
			Name: "GEOHASH", Arity: -2, Flags: engine.ReadOnly, Keys: engine.ReadsKey, Run: runGeoHash, Prefetch: sortedsets.PrefetchMembers,
			Doc: engine.Doc{Summary: "Read the positions of members as geohashes.", Syntax: "key [member [member ...]]", Since: "3.2.0", Cost: "O(1) per member"},
		},
		{
			Name: "GEODIST", Arity: -4, Flags: engine.ReadOnly, Keys: engine.ReadsKey, Run: runGeoDist, Prefetch: sortedsets.PrefetchMembers,
			Doc: engine.Doc{Summary: "Measure the distance between two members.", Syntax: "key member1 member2 [M | KM | FT | MI]", Since: "3.2.0", Cost: "O(1)"},
		},
		{
			Name: "GEOSEARCH", Arity: -7, Flags: engine.ReadOnly, Keys: engine.ReadsKey, Run: search(pool, searchForm{}),
			Doc: engine.Doc{Summary: "Find the members in a circle or a box.", Syntax: "key " + area + selection + details, Since: "6.2.0", Cost: "O(log N + points near the area)"},
		},
		{
			Name: "GEOSEARCHSTORE", Arity: -8, Flags: grows, Keys: []engine.KeySpec{engine.KeyAt(1, engine.Modify), engine.KeyAt(2, engine.Reveal)}, Run: search(pool, searchForm{stores: true}),
			Doc: engine.Doc{Summary: "Store the members in a circle or a box.", Syntax: "destination source " + area + selection + " [STOREDIST]", Since: "6.2.0", Cost: "O(log N + points near the area)"},
		},
		{
			Name: "GEORADIUS", Arity: -6, Flags: grows, Keys: radiusKeys(6), Run: search(pool, searchForm{center: atPoint, stores: true}),
			Doc: engine.Doc{Summary: "Find or store the members near a position.", Syntax: "key longitude latitude " + radius + details + selection + store, Since: "3.2.0", Cost: "O(log N + points near the area)"},
		},
		{
			Name: "GEORADIUS_RO", Arity: -6, Flags: engine.ReadOnly, Keys: engine.ReadsKey, Run: search(pool, searchForm{center: atPoint}),
			Doc: engine.Doc{Summary: "Find the members near a position.", Syntax: "key longitude latitude " + radius + details + selection, Since: "3.2.10", Cost: "O(log N + points near the area)"},
		},
		{
			Name: "GEORADIUSBYMEMBER", Arity: -5, Flags: grows, Keys: radiusKeys(5), Run: search(pool, searchForm{center: atMember, stores: true}),
			Doc: engine.Doc{Summary: "Find or store the members near a member.", Syntax: "key member " + radius + details + selection + store, Since: "3.2.0", Cost: "O(log N + points near the area)"},
		},
		{
			Name: "GEORADIUSBYMEMBER_RO", Arity: -5, Flags: engine.ReadOnly, Keys: engine.ReadsKey, Run: search(pool, searchForm{center: atMember}),
			Doc: engine.Doc{Summary: "Find the members near a member.", Syntax: "key member " + radius + details + selection, Since: "3.2.10", Cost: "O(log N + points near the area)"},
		},
	}
}

// radiusKeys declares the keys of a radius search whose options begin at the
// given argument. Of several destinations the last one counts.
func radiusKeys(options int) []engine.KeySpec {
	find := func(args [][]byte) (first, last int) {
		first = len(args)
		for i := options; i+1 < len(args); i++ {
			if engine.IsKeyword(args[i], "STORE") || engine.IsKeyword(args[i], "STOREDIST") {
				i++
				first, last = i, i
			}
		}
		return first, last
	}
	return []engine.KeySpec{engine.KeyAt(1, engine.Reveal), {Find: find, Step: 1, Access: engine.Modify}}
}
