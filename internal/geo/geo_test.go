package geo

import (
	"math"
	"math/rand/v2"
	"testing"
)

func randomPoint(r *rand.Rand) Point {
	return Point{(r.Float64()*2 - 1) * MaxLongitude, (r.Float64()*2 - 1) * MaxLatitude}
}

func TestScoreKeepsAPointWithinHalfAMeter(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 10000 {
		p := randomPoint(r)
		q := FromScore(p.Score())
		if d := Distance(p, q); d > 0.5 || q.Score() != p.Score() {
			t.Fatalf("%v came back as %v, %v m away", p, q, d)
		}
	}
}

func TestAnyScoreIsAValidPoint(t *testing.T) {
	for _, score := range []float64{0, -1, 0.5, 1 << 52, 1 << 63, 1e300, -1e300, math.Inf(1), math.Inf(-1)} {
		if p := FromScore(score); !p.Valid() {
			t.Errorf("FromScore(%v) = %v", score, p)
		}
	}
}

func TestGeohash(t *testing.T) {
	if got := (Point{Lon: 10.40744, Lat: 57.64911}).Geohash(); string(got[:]) != "u4pruydqqv0" {
		t.Errorf("got %s", got)
	}
}

// TestSearchFindsWhatAScanFinds covers the poles and the date line too.
func TestSearchFindsWhatAScanFinds(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	found := 0
	for range 4000 {
		center, size := randomPoint(r), math.Pow(10, 1+6.5*r.Float64())
		if r.IntN(10) == 0 {
			center.Lon = math.Copysign(MaxLongitude, center.Lon)
		}
		area := Circle(center, size)
		if r.IntN(2) == 0 {
			area = Box(center, 2*size*r.Float64(), 2*size*r.Float64())
		}
		spans := area.AppendSpans(nil)
		for range 100 {
			reach := degrees(size / earthRadiusMeters)
			p := Point{
				Lon: math.Remainder(center.Lon+r.NormFloat64()*reach/area.cosLat, 360),
				Lat: center.Lat + r.NormFloat64()*reach,
			}
			if p.Lat = max(min(p.Lat, MaxLatitude), -MaxLatitude); r.IntN(10) == 0 {
				p.Lon = MaxLongitude
			}
			score := p.Score()
			p = FromScore(score)
			want := Distance(center, p) <= size
			if area.box {
				want = latitudeDistance(center, p) <= area.halfHeight && Distance(p, Point{center.Lon, p.Lat}) <= area.halfWidth
			}
			covering := 0
			for _, s := range spans {
				if s.Min <= score && score < s.Max {
					covering++
				}
			}
			if _, got := area.Contains(p); got != want || covering > 1 || want && covering == 0 {
				t.Fatalf("%+v and %v: Contains is %v, want %v; in %d spans", area, p, got, want, covering)
			}
			if want {
				found++
			}
		}
	}
	if found < 10000 {
		t.Errorf("only %d points were inside", found)
	}
}
