// Package lcs finds the longest common subsequence of two strings.
package lcs

import "math/bits"

// A Run is a stretch of the subsequence that is unbroken in both strings.
type Run struct{ A, B, Length int }

// Runs returns the subsequence as runs, last first, and its length. Among equally
// long ones it picks the one that Redis does.
//
// A row of the usual table rises by 0 or 1 from each column to the next, so it is
// kept as one bit per column, clear where it rises, and a whole row follows from
// the one above by one long addition (Crochemore and others, 2001).
func Runs(a, b []byte) (runs []Run, length int) {
	words := (len(b) + 63) / 64
	var maskOf [256]int32            // Index of the columns at which b has this byte; 0 is none.
	var maskRoom, rowRoom [64]uint64 // Short strings need no more.
	masks := append(maskRoom[:0], make([]uint64, words)...)
	for j, c := range b {
		if maskOf[c] == 0 {
			maskOf[c], masks = int32(len(masks)), append(masks, make([]uint64, words)...)
		}
		masks[int(maskOf[c])+j/64] |= 1 << (j % 64)
	}
	rows := append(rowRoom[:0], make([]uint64, (len(a)+1)*words)...)
	for w := range words {
		rows[w] = ^uint64(0)
	}
	for i, c := range a {
		var carry uint64
		for w, mask := range masks[maskOf[c]:][:words] {
			var sum uint64
			above := rows[i*words+w]
			sum, carry = bits.Add64(above, above&mask, carry)
			rows[(i+1)*words+w] = sum | above&^mask
		}
	}
	runs = make([]Run, 0, 8)
	for i, j := len(a)-1, len(b)-1; i >= 0 && j >= 0; {
		switch n := len(runs) - 1; {
		case a[i] != b[j] && rows[(i+1)*words+j/64]>>(j%64)&1 == 0:
			i-- // Dropping b[j] would shorten the subsequence.
			continue
		case a[i] != b[j]:
			j--
			continue
		case n >= 0 && runs[n].A == i+1 && runs[n].B == j+1:
			runs[n] = Run{i, j, runs[n].Length + 1}
		default:
			runs = append(runs, Run{i, j, 1})
		}
		i, j, length = i-1, j-1, length+1
	}
	return runs, length
}
