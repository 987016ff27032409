package rdb

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"
)

// unhex reads hex bytes, and text between single quotes.
func unhex(s string) []byte {
	var b []byte
	for i, part := range strings.Split(s, "'") {
		if i%2 == 1 {
			b = append(b, part...)
			continue
		}
		raw, err := hex.DecodeString(strings.Join(strings.Fields(part), ""))
		if err != nil {
			panic(err)
		}
		b = append(b, raw...)
	}
	return b
}

func strs(kind Kind, s ...string) value { return value{Kind: kind, Strings: s} }

func hashOf(deadlines []int64, s ...string) value {
	return value{Kind: KindHash, Strings: s, Deadlines: deadlines}
}

const (
	redisJSON = "07 81 45e25238df912c"
	// twoEntries is the node of a stream with the entries 5-1 and 6-1.
	twoEntries = `01 10 0000000000000005 0000000000000001 26 26000000 0f00 0201 0001 0101 81'a'02 0001
		0201 0001 0001 0101 0401  0201 0101 0001 0201 0401 ff`
	id51 = " 0000000000000005 0000000000000001 "
	id61 = " 0000000000000006 0000000000000001 "
)

func encodings() map[string]struct {
	bytes string
	want  value
} {
	entries := []entry{{StreamID{5, 1}, []string{"a", "1"}}, {StreamID{6, 1}, []string{"a", "2"}}}
	return map[string]struct {
		bytes string
		want  value
	}{
		"string":     {"00 02 'hi'", strs(KindString, "hi")},
		"int8":       {"00 c0 ff", strs(KindString, "-1")},
		"int16":      {"00 c1 3930", strs(KindString, "12345")},
		"int32":      {"00 c2 00000080", strs(KindString, "-2147483648")},
		"compressed": {"00 c3 09 1e 01'xx' e01100 01'xx'", strs(KindString, strings.Repeat("x", 30))},
		"intset":     {"0b 0c 02000000 02000000 feff 0700", strs(KindSet, "-2", "7")},
		"ziplist": {
			"0a 2c 2c000000 00000000 0800 00 01'a' 03 f1 02 fd 02 fe80 03 c00001 fe04000000 f0ffff7f 09 d000000080 06 4001'b' ff",
			strs(KindList, "a", "0", "12", "-128", "256", "8388607", "-2147483648", "b"),
		},
		"list of ziplists": {"0e 01 0e 0e000000 0a000000 0100 00 01'a' ff", strs(KindList, "a")},
		"list of listpacks": {
			"12 02 01 01'p' 02 1b 1b000000 0500 7f01 dfff02 f1008003 f200008004 f30000008005 ff",
			strs(KindList, "p", "127", "-1", "-32768", "-8388608", "-2147483648"),
		},
		"set listpack": {"14 0a 0a000000 ffff 81'm'02 ff", strs(KindSet, "m")},
		"zipmap":       {"09 09 01 01'f' 01 02 'v' 0000 ff", hashOf([]int64{0}, "f", "v")},
		"hash ziplist": {"0d 0f 0f000000 0c000000 0200 00f2 02f3 ff", hashOf([]int64{0}, "1", "2")},
		"hash with deadlines, packed": {
			"19 00409452a3030000 1d 1d000000 0600 81'a'02 0101 f400409452a303000009 81'b'02 0201 0001 ff",
			hashOf([]int64{4e12, 0}, "a", "1", "b", "2"),
		},
		"hash with deadlines": {"18 6400000000000000 02 03 01'a' c001 00 01'b' c002", hashOf([]int64{102, 0}, "a", "1", "b", "2")},
		"text scores": {
			"03 02 01'a' 03'1.5' 01'b' ff",
			value{Kind: KindZSet, Strings: []string{"a", "b"}, Scores: []float64{1.5, math.Inf(-1)}},
		},
		"zset listpack": {
			"11 13 13000000 0400 0101 0201 81'b'02 83'inf'04 ff",
			value{Kind: KindZSet, Strings: []string{"1", "b"}, Scores: []float64{2, math.Inf(1)}},
		},
		"stream of Redis 6.2": {
			"0f" + twoEntries + "02 0601 01 01'g' 0501 01" + id51 + "0900000000000000 01  01 01'c' 0a00000000000000 01" + id51,
			value{Kind: KindStream, Entries: entries, State: StreamState{LastID: StreamID{6, 1}, EntriesAdded: 2, Groups: []StreamGroup{{
				Name: []byte("g"), LastID: StreamID{5, 1}, EntriesRead: 1,
				Consumers: []StreamConsumer{{[]byte("c"), 10, 10}}, Pending: []PendingEntry{{StreamID{5, 1}, 9, 1, 0}},
			}}}},
		},
		"stream with a released entry and a producer": {
			"1b" + twoEntries + "02 0601 0501 0000 02 01 01'g' 0601 02 02" + id51 + "0000000000000000 01" + id61 + "0900000000000000 01" +
				"01 01'c' 0a00000000000000 0b00000000000000 01" + id61 + "01" + id51 + "4064 4064 01 01'p' 01 02'i1' 0501 01 00",
			value{Kind: KindStream, Entries: entries, State: StreamState{LastID: StreamID{6, 1}, EntriesAdded: 2, Groups: []StreamGroup{{
				Name: []byte("g"), LastID: StreamID{6, 1}, EntriesRead: 2, Consumers: []StreamConsumer{{[]byte("c"), 10, 11}},
				Pending: []PendingEntry{{StreamID{5, 1}, 0, 1, -1}, {StreamID{6, 1}, 9, 1, 0}},
			}}}},
		},
		"JSON tree": {
			redisJSON + "00 0220 0201 024080 0502'k\n' 024040 0205 0201 0210 0501'1' 0208 0207 0204 04000000000000f03f 0202 0501'\"' 00",
			strs(KindModule, `{"k\u000a":[null,true,7,1.0,"\""]}`),
		},
		"JSON with an index": {redisJSON + "02 05 02'[]' 0201 0501'i' 0501'k' 00", strs(KindModule, "[]")},
		"JSON text":          {redisJSON + "03 05 04'1.50' 00", strs(KindModule, "1.50")},
		"JSON CBOR": {
			redisJSON + "04 05 1b a4 61'a' fa3dcccccd 61'b' f98000 61'd' 3b7fffffffffffffff 61'e' 80 00",
			strs(KindModule, `{"a":0.10000000149011612,"b":-0.0,"d":-9223372036854775808,"e":[]}`),
		},
		"JSON typed arrays": {
			redisJSON + "04 05 1f 85 d854 44 662e ff7b da00010000 42 4940 d855 44 cdcccc3d d848 42 ff01 d84040 00",
			strs(KindModule, `[[0.1,65504.0],[3.14],[0.1],[-1,1],[]]`),
		},
	}
}

func TestEncodings(t *testing.T) {
	for name, c := range encodings() {
		b := unhex(c.bytes)
		if got, err := decode(b, Format{Redis, 14}); err != nil || !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %+v, %v; want %+v", name, got, err, c.want)
		}
		for n := range b {
			if _, err := decode(b[:n], Format{Redis, 14}); !errors.Is(err, ErrCorrupt) {
				t.Errorf("%s cut to %d bytes: got %v", name, n, err)
			}
		}
	}
}

func TestType22DependsOnTheVendor(t *testing.T) {
	want := hashOf([]int64{9}, "f", "v")
	for f, b := range map[Format]string{{Valkey, 80}: "16 01 01'f' 01'v' 0900000000000000", {Redis, 12}: "16 01 09 01'f' 01'v'"} {
		if got, err := decode(unhex(b), f); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%v: got %+v, %v", f, got, err)
		}
	}
}

func TestDamageIsRefusedWithoutAllocating(t *testing.T) {
	for name, b := range map[string]string{
		"unknown type":       "08",
		"native type":        "c8 00 01'1'",
		"long string":        "00 80 7fffffff 'x'",
		"endless string":     "00 81 ffffffffffffffff",
		"endless list":       "01 81 ffffffffffffffff 00",
		"compressed bomb":    "00 c3 02 80 7fffffff 00'x'",
		"reference to void":  "00 c3 02 03 2000",
		"wrong count":        "14 0a 0a000000 0200 81'm'02 ff",
		"item past the end":  "14 0d 0d000000 0100 f0ffffff7f00 ff",
		"half a pair":        "10 0a 0a000000 0100 81'm'02 ff",
		"intset count":       "0b 08 08000000 ffffffff",
		"NaN score":          "05 01 01'a' 000000000000f87f",
		"stream length":      "0f" + twoEntries + "03 0601 00",
		"stream's last ID":   "0f" + twoEntries + "02 0500 00",
		"orphan pending":     "0f" + twoEntries + "02 0601 01 01'g' 0501 01" + id51 + "0900000000000000 01 00",
		"endless CBOR array": redisJSON + "04 05 09 9bffffffffffffffff 00",
		"deep CBOR":          redisJSON + "04 05 7000" + strings.Repeat("81", 0x3000) + "00",
	} {
		input := unhex(b)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		var d Decoder
		d.Reset(bytes.NewReader(input), Format{Redis, 14})
		typ, err := d.ReadType()
		if err == nil {
			_, err = readValue(&d, typ)
		}
		runtime.ReadMemStats(&after)
		if spent := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, ErrCorrupt) || spent > 1<<20 {
			t.Errorf("%s: got %v after allocating %d bytes", name, err, spent)
		}
	}
}

func TestPayload(t *testing.T) {
	if got := updateChecksum(0, []byte("123456789")); got != 0xe9c6d914c4b8d9ca {
		t.Errorf("checksum = %#x", got)
	}
	var (
		e Encoder
		d Decoder
	)
	e.ResetBytes(nil, Format{Valkey, 80})
	e.String([]byte("hi"))
	payload, _ := e.Payload()
	if err := d.ResetPayload(payload); err != nil || d.format != e.format || string(d.Buffered()) != "\x00\x02hi" {
		t.Errorf("got %v, %v, %q", err, d.format, d.Buffered())
	}
	for i := range payload {
		payload[i]++
		if err := d.ResetPayload(payload); !errors.Is(err, ErrBadTrailer) {
			t.Errorf("byte %d changed: got %v", i, err)
		}
		payload[i]--
	}
}

func TestBothFormsOfBackLength(t *testing.T) {
	long := strings.Repeat("x", 1<<14-1-5)
	v := value{Kind: KindStream, Entries: []entry{{StreamID{1, 1}, []string{"f", long}}}, State: StreamState{LastID: StreamID{1, 1}, EntriesAdded: 1}}
	for f, form := range map[Format]string{{Redis, 14}: "'x' 7fff", {Redis, 12}: "'x' 00ffff"} {
		b := v.encode(f)
		if got, err := decode(b, f); err != nil || !reflect.DeepEqual(got, v) || !bytes.Contains(b, unhex(form)) {
			t.Errorf("%v: error %v, or another value or form", f, err)
		}
	}
}

func TestJSONForRedis(t *testing.T) {
	deep := strings.Repeat("[", 129) + strings.Repeat("]", 129)
	for text, exact := range map[string]bool{
		`{"a\"é\u0001":[1,-1,18446744073709551615,-9223372036854775808,0.1,-0.0,1e+300,true,false,null,{}]}`: true,
		deep[1 : len(deep)-1]: true, deep: false,
		"18446744073709551616": false, "[0.10000000000000000001]": false, "1e999": false, "1e-999": false,
	} {
		var e Encoder
		e.ResetBytes(nil, Format{Redis, 14})
		strs(KindModule, text).write(&e)
		warned := e.TakeInexact()
		got, err := decode(e.Bytes(), e.format)
		if isCBOR := e.Bytes()[9] == jsonVersionCBOR; err != nil || got.Strings[0] != text || isCBOR != exact || warned == exact {
			t.Errorf("%s: got %v, %v; CBOR %t, warned %t", text, got.Strings, err, isCBOR, warned)
		}
	}
}

func TestOlderTargets(t *testing.T) {
	f := file{Keys: []Key{{Name: []byte("h"), ExpireAtMs: NoExpiry}}, Values: []value{hashOf([]int64{5}, "f", "v")}}
	if _, err := f.encode(Format{Redis, 11}); !errors.As(err, new(*UnsupportedError)) {
		t.Errorf("field TTLs in version 11: got %v", err)
	}
	stream := encodings()["stream with a released entry and a producer"].want
	got, err := decode(stream.encode(Format{Valkey, 80}), Format{Valkey, 80})
	if err != nil {
		t.Fatal(err)
	}
	if g := got.State.Groups[0]; len(g.Pending) != 2 || len(g.Consumers[g.Pending[0].Consumer].Name) != 0 {
		t.Errorf("released entry: got %+v", g)
	}
}

func TestFileSkipsWhatItCannotUse(t *testing.T) {
	input := unhex(`'REDIS0014' f7 81 1122334455667788 0202 0501'x' 00  fe 03 fb 0300 f4 010203
		fd 02000000 f8 05 f9 07 f3 01 'kmet' 0205 00  00 01'a' 01'v'
		07 01'm' 81 1122334455667788 03 00000000 00
		1c 01'r' 02 01 00  00 03 01'z' 04 01 0c00000000000000
		00 01'b' 00  ff 0000000000000000 'rest'`)
	var (
		got     file
		dropped []string
	)
	d := Decoder{Dropped: func(what string) { dropped = append(dropped, what) }}
	err := d.ReadFile(bytes.NewReader(input), &got)
	want := file{
		Keys:    []Key{{DB: 3, Name: []byte("a"), ExpireAtMs: 2000}, {DB: 3, Name: []byte("b"), ExpireAtMs: NoExpiry}},
		Values:  []value{strs(KindString, "v"), strs(KindString, "")},
		Skipped: []string{"m", "r"},
	}
	if err != nil || !reflect.DeepEqual(got, want) || len(dropped) != 2 || string(d.Buffered()) != "rest" {
		t.Errorf("got %+v, %v, dropped %q, rest %q", got, err, dropped, d.Buffered())
	}
	if err := d.ReadFile(strings.NewReader("REDIS0015"), &got); err == nil || !strings.Contains(err.Error(), "REDIS0015") {
		t.Errorf("newer version: got %v", err)
	}
}

func drawString(t *rapid.T) string {
	if rapid.IntRange(0, 40).Draw(t, "long") == 20 {
		return strings.Repeat("x", rapid.SampledFrom([]int{63, 64, 125, 4095, 4096, 16384, 3 * bufferBytes}).Draw(t, "length"))
	}
	return rapid.StringN(0, 3, -1).Draw(t, "string")
}

func drawValue(t *rapid.T) value {
	v := value{Kind: Kind(rapid.IntRange(int(KindString), int(KindModule)).Draw(t, "kind"))}
	switch v.Kind {
	case KindString:
		return strs(v.Kind, drawString(t))
	case KindModule:
		return strs(v.Kind, string(appendJSONString(nil, []byte(drawString(t)))))
	}
	var id StreamID
	for range rapid.SampledFrom([]int{1, 2, 5, 120}).Draw(t, "count") {
		switch v.Kind {
		case KindStream:
			id = StreamID{id.Ms + 1 + rapid.Uint64Max(1<<50).Draw(t, "ms"), rapid.Uint64().Draw(t, "seq")}
			v.Entries = append(v.Entries, entry{id, []string{rapid.SampledFrom([]string{"a", "b"}).Draw(t, "field"), drawString(t)}})
			v.State = StreamState{LastID: id, EntriesAdded: 500}
			continue
		case KindZSet:
			v.Scores = append(v.Scores, rapid.Float64().Draw(t, "score"))
		case KindHash:
			v.Strings = append(v.Strings, drawString(t))
			v.Deadlines = append(v.Deadlines, rapid.Int64Min(0).Draw(t, "deadline"))
		default:
		}
		v.Strings = append(v.Strings, drawString(t))
	}
	return v
}

func TestFilesRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := file{Functions: []string{"source"}}
		for i := range rapid.IntRange(1, 5).Draw(t, "keys") {
			want.Keys = append(want.Keys, Key{DB: i / 2, Name: fmt.Append(nil, i), ExpireAtMs: rapid.Int64Min(NoExpiry).Draw(t, "expiry")})
			want.Values = append(want.Values, drawValue(t))
		}
		b, err := want.encode(rapid.SampledFrom([]Format{{Redis, 12}, {Redis, 14}, {Valkey, 80}}).Draw(t, "format"))
		if err != nil {
			t.Fatal(err)
		}
		var got file
		if err := new(Decoder).ReadFile(iotest.HalfReader(bytes.NewReader(b)), &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v, %v", got, err)
		}
		b[rapid.IntRange(headerBytes, len(b)-1).Draw(t, "damaged byte")] ^= 0x10
		if err := new(Decoder).ReadFile(bytes.NewReader(b), new(file)); err == nil {
			t.Fatal("damage went unnoticed")
		}
	})
}

func TestNativeValuesRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := drawValue(t)
		if got, err := decode(want.encode(Native()), Native()); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v, %v", got, err)
		}
	})
}

func TestReadErrorsAreNotDamage(t *testing.T) {
	r := io.MultiReader(strings.NewReader("REDIS0014"), iotest.ErrReader(io.ErrClosedPipe))
	if err := new(Decoder).ReadFile(r, new(file)); !errors.Is(err, io.ErrClosedPipe) || errors.Is(err, ErrCorrupt) {
		t.Errorf("got %v", err)
	}
}

// FuzzValue checks that whatever is accepted survives being written back.
func FuzzValue(f *testing.F) {
	for _, c := range encodings() {
		f.Add(unhex(c.bytes))
	}
	f.Fuzz(func(t *testing.T, b []byte) {
		want, err := decode(b, Native())
		if err != nil {
			return
		}
		if got, err := decode(want.encode(Native()), Native()); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v, %v; want %+v", got, err, want)
		}
	})
}

// FuzzFile checks that the way the bytes arrive makes no difference.
func FuzzFile(f *testing.F) {
	for _, c := range encodings() {
		b := unhex(c.bytes)
		f.Add(bytes.Join([][]byte{unhex("'REDIS0014' fe00"), b[:1], unhex("01'k'"), b[1:], unhex("ff 0000000000000000")}, nil))
	}
	f.Add(unhex("'VALKEY080' fa 01'a' 01'b' 16 01'k' 01 01'f' 01'v' 0900000000000000 ff 0000000000000000"))
	f.Fuzz(func(t *testing.T, b []byte) {
		var whole, pieces file
		errWhole := new(Decoder).ReadFile(bytes.NewReader(b), &whole)
		errPieces := new(Decoder).ReadFile(iotest.OneByteReader(bytes.NewReader(b)), &pieces)
		if (errWhole == nil) != (errPieces == nil) || errWhole == nil && !reflect.DeepEqual(whole, pieces) {
			t.Fatalf("whole: %+v, %v; in pieces: %+v, %v", whole, errWhole, pieces, errPieces)
		}
	})
}
