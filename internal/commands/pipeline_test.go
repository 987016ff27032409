package commands_test

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/trellis-store/trellis/internal/commands/commandtest"
	"github.com/trellis-store/trellis/internal/resp"
)

// BenchmarkPipeline times the engine without the kernel: 32 requests at a time, on a million keys.
func BenchmarkPipeline(b *testing.B) {
	const keys, depth = 1_000_000, 32
	for _, cores := range []int{1, 2} {
		store := commandtest.New(b, cores)
		for i := range keys {
			store.Raw("main", "SET", "key:"+strconv.Itoa(i), "1234567890123456")
		}
		for _, template := range []string{"GET #", "SET # 1234567890123456", "INCR #", "MULTI;INCRBY # 5;DECRBY # 5;EXEC"} {
			commands := strings.Split(template, ";")
			pipelines := make([][]byte, 8192)
			for i := range pipelines {
				for j := range depth {
					command := strings.ReplaceAll(commands[j%len(commands)], "#", "key:"+strconv.Itoa(rand.IntN(keys)))
					pipelines[i] = resp.AppendRequest(pipelines[i], strings.Fields(command)...)
				}
			}
			b.Run(strings.Fields(commands[0])[0]+"/cores="+strconv.Itoa(cores), func(b *testing.B) {
				var in, out []byte
				client := store.Client("main")
				for i := 0; i < b.N; i += depth {
					in = append(in[:0], pipelines[i/depth%len(pipelines)]...)
					out = client.Serve(in, out[:0])
				}
			})
		}
	}
}
