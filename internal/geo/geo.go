// Package geo turns positions on Earth into sorted-set scores and back, and
// plans searches over those scores.
//
// A score is a 52-bit geohash: 26 bits of latitude in the even positions and 26
// of longitude in the odd ones. Points in one cell of the grid at any precision
// therefore have consecutive scores. The limits, the Earth's radius and the
// rounding are those of Redis, so that scores and distances are interchangeable.
package geo

import "math"

// The area that scores cover, in degrees. It is that of the Web Mercator map.
const (
	MaxLongitude = 180
	MaxLatitude  = 85.05112878
)

const (
	fullPrecision     = 26 // Bits per axis.
	earthRadiusMeters = 6372797.560856
	radiansPerDegree  = math.Pi / 180
)

// A Point is a position in degrees.
type Point struct {
	Lon, Lat float64
}

// Valid reports whether p lies in the area that scores cover.
func (p Point) Valid() bool {
	return math.Abs(p.Lon) <= MaxLongitude && math.Abs(p.Lat) <= MaxLatitude
}

// Score returns the score of a valid point.
func (p Point) Score() float64 { return float64(cellAt(p, MaxLatitude, fullPrecision).hash()) }

// FromScore returns the centre of the cell that a score names. Any number gives
// some valid point, since ZADD can put any score into a geo set.
func FromScore(score float64) Point {
	var hash uint64
	switch {
	case score >= 1<<64:
	case score >= 0:
		hash = uint64(score)
	case score >= -(1 << 63):
		hash = uint64(int64(score))
	default:
		hash = 1 << 63
	}
	b := cell{x: evenBits(hash >> 1), y: evenBits(hash), precision: fullPrecision}.bounds()
	return Point{
		Lon: min((b.west+b.east)/2, MaxLongitude),
		Lat: min((b.south+b.north)/2, MaxLatitude),
	}
}

// Geohash returns the standard 11-character geohash of p. The last character is
// always 0, because a score has too few bits for it.
func (p Point) Geohash() [11]byte {
	const alphabet = "0123456789bcdefghjkmnpqrstuvwxyz"
	hash := cellAt(p, 90, fullPrecision).hash()
	text := [11]byte{10: '0'}
	for i := range 10 {
		text[i] = alphabet[hash>>(2*fullPrecision-5*(i+1))&31]
	}
	return text
}

// Distance returns the great-circle distance between two points in meters.
func Distance(p, q Point) float64 { return distance(p, q, math.Cos(radians(p.Lat))) }

// distance is the haversine formula, given the cosine of p's latitude. The
// conversions here and below forbid fused multiply-adds, whose results would
// differ between processors.
func distance(p, q Point, cosLat float64) float64 {
	v := math.Sin((radians(q.Lon) - radians(p.Lon)) / 2)
	if v == 0 {
		return latitudeDistance(p, q)
	}
	u := math.Sin((radians(q.Lat) - radians(p.Lat)) / 2)
	a := float64(u*u) + float64(cosLat*math.Cos(radians(q.Lat))*v*v)
	return 2 * earthRadiusMeters * math.Asin(math.Sqrt(min(a, 1)))
}

func latitudeDistance(p, q Point) float64 {
	return earthRadiusMeters * math.Abs(radians(q.Lat)-radians(p.Lat))
}

func radians(degrees float64) float64 { return float64(degrees * radiansPerDegree) }
func degrees(radians float64) float64 { return radians / radiansPerDegree }

// A cell is a rectangle of the grid that has 2^precision rows and columns.
type cell struct {
	x, y      uint32
	precision uint
}

type bounds struct {
	west, east, south, north float64
}

func cellAt(p Point, maxLat float64, precision uint) cell {
	side := float64(uint64(1) << precision)
	return cell{
		x:         uint32((p.Lon + MaxLongitude) / (2 * MaxLongitude) * side),
		y:         uint32((p.Lat + maxLat) / (2 * maxLat) * side),
		precision: precision,
	}
}

func (c cell) hash() uint64 { return spreadBits(c.x)<<1 | spreadBits(c.y) }

func (c cell) bounds() bounds {
	share := 1 / float64(uint64(1)<<c.precision)
	edge := func(i, limit float64) float64 { return float64(i*share*(2*limit)) - limit }
	x, y := float64(c.x), float64(c.y)
	return bounds{
		west: edge(x, MaxLongitude), east: edge(x+1, MaxLongitude),
		south: edge(y, MaxLatitude), north: edge(y+1, MaxLatitude),
	}
}

// neighbour returns the cell dx columns east and dy rows north, wrapping around.
func (c cell) neighbour(dx, dy int32) cell {
	mask := uint32(1)<<c.precision - 1
	return cell{(c.x + uint32(dx)) & mask, (c.y + uint32(dy)) & mask, c.precision}
}

// spreadBits moves bit i of n to bit 2i.
func spreadBits(n uint32) uint64 {
	v := uint64(n)
	v = (v | v<<16) & 0x0000ffff0000ffff
	v = (v | v<<8) & 0x00ff00ff00ff00ff
	v = (v | v<<4) & 0x0f0f0f0f0f0f0f0f
	v = (v | v<<2) & 0x3333333333333333
	return (v | v<<1) & 0x5555555555555555
}

// evenBits undoes spreadBits.
func evenBits(v uint64) uint32 {
	v &= 0x5555555555555555
	v = (v | v>>1) & 0x3333333333333333
	v = (v | v>>2) & 0x0f0f0f0f0f0f0f0f
	v = (v | v>>4) & 0x00ff00ff00ff00ff
	v = (v | v>>8) & 0x0000ffff0000ffff
	return uint32(v | v>>16)
}
