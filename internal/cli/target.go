package cli

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/trellis-store/trellis/internal/client"
)

const (
	urlEnv      = "TRELLIS_URL"
	passwordEnv = "TRELLIS_PASSWORD"
)

// targetFlags say which server a subcommand talks to. A flag overrides the
// same part of a URL.
type targetFlags struct {
	set                       *pflag.FlagSet
	url, host, socket         string
	port                      uint16
	db                        int
	user, password            string
	tls, insecure             bool
	caFile, certFile, keyFile string
}

func addTargetFlags(cmd *cobra.Command) *targetFlags {
	set := cmd.Flags()
	set.SortFlags = false
	f := &targetFlags{set: set}
	set.StringVarP(&f.url, "url", "u", "", "server as redis[s]://[[user]:password@]host[:port][/db] (or $"+urlEnv+")")
	set.StringVarP(&f.host, "host", "h", "127.0.0.1", "server host")
	set.Uint16VarP(&f.port, "port", "p", 6379, "server port `number`")
	set.StringVarP(&f.socket, "socket", "s", "", "Unix socket `path`, in place of host and port")
	set.IntVarP(&f.db, "db", "n", 0, "database `number`")
	set.StringVar(&f.user, "user", "", "ACL user")
	set.StringVarP(&f.password, "password", "a", "", "password (or $"+passwordEnv+", which other users cannot see)")
	set.BoolVar(&f.tls, "tls", false, "connect with TLS")
	set.StringVar(&f.caFile, "cacert", "", "PEM `file` of the authorities to trust, in place of the system's")
	set.StringVar(&f.certFile, "cert", "", "PEM `file` of the client certificate")
	set.StringVar(&f.keyFile, "cert-key", "", "PEM `file` of the client certificate's private key")
	set.BoolVar(&f.insecure, "insecure", false, "do not verify the server's certificate")
	set.Bool("help", false, "show this help")
	return f
}

// resolve returns the server to reach, and args without a leading URL.
func (f *targetFlags) resolve(args []string) (client.Target, []string, error) {
	if len(args) > 0 && f.url == "" && (strings.HasPrefix(args[0], "redis://") || strings.HasPrefix(args[0], "rediss://")) {
		f.url, args = args[0], args[1:]
	}
	// The variable's password is not for a server that flags name.
	if !f.set.Changed("host") && !f.set.Changed("port") && !f.set.Changed("socket") {
		f.url = cmp.Or(f.url, os.Getenv(urlEnv))
	}
	if f.url != "" {
		if err := f.applyURL(); err != nil {
			return client.Target{}, nil, fmt.Errorf("bad URL: %w", err)
		}
	}
	target := client.Target{
		Network: "tcp", Address: net.JoinHostPort(f.host, strconv.Itoa(int(f.port))),
		User: f.user, Password: cmp.Or(f.password, os.Getenv(passwordEnv)), DB: f.db,
	}
	if f.socket != "" {
		target.Network, target.Address = "unix", f.socket
	}
	var err error
	if f.tls || f.insecure || f.caFile != "" || f.certFile != "" {
		target.TLS, err = f.tlsConfig()
	}
	return target, args, err
}

// applyURL fills the flags that were not given. Its errors do not quote the
// URL, which may hold a password.
func (f *targetFlags) applyURL() error {
	u, err := url.Parse(f.url)
	if err != nil || u.Scheme != "redis" && u.Scheme != "rediss" || u.Opaque != "" || u.Fragment != "" {
		return errors.New("write it as redis[s]://[[user]:password@]host[:port][/db], with special characters percent-encoded")
	}
	if u.RawQuery != "" {
		return errors.New("options after ? are not supported; use flags")
	}
	f.tls = f.tls || u.Scheme == "rediss"
	user := u.User.Username()
	password, hasPassword := u.User.Password()
	if !hasPassword && f.password == "" && os.Getenv(passwordEnv) == "" {
		user, password = "", user // As redis-cli reads it.
	}
	for name, value := range map[string]string{
		"host": u.Hostname(), "port": u.Port(), "db": strings.Trim(u.Path, "/"), "user": user, "password": password,
	} {
		if value != "" && !f.set.Changed(name) && f.set.Set(name, value) != nil {
			return fmt.Errorf("the %s is not a valid number", name)
		}
	}
	return nil
}

func (f *targetFlags) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{ServerName: f.host, InsecureSkipVerify: f.insecure, MinVersion: tls.VersionTLS12}
	if f.caFile != "" {
		authorities, err := os.ReadFile(f.caFile)
		if err != nil {
			return nil, err
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, fmt.Errorf("%s holds no PEM certificate", f.caFile)
		}
	}
	if f.certFile != "" {
		cert, err := tls.LoadX509KeyPair(f.certFile, cmp.Or(f.keyFile, f.certFile))
		if err != nil {
			return nil, fmt.Errorf("cannot load the client certificate: %w", err)
		}
		config.Certificates = []tls.Certificate{cert}
	}
	return config, nil
}
