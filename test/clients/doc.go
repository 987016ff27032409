// Package clients checks that client libraries, job queues and tools written for Redis work
// unchanged. The Go clients are part of every test run. The others need npm, Python 3 and a
// package registry, and run with
//
//	go test ./test/clients -v -external
//
// That installs their packages into the node and python folders. redis-cli, redis-benchmark
// and the Prometheus Redis exporter are tried if they are on PATH.
package clients
