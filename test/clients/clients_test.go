package clients

import (
	"net"
	"reflect"
	"testing"

	"github.com/trellis-store/trellis"
)

// serve starts a store with default settings and returns its address.
func serve(t *testing.T) string {
	t.Helper()
	db := must(trellis.Open(trellis.Options{Dir: t.TempDir()}))(t)
	listener := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	served := make(chan error)
	go func() { served <- db.Serve(listener) }()
	t.Cleanup(func() {
		check(t, db.Close())
		check(t, <-served)
	})
	return listener.Addr().String()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// must takes the results of a call, and returns what gives its value or fails the test.
func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

type cart struct {
	Total float64  `json:"total"`
	Items []string `json:"items"`
}
