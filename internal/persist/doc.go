// Package persist keeps an engine's data on disk: it loads a data folder at the
// start, attaches the log, and takes snapshots, on request and by itself.
// docs/durability.md states what is promised.
//
// The parts are below this package: wal is the log, snapshot the container of a
// snapshot, capture the fork-free pass over the keys, and folder the rules for
// which files count.
//
// # Jobs
//
// Loading, saving, switching the log on or off and closing are jobs, of which one
// runs at a time. A job takes the engine's gates, so a command never waits for
// one: it leaves a request for the [Manager]'s goroutine and, if it needs the
// outcome, suspends its client.
//
// A log that is switched on over data that it never saw is unanchored: it means
// nothing until the snapshot that it goes on from is complete.
package persist
