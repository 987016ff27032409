package rdb

import (
	"encoding/binary"
	"hash/crc64"
)

// jones is the polynomial of Redis's CRC-64, reflected.
const jones = 0x95AC9329AC4BC9B5

// crcTables is constant: entry [n][b] is the checksum of the byte b and n zeros.
// Package crc64 would build such tables anew in each call for this polynomial.
var crcTables = func() (tables [16]crc64.Table) {
	tables[0] = *crc64.MakeTable(jones)
	for n := 1; n < len(tables); n++ {
		for b, sum := range tables[n-1] {
			tables[n][b] = tables[0][byte(sum)] ^ sum>>8
		}
	}
	return tables
}()

// updateChecksum extends Redis's CRC-64, which unlike Go's inverts nothing.
func updateChecksum(sum uint64, b []byte) uint64 {
	t := &crcTables
	for ; len(b) >= 16; b = b[16:] {
		// The second word does not wait for the sum so far.
		later := t[7][b[8]] ^ t[6][b[9]] ^ t[5][b[10]] ^ t[4][b[11]] ^ t[3][b[12]] ^ t[2][b[13]] ^ t[1][b[14]] ^ t[0][b[15]]
		x := sum ^ binary.LittleEndian.Uint64(b)
		sum = later ^ t[15][byte(x)] ^ t[14][byte(x>>8)] ^ t[13][byte(x>>16)] ^ t[12][byte(x>>24)] ^
			t[11][byte(x>>32)] ^ t[10][byte(x>>40)] ^ t[9][byte(x>>48)] ^ t[8][x>>56]
	}
	for _, x := range b {
		sum = t[0][byte(sum)^x] ^ sum>>8
	}
	return sum
}
