package sandbox

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"

	"github.com/trellis-store/trellis/internal/resp"
)

const (
	testMemoryLimit            = 32 << 20
	errKilled       resp.Error = "ERR killed"
)

// fakeHost answers RAW with its argument as the reply's bytes, and any other command with its
// last argument. It kills a script after maxPolls polls, unless that is 0.
type fakeHost struct{ polls, maxPolls int }

func (*fakeHost) Call(args [][]byte, reply *resp.Writer) error {
	if last := args[len(args)-1]; string(args[0]) == "RAW" {
		reply.Buf = append(reply.Buf, last...)
	} else {
		reply.Bulk(last)
	}
	return nil
}

func (h *fakeHost) Poll() error {
	if h.polls++; h.polls == h.maxPolls {
		return errKilled
	}
	return nil
}

func (*fakeHost) Logged() bool { return true }

func (*fakeHost) Permits([][]byte) (bool, error) { return true, nil }
func (*fakeHost) Log(slog.Level, string)         {}
func (*fakeHost) Random() *rand.Rand             { return rand.New(rand.NewPCG(1, 2)) }

var firstLineSuffix = regexp.MustCompile(` script: \w+, on @user_script:1\.$`)

func run(s *Scripts, source string, in *Invocation) error {
	script, err := CompileScript(source, DigestOf([]byte(source)))
	if err != nil {
		return err
	}
	return s.Run(script, in)
}

// eval runs a script and returns its reply on one line.
func eval(s *Scripts, host Host, source string, args ...[]byte) string {
	in := &Invocation{Host: host, Args: args, Reply: &resp.Writer{}, MemoryLimit: testMemoryLimit}
	if err := run(s, source, in); err != nil {
		return "-" + firstLineSuffix.ReplaceAllString(err.Error(), "")
	}
	text, _ := render(in.Reply.Buf)
	return text
}

func render(replies []byte) (string, []byte) {
	e, rest, _ := resp.NextElement(replies)
	switch e.Type {
	case '_':
		return "nil", rest
	case ':':
		return string(e.Text), rest
	case '$':
		return string(resp.AppendQuoted(nil, e.Text)), rest
	case '*':
		elements := make([]string, e.Len)
		for i := range elements {
			elements[i], rest = render(rest)
		}
		return "[" + strings.Join(elements, " ") + "]", rest
	}
	return string(e.Type) + string(e.Text), rest
}

// Each line in testdata is a script. The expected replies are those of Redis 8.8.
func TestScriptsAgreeWithRedis(t *testing.T) {
	s := NewScripts()
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		if strings.Contains(path, "fuzz") {
			return
		}
		datadriven.RunTest(t, path, func(_ *testing.T, d *datadriven.TestData) string {
			var out strings.Builder
			for source := range strings.SplitSeq(d.Input, "\n") {
				fmt.Fprintln(&out, eval(s, &fakeHost{}, source))
			}
			return out.String()
		})
	})
}

func TestRESP3RepliesSurviveTheRoundTrip(t *testing.T) {
	s := NewScripts()
	for _, reply := range []string{
		"_\r\n", "#t\r\n", "#f\r\n", ",1.5\r\n", ",-inf\r\n", "(123456789012345678901234567890\r\n", "=6\r\ntxt:hi\r\n",
		"%2\r\n$1\r\na\r\n:1\r\n$1\r\nb\r\n~1\r\n$1\r\nc\r\n", "*2\r\n+OK\r\n-ERR inner\r\n",
	} {
		in := &Invocation{Host: &fakeHost{}, Args: [][]byte{[]byte(reply)}, Reply: &resp.Writer{RESP3: true}, MemoryLimit: testMemoryLimit}
		if err := run(s, "redis.setresp(3) return redis.call('RAW', ARGV[1])", in); err != nil || string(in.Reply.Buf) != reply {
			t.Errorf("%q came back as %q, %v", reply, in.Reply.Buf, err)
		}
	}
}

func TestEndlessScriptsCanBeKilled(t *testing.T) {
	s := NewScripts()
	for _, source := range []string{
		"while true do end",
		"repeat until false",
		"for i = 1, math.huge do end",
		"for _ in math.abs, 1 do end",
		"local function f() return f() end f()",
		"while true do pcall(function() while true do end end) end",
		"while true do xpcall(error, function() while true do end end) end",
		"while true do coroutine.resume(coroutine.create(function() while true do end end)) end",
		"string.find(('a'):rep(50), ('a*'):rep(20) .. 'b')",
		"table.insert({}, -2 ^ 50, 1)",
		"local t = {} for i = 1, 15 do t = {t, t, t, t, t, t} end return cmsgpack.pack(t)",
	} {
		if got := eval(s, &fakeHost{maxPolls: 20}, source); got != "-"+string(errKilled) {
			t.Errorf("%s: got %.80s", source, got)
		}
	}
}

func TestEndlessAllocationIsStopped(t *testing.T) {
	s := NewScripts()
	limited := func(source string) error {
		return run(s, source, &Invocation{Host: &fakeHost{}, Reply: &resp.Writer{}, MemoryLimit: 6 << 20})
	}
	for _, source := range []string{
		"local s = 'x' while true do s = s .. s end",
		"return ('x'):rep(2 ^ 40)",
		"return ('xy'):rep(2 ^ 62)",
		"local t = {} for i = 1, math.huge do t[i] = i end",
		"local t = {} for i = 1, math.huge do t[-i] = i end",
		"local t while true do t = {t} end",
		"local f while true do local g = f f = function() return g end end",
		"local t = {} while true do pcall(function() t[#t + 1] = ('x'):rep(1e5) end) end",
		"local function f() return ('x'):rep(1e6) == f() end f()",
		"local s, t = ('x'):rep(1e6), {} for i = 1, 1e3 do t[i] = {pcall(collectgarbage, s)} end",
		"local s = ('x'):rep(1e5) return s:gsub('.', s)",
		"local s, t = ('x'):rep(1e6), {} for i = 1, 1e4 do t[i] = s end return table.concat(t)",
		"local t = ('x'):rep(1e3) for i = 1, 60 do t = {t, t} end return t",
		"local t = ('x'):rep(1e3) for i = 1, 60 do t = {t, t} end return cjson.encode(t)",
		"while true do coroutine.wrap(function() coroutine.yield() end)() end",
	} {
		if err := limited(source); err == nil || !strings.HasPrefix(err.Error(), "ERR script exceeded its memory limit") {
			t.Errorf("%s: got %v", source, err)
		}
	}
	if err := limited("for i = 1, 200 do local s = ('x'):rep(2e5) end"); err != nil {
		t.Errorf("garbage counted against the limit: %v", err)
	}
}

func TestEndlessRecursionIsStopped(t *testing.T) {
	s := NewScripts()
	for _, tc := range []struct{ source, want string }{
		{"local t = setmetatable({}, {__index = function(t, k) return t[k] + 1 end}) return t.x", "stack overflow"},
		{"local function f() return (('x'):gsub('.', f)) end f()", "stack overflow"},
		{"local function f() return 1" + strings.Repeat("+1", 4000) + " + f() end f()", "stack overflow"},
		{"local function f() coroutine.wrap(f)() end f()", "stack overflow"},
		{"return " + strings.Repeat("{", 6000) + strings.Repeat("}", 6000), "too many syntax levels"},
		{"return ('a'):rep(1e4):match(('a?'):rep(1e4))", "pattern too complex"},
		{"cjson.decode_max_depth(2e9) cjson.decode(('['):rep(1e6))", "too many nested"},
		{"cjson.encode_max_depth(2e9) local t = {} t[1] = t cjson.encode(t)", "excessive nesting"},
		{"cmsgpack.unpack(('\\145'):rep(1e6))", "too many nested"},
		{"local t = {} t[1] = t return t", "reached lua stack limit"},
	} {
		in := &Invocation{Host: &fakeHost{}, Reply: &resp.Writer{}, MemoryLimit: 1 << 30}
		if got := fmt.Sprint(run(s, tc.source, in), string(in.Reply.Buf)); !strings.Contains(got, tc.want) {
			t.Errorf("%.80s: got %.80s", tc.source, got)
		}
	}
}

func TestScriptsLeaveNothingBehind(t *testing.T) {
	s, host, goroutines := NewScripts(), &fakeHost{}, runtime.NumGoroutine()
	const probe = "return {cjson.encode(math.pi), math.random(1e9), #KEYS, getmetatable(ARGV) == nil, false == redis.call('RAW', '$-1\\r\\n')}"
	before := eval(s, host, probe)
	eval(s, host, `cjson.encode_number_precision(2) math.randomseed(1) KEYS[1] = 1 setmetatable(ARGV, {}) redis.setresp(3)
		for i = 1, 100 do coroutine.wrap(function() pcall(coroutine.yield) end)() end`)
	if after := eval(s, host, probe); after != before {
		t.Errorf("before: %s, after: %s", before, after)
	}
	if left := runtime.NumGoroutine() - goroutines; left > 0 {
		t.Errorf("%d goroutines were left", left)
	}
}

func TestErrorsNameTheirLine(t *testing.T) {
	s := NewScripts()
	for source, want := range map[string]string{
		"#!lua\nlocal a\nreturn a.b":                      `^-ERR user_script:3: attempt to index local 'a' .* on @user_script:3\.$`,
		"local function f()\nerror('x', 2)\nend\nf()":     `^-ERR user_script:4: x .* on @user_script:2\.$`,
		"\uFEFF#!lua flags=no-writes\r\n\r\nredis.call()": `^-ERR Please specify .* on @user_script:3\.$`,
		"\nreturn 1 +":                        `^-ERR Error compiling script \(new function\): user_script:2: .* near '<eof>'$`,
		"local function f()\nreturn ...\nend": `user_script:2: cannot use '...' outside a vararg function`,
		"\nbreak":                             `user_script:2: no loop to break`,
	} {
		if got := eval(s, &fakeHost{}, source); !regexp.MustCompile(want).MatchString(got) {
			t.Errorf("%q: got %s", source, got)
		}
	}
}

// fuzz runs a script under tight limits. Any reply will do, if it is one whole reply.
func fuzz(t *testing.T, s *Scripts, source string, args ...[]byte) {
	t.Helper()
	in := &Invocation{Host: &fakeHost{maxPolls: 10}, Args: args, Reply: &resp.Writer{}, MemoryLimit: testMemoryLimit}
	if run(s, source, in) == nil {
		if _, rest, ok := resp.NextReply(in.Reply.Buf); !ok || len(rest) > 0 {
			t.Fatalf("malformed reply %q", in.Reply.Buf)
		}
	}
}

func FuzzScript(f *testing.F) {
	f.Add("local t = {1, a = 2} for k, v in pairs(t) do t[k], v = v .. 'x', -v end return t, #t")
	f.Add("local function f(a, ...) local b = a return function() b = b + 1 return arg, b end end return {f(1, 2)()}")
	f.Add("local t = {3, 1} table.insert(t, 1, 2) table.sort(t) repeat local x = table.remove(t, 1) until not x")
	f.Add("return {pcall(coroutine.wrap(function(...) return coroutine.yield(select(-1, ...)) end), ('x'):byte(1, 2))}")
	s := NewScripts()
	f.Fuzz(func(t *testing.T, source string) {
		if !strings.Contains(source, "RAW") {
			fuzz(t, s, source)
		}
	})
}

func FuzzLibraries(f *testing.F) {
	f.Add([]byte(`{"a":[1.5e3,"\u00e9\ud83d\ude00",null]}`), []byte(`(%a+)%b[]()[^%d-]-%f[x]%1$`))
	f.Add([]byte("\x92\x81\xa1k\xcb\x3f\xb9\x99\x99\x99\x99\x99\x9a\xdc\x00\x01\xd0\x80"), []byte("!4>bi3Bc0sd"))
	f.Add([]byte("12.5"), []byte("%-5.2s %+08.3f %#x %q"))
	s := NewScripts()
	f.Fuzz(func(t *testing.T, data, format []byte) {
		fuzz(t, s, `local data, format = ARGV[1], ARGV[2]
			local function try(...) return {pcall(...)} end
			return {
				try(function() return cjson.encode(cjson.decode(data)) end),
				try(function() return cmsgpack.pack(cmsgpack.unpack(data)) end),
				try(struct.unpack, format, data), try(struct.pack, format, data, data, data), try(struct.size, format),
				try(string.format, format, data, data, data, data), try(tonumber, data),
				try(string.find, data, format), try(string.gsub, data, format, data),
			}`, data, format)
	})
}

func BenchmarkScripts(b *testing.B) {
	document := []byte(`{"schema":1,"sku":"sku-4711","stock":52003,"tags":["sale","blue"]}`)
	for name, source := range map[string]string{
		"calls":   "local n = redis.call('RAW', ':7\\r\\n') if n == tonumber('1') then return end return {n, redis.call('GET', KEYS[1])}",
		"cjson":   "local d = cjson.decode(redis.call('GET', ARGV[1])) d.stock = d.stock - 1 redis.call('SET', KEYS[1], cjson.encode(d)) return d.stock",
		"tables":  "for i = 1, 1000 do local t = {id = i, tags = {'a', 'b'}} t.name = 'n' .. i for k, v in pairs(t) do end end",
		"arith":   "local s = 0 for i = 1, 10000 do s = s + i % 7 end return s",
		"strings": "local t = {} for i = 1, 5000 do local k = string.format('job:%d:%s', i, 'x') t[i] = k:match(':(%d+):') .. k:sub(1, 3) end table.sort(t)",
		"fib":     "local function f(n) if n < 2 then return n end return f(n - 1) + f(n - 2) end return f(15)",
	} {
		b.Run(name, func(b *testing.B) {
			s := NewScripts()
			script, err := CompileScript(source, Digest{})
			in := &Invocation{Host: &fakeHost{}, Keys: [][]byte{[]byte("item:1")}, Args: [][]byte{document}, Reply: &resp.Writer{}, MemoryLimit: 1 << 30}
			b.ReportAllocs()
			for err == nil && b.Loop() {
				in.Reply.Buf = in.Reply.Buf[:0]
				err = s.Run(script, in)
			}
			if err != nil {
				b.Fatal(err)
			}
		})
	}
}
