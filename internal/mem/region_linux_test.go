//go:build !race && !portable && (amd64 || arm64)

package mem

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"
)

func TestSlowHugePagesAreGivenUp(t *testing.T) {
	if _, err := os.Stat("/sys/kernel/mm/transparent_hugepage"); err != nil {
		t.Skip("this kernel has no huge pages")
	}
	var r region
	if err := r.reserve(); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = r.close() }()
	// The advice for huge pages splits the mapping where the small ones end.
	entry := regexp.MustCompile(fmt.Sprintf(`(?ms)^%x-.*?^VmFlags:(.*?)$`, addressOf(r.bytes[smallPages*pageBytes:])))
	wantsHugePages := func() bool {
		maps, err := os.ReadFile("/proc/self/smaps")
		if err != nil {
			t.Fatal(err)
		}
		flags := entry.FindSubmatch(maps)
		return flags != nil && strings.Contains(string(flags[1]), " hg")
	}
	for _, took := range []time.Duration{0, slowHugePage / 2, slowHugePage} {
		if !wantsHugePages() {
			t.Fatal("gave up before any page was slow")
		}
		r.noteHugePage(took)
	}
	if wantsHugePages() {
		t.Error("still asks for huge pages")
	}
}
