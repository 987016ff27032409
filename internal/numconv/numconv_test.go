package numconv

import (
	"math"
	"strconv"
	"testing"
)

func TestAppendFloat(t *testing.T) {
	for want, f := range map[string]float64{
		"1.5": 1.5, "-0.01": -0.01, "3": 3, "inf": math.Inf(1), "0.30000000000000004": 0.30000000000000004,
		"0.000001": 1e-6, "1e-7": 1e-7, "1.2345e-5": 1.2345e-5, "1e+20": 1e20, "1.7976931348623157e+308": math.MaxFloat64,
		"8589934592000001": 8589934592000001, "1.234567891234e+4": 12345.67891234,
	} {
		if got := string(AppendFloat(nil, f)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestParseFloatRefuses(t *testing.T) {
	for _, text := range []string{"", " 1", "1 ", "nan", "1e999", "1e-999", "1_0", "1.2.3", "-", "."} {
		if f, ok := ParseFloat([]byte(text)); ok {
			t.Errorf("%q read as %v", text, f)
		}
	}
}

func TestAppendSum(t *testing.T) {
	for _, c := range [][3]string{
		{"0.1", "0.2", "0.3"}, {"10.5", "0.25", "10.75"}, {"5.0e3", "2.0e2", "5200"}, {"1", "-1", "0"},
		{"100", "0", "100"}, {"17179869184", "1.5", "17179869185.5"}, {"1", "inf", ""},
	} {
		x, _ := ParseLongDouble([]byte(c[0]))
		y, _ := ParseLongDouble([]byte(c[1]))
		if got, ok := AppendSum(nil, x, y); string(got) != c[2] || ok != (c[2] != "") {
			t.Errorf("%s + %s = %s, want %s", c[0], c[1], got, c[2])
		}
	}
}

func FuzzNumbers(f *testing.F) {
	for _, seed := range []string{"0", "-0", "007", "-9223372036854775808", "9223372036854775808", "12.34", "1e5", "0x1f"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		want, err := strconv.ParseInt(text, 10, 64)
		canonical := err == nil && strconv.FormatInt(want, 10) == text
		if got, ok := ParseInt([]byte(text)); ok != canonical || ok && got != want {
			t.Fatalf("ParseInt(%q) = %d, %v", text, got, ok)
		}
		got, ok := ParseFloat([]byte(text))
		if !ok {
			return
		}
		if want, err := strconv.ParseFloat(text, 64); err == nil && got != want {
			t.Fatalf("ParseFloat(%q) = %v", text, got)
		}
		if back, _ := ParseFloat(AppendFloat(nil, got)); back != got {
			t.Fatalf("%v prints as %s", got, AppendFloat(nil, got))
		}
	})
}
