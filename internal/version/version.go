// Package version says which Trellis this is and which Redis it answers as.
package version

// Redis is the protocol level that HELLO and INFO report.
const Redis = "8.8.0"

// Trellis is the product's version. A release build sets it with the linker's -X flag.
var Trellis = "0.1.0"

// JSONModule and JSON are the module name and level under which clients look for the JSON commands.
const (
	JSONModule = "ReJSON"
	JSON       = 80800
)
