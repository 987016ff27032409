// Package invariants switches costly self-checks on under the "invariants" and
// "race" build tags.
package invariants

// Poison overwrites recycled memory in checking builds, so that a stale view of
// it fails a test instead of reading plausible data.
func Poison(b []byte) {
	if Enabled {
		for i := range b {
			b[i] = 0xDB
		}
	}
}
