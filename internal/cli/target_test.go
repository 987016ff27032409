package cli

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestTargets(t *testing.T) {
	t.Setenv(urlEnv, "redis://:hidden@env:1")
	t.Setenv(passwordEnv, "")
	for args, want := range map[string]string{
		"":                                 "env:1 :hidden 0 false",
		"-p 7":                             "127.0.0.1:7 : 0 false",
		"-s /run/t.sock -n 2":              "/run/t.sock : 2 false",
		"redis://host":                     "host:6379 : 0 false",
		"redis://pw@host/":                 "host:6379 :pw 0 false",
		"-a pw redis://ada@host":           "host:6379 ada:pw 0 false",
		"-u rediss://ada:p%40w@[::1]:7/3":  "[::1]:7 ada:p@w 3 true",
		"-n 1 -p 8 redis://ada:pw@host:7/": "host:8 ada:pw 1 false",
		"redis://:secret@host/x":           "bad URL: the db is not a valid number",
		"redis://host:70000":               "bad URL: the port is not a valid number",
		"-u host:6379":                     "bad URL: write it as",
		"redis://:secret/@host":            "bad URL: write it as",
	} {
		cmd := new(cobra.Command)
		flags := addTargetFlags(cmd)
		if err := cmd.ParseFlags(strings.Fields(args)); err != nil {
			t.Fatal(err)
		}
		target, _, err := flags.resolve(cmd.Flags().Args())
		got := fmt.Sprintf("%s %s:%s %d %t", target.Address, target.User, target.Password, target.DB, target.TLS != nil)
		if err != nil {
			got = err.Error()
		}
		if !strings.HasPrefix(got, want) || strings.Contains(got, "secret") {
			t.Errorf("%s: got %q, want %q", args, got, want)
		}
	}
}
