package geo

import (
	"math"
	"slices"
)

// An Area is a circle or a box around a point.
type Area struct {
	center                Point
	halfWidth, halfHeight float64 // In meters; both the radius for a circle.
	box                   bool

	cosLat float64
	// No point farther than this from the centre, in degrees, is inside. The
	// test spares most outside points the trigonometry.
	lonReach, latReach float64
}

// Circle returns the area within radius meters of center.
func Circle(center Point, radius float64) Area { return newArea(center, radius, radius, false) }

// Box returns the area of the given width and height in meters around center.
func Box(center Point, width, height float64) Area { return newArea(center, width/2, height/2, true) }

func newArea(center Point, halfWidth, halfHeight float64, box bool) Area {
	const margin = 1e-6 // Degrees, far above any rounding error.
	a := Area{center: center, halfWidth: halfWidth, halfHeight: halfHeight, box: box}
	a.cosLat = math.Cos(radians(center.Lat))
	a.latReach = degrees(halfHeight/earthRadiusMeters) + margin
	a.lonReach = MaxLongitude
	// A distance spans most longitude at the latitude nearest to a pole.
	narrowest := math.Cos(radians(min(math.Abs(center.Lat)+a.latReach, 90)))
	if angle := halfWidth / earthRadiusMeters / 2; angle < narrowest/2 {
		a.lonReach = degrees(2*math.Asin(angle/narrowest)) + margin
	}
	return a
}

// Contains reports whether p is in the area, and if so its distance from the
// centre in meters.
func (a *Area) Contains(p Point) (meters float64, inside bool) {
	lonGap := math.Abs(p.Lon - a.center.Lon)
	if math.Abs(p.Lat-a.center.Lat) > a.latReach || lonGap > a.lonReach && 360-lonGap > a.lonReach {
		return 0, false
	}
	if a.box && (latitudeDistance(p, a.center) > a.halfHeight || Distance(p, Point{a.center.Lon, p.Lat}) > a.halfWidth) {
		return 0, false
	}
	meters = distance(a.center, p, a.cosLat)
	return meters, a.box || meters <= a.halfWidth
}

// A Span is the scores from Min up to, but not including, Max.
type Span struct {
	Min, Max float64
}

// MaxSpans is the most spans that AppendSpans adds.
const MaxSpans = 16

// AppendSpans appends disjoint spans that hold the area's points: the cell of
// the centre and those of its neighbours that the area reaches. Their size and
// order are those that Redis uses, since unsorted searches reveal both.
func (a *Area) AppendSpans(dst []Span) []Span {
	want := a.bounds()
	home := a.home(a.precision())
	if home.precision > 1 && !home.neighboursCover(want) {
		home = a.home(home.precision - 1)
	}
	has, first := home.bounds(), len(dst)
	for _, step := range [...][2]int32{{0, 0}, {0, 1}, {0, -1}, {1, 0}, {-1, 0}, {1, 1}, {-1, 1}, {1, -1}, {-1, -1}} {
		dx, dy := step[0], step[1]
		if home.precision > 1 && (dy < 0 && has.south < want.south || dy > 0 && has.north > want.north ||
			dx < 0 && has.west < want.west || dx > 0 && has.east > want.east) {
			continue
		}
		c := home.neighbour(dx, dy)
		if slices.Contains(dst[first:], c.span()) {
			continue
		}
		dst = append(dst, c.span())
		// Points on the very limits of the map have cells just outside the grid.
		side := uint32(1) << c.precision
		if c.x == side-1 {
			dst = append(dst, cell{side, c.y, c.precision}.span())
		}
		if c.y == side-1 {
			dst = append(dst, cell{c.x, side, c.precision}.span())
		}
		if c.x == side-1 && c.y == side-1 {
			dst = append(dst, cell{side, side, c.precision}.span())
		}
	}
	return dst
}

func (c cell) span() Span {
	shift := 2 * (fullPrecision - c.precision)
	return Span{float64(c.hash() << shift), float64((c.hash() + 1) << shift)}
}

// home returns the cell of the grid that holds the centre, or has it on its edge.
func (a *Area) home(precision uint) cell {
	c, last := cellAt(a.center, MaxLatitude, precision), uint32(1)<<precision-1
	return cell{min(c.x, last), min(c.y, last), precision}
}

func (c cell) neighboursCover(b bounds) bool {
	northEast, southWest := c.neighbour(1, 1).bounds(), c.neighbour(-1, -1).bounds()
	return northEast.north >= b.north && northEast.east >= b.east && southWest.south <= b.south && southWest.west <= b.west
}

// bounds returns a rectangle of degrees around the area.
func (a *Area) bounds() bounds {
	dLat := degrees(a.halfHeight / earthRadiusMeters)
	poleward := a.center.Lat + dLat
	if a.center.Lat < 0 {
		poleward = a.center.Lat - dLat
	}
	dLon := degrees(a.halfWidth / earthRadiusMeters / math.Cos(radians(poleward)))
	return bounds{a.center.Lon - dLon, a.center.Lon + dLon, a.center.Lat - dLat, a.center.Lat + dLat}
}

// precision returns the grid whose cells are a little larger than the area.
func (a *Area) precision() uint {
	const halfEquatorMeters = 20037726.37
	reach := a.halfWidth
	if a.box {
		reach = math.Hypot(a.halfWidth, a.halfHeight)
	}
	if reach == 0 {
		return fullPrecision
	}
	bits := -1
	for ; reach < halfEquatorMeters; reach *= 2 {
		bits++
	}
	// Cells narrow towards the poles.
	if lat := math.Abs(a.center.Lat); lat > 80 {
		bits -= 2
	} else if lat > 66 {
		bits--
	}
	return uint(min(max(bits, 1), fullPrecision))
}
