// Package digest is the hash behind DIGEST, JSON.DIGEST and the IFDEQ options.
package digest

import (
	"encoding/binary"
	"encoding/hex"

	"github.com/zeebo/xxh3"

	"github.com/trellis-store/trellis/internal/resp"
)

// Text is a digest as clients see it: XXH3's 64 bits in hexadecimal.
type Text [16]byte

// Of returns the digest of some bytes.
func Of(b []byte) (text Text) {
	var sum [8]byte
	binary.BigEndian.PutUint64(sum[:], xxh3.Hash(b))
	hex.Encode(text[:], sum[:])
	return text
}

// Check refuses an argument that does not have a digest's length.
func Check(arg []byte) error {
	if len(arg) != len(Text{}) {
		return resp.Error("ERR must be exactly 16 hexadecimal characters")
	}
	return nil
}
