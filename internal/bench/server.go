package bench

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/trellis-store/trellis/internal/client"
	"github.com/trellis-store/trellis/internal/resp"
)

const (
	startTimeout = 10 * time.Second
	// replyTimeout is far above the slowest honest request.
	replyTimeout = 2 * time.Minute
)

// server is one contestant: a process that the benchmark starts, or one that
// is already listening.
type server struct {
	name    string
	command []string // Empty for a server that was given by address.

	address string
	pid     int
	control *client.Conn
	process *exec.Cmd
	dir     string
	holds   string // Names the fixture that is loaded and intact, if any.
}

func parseServer(arg string) (*server, error) {
	name, rest, ok := strings.Cut(arg, "=")
	words, balanced := resp.AppendWords(nil, []byte(rest))
	if !ok || !balanced || name == "" || len(words) == 0 {
		return nil, fmt.Errorf("%q is neither NAME=ADDRESS nor NAME=COMMAND", arg)
	}
	s := &server{name: name}
	if strings.Contains(rest, "{port}") {
		for _, word := range words {
			s.command = append(s.command, string(word))
		}
		return s, nil
	}
	address, err := netip.ParseAddrPort(strings.Replace(rest, "localhost:", "127.0.0.1:", 1))
	if err != nil || !address.Addr().IsLoopback() {
		return nil, fmt.Errorf("%s: give a loopback address such as 127.0.0.1:7000, or a command with {port}", name)
	}
	s.address = address.String()
	return s, nil
}

func (s *server) dial(ctx context.Context, resp3 bool) (*client.Conn, error) {
	return client.Target{Network: "tcp", Address: s.address, RESP3: resp3}.Dial(ctx)
}

func (s *server) do(args ...string) (client.Reply, error) {
	if err := s.control.SetDeadline(time.Now().Add(replyTimeout)); err != nil {
		return nil, err
	}
	return s.control.Do(args...)
}

// info returns a field of INFO, or "" if there is none.
func (s *server) info(section, field string) (string, error) {
	reply, err := s.do("INFO", section)
	if match := regexp.MustCompile(`(?m)^` + field + `:(\S+)`).FindStringSubmatch(reply.Text()); match != nil {
		return match[1], nil
	}
	return "", err
}

func (s *server) start(ctx context.Context) error {
	if len(s.command) > 0 {
		return s.launch(ctx)
	}
	var err error
	if s.control, err = s.dial(ctx, false); err != nil {
		return err
	}
	keys, err := s.info("keyspace", `db\d+`)
	if err == nil && keys != "" {
		err = errors.New("it holds keys, and the benchmark would delete them")
	}
	if err == nil {
		pid, _ := s.info("server", "process_id")
		s.pid, err = strconv.Atoi(pid)
	}
	if err != nil {
		_ = s.control.Close()
		s.control = nil // So that stop leaves its data alone.
	}
	return err
}

func (s *server) launch(ctx context.Context) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	s.address = listener.Addr().String()
	_, port, _ := strings.Cut(s.address, ":")
	if err := listener.Close(); err != nil {
		return err
	}
	if s.dir, err = os.MkdirTemp("", "trellis-bench-*"); err != nil {
		return err
	}
	log, err := os.Create(filepath.Join(s.dir, "output.txt"))
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	var args []string
	for _, word := range s.command {
		args = append(args, strings.NewReplacer("{port}", port, "{dir}", s.dir).Replace(word))
	}
	process := exec.CommandContext(ctx, args[0], args[1:]...)
	process.Stdout, process.Stderr = log, log
	if err := startOnServerCPU(process); err != nil {
		return err
	}
	s.process, s.pid = process, process.Process.Pid
	for start := time.Now(); time.Since(start) < startTimeout && ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
		if s.control, err = s.dial(ctx, false); err == nil {
			return nil
		}
	}
	output, _ := os.ReadFile(log.Name())
	return fmt.Errorf("%w; it printed:\n%s", err, output)
}

func (s *server) stop() {
	if s.control != nil {
		if s.process == nil {
			_, _ = s.do("FLUSHALL")
		}
		_ = s.control.Close()
	}
	if s.process != nil {
		_ = s.process.Process.Kill()
		_ = s.process.Wait()
	}
	_ = os.RemoveAll(s.dir)
	s.control, s.process, s.dir, s.holds = nil, nil, "", ""
}

// restart gives the server a clean slate: a new process where that is possible.
func (s *server) restart(ctx context.Context) error {
	s.stop()
	return s.start(ctx)
}

// settle waits until the server has done the work that it put off, such as
// freeing memory, and returns the CPU time that it has used since it started.
func (s *server) settle() (time.Duration, error) {
	const pause, tries = 200 * time.Microsecond, 2000
	var used time.Duration
	for range tries {
		time.Sleep(pause)
		before := used
		var idle bool
		var err error
		if used, idle, err = cpuUse(s.pid); err != nil || idle && used-before < pause/2 {
			return used, err
		}
	}
	return used, nil
}

// cost returns the CPU time that the server spends on account of work.
func (s *server) cost(work func() error) (time.Duration, error) {
	before, err := s.settle()
	if err != nil {
		return 0, err
	}
	if err := work(); err != nil {
		return 0, err
	}
	after, err := s.settle()
	return after - before, err
}
