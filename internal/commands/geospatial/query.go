package geospatial

import (
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/geo"
	"github.com/trellis-store/trellis/internal/resp"
	"github.com/trellis-store/trellis/internal/types/zset"
)

// A center says how a search gives its centre.
type center uint8

const (
	inOptions center = iota
	atPoint
	atMember
)

// A shape says which kind of area a search covers.
type shape uint8

const (
	noShape shape = iota
	circle
	box
)

// A searchForm is one of the search commands: GEOSEARCH if its options give the
// centre, and otherwise GEORADIUS.
type searchForm struct {
	center center
	stores bool
}

// A query is a parsed search.
type query struct {
	searchForm
	set zset.View

	from          center
	point         geo.Point
	shape         shape
	width, height float64 // In units. A circle's radius is its width.
	unitMeters    float64

	sorted, farthestFirst bool
	count                 int64 // 0 for no limit.
	anyMatches            bool

	withDist, withHash, withCoord bool

	destinationAt int // The index of the key to store in, or 0.
	storeDist     bool
}

// parse reads the arguments after the key at index i, whose set is open.
func (q *query) parse(c *engine.Call, i int) (err error) {
	i++
	if q.center != inOptions {
		if i, err = q.parseCenter(c, i, q.center); err != nil {
			return err
		}
		// Redis does not look at the radius around a member of a missing key.
		if _, err = q.parseCircle(c, i); q.center == atMember && q.set.Len() == 0 {
			err = nil
		}
		i += 2
	}
	for i < len(c.Args) && err == nil {
		i, err = q.parseOption(c, i)
	}
	if err != nil {
		return err
	}
	return q.check(c)
}

// parseOption, like the other parse methods, returns the index after what it read.
func (q *query) parseOption(c *engine.Call, i int) (next int, err error) {
	switch word := c.Keyword(i); word {
	case "WITHDIST":
		q.withDist = true
	case "WITHHASH":
		q.withHash = true
	case "WITHCOORD":
		q.withCoord = true
	case "ANY":
		q.anyMatches = true
	case "ASC", "DESC":
		q.sorted, q.farthestFirst = true, word == "DESC"
	case "COUNT":
		if q.count, err = c.Int(i + 1); err == nil && q.count <= 0 {
			err = resp.ErrCountBelowOne
		}
		return i + 2, err
	default:
		if q.center == inOptions {
			return q.parseSearchOption(c, i, word)
		}
		if !q.stores || word != "STORE" && word != "STOREDIST" || i+1 == len(c.Args) {
			return 0, resp.ErrSyntax
		}
		q.destinationAt, q.storeDist = i+1, word == "STOREDIST"
		return i + 2, nil
	}
	return i + 1, nil
}

// parseSearchOption reads the options that only GEOSEARCH and GEOSEARCHSTORE have.
func (q *query) parseSearchOption(c *engine.Call, i int, word string) (next int, err error) {
	switch rest := len(c.Args) - i - 1; {
	case word == "STOREDIST" && q.stores:
		q.storeDist = true
		return i + 1, nil
	case word == "FROMMEMBER" && rest >= 1 && q.from != atPoint:
		return q.parseCenter(c, i+1, atMember)
	case word == "FROMLONLAT" && rest >= 2 && q.from != atMember:
		return q.parseCenter(c, i+1, atPoint)
	case word == "BYRADIUS" && rest >= 2 && q.shape != box:
		return q.parseCircle(c, i+1)
	case word == "BYBOX" && rest >= 3 && q.shape != circle:
		return q.parseBox(c, i+1)
	}
	return 0, resp.ErrSyntax
}

func (q *query) parseCenter(c *engine.Call, i int, from center) (next int, err error) {
	if q.from = from; from == atPoint {
		q.point, err = parsePoint(c, i)
		return i + 2, err
	}
	s := q.set.Find(c.Args[i])
	if !s.Found && q.set.Len() > 0 {
		return 0, resp.Error("ERR could not decode requested zset member")
	}
	q.point = geo.FromScore(s.Score)
	return i + 1, nil
}

func (q *query) parseCircle(c *engine.Call, i int) (next int, err error) {
	q.shape = circle
	if q.width, err = c.Float(i); err != nil {
		return 0, resp.Error("ERR need numeric radius")
	}
	if q.width < 0 {
		return 0, resp.Error("ERR radius cannot be negative")
	}
	q.unitMeters, err = parseUnit(c, i+1)
	return i + 2, err
}

func (q *query) parseBox(c *engine.Call, i int) (next int, err error) {
	q.shape = box
	if q.width, err = c.Float(i); err != nil {
		return 0, resp.Error("ERR need numeric width")
	}
	if q.height, err = c.Float(i + 1); err != nil {
		return 0, resp.Error("ERR need numeric height")
	}
	if q.width < 0 || q.height < 0 {
		return 0, resp.Error("ERR height or width cannot be negative")
	}
	q.unitMeters, err = parseUnit(c, i+2)
	return i + 3, err
}

// check refuses options that are missing or do not go together.
func (q *query) check(c *engine.Call) error {
	switch {
	case q.destinationAt != 0 && q.details() > 0:
		culprit := "STORE option in GEORADIUS"
		if q.center == inOptions {
			culprit = "GEOSEARCHSTORE"
		}
		return resp.Errorf("ERR %s is not compatible with WITHDIST, WITHHASH and WITHCOORD options", culprit)
	case q.from == inOptions:
		return resp.Errorf("ERR exactly one of FROMMEMBER or FROMLONLAT can be specified for %s", c.Args[0])
	case q.shape == noShape:
		return resp.Errorf("ERR exactly one of BYRADIUS and BYBOX can be specified for %s", c.Args[0])
	case q.anyMatches && q.count == 0:
		return resp.Error("ERR the ANY argument requires COUNT argument")
	}
	return nil
}

// details returns how many WITH options are set.
func (q *query) details() (n int) {
	for _, with := range [...]bool{q.withDist, q.withHash, q.withCoord} {
		if with {
			n++
		}
	}
	return n
}
