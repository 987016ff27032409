// Package info is INFO and MEMORY: what the store says about itself.
//
// This package gives each section's lines in the order that clients know from Redis.
// Other packages add lines, or replace these, through Engine.AddInfo.
package info

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/trellis-store/trellis/internal/engine"
)

// A Field is one line of INFO.
type Field struct{ Name, Value string }

// A Section is the lines under one heading.
type Section struct {
	Name   string
	Fields []Field
}

func (s *Section) add(name, value string) { s.Fields = append(s.Fields, Field{name, value}) }

func (s *Section) addInt(name string, n int64) { s.add(name, strconv.FormatInt(n, 10)) }

func (s *Section) addf(name, format string, args ...any) { s.add(name, fmt.Sprintf(format, args...)) }

func (s *Section) put(name, value string) {
	if i := slices.IndexFunc(s.Fields, func(f Field) bool { return f.Name == name }); i >= 0 {
		s.Fields[i].Value = value
	} else {
		s.add(name, value)
	}
}

// Install registers the family.
func Install(e *engine.Engine) {
	r := NewReporter(e)
	e.Register(engine.GroupServer, engine.Spec{
		Name: "INFO", Arity: -1, Flags: engine.Loading | engine.Exclusive, ACL: engine.CatDangerous, Run: r.runInfo,
		Doc: engine.Doc{Summary: "Report the server's state and counters.", Syntax: "[section [section ...]]", Since: "1.0.0", Cost: "O(N) in the number of clients"},
	})
	e.Register(engine.GroupServer, memorySpecs...)
}

// Sections returns the sections whose lower-case names are wanted. Call it during exclusive work.
func (r *Reporter) Sections(wanted func(name string) bool) (sections []Section) {
	parts := r.parts()
	for _, added := range r.e.Infos() {
		if !slices.ContainsFunc(parts, func(p part) bool { return p.name == added.Name }) {
			parts = append(parts, part{added.Name, func(*Section) {}})
		}
	}
	for _, p := range parts {
		if !wanted(strings.ToLower(p.name)) {
			continue
		}
		s := Section{Name: p.name}
		p.report(&s)
		for _, added := range r.e.Infos() {
			if added.Name == p.name {
				added.Report(s.put)
			}
		}
		sections = append(sections, s)
	}
	return sections
}

var oneLine = strings.NewReplacer("\r", " ", "\n", " ")

func (r *Reporter) runInfo(c *engine.Call) error {
	asked := map[string]bool{"default": len(c.Args) == 1}
	for _, arg := range c.Args[1:] {
		asked[strings.ToLower(string(arg))] = true
	}
	var text strings.Builder
	for i, s := range r.Sections(func(name string) bool {
		perCommand := name == "commandstats" || name == "latencystats"
		return asked[name] || asked["all"] || asked["everything"] || asked["default"] && !perCommand
	}) {
		if i > 0 {
			text.WriteString("\r\n")
		}
		text.WriteString("# " + s.Name + "\r\n")
		for _, f := range s.Fields {
			text.WriteString(oneLine.Replace(f.Name+":"+f.Value) + "\r\n")
		}
	}
	c.Reply.Verbatim(text.String())
	return nil
}
