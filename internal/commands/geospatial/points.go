package geospatial

import (
	"math"
	"strconv"

	"github.com/trellis-store/trellis/internal/commands/sortedsets"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/geo"
	"github.com/trellis-store/trellis/internal/numconv"
	"github.com/trellis-store/trellis/internal/resp"
	"github.com/trellis-store/trellis/internal/types/zset"
)

// parsePoint reads arguments i and i+1 as a longitude and a latitude.
func parsePoint(c *engine.Call, i int) (p geo.Point, err error) {
	if p.Lon, err = c.Float(i); err != nil {
		return p, err
	}
	if p.Lat, err = c.Float(i + 1); err == nil && !p.Valid() {
		err = resp.Errorf("ERR invalid longitude,latitude pair %s,%s", formatDegrees(p.Lon), formatDegrees(p.Lat))
	}
	return p, err
}

func formatDegrees(f float64) []byte {
	if math.IsInf(f, 0) {
		return numconv.AppendFloat(nil, f)
	}
	return strconv.AppendFloat(nil, f, 'f', 6, 64)
}

// parseUnit returns the length in meters of the unit that argument i names.
func parseUnit(c *engine.Call, i int) (float64, error) {
	switch c.Keyword(i) {
	case "M":
		return 1, nil
	case "KM":
		return 1000, nil
	case "FT":
		return 0.3048, nil
	case "MI":
		return 1609.34, nil
	}
	return 0, resp.Error("ERR unsupported unit provided. please use M, KM, FT, MI")
}

// replyDistance writes a distance with four decimals, as a string in both protocols.
func replyDistance(w *resp.Writer, distance float64) {
	var room [24]byte
	n := int64(math.RoundToEven(distance * 1e4))
	text := numconv.AppendInt(room[:0], n/1e4)
	w.Bulk(append(text, '.', byte('0'+n/1000%10), byte('0'+n/100%10), byte('0'+n/10%10), byte('0'+n%10)))
}

func replyPoint(w *resp.Writer, p geo.Point) {
	w.Array(2)
	w.Double(p.Lon)
	w.Double(p.Lat)
}

func runGeoAdd(c *engine.Call) error {
	var o sortedsets.AddOptions
	first := 2
options:
	for ; ; first++ {
		switch c.Keyword(first) {
		case "NX":
			o.OnlyNew = true
		case "XX":
			o.OnlyExisting = true
		case "CH":
			o.CountChanged = true
		default:
			break options
		}
	}
	if rest := len(c.Args) - first; rest == 0 || rest%3 != 0 || o.OnlyNew && o.OnlyExisting {
		return resp.ErrSyntax
	}
	var room [8]zset.Entry
	entries := room[:0]
	for i := first; i < len(c.Args); i += 3 {
		p, err := parsePoint(c, i)
		if err != nil {
			return err
		}
		entries = append(entries, zset.Entry{Member: c.Args[i+2], Score: p.Score()})
	}
	return sortedsets.Add(c, o, entries)
}

func runGeoPos(c *engine.Call) error {
	return replyEach(c, replyPoint, (*resp.Writer).NullArray)
}

func runGeoHash(c *engine.Call) error {
	return replyEach(c, func(w *resp.Writer, p geo.Point) {
		hash := p.Geohash()
		w.Bulk(hash[:])
	}, (*resp.Writer).Null)
}

// replyEach answers for each member that the command names.
func replyEach(c *engine.Call, found func(*resp.Writer, geo.Point), missing func(*resp.Writer)) error {
	v, err := sortedsets.Read(c, c.Args[1])
	if err != nil {
		return err
	}
	c.Reply.Array(len(c.Args) - 2)
	for _, member := range c.Args[2:] {
		if s := v.Find(member); s.Found {
			found(c.Reply, geo.FromScore(s.Score))
		} else {
			missing(c.Reply)
		}
	}
	return nil
}

func runGeoDist(c *engine.Call) (err error) {
	unit := 1.0
	if len(c.Args) > 5 {
		return resp.ErrSyntax
	}
	if len(c.Args) == 5 {
		if unit, err = parseUnit(c, 4); err != nil {
			return err
		}
	}
	v, err := sortedsets.Read(c, c.Args[1])
	if a, b := v.Find(c.Args[2]), v.Find(c.Args[3]); a.Found && b.Found {
		replyDistance(c.Reply, geo.Distance(geo.FromScore(a.Score), geo.FromScore(b.Score))/unit)
	} else {
		c.Reply.Null()
	}
	return err
}
