package sandbox

import (
	"crypto/sha1"
	"encoding/hex"
	"strings"

	"github.com/trellis-store/trellis/internal/lua"
	"github.com/trellis-store/trellis/internal/resp"
)

// Digest is a SHA-1 sum in lower-case hexadecimal.
type Digest [2 * sha1.Size]byte

// DigestOf returns the name of the script with the given source.
func DigestOf(source []byte) (d Digest) {
	sum := sha1.Sum(source)
	hex.Encode(d[:], sum[:])
	return d
}

// Flags are what a script or function declares about itself.
type Flags uint8

// The flags. Those about replicas and clusters are accepted and reported, but have no bearing
// on a single server.
const (
	NoWrites Flags = 1 << iota
	AllowOOM
	AllowStale
	NoCluster
	AllowCrossSlotKeys
	// Undeclared marks a script without a "#!" line, which is refused only when it gets to a
	// command that it may not run.
	Undeclared
)

var flagNames = [...]string{"no-writes", "allow-oom", "allow-stale", "no-cluster", "allow-cross-slot-keys"}

// Names returns the declared flags as scripts spell them.
func (f Flags) Names() []string {
	var names []string
	for i, name := range flagNames {
		if f&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return names
}

// flagNamed returns the flag with a name, or 0.
func flagNamed(name string) Flags {
	for i, known := range flagNames {
		if strings.EqualFold(name, known) {
			return 1 << i
		}
	}
	return 0
}

// byteOrderMark starts the files of some editors.
const byteOrderMark = "\uFEFF"

// cutShebang splits off a first line that starts with "#!", as words. The code that remains
// starts with that line's break, so that line numbers are unchanged.
func cutShebang(source string) (words []string, code string, ok bool) {
	end := strings.IndexByte(source, '\n')
	if end < 0 {
		return nil, "", false
	}
	parts, ok := resp.AppendWords(nil, []byte(source[:end]))
	for _, part := range parts {
		words = append(words, string(part))
	}
	return words, source[end:], ok
}

// Script is a compiled script.
type Script struct {
	Flags  Flags
	digest string
	chunk  *lua.Chunk
}

// CompileScript compiles source, whose digest is given.
func CompileScript(source string, digest Digest) (script *Script, err error) {
	script = &Script{Flags: Undeclared, digest: string(digest[:])}
	if source = strings.TrimPrefix(source, byteOrderMark); strings.HasPrefix(source, "#!") {
		words, code, ok := cutShebang(source)
		if !ok {
			return nil, resp.Error("ERR Invalid script shebang")
		}
		if script.Flags, err = parseScriptShebang(words); err != nil {
			return nil, err
		}
		source = code
	}
	if script.chunk, err = lua.Compile("user_script", source); err != nil {
		return nil, resp.Errorf("ERR Error compiling script (new function): %v", err)
	}
	return script, nil
}

// DeclaredFlags returns the flags in a script's first line, without compiling it.
func DeclaredFlags(source string) Flags {
	if words, _, ok := cutShebang(source); ok && strings.HasPrefix(source, "#!") {
		if flags, err := parseScriptShebang(words); err == nil {
			return flags
		}
	}
	return Undeclared
}

func parseScriptShebang(words []string) (flags Flags, err error) {
	if words[0] != "#!lua" {
		return 0, resp.Errorf("ERR Unexpected engine in script shebang: %.128s", words[0])
	}
	for _, option := range words[1:] {
		names, ok := strings.CutPrefix(option, "flags=")
		if !ok {
			return 0, resp.Errorf("ERR Unknown lua shebang option: %.128s", option)
		}
		for name := range strings.SplitSeq(names, ",") {
			flag := flagNamed(name)
			if flag == 0 && names != "" {
				return 0, resp.Errorf("ERR Unexpected flag in script shebang: %.128s", name)
			}
			flags |= flag
		}
	}
	return flags, nil
}

// Scripts runs scripts.
type Scripts struct {
	machine
	keys, argv *lua.Value // The globals KEYS and ARGV.
}

// NewScripts returns a sandbox for scripts.
func NewScripts() *Scripts {
	s := &Scripts{}
	s.open()
	t, globals := s.state.Main(), s.state.Globals
	globals.Reserve(t, "KEYS") // Adding ARGV may move it.
	s.argv, s.keys = globals.Reserve(t, "ARGV"), globals.Reserve(t, "KEYS")
	s.freeze()
	s.state.RecycleValues()
	return s
}

// Run runs a script and writes its reply, or returns an error reply.
func (s *Scripts) Run(script *Script, in *Invocation) error {
	return s.run(in, script.digest, func(t *lua.Thread, keys, args lua.Value) lua.Value {
		*s.keys, *s.argv = keys, args
		return t.Call(script.chunk.Function())
	})
}
