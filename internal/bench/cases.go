package bench

import (
	_ "embed"
	"fmt"
	"strings"
)

// casesText has these kinds of line. A SHAPE is KEYSxMEMBERSxVALUEBYTES.
//
//	fixture NAME SIZE=SHAPE...   starts a data set that comes in these sizes
//	drive CONNECTIONSxDEPTH      how its cases are sent, if not in the usual way
//	load TEMPLATE                fills it: sent for each key, or each member if it uses <m>
//	read[:LABEL] TEMPLATE        a case that can run forever and leaves the data alike
//	write[:LABEL] TEMPLATE       one that can run once for each member; the data is then reloaded
//	once[:LABEL] TEMPLATE        one that can run once for each key
//	memory NAME SHAPE TEMPLATE   a data set whose memory is measured
//
//go:embed cases.txt
var casesText string

// suite is everything that casesText describes.
type suite struct {
	fixtures []*fixture
	memory   []memoryCase
}

type fixture struct {
	name  string
	sizes []size
	drive drive
	loads []template
	cases []commandCase
}

type size struct {
	name string
	shape
}

// drive says how requests are spread: each connection has depth in flight.
type drive struct{ connections, depth int }

func pipelined() drive { return drive{connections: 4, depth: 64} }

type commandCase struct {
	template
	kind  string // "read", "write" or "once".
	label string
}

// limit returns how many requests one loading of the data is good for.
func (c commandCase) limit(s shape) int {
	const roundRequests = 10_000
	switch c.kind {
	case "once":
		return s.keys
	case "write":
		return min(s.keys*s.members, roundRequests)
	}
	return roundRequests
}

type memoryCase struct {
	name string
	shape
	load template
}

func parseSuite(text string) (s suite, err error) {
	for line := range strings.Lines(text) {
		if fields := strings.Fields(line); len(fields) > 0 && fields[0] != "#" {
			if err := s.add(fields); err != nil {
				return s, fmt.Errorf("bad case %q: %w", line, err)
			}
		}
	}
	return s, nil
}

func (s *suite) add(fields []string) (err error) {
	kind, label, _ := strings.Cut(fields[0], ":")
	switch kind {
	case "memory":
		c := memoryCase{name: fields[1], load: parseTemplate(strings.Join(fields[3:], " "))}
		c.shape, err = parseShape(fields[2])
		s.memory = append(s.memory, c)
		return err
	case "fixture":
		f := &fixture{name: fields[1], drive: pipelined()}
		for _, field := range fields[2:] {
			name, text, _ := strings.Cut(field, "=")
			shape, err := parseShape(text)
			if err != nil {
				return err
			}
			f.sizes = append(f.sizes, size{name, shape})
		}
		s.fixtures = append(s.fixtures, f)
		return nil
	}
	f, t := s.fixtures[len(s.fixtures)-1], parseTemplate(strings.Join(fields[1:], " "))
	switch kind {
	case "drive":
		_, err = fmt.Sscanf(fields[1], "%dx%d", &f.drive.connections, &f.drive.depth)
	case "load":
		f.loads = append(f.loads, t)
	case "read", "write", "once":
		f.cases = append(f.cases, commandCase{t, kind, label})
	default:
		err = fmt.Errorf("unknown kind %q", kind)
	}
	return err
}
