package intern

import (
	"strconv"
	"sync"
	"testing"
)

func TestOnlyRecurringNamesAreNumbered(t *testing.T) {
	var names Table
	for i := range 100_000 {
		if _, ok := names.Number([]byte("user:" + strconv.Itoa(i))); ok {
			t.Fatalf("user:%d got a number at first sight", i)
		}
		names.Number([]byte("price"))
	}
	if number, ok := names.Number([]byte("price")); !ok || string(names.Name(number)) != "price" {
		t.Fatalf("price has number %d, %v", number, ok)
	}
}

func TestNumbersHoldWhileWritersFillTheTable(t *testing.T) {
	var names Table
	var writers sync.WaitGroup
	for range 4 {
		writers.Go(func() {
			for i := range 2 * Capacity * 2 * admitVotes {
				text := "f" + strconv.Itoa(i/(2*admitVotes))
				if number, ok := names.Number([]byte(text)); ok && string(names.Name(number)) != text {
					t.Errorf("%s got the number of %s", text, names.Name(number))
					return
				}
			}
		})
	}
	writers.Wait()
	if n := names.count.Load(); n != Capacity {
		t.Fatalf("the table holds %d names, want %d", n, Capacity)
	}
}
