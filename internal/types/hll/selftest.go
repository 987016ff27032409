package hll

import (
	"encoding/binary"
	"fmt"
	"math"
)

// SelfTest feeds the same elements to both encodings, and checks that they
// agree with each other and, within six standard errors, with the truth.
func SelfTest() error {
	const (
		elements       = 100_000
		maxSparseBytes = 3000
	)
	tolerance := 6 * 1.04 / math.Sqrt(RegisterCount)
	var want [RegisterCount]uint8
	sketch := AppendEmpty(nil)
	var element [8]byte
	for n, checkAt := 1, 1; n <= elements; n++ {
		binary.LittleEndian.PutUint64(element[:], uint64(n))
		index, rank := locate(element[:])
		want[index] = max(want[index], rank)
		var err error
		if sketch, _, err = sketch.Add(element[:], maxSparseBytes); err != nil {
			return err
		}
		if n < checkAt {
			continue
		}
		checkAt *= 10
		var got Registers
		if err := got.Merge(sketch); err != nil {
			return err
		}
		if got.Ranks() != want {
			return fmt.Errorf("registers differ after %d elements", n)
		}
		if count := got.Count(); math.Abs(float64(count)-float64(n)) > math.Ceil(tolerance*float64(n)) {
			return fmt.Errorf("estimated %d for %d elements", count, n)
		}
	}
	return nil
}
