package numconv

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestFloatsReadBack(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 4000 {
		for _, f := range []float64{math.Float64frombits(r.Uint64() >> r.IntN(64)), r.NormFloat64() * math.Pow10(r.IntN(40)-15), math.Ldexp(1, r.IntN(2098)-1074)} {
			text := string(AppendFloat(nil, f))
			if back, err := strconv.ParseFloat(text, 64); !math.IsNaN(f) && (err != nil || back != f) {
				t.Fatalf("%v printed as %s", f, text)
			}
		}
	}
}

func TestFloatsHaveTheDigitsOfRedis(t *testing.T) {
	for _, text := range []string{"40.583910950720274", "-0.058289715140737997", "158.47052246332169", "2026138764823374.3"} {
		if f, _ := ParseFloat([]byte(text)); string(AppendFloat(nil, f)) != text {
			t.Errorf("%s printed as %s", text, AppendFloat(nil, f))
		}
	}
}
