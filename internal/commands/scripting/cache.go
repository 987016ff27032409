package scripting

import (
	"container/list"

	"github.com/trellis-store/trellis/internal/lua/sandbox"
)

// Scripts that came by EVAL are evicted past these bounds, least recently used first, because
// some applications generate a new script for each request.
const (
	maxEvalScripts     = 500
	maxEvalSourceBytes = 32 << 20
)

type scriptCache struct {
	scripts     map[sandbox.Digest]*cachedScript
	sourceBytes int

	evictable      list.List // Of *cachedScript, the most recently used last.
	evictableBytes int
	evicted        int

	sandbox *sandbox.Scripts // Nil until a script runs.
}

type cachedScript struct {
	*sandbox.Script
	digest      sandbox.Digest
	sourceBytes int
	place       *list.Element // Nil if SCRIPT LOAD has pinned the script.
}

func (sc *scriptCache) flush() {
	*sc = scriptCache{scripts: map[sandbox.Digest]*cachedScript{}, evicted: sc.evicted, sandbox: sc.sandbox}
}

// find returns the script with a digest in either letter case, or nil.
func (sc *scriptCache) find(text []byte) *cachedScript {
	var digest sandbox.Digest
	if len(text) != len(digest) {
		return nil
	}
	if script := sc.scripts[sandbox.Digest(text)]; script != nil {
		return script
	}
	for i, c := range text {
		if digest[i] = c; c >= 'A' && c <= 'F' {
			digest[i] += 'a' - 'A'
		}
	}
	return sc.scripts[digest]
}

// add returns the script with the given source, which it compiles if need be.
func (sc *scriptCache) add(source []byte) (*cachedScript, error) {
	digest := sandbox.DigestOf(source)
	if script := sc.scripts[digest]; script != nil {
		return script, nil
	}
	compiled, err := sandbox.CompileScript(string(source), digest)
	if err != nil {
		return nil, err
	}
	script := &cachedScript{Script: compiled, digest: digest, sourceBytes: len(source)}
	script.place = sc.evictable.PushBack(script)
	sc.scripts[digest] = script
	sc.sourceBytes += len(source)
	sc.evictableBytes += len(source)
	return script, nil
}

// pin exempts a script from eviction.
func (sc *scriptCache) pin(script *cachedScript) {
	if script.place != nil {
		sc.evictable.Remove(script.place)
		sc.evictableBytes -= script.sourceBytes
		script.place = nil
	}
}

// use marks a script as the most recently used, and evicts others that are past the bounds.
func (sc *scriptCache) use(script *cachedScript) {
	if script.place == nil {
		return
	}
	sc.evictable.MoveToBack(script.place)
	for sc.evictable.Len() > maxEvalScripts || sc.evictableBytes > maxEvalSourceBytes {
		oldest, _ := sc.evictable.Front().Value.(*cachedScript)
		sc.pin(oldest)
		delete(sc.scripts, oldest.digest)
		sc.sourceBytes -= oldest.sourceBytes
		sc.evicted++
	}
}
