package jsonpack_test

import (
	"encoding/hex"
	"encoding/json"
	"math"
	"math/big"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/trellis-store/trellis/internal/jsonpack"
)

func TestLayoutExample(t *testing.T) {
	buf := jsonpack.AppendString(jsonpack.AppendInt(jsonpack.Open(jsonpack.Open(nil)), 1), []byte("x"))
	jsonpack.CloseArray(buf, jsonpack.HeaderSize, 2, false)
	buf, _ = jsonpack.CloseNamed(buf, 0, jsonpack.AppendName(nil, []byte("a")), 1, false)
	if got := hex.EncodeToString(buf); got != "f80f000200f608000200b101780161" {
		t.Errorf("got %s", got)
	}
}

func number(t rapid.TB, text string) []byte {
	packed, end, err := jsonpack.ParseNumber(nil, []byte(text), 0)
	if err != nil || end != len(text) || jsonpack.Size(packed) != len(packed) {
		t.Fatalf("%s: read %d bytes as %x: %v", text, end, packed, err)
	}
	return packed
}

func format(packed []byte) string { return string(jsonpack.FormatNumber(nil, packed)) }

func TestNumbersPrintAsInRedisJSON(t *testing.T) {
	for text, want := range map[string]string{
		"0": "0", "-0": "-0.0", "0e9": "0.0", "3.00": "3.0", "1e3": "1000.0", "12.5E-1": "1.25",
		"1e-5": "0.00001", "0.0000099": "9.9e-6", "9999999999999998.0": "9999999999999998.0", "1e16": "1e16",
		"1.20e+308": "1.2e308", "5e-324": "5e-324", "1e-400": "1e-400", "9.204938554384977": "9.204938554384977",
		"18446744073709551615": "18446744073709551615", "-18446744073709551616": "-18446744073709551616",
		"0.000012345678901234567": "0.000012345678901234567", "3.14159265358979323846": "3.14159265358979323846",
	} {
		if got := format(number(t, text)); got != want {
			t.Errorf("%s prints as %s, want %s", text, got, want)
		}
	}
}

func TestNumbersLoseNothing(t *testing.T) {
	texts := rapid.StringMatching(`-?(0|[1-9][0-9]{0,22})(\.0{0,8}[0-9]{1,20})?([eE][-+]?[0-9]{1,2})?`)
	exact := func(text string) *big.Rat {
		r, _ := new(big.Rat).SetString(text)
		return r
	}
	rapid.Check(t, func(t *rapid.T) {
		all := rapid.SliceOfN(texts, 10, 10).Draw(t, "numbers")
		for _, a := range all {
			packed := number(t, a)
			if nearest, _ := strconv.ParseFloat(a, 64); exact(format(packed)).Cmp(exact(a)) != 0 || jsonpack.Float64(packed) != nearest {
				t.Fatalf("%s became %s, or %v", a, format(packed), jsonpack.Float64(packed))
			}
			if isInteger := !strings.ContainsAny(a, ".eE") && a != "-0"; isInteger != (jsonpack.KindOf(packed) == jsonpack.Integer) {
				t.Fatalf("%s is of kind %v", a, jsonpack.KindOf(packed))
			}
			for _, b := range all {
				if got := jsonpack.CompareNumbers(packed, number(t, b)); got != exact(a).Cmp(exact(b)) {
					t.Fatalf("%s compares to %s as %d", a, b, got)
				}
			}
		}
		for scale, digits := 1, "1234567890123456"[:rapid.IntRange(1, 16).Draw(t, "digits")]; scale < len(digits)+5; scale++ {
			padded := strings.Repeat("0", max(scale+1-len(digits), 0)) + strings.TrimSuffix(digits, "0")
			if text := padded[:max(len(padded)-scale, 1)] + "." + padded[max(len(padded)-scale, 1):]; format(number(t, text)) != text {
				t.Fatalf("%s prints as %s", text, format(number(t, text)))
			}
		}
		f := rapid.Float64().Draw(t, "double")
		if packed := jsonpack.AppendFloat(nil, f); math.Float64bits(jsonpack.Float64(packed)) != math.Float64bits(f) {
			t.Fatalf("%v became %s", f, format(packed))
		}
	})
}

func TestArithmetic(t *testing.T) {
	overflow, infinite := jsonpack.ErrOverflow.Error(), jsonpack.ErrInfinite.Error()
	for sum, want := range map[string]string{
		"1 + 2": "3", "5 + 0": "5", "1 + 2.0": "3.0", "0.1 + 0.2": "0.30000000000000004", "-3 * 0": "0", "2 ^ 62": "4611686018427387904",
		"-1 ^ 1001": "-1", "4 ^ 0.5": "2.0", "12000000000000000001 + 2": "12000000000000000003",
		"100000000000000000000 * -3": "-300000000000000000000", "9223372036854775807 + 1": overflow,
		"-9223372036854775808 + -1": overflow, "-9223372036854775808 * -1": overflow, "-1 * -9223372036854775808": overflow,
		"2 ^ 63": overflow, "2 ^ -1": overflow, "1e308 * 10": infinite, "-1 ^ 0.5": infinite,
	} {
		words := strings.Fields(sum)
		result, err := jsonpack.Operator(strings.Index("+*^", words[1])).Apply(nil, number(t, words[0]), number(t, words[2]))
		if err != nil && err.Error() != want || err == nil && format(result) != want {
			t.Errorf("%s: got %x, %v; want %s", sum, result, err, want)
		}
	}
}

func TestStringsHaveOneForm(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		raw := strings.Repeat(rapid.String().Draw(t, "text"), rapid.SampledFrom([]int{1, 10, 200}).Draw(t, "copies"))
		literal, _ := json.Marshal(raw) // It escapes more than the canonical form does.
		text, end, err := jsonpack.AppendCanonical(nil, literal, 1)
		if err != nil || end != len(literal) || string(text) != string(jsonpack.AppendEscaped(nil, []byte(raw))) {
			t.Fatalf("%s became %s: %v", literal, text, err)
		}
		packed := jsonpack.AppendString(nil, text)
		if jsonpack.Size(packed) != len(packed) || jsonpack.StringLen(packed) != len(raw) || string(jsonpack.Unescape(jsonpack.Text(packed), new([]byte))) != raw {
			t.Fatalf("%q is packed as %x", raw, packed)
		}
	})
}
