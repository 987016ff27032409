//go:build !race && !portable

#include "textflag.h"

// func prefetchLines(start, end uintptr)
TEXT ·prefetchLines(SB), NOSPLIT|NOFRAME, $0-16
	MOVQ start+0(FP), AX
	MOVQ end+8(FP), BX

line:
	PREFETCHT0 (AX)
	ADDQ       $64, AX
	CMPQ       AX, BX
	JCS        line
	RET
