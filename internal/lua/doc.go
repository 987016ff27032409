// Package lua runs Lua 5.1. gopher-lua parses the source; this package turns the tree
// into Go closures and supplies the values they work on. Package stdlib adds the libraries
// and package sandbox the API that Redis scripts expect.
//
// gopher-lua's own virtual machine is not used. Its tables fill every gap below an integer
// key and keep two Go maps each, it cannot meter allocation or freeze a table, and it gets
// multiple assignment and upvalues after a caught error wrong.
//
// # Terms
//
// A [Chunk] is compiled source. A [State] holds the globals and the limits. A run is one
// call of [State.Run]. A [Thread] is a stack of calls: the main one or a coroutine. A
// [Builtin] is a function written in Go.
//
// # Bounds
//
// Loops, calls and builtins burn fuel, and the host is polled whenever it runs out.
// Whatever allocates calls [Thread.Charge] first. Calls are weighed by how deeply their
// bodies nest, which bounds the Go stack, whose overflow would end the process.
//
// # Invariants
//
// Lua errors are panics with an [*Error]; none leaves [State.Run]. A State, and every Chunk
// that it runs, is used by one goroutine at a time. After [State.RecycleValues], no value
// made during a run may be used after it.
package lua
